/* NVIDIA's driver spins a core while it waits. These waits ask for the status between naps, each a
 * fraction of the time waited so far: long work wakes the thread seldom, and ends only that
 * fraction late. */
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/device/device.h"

enum { NAP_FRACTION = 8, MIN_NAP_NS = 20000, MAX_NAP_NS = 2000000 };

nninfer_status nn_event_sleep(cl_command_queue queue, cl_event event) {
    NN_TRY(nn_queue_flush(queue));
    for (uint64_t began = nn_now_ns();;) {
        cl_int state = CL_QUEUED;
        NN_TRY(nn_cl_check(
            clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL),
            "asking after the device"));
        if (state <= CL_COMPLETE) /* below that is an error's code */
            return nn_cl_check(state, "waiting for the device");
        int64_t nap_ns = (int64_t)(nn_now_ns() - began) / NAP_FRACTION;
        nap_ns = nninfer_min(nninfer_max(nap_ns, MIN_NAP_NS), MAX_NAP_NS);
        nanosleep(&(struct timespec){.tv_nsec = nap_ns}, NULL);
    }
}

nninfer_status nn_queue_sleep(cl_command_queue queue) {
    cl_event end = NULL;
    NN_TRY(nn_queue_mark(queue, &end));
    nninfer_status status = nn_event_sleep(queue, end);
    nn_event_release(&end);
    NN_TRY(status);
    return nn_queue_finish(queue); /* only a true wait promises that the results are visible */
}
