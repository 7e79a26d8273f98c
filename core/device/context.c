/* Contexts, queues and events. */
#include "core/base/error.h"
#include "core/device/device.h"
#include "core/device/signals.h"

#include <pthread.h>
#include <stdlib.h>

/* A GPU gives contexts turns of milliseconds, and runs kernels side by side only within one. So a
 * process has one for each device, for as long as anything uses it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct nn_common {
    struct nn_common *next;
    cl_device_id device;
    cl_context handle;
    size_t users;
} * common;

static nninfer_status find_or_create(const nn_device *device, struct nn_common **found) {
    for (*found = common; *found; *found = (*found)->next)
        if ((*found)->device == device->id)
            return NNINFER_OK;
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)device->platform, 0};
    cl_int code = CL_SUCCESS;
    cl_context handle = clCreateContext(properties, 1, &device->id, NULL, NULL, &code);
    NN_TRY(nn_cl_check(code, "opening the device"));
    *found = malloc(sizeof **found);
    if (!*found) {
        clReleaseContext(handle);
        return NN_OUT_OF_MEMORY();
    }
    **found = (struct nn_common){common, device->id, handle};
    common = *found;
    return NNINFER_OK;
}

static nninfer_status join_common(nn_context *context) {
    pthread_mutex_lock(&lock);
    nninfer_status status = find_or_create(context->device, &context->common);
    if (status == NNINFER_OK) {
        context->common->users++;
        context->handle = context->common->handle;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

static void leave_common(struct nn_common *own) {
    pthread_mutex_lock(&lock);
    if (--own->users == 0) {
        struct nn_common **link = &common;
        while (*link != own)
            link = &(*link)->next;
        *link = own->next;
        clReleaseContext(own->handle);
        free(own);
    }
    pthread_mutex_unlock(&lock);
}

static nninfer_status query(cl_command_queue queue, cl_command_queue_info what, size_t size,
                            void *value) {
    return nn_cl_check(clGetCommandQueueInfo(queue, what, size, value, NULL), "describing a queue");
}

static nninfer_status borrow(nn_context *context, cl_command_queue queue) {
    cl_context handle = NULL;
    NN_TRY(query(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &handle));
    NN_TRY(nn_cl_check(clRetainContext(handle), "taking the queue's context"));
    context->handle = handle;
    return NNINFER_OK;
}

nninfer_status nn_context_open(nn_context *context, cl_command_queue borrowed) {
    nn_signals signals;
    nn_signals_guard(&signals);
    nninfer_status status = borrowed ? borrow(context, borrowed) : join_common(context);
    if (status == NNINFER_OK)
        status = nn_queue_create(context, false, &context->queue);
    nn_signals_restore(&signals);
    if (status != NNINFER_OK)
        nn_context_close(context);
    return status;
}

void nn_context_close(nn_context *context) {
    if (!context->handle)
        return;
    nn_signals signals;
    nn_signals_guard(&signals);
    nn_queue_release(context->queue);
    if (context->common)
        leave_common(context->common);
    else
        clReleaseContext(context->handle);
    nn_signals_restore(&signals);
    *context = (nn_context){0};
}

nninfer_status nn_queue_create(const nn_context *context, bool profiling, cl_command_queue *queue) {
    cl_int code = CL_SUCCESS;
    *queue = clCreateCommandQueue(context->handle, context->device->id,
                                  profiling ? CL_QUEUE_PROFILING_ENABLE : 0, &code);
    return nn_cl_check(code, "creating a queue");
}

nninfer_status nn_queue_check(cl_command_queue queue, cl_command_queue like) {
    cl_command_queue_properties properties = 0;
    NN_TRY(query(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties));
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                       "the queue runs commands out of order; give the session an in-order queue "
                       "of the same context, and join the two with events");
    static const cl_command_queue_info shared[] = {CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE};
    for (size_t i = 0; i < 2 && like; i++) {
        void *given = NULL, *wanted = NULL;
        NN_TRY(query(queue, shared[i], sizeof given, &given));
        NN_TRY(query(like, shared[i], sizeof wanted, &wanted));
        if (given != wanted)
            return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the queue has another %s than the session's",
                           i ? "device" : "context");
    }
    return NNINFER_OK;
}

nninfer_status nn_queue_retain(cl_command_queue queue, cl_command_queue *retained) {
    if (!queue)
        return NNINFER_OK;
    NN_TRY(nn_cl_check(clRetainCommandQueue(queue), "taking the queue"));
    *retained = queue;
    return NNINFER_OK;
}

nninfer_status nn_queue_await(cl_command_queue queue, cl_uint count, const cl_event *events) {
    return nn_cl_check(clEnqueueBarrierWithWaitList(queue, count, events, NULL),
                       "queueing the wait list");
}

nninfer_status nn_queue_mark(cl_command_queue queue, cl_event *event) {
    return nn_cl_check(clEnqueueMarkerWithWaitList(queue, 0, NULL, event), "making an event");
}

nninfer_status nn_queue_flush(cl_command_queue queue) {
    return nn_cl_check(clFlush(queue), "starting work");
}

nninfer_status nn_queue_finish(cl_command_queue queue) {
    cl_int code = clFinish(queue);
    if (code != CL_SUCCESS) /* work may be left, which would touch memory that is then freed */
        nn_queue_drain(queue);
    return nn_cl_check(code, "waiting for the device");
}

void nn_queue_drain(cl_command_queue queue) { clFinish(queue); }

void nn_queue_release(cl_command_queue queue) {
    if (queue)
        clReleaseCommandQueue(queue);
}

static nninfer_status event_time(cl_event event, cl_profiling_info which, uint64_t *ns) {
    return nn_cl_check(clGetEventProfilingInfo(event, which, sizeof *ns, ns, NULL),
                       "reading a kernel's time");
}

nninfer_status nn_event_times(cl_event event, uint64_t *start_ns, uint64_t *end_ns) {
    NN_TRY(nn_cl_check(clWaitForEvents(1, &event), "waiting for a kernel"));
    NN_TRY(event_time(event, CL_PROFILING_COMMAND_START, start_ns));
    return event_time(event, CL_PROFILING_COMMAND_END, end_ns);
}

void nn_event_release(cl_event *event) {
    if (*event)
        clReleaseEvent(*event);
    *event = NULL;
}
