#include "core/exec/runner.h"

#include "core/exec/team.h"

#include <stdlib.h>

nninfer_status nn_runner_create(const nn_engine *engine, const nn_compiled *compiled,
                                cl_command_queue queue, nn_runner **result) {
    nn_runner *runner = calloc(1, sizeof *runner);
    if (!runner)
        return NN_OUT_OF_MEMORY();
    runner->compiled = compiled;
    runner->lane_count = compiled->output_transfer == NN_STAGED ? 2 : 1;
    /* A CPU's driver needs its cores for the work, and sleeps by itself. */
    bool sleeps =
        engine->waiting == NNINFER_WAIT_LOW_CPU && compiled->plan.request.limits.target.cooperative;
    runner->polls = !sleeps && nn_transfer_can_poll(compiled);
    nninfer_status status = NNINFER_OK;
    for (size_t i = 0; i < runner->lane_count && status == NNINFER_OK; i++) {
        status = nn_lane_open(&runner->lanes[i], &runner->arena, compiled, i ? NULL : queue,
                              engine->overrides.guard);
        runner->lanes[i].sleeps = sleeps;
    }
    if (status == NNINFER_OK)
        *result = runner;
    else
        nn_runner_free(runner);
    return status;
}

void nn_runner_free(nn_runner *runner) {
    if (!runner)
        return;
    nn_team_free(runner->team);
    for (size_t i = 0; i < runner->lane_count && !nn_forked(); i++)
        nn_lane_close(&runner->lanes[i]);
    nn_arena_free(&runner->arena);
    free(runner);
}

static nninfer_status start_slice(const nn_runner *runner, nn_lane *lane, const nn_call *call,
                                  size_t first_row) {
    bool profiling = call->listener->function != NULL;
    nn_queue *queue = NULL;
    NN_TRY(nn_check_cancelled(call));
    NN_TRY(nn_lane_queue(lane, profiling, &queue));
    if (lane->enqueued) /* that work uses the same scratch, perhaps from the other queue */
        NN_TRY(nn_lane_wait(lane, &lane->queues[0]));
    lane->enqueued = false;
    nn_lane_watch(lane);
    lane->first_row = first_row;
    lane->rows = call->end_row - first_row;
    if (lane->rows > runner->compiled->host_rows)
        lane->rows = runner->compiled->host_rows;
    if (lane->guard_bytes)
        NN_TRY(nn_guard_arm(lane, queue));
    NN_TRY(nn_transfer_begin(lane, queue, call, runner->polls && !profiling));
    if (call->sizing)
        nn_lane_set_sizes(lane, nn_sizing_values(call->sizing));
    nn_lane_bind(lane, lane->buffers);
    NN_TRY(nn_lane_launch(lane, profiling, 0, lane->rows));
    return nn_transfer_request(lane, queue, call);
}

static nninfer_status finish_slice(const nn_runner *runner, nn_lane *lane, const nn_call *call) {
    if (lane->rows == 0)
        return NNINFER_OK;
    bool profiling = call->listener->function != NULL;
    nn_queue *queue = &lane->queues[profiling];
    if (profiling)
        NN_TRY(nn_report_layers(lane, call));
    NN_TRY(nn_transfer_end(lane, queue, call, runner->polls && !profiling));
    if (!call->ignores_faults)
        NN_TRY(nn_lane_check_fault(lane, call->graph));
    if (lane->guard_bytes)
        NN_TRY(nn_guard_check(lane, queue));
    lane->rows = 0;
    lane->proven = true;
    return NNINFER_OK;
}

/* Lanes take turns, so at most that many slices are queued, and they end in order. */
static nninfer_status run_slices(nn_runner *runner, const nn_call *call) {
    size_t turn = 0;
    for (size_t row = call->first_row; row < call->end_row; row += runner->compiled->host_rows) {
        NN_TRY(finish_slice(runner, &runner->lanes[turn], call));
        NN_TRY(start_slice(runner, &runner->lanes[turn], call, row));
        turn = runner->lane_count - 1 - turn;
    }
    NN_TRY(finish_slice(runner, &runner->lanes[turn], call));
    return finish_slice(runner, &runner->lanes[runner->lane_count - 1 - turn], call);
}

nninfer_status nn_runner_run(nn_runner *runner, const nn_call *call) {
    nninfer_status status = run_slices(runner, call);
    for (size_t i = 0; i < runner->lane_count && status != NNINFER_OK; i++)
        nn_lane_abandon(&runner->lanes[i]); /* nothing may touch the caller's memory later */
    return status;
}
