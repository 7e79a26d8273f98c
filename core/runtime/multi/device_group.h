/* The executor that shares a call among several devices. Each takes a run of rows, the leader the
 * first. The leader works on the calling thread, and each of the others on a thread of its own. */
#ifndef NN_RUNTIME_MULTI_DEVICE_GROUP_H
#define NN_RUNTIME_MULTI_DEVICE_GROUP_H

#include "core/compile/specialization.h"
#include "core/runtime/dispatch/dispatch.h"
#include "core/runtime/multi/balance.h"
#include "core/runtime/worker.h"

typedef struct {
    nn_device_context *device;
    double alone_ns;   /* for a row, as first measured */
    size_t trial_rows; /* in the calls that measured it */
    double gain;       /* of the group over the leader alone, with this shard; 0 if untried */
    nn_dispatch_executor *dispatch; /* NULL if it takes no part in shared calls */
    nn_worker *worker;
    uint64_t ended_ns;
} nn_shard;

typedef struct {
    nn_executor base;
    nn_dispatch_executor *runner_up; /* see nn_way; may be NULL */
    nn_shard shards[NN_MAX_DEVICES]; /* the leader, the others in the balance, and the rest */
    size_t count;
    nn_balance balance;
    bool always_shares; /* see nn_overrides */
} nn_device_group;

/* It has no shards yet: see calibrate.h. */
nninfer_status nn_device_group_create(nn_device_group **result);

/* Takes the shard out of shared calls. */
void nn_shard_dismiss(nn_shard *shard);

/* The device that takes a call of this size by itself at present; NULL if the call is shared. */
const nn_dispatch_executor *nn_device_group_single(const nn_device_group *group, size_t rows);

/* Runs the call's rows on every device in the balance, and adjusts it. */
nninfer_status nn_device_group_share(nn_device_group *group, const nn_call *call);

#endif
