#include "core/runtime/dispatch/timing.h"

#include "core/runtime/progress.h"

/* Whether a layer near `index`, other than itself, has work in the region. */
static bool is_shared(const nn_plan *plan, const nninfer_graph *graph, size_t index,
                      size_t region) {
    const nn_region *work = &plan->regions[region];
    for (const nn_step *step = work->steps; step < work->steps + work->count; step++)
        for (size_t i = 0; i < nn_step_result_count(step); i++)
            if (nn_node_of(nn_step_node(step, i))->layer != index)
                return true;
    /* A neighbour that was folded away has no node left. */
    for (size_t i = index ? index - 1 : 1; i <= index + 1 && i < graph->layer_count; i++)
        if (i != index && graph->layers[i].last &&
            nn_layer_region(plan, &graph->layers[i]) == region)
            return true;
    return false;
}

static nninfer_status await_times(const nn_stream *stream, size_t region, uint64_t *start_ns,
                                  uint64_t *end_ns) {
    if (stream->sleeps)
        NN_TRY(nn_event_sleep(&stream->queues[1], stream->events[region]));
    return nn_event_times(stream->events[region], start_ns, end_ns);
}

static nninfer_status time_layer(const void *user, size_t index, nninfer_event *event) {
    const nn_stream *stream = user;
    const nninfer_graph *graph = stream->executable->graph;
    const nn_plan *plan = &stream->executable->plan;
    event->dispatch = nn_layer_region(plan, &graph->layers[index]);
    for (size_t region = event->dispatch;; region--) { /* back over its own earlier dispatches */
        uint64_t end_ns = 0;
        if (!stream->events[region]) /* in a loop that had no iterations */
            return NNINFER_OK;
        NN_TRY(await_times(stream, region, &event->start_ns, &end_ns));
        event->device_ns += end_ns - event->start_ns;
        event->fused |= is_shared(plan, graph, index, region);
        if (region == 0 || plan->regions[region].steps[-1].layer != index)
            return NNINFER_OK;
    }
}

static nninfer_status note_time(nn_stream *stream, size_t region) {
    uint64_t start_ns = 0, end_ns = 0;
    NN_TRY(await_times(stream, region, &start_ns, &end_ns));
    double ns = (double)(end_ns - start_ns) / (double)stream->rows,
           *least = &stream->row_ns[region];
    *least = *least > 0 && *least < ns ? *least : ns;
    return NNINFER_OK;
}

nninfer_status nn_report_slice(nn_stream *stream, const nn_call *call) {
    NN_TRY(nn_report_layers(call, stream->first_row + stream->rows,
                            &stream->executable->context->device->info, time_layer, stream));
    for (size_t i = 0; i < stream->executable->plan.region_count; i++) {
        if (stream->events[i])
            NN_TRY(note_time(stream, i));
        nn_event_release(&stream->events[i]);
    }
    return NNINFER_OK;
}
