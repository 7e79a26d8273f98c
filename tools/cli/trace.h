/* A timeline in the Trace Event Format, which Perfetto opens. */
#ifndef NN_CLI_TRACE_H
#define NN_CLI_TRACE_H

#include "tools/cli/sink.h"

enum { TRACE_DEVICES = 64 };

typedef struct {
    file_sink sink; /* has no stream unless a trace was asked for */
    double began;
    char name[1024];     /* of the span that is still open; empty if none is */
    nninfer_event event; /* that opened it */
    double span_start;   /* in microseconds, as are all times in the file */
    double run_start;
    struct {
        uint64_t origin; /* the device's clock at about run_start */
        bool has_origin;
    } tracks[TRACE_DEVICES]; /* by the device's index */
    bool out_of_memory;
} trace_file;

nninfer_status trace_open(trace_file *trace, const char *path);
void trace_add(trace_file *trace, const nninfer_event *event);
nninfer_status trace_commit(trace_file *trace);

#endif
