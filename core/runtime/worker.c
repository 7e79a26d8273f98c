#include "core/runtime/worker.h"

#include "core/base/text.h"
#include "core/os/clock.h"
#include "core/os/process.h"
#include "core/os/thread.h"

#include <stdlib.h>

struct nn_worker {
    nn_thread thread;
    long process;
    nn_mutex lock; /* of all below */
    nn_condition changed;
    bool busy, quits, refused;
    nn_task task;
    void *subject;
    nn_call call;
    nn_listener keeper;
    nninfer_event *events;
    size_t count, delivered, capacity;
    nninfer_status status;
    char message[NN_MESSAGE_BYTES];
};

static bool make_room(nn_worker *worker) {
    if (worker->delivered == worker->count)
        worker->delivered = worker->count = 0;
    if (worker->count < worker->capacity)
        return true;
    size_t capacity = 2 * worker->capacity + 64;
    nninfer_event *events = realloc(worker->events, capacity * sizeof *events);
    if (!events)
        return false;
    worker->events = events;
    worker->capacity = capacity;
    return true;
}

static bool keep_event(const nninfer_event *event, void *user) {
    nn_worker *worker = user;
    nn_mutex_lock(&worker->lock);
    bool kept = make_room(worker);
    if (kept)
        worker->events[worker->count++] = *event;
    else
        worker->status = NNINFER_ERROR_MEMORY;
    nn_mutex_unlock(&worker->lock);
    nn_condition_broadcast(&worker->changed);
    return kept;
}

static void *serve(void *user) {
    nn_worker *worker = user;
    nn_mutex_lock(&worker->lock);
    while (worker->busy || !worker->quits) {
        if (!worker->busy) {
            nn_condition_wait(&worker->changed, &worker->lock);
            continue;
        }
        nn_mutex_unlock(&worker->lock);
        nninfer_status status = worker->task(worker->subject, &worker->call);
        nn_mutex_lock(&worker->lock);
        worker->status = worker->status ? NN_OUT_OF_MEMORY() : status;
        if (worker->status != NNINFER_OK)
            nn_format(worker->message, sizeof worker->message, "%s", nninfer_error());
        worker->busy = false;
        nn_condition_broadcast(&worker->changed);
    }
    nn_mutex_unlock(&worker->lock);
    return NULL;
}

static void destroy(nn_worker *worker) {
    nn_condition_destroy(&worker->changed);
    nn_mutex_destroy(&worker->lock);
    free(worker->events);
    free(worker);
}

nninfer_status nn_worker_create(nn_worker **result) {
    nn_worker *worker = calloc(1, sizeof *worker);
    if (!worker)
        return NN_OUT_OF_MEMORY();
    nn_condition_init(&worker->changed);
    nn_mutex_init(&worker->lock);
    worker->process = nn_process_id();
    if (!nn_thread_start(&worker->thread, serve, worker)) {
        destroy(worker);
        return NN_FAIL(NNINFER_ERROR_MEMORY, "cannot start a thread");
    }
    *result = worker;
    return NNINFER_OK;
}

static nninfer_status check_process(const nn_worker *worker) {
    if (worker->process == nn_process_id())
        return NNINFER_OK;
    return NN_FAIL(NNINFER_ERROR_DEVICE, "the session's thread did not survive a fork; open "
                                         "sessions only after forking");
}

void nn_worker_free(nn_worker *worker) {
    if (!worker || worker->process != nn_process_id()) /* a fork leaves its lock in any state */
        return;
    nn_mutex_lock(&worker->lock);
    worker->quits = true;
    nn_mutex_unlock(&worker->lock);
    nn_condition_broadcast(&worker->changed);
    nn_thread_join(worker->thread);
    destroy(worker);
}

nninfer_status nn_worker_start(nn_worker *worker, nn_task task, void *subject,
                               const nn_call *call) {
    NN_TRY(check_process(worker));
    nn_mutex_lock(&worker->lock);
    worker->task = task;
    worker->subject = subject;
    worker->keeper = (nn_listener){call->listener->function ? keep_event : NULL, worker};
    worker->call = *call;
    worker->call.listener = &worker->keeper;
    worker->count = worker->delivered = 0;
    worker->status = NNINFER_OK;
    worker->refused = false;
    worker->busy = true;
    nn_mutex_unlock(&worker->lock);
    nn_condition_broadcast(&worker->changed);
    return NNINFER_OK;
}

/* The lock is held on entry and on return, but not while the listener runs. */
static void deliver_one(nn_worker *worker, const nn_listener *listener) {
    nninfer_event event = worker->events[worker->delivered++];
    if (worker->refused)
        return;
    nn_mutex_unlock(&worker->lock);
    bool refused = nn_notify(listener, event) != NNINFER_OK && event.kind != NNINFER_EVENT_DONE;
    if (refused)
        atomic_store(worker->call.cancelled, true);
    nn_mutex_lock(&worker->lock);
    worker->refused = refused;
}

static void sleep_until(nn_worker *worker, uint64_t deadline_ns) {
    if (deadline_ns == NN_NO_DEADLINE)
        nn_condition_wait(&worker->changed, &worker->lock);
    else
        nn_condition_wait_until(&worker->changed, &worker->lock, deadline_ns);
}

nninfer_status nn_worker_wait(nn_worker *worker, const nn_listener *listener, uint64_t deadline_ns,
                              bool *ended) {
    *ended = true;
    NN_TRY(check_process(worker));
    nn_mutex_lock(&worker->lock);
    for (;;) {
        /* Only those that are here now, or a slow listener would never see the deadline. */
        for (size_t left = worker->count - worker->delivered; left; left--)
            deliver_one(worker, listener);
        bool drained = worker->delivered == worker->count;
        *ended = !worker->busy && drained;
        if (*ended || nn_now_ns() >= deadline_ns)
            break;
        if (drained)
            sleep_until(worker, deadline_ns);
    }
    nn_mutex_unlock(&worker->lock);
    if (*ended && worker->status != NNINFER_OK) {
        nninfer_fail(worker->status, "%s", "");
        nn_error_append(worker->message);
        return worker->status;
    }
    return *ended && worker->refused ? NN_FAIL(NNINFER_CANCELLED, "cancelled") : NNINFER_OK;
}

void nn_worker_abandon(nn_worker *worker) {
    atomic_store(worker->call.cancelled, true);
    nn_mutex_lock(&worker->lock);
    while (worker->busy)
        sleep_until(worker, NN_NO_DEADLINE);
    nn_mutex_unlock(&worker->lock);
}
