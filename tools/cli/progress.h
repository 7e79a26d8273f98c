/* The library's events, as a bar, as JSON lines and as a trace. A run takes many calls, whose
 * events are joined here into one start, a running count of rows, and one end. */
#ifndef NN_CLI_PROGRESS_H
#define NN_CLI_PROGRESS_H

#include "tools/cli/options.h"
#include "tools/cli/trace.h"

typedef struct {
    progress_style style;
    trace_file trace;
    bool running;                            /* the start has been reported */
    size_t rows_before, rows, expected_rows; /* see progress_next_chunk */
    double began, run_began, drawn_at;
    bool on_screen;
} progress_meter;

/* Close it even if this fails. */
nninfer_status progress_open(progress_meter *progress, const cli_options *options);

/* NULL if nothing would be shown, so that runs are not profiled. Its `user` is the meter. */
nninfer_listener progress_listener(const progress_meter *progress);

/* The next call follows `rows_before` of `rows`. Where `rows` is UNKNOWN_ROWS, `expected_rows` may
 * be a guess. Calls that this does not announce are not shown. */
void progress_next_chunk(progress_meter *progress, size_t rows_before, size_t rows,
                         size_t expected_rows);

/* Erases the bar if standard output is about to write over it. */
void progress_make_way(progress_meter *progress);

/* Reports the end of a run, and commits the trace. */
nninfer_status progress_finish(progress_meter *progress, size_t rows);

void progress_close(progress_meter *progress);

#endif
