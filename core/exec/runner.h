/* Running a compiled plan on the caller's memory, slice by slice. */
#ifndef NN_EXEC_RUNNER_H
#define NN_EXEC_RUNNER_H

#include "core/base/error.h"
#include "core/exec/lane.h"

/* One call: a pointer for each port, inputs first. */
typedef struct {
    const nninfer_graph *graph;
    void *const *ports;
    const nn_sizing *sizing; /* NULL unless the device holds the ports with padding */
    size_t rows;
    const nn_listener *listener;
    atomic_bool *cancelled;
    size_t first_row, end_row; /* the part of the rows to run */
    bool ignores_faults;       /* the data is made up, and the results are not used */
} nn_call;

static inline nninfer_status nn_check_cancelled(const nn_call *call) {
    return atomic_load_explicit(call->cancelled, memory_order_relaxed)
               ? NN_FAIL(NNINFER_CANCELLED, "cancelled")
               : NNINFER_OK;
}

typedef struct nn_runner {
    struct nn_runner *next;
    nn_arena arena;
    const nn_compiled *compiled;
    nn_lane lanes[2]; /* a second where transfers can overlap with computing */
    size_t lane_count;
    bool polls;           /* see transfer.c */
    struct nn_team *team; /* the other devices that its calls may be shared with */
} nn_runner;

/* `queue` is the caller's, or NULL. */
nninfer_status nn_runner_create(const nn_engine *engine, const nn_compiled *compiled,
                                cl_command_queue queue, nn_runner **result);
void nn_runner_free(nn_runner *runner);
nninfer_status nn_runner_run(nn_runner *runner, const nn_call *call);

/* transfer.c: brings the lane's slice to the device, and takes its results back. */
bool nn_transfer_can_poll(const nn_compiled *compiled);
nninfer_status nn_transfer_begin(nn_lane *lane, nn_queue *queue, const nn_call *call, bool poll);
nninfer_status nn_transfer_request(nn_lane *lane, nn_queue *queue, const nn_call *call);
nninfer_status nn_transfer_end(nn_lane *lane, nn_queue *queue, const nn_call *call, bool poll);

/* progress.c */
size_t nn_live_layers(const nninfer_graph *graph);
size_t nn_layer_region(const nn_plan *plan, const nn_layer *layer);
nninfer_status nn_report_layers(nn_lane *lane, const nn_call *call);

#endif
