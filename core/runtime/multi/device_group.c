#include "core/runtime/multi/device_group.h"

#include "core/os/clock.h"

#include <stdlib.h>

/* A long call goes in rounds, so that the shares follow the devices' speeds, and progress moves. */
static const double ROUND_NS = 250e6;

void nn_shard_dismiss(nn_shard *shard) {
    nn_worker_free(shard->worker);
    nn_dispatch_free(shard->dispatch);
    shard->worker = NULL;
    shard->dispatch = NULL;
}

static void destroy(nn_executor *executor) {
    nn_device_group *group = (nn_device_group *)executor;
    for (size_t i = 0; i < group->count; i++)
        nn_shard_dismiss(&group->shards[i]);
    nn_dispatch_free(group->runner_up);
    free(group);
}

static nninfer_status run_part(void *subject, const nn_call *call) {
    nn_shard *shard = subject;
    nninfer_status status = nn_dispatch_run(shard->dispatch, call);
    shard->ended_ns = nn_now_ns();
    return status;
}

/* `*started` counts the shards that have a part, with the leader. */
static nninfer_status start_helpers(nn_device_group *group, const nn_call *call,
                                    const size_t *parts, size_t *started) {
    nn_call part = *call;
    part.end_row = call->first_row + parts[0];
    for (*started = 1; *started < group->balance.count; ++*started) {
        nn_shard *shard = &group->shards[*started];
        part.first_row = part.end_row;
        part.end_row += parts[*started];
        NN_TRY(nn_worker_start(shard->worker, run_part, shard, &part));
    }
    return NNINFER_OK;
}

nninfer_status nn_device_group_share(nn_device_group *group, const nn_call *call) {
    size_t parts[NN_MAX_DEVICES], started = 0;
    nn_balance_split(&group->balance, call->end_row - call->first_row, parts);
    uint64_t began_ns = nn_now_ns();
    nninfer_status status = start_helpers(group, call, parts, &started);
    nn_call own = *call;
    own.end_row = call->first_row + parts[0];
    if (status == NNINFER_OK)
        status = run_part(group->shards, &own);
    for (size_t i = 1; i < started; i++) { /* in the order of their rows */
        bool ended = false;
        if (status == NNINFER_OK)
            status =
                nn_worker_wait(group->shards[i].worker, call->listener, NN_NO_DEADLINE, &ended);
        else
            nn_worker_abandon(group->shards[i].worker);
    }
    NN_TRY(status);
    double times_ns[NN_MAX_DEVICES];
    for (size_t i = 0; i < started; i++)
        times_ns[i] = (double)(group->shards[i].ended_ns - began_ns);
    nn_balance_adjust(&group->balance, parts, times_ns);
    return NNINFER_OK;
}

/* What was measured says nothing of much smaller calls. */
static bool has_choice(const nn_device_group *group, size_t rows) {
    return (group->balance.count > 1 || group->runner_up) && rows >= group->balance.count &&
           2 * rows >= group->shards->trial_rows;
}

static nn_dispatch_executor *executor_of(const nn_device_group *group, nn_way way) {
    if (way == NN_SHARED || group->always_shares)
        return NULL;
    return way == NN_RUNNER_UP ? group->runner_up : group->shards->dispatch;
}

const nn_dispatch_executor *nn_device_group_single(const nn_device_group *group, size_t rows) {
    return has_choice(group, rows) ? executor_of(group, nn_balance_best(&group->balance))
                                   : group->shards->dispatch;
}

static nninfer_status run_round(nn_device_group *group, const nn_call *round) {
    nn_dispatch_executor *single = executor_of(group, nn_balance_next(&group->balance));
    uint64_t began_ns = nn_now_ns();
    NN_TRY(single ? nn_dispatch_run(single, round) : nn_device_group_share(group, round));
    nn_balance_record(&group->balance, (double)(nn_now_ns() - began_ns) /
                                           (double)(round->end_row - round->first_row));
    return NNINFER_OK;
}

static nninfer_status run(nn_executor *executor, const nn_call *call) {
    nn_device_group *group = (nn_device_group *)executor;
    if (!has_choice(group, call->rows))
        return nn_dispatch_run(group->shards->dispatch, call);
    size_t least = (size_t)(ROUND_NS / group->shards->alone_ns) + group->balance.count;
    if (least < group->shards->trial_rows)
        least = group->shards->trial_rows;
    nn_call round = *call;
    for (size_t left = call->rows > least ? call->rows / least : 1; left; left--) {
        round.end_row = round.first_row + (call->rows - round.first_row) / left;
        NN_TRY(run_round(group, &round));
        round.first_row = round.end_row;
    }
    return NNINFER_OK;
}

nninfer_status nn_device_group_create(nn_device_group **result) {
    *result = calloc(1, sizeof **result);
    if (!*result)
        return NN_OUT_OF_MEMORY();
    (*result)->base = (nn_executor){run, destroy};
    return NNINFER_OK;
}
