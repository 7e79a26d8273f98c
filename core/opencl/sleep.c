#include "core/opencl/sleep.h"

#include "core/base/error.h"
#include "core/opencl/queue.h"
#include "core/os/clock.h"
#include "core/os/thread.h"

enum { NAP_FRACTION = 8, MIN_NAP_NS = 20000, MAX_NAP_NS = 2000000 };

/* NVIDIA's driver spins a core while it waits. This asks for the status between naps, each a
 * fraction of the time waited so far: long work wakes the thread seldom, and ends only that
 * fraction late. */
nninfer_status nn_event_sleep(const nn_queue *queue, cl_event event) {
    NN_TRY(nn_queue_flush(queue));
    for (uint64_t began = nn_now_ns();;) {
        bool ended = false;
        NN_TRY(nn_event_poll(event, &ended));
        if (ended)
            return NNINFER_OK;
        int64_t nap_ns = (int64_t)(nn_now_ns() - began) / NAP_FRACTION;
        nap_ns = nninfer_min(nninfer_max(nap_ns, MIN_NAP_NS), MAX_NAP_NS);
        nn_sleep_ns(nap_ns);
    }
}

nninfer_status nn_queue_sleep(nn_queue *queue) {
    cl_event end = NULL;
    nninfer_status status = nn_queue_mark(queue, &end);
    if (status == NNINFER_OK)
        status = nn_event_sleep(queue, end);
    status = nn_queue_end(queue, status); /* only a true wait makes the results visible */
    nn_event_release(&end);
    return status;
}

nninfer_status nn_queue_yield(nn_queue *queue, uint64_t ns) {
    bool ended = queue->count == queue->left || !nn_thread_can_yield();
    nninfer_status status = nn_queue_flush(queue);
    for (uint64_t deadline = nn_now_ns() + ns; !status && !ended && nn_now_ns() < deadline;) {
        nn_thread_yield();
        status = nn_event_poll(queue->events[queue->count - 1], &ended);
    }
    return nn_queue_end(queue, status);
}
