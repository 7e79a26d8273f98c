/* A thread that runs one call at a time for its owner. It keeps the call's events, which the owner
 * hands to the listener on its own thread. */
#ifndef NN_RUNTIME_WORKER_H
#define NN_RUNTIME_WORKER_H

#include "core/os/clock.h"
#include "core/runtime/executor.h"

typedef struct nn_worker nn_worker;
typedef nninfer_status (*nn_task)(void *subject, const nn_call *call);

nninfer_status nn_worker_create(nn_worker **result);

/* Waits for a call that is under way. NULL is allowed. */
void nn_worker_free(nn_worker *worker);

/* Copies `call`. The last one must have been seen to end. */
nninfer_status nn_worker_start(nn_worker *worker, nn_task task, void *subject, const nn_call *call);

/* Delivers events until the call ends or nn_now_ns reaches `deadline_ns`. If it has ended, this
 * sets `*ended`, and fails as the call did. A listener that refuses cancels the call. */
nninfer_status nn_worker_wait(nn_worker *worker, const nn_listener *listener, uint64_t deadline_ns,
                              bool *ended);

/* Cancels the call, waits for it, and drops its events and its status. */
void nn_worker_abandon(nn_worker *worker);

#define NN_NO_DEADLINE UINT64_MAX

#endif
