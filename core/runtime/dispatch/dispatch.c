#include "core/runtime/dispatch/dispatch.h"

#include "core/os/clock.h"
#include "core/runtime/dispatch/copiers.h"
#include "core/runtime/dispatch/guard.h"
#include "core/runtime/dispatch/timing.h"
#include "core/runtime/dispatch/transfer.h"

#include <stdlib.h>

static nninfer_status run(nn_executor *executor, const nn_call *call) {
    return nn_dispatch_run((nn_dispatch_executor *)executor, call);
}

static void destroy(nn_executor *executor) { nn_dispatch_free((nn_dispatch_executor *)executor); }

static size_t copiers_for(const nn_executable *executable) {
    const nn_settings *settings = executable->device->settings;
    bool on_cpu =
        executable->context->device->info.kind == NNINFER_DEVICE_CPU && !settings->overrides.staged;
    if (executable->output_transfer != NN_STAGED || on_cpu ||
        settings->waiting == NNINFER_WAIT_LOW_CPU ||
        executable->host_rows * nn_plan_visible_bytes(&executable->plan) <
            2 * (size_t)NN_COPIER_BYTES)
        return 1;
    return settings->threads ? settings->threads : NN_MAX_COPIERS;
}

/* Where the threads are rationed, the caller would be one more. */
static uint64_t yield_ns_for(const nn_executable *executable) {
    enum { SHORT_NS = 1000000, MARGIN = 3 };
    const nn_plan *plan = &executable->plan;
    bool yields = plan->request.limits.slow_to_wake && !plan->request.limits.rationed &&
                  executable->device->settings->waiting == NNINFER_WAIT_FASTEST &&
                  plan->cost_ns < SHORT_NS;
    return yields ? (uint64_t)(MARGIN * plan->cost_ns) : 0;
}

static nn_pace pace_of(const nn_executable *executable) {
    const nn_plan *plan = &executable->plan;
    return plan->request.limits.paced
               ? nn_pace_start(executable->host_rows, plan->cost_ns / (double)plan->request.rows,
                               plan->request.limits.max_slice_ns)
               : (nn_pace){executable->host_rows};
}

nninfer_status nn_dispatch_create(const nn_executable *executable, cl_command_queue queue,
                                  nn_dispatch_executor **result) {
    const nn_settings *settings = executable->device->settings;
    nn_dispatch_executor *dispatch = calloc(1, sizeof *dispatch);
    if (!dispatch)
        return NN_OUT_OF_MEMORY();
    dispatch->base = (nn_executor){run, destroy, executable->context->device->info.name};
    dispatch->executable = executable;
    dispatch->pace = pace_of(executable);
    dispatch->stream_count = executable->output_transfer == NN_STAGED ? 2 : 1;
    /* A CPU's driver needs its cores for the work, and sleeps by itself. */
    bool sleeps = settings->waiting == NNINFER_WAIT_LOW_CPU &&
                  executable->plan.request.limits.target.cooperative;
    dispatch->polls = !sleeps && nn_transfer_can_poll(executable);
    size_t copiers = copiers_for(executable);
    nninfer_status status = copiers > 1 ? nn_copiers_hold() : NNINFER_OK;
    dispatch->holds_copiers = copiers > 1 && status == NNINFER_OK;
    for (size_t i = 0; i < dispatch->stream_count && status == NNINFER_OK; i++) {
        status = nn_stream_open(&dispatch->streams[i], &dispatch->arena, executable,
                                i ? NULL : queue, settings->overrides.guard);
        dispatch->streams[i].sleeps = sleeps;
        dispatch->streams[i].yield_ns = yield_ns_for(executable);
        dispatch->streams[i].copiers = copiers;
    }
    if (status == NNINFER_OK)
        *result = dispatch;
    else
        nn_dispatch_free(dispatch);
    return status;
}

void nn_dispatch_free(nn_dispatch_executor *dispatch) {
    if (!dispatch)
        return;
    for (size_t i = 0; i < dispatch->stream_count; i++)
        nn_stream_close(&dispatch->streams[i]);
    if (dispatch->holds_copiers)
        nn_copiers_release();
    nn_arena_free(&dispatch->arena);
    free(dispatch);
}

static nninfer_status start_slice(nn_dispatch_executor *dispatch, nn_stream *stream,
                                  const nn_call *call, size_t first_row) {
    bool profiling = call->listener->function != NULL;
    nn_queue *queue = NULL;
    NN_TRY(nn_check_cancelled(call));
    NN_TRY(nn_stream_queue(stream, profiling, &queue));
    if (stream->enqueued) /* that work uses the same scratch, perhaps from the other queue */
        NN_TRY(nn_stream_wait(stream, &stream->queues[0]));
    stream->enqueued = false;
    nn_stream_watch(stream);
    stream->first_row = first_row;
    stream->rows = call->end_row - first_row;
    if (stream->rows > dispatch->pace.rows)
        stream->rows = dispatch->pace.rows;
    if (dispatch->pace.slice_ns > 0)
        dispatch->began_ns[stream - dispatch->streams] = nn_now_ns();
    if (stream->guard_bytes)
        NN_TRY(nn_guard_arm(stream, queue));
    NN_TRY(nn_transfer_begin(stream, queue, call, dispatch->polls && !profiling));
    if (call->binding)
        nn_stream_set_sizes(stream, call->binding->values);
    nn_stream_bind(stream, stream->buffers);
    nn_stream_hold(stream, call->held, first_row);
    nn_stream_number_rows(stream, call->row_number + first_row);
    nn_stream_revise(stream, call->revision);
    stream->call = call;
    nninfer_status status = nn_stream_launch(stream, profiling, 0, stream->rows);
    stream->call = NULL;
    NN_TRY(status);
    return nn_transfer_request(stream, queue, call);
}

static nninfer_status finish_slice(nn_dispatch_executor *dispatch, nn_stream *stream,
                                   const nn_call *call) {
    if (stream->rows == 0)
        return NNINFER_OK;
    bool profiling = call->listener->function != NULL;
    nn_queue *queue = &stream->queues[profiling];
    if (profiling)
        NN_TRY(nn_report_slice(stream, call));
    NN_TRY(nn_transfer_end(stream, queue, call, dispatch->polls && !profiling));
    if (dispatch->pace.slice_ns > 0) /* with any wait behind the other stream, which errs safely */
        nn_pace_note(&dispatch->pace, stream->rows,
                     (double)(nn_now_ns() - dispatch->began_ns[stream - dispatch->streams]));
    if (!call->ignores_faults)
        NN_TRY(nn_stream_check_fault(stream));
    if (stream->guard_bytes)
        NN_TRY(nn_guard_check(stream, queue));
    stream->rows = 0;
    stream->proven = true;
    return NNINFER_OK;
}

/* Streams take turns, so at most that many slices are queued, and they end in order. */
static nninfer_status run_slices(nn_dispatch_executor *dispatch, const nn_call *call) {
    size_t turn = 0;
    for (size_t row = call->first_row; row < call->end_row;) {
        NN_TRY(finish_slice(dispatch, &dispatch->streams[turn], call));
        NN_TRY(start_slice(dispatch, &dispatch->streams[turn], call, row));
        row += dispatch->streams[turn].rows;
        turn = dispatch->stream_count - 1 - turn;
    }
    NN_TRY(finish_slice(dispatch, &dispatch->streams[turn], call));
    return finish_slice(dispatch, &dispatch->streams[dispatch->stream_count - 1 - turn], call);
}

nninfer_status nn_dispatch_run(nn_dispatch_executor *dispatch, const nn_call *call) {
    nninfer_status status = run_slices(dispatch, call);
    for (size_t i = 0; i < dispatch->stream_count && status != NNINFER_OK; i++)
        nn_stream_abandon(&dispatch->streams[i]); /* nothing may touch the caller's memory later */
    return status;
}
