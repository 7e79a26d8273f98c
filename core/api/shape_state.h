/* What one session has made for one specialization: an executor for each size of call. */
#ifndef NN_API_SHAPE_STATE_H
#define NN_API_SHAPE_STATE_H

#include "core/compile/compiler.h"
#include "core/runtime/multi/device_group.h"
#include "core/runtime/persistent/persistent.h"

/* How calls of about so many rows run. */
typedef struct nn_batch_state {
    struct nn_batch_state *next;
    int64_t rows;
    nn_executor *executor;
    nn_dispatch_executor *dispatch; /* the executor, or a group's leader; NULL for the reference */
    nn_device_group *group;         /* the executor, if it is one */
    bool may_persist;
} nn_batch_state;

typedef struct nn_shape_state {
    struct nn_shape_state *next;
    nn_compiler *compiler;
    nn_specialization *specialization;
    cl_command_queue queue;      /* the session's */
    const nn_listener *listener; /* likewise */
    nn_batch_state *batches;
    nn_persistent_executor *persistent; /* made on first use */
    bool prepared;                      /* so calls make no further batch states */
    bool pinned;                        /* it lives as long as the session */
} nn_shape_state;

/* Takes over the hold on `like.specialization`, and copies `like`, which has no executors. */
nninfer_status nn_shape_state_create(nn_shape_state like, nn_shape_state **result);
void nn_shape_state_free(nn_shape_state *state);

/* The batch state for just this many rows, made if need be. */
nninfer_status nn_shape_state_exact(nn_shape_state *state, size_t rows, nn_batch_state **batch);

/* The one for a call of `rows` rows, made if there is none that will do. */
nninfer_status nn_shape_state_batch(nn_shape_state *state, size_t rows, nn_batch_state **batch);

/* The best executable for just this many rows, with no executor for it. */
nninfer_status nn_shape_state_plan(nn_shape_state *state, size_t rows,
                                   const nn_executable **executable);

/* Makes the persistent executor, if there is none and nn_persistent_wanted says so. */
nninfer_status nn_shape_state_persist(nn_shape_state *state, const nn_executable *baseline);

/* The executor for a call of at least one row. This compiles whatever it lacks. */
nninfer_status nn_shape_state_executor(nn_shape_state *state, const nn_call *call,
                                       nn_executor **executor);

static inline const nn_executable *nn_batch_executable(const nn_batch_state *batch) {
    return batch->dispatch ? batch->dispatch->executable : NULL;
}

#endif
