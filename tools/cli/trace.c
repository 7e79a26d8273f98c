#include "tools/cli/trace.h"

#include "tools/cli/text.h"

#include <string.h>

enum { HOST_TRACK = 1, FIRST_DEVICE_TRACK };

static int device_of(const nninfer_event *event) {
    return event->device ? (int)(event->device->index % TRACE_DEVICES) : 0;
}

static double microseconds(const trace_file *trace) { return (seconds_now() - trace->began) * 1e6; }

static void put_record(trace_file *trace, json_t *record, const char *before) {
    fputs(before, trace->sink.stream);
    trace->out_of_memory |= print_json(trace->sink.stream, record, JSON_COMPACT) != NNINFER_OK;
}

static json_t *track_name(int track, const char *name) {
    return json_pack("{s:s, s:s, s:i, s:i, s:{s:o}}", "name", "thread_name", "ph", "M", "pid", 1,
                     "tid", track, "args", "name", nn_json_text(name));
}

nninfer_status trace_open(trace_file *trace, const char *path) {
    trace->began = seconds_now();
    TRY(sink_open(&trace->sink, path));
    put_record(trace, track_name(HOST_TRACK, "host"), "{\"traceEvents\":[\n");
    return NNINFER_OK;
}

static void close_span(trace_file *trace) {
    if (!trace->name[0])
        return;
    const nninfer_event *event = &trace->event;
    put_record(trace,
               json_pack("{s:o, s:s, s:s, s:i, s:i, s:f, s:f, s:{s:I, s:b}}", "name",
                         nn_json_text(trace->name), "cat", "device", "ph", "X", "pid", 1, "tid",
                         FIRST_DEVICE_TRACK + device_of(event), "ts", trace->span_start, "dur",
                         (double)event->device_ns / 1e3, "args", "rows_done",
                         (json_int_t)event->rows_done, "fused", event->fused),
               ",");
    trace->name[0] = '\0';
}

/* An event tells when work on the host begins, but not when it ends. */
static void add_mark(trace_file *trace, const nninfer_event *event) {
    char name[sizeof trace->name];
    snprintf(name, sizeof name, "%s %s", event->kind == NNINFER_EVENT_LOAD ? "load" : "compile",
             event->name);
    put_record(trace,
               json_pack("{s:o, s:s, s:s, s:i, s:i, s:f}", "name", nn_json_text(name), "cat",
                         "host", "ph", "i", "pid", 1, "tid", HOST_TRACK, "ts", microseconds(trace)),
               ",");
}

/* Layers that shared a dispatch make one span. */
static void add_layer(trace_file *trace, const nninfer_event *event) {
    const nninfer_event *open = &trace->event;
    size_t used = strlen(trace->name);
    if (used && open->start_ns == event->start_ns && open->device_ns == event->device_ns &&
        open->rows_done == event->rows_done) {
        snprintf(trace->name + used, sizeof trace->name - used, " + %s", event->name);
        return;
    }
    close_span(trace);
    int device = device_of(event);
    if (!trace->tracks[device].has_origin) {
        trace->tracks[device].origin = event->start_ns;
        trace->tracks[device].has_origin = true;
        put_record(trace,
                   track_name(FIRST_DEVICE_TRACK + device,
                              event->device ? event->device->name : "reference"),
                   ",");
    }
    snprintf(trace->name, sizeof trace->name, "%s", event->name);
    trace->event = *event;
    trace->span_start =
        trace->run_start + (double)(int64_t)(event->start_ns - trace->tracks[device].origin) / 1e3;
}

void trace_add(trace_file *trace, const nninfer_event *event) {
    if (event->kind == NNINFER_EVENT_LAYER) {
        add_layer(trace, event);
        return;
    }
    close_span(trace);
    if (event->kind == NNINFER_EVENT_START) {
        trace->run_start = microseconds(trace);
    } else if (event->kind != NNINFER_EVENT_DONE) {
        add_mark(trace, event);
    }
}

nninfer_status trace_commit(trace_file *trace) {
    close_span(trace);
    fputs("]}\n", trace->sink.stream);
    TRY(trace->out_of_memory ? OUT_OF_MEMORY() : sink_finish(&trace->sink));
    return sink_commit(&trace->sink);
}
