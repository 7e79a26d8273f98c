/* Contexts, queues and events. */
#include "core/base/error.h"
#include "core/device/device.h"

nninfer_status nn_context_open(const nn_device *device, const char *cache_dir,
                               nn_context *context) {
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)device->platform, 0};
    cl_int code = CL_SUCCESS;
    *context = (nn_context){.device = device, .cache_dir = cache_dir};
    context->handle = clCreateContext(properties, 1, &device->id, NULL, NULL, &code);
    NN_TRY(nn_cl_check(code, "opening the device"));
    nninfer_status status = nn_queue_create(context, false, &context->queue);
    if (status != NNINFER_OK)
        nn_context_close(context);
    return status;
}

void nn_context_close(nn_context *context) {
    nn_queue_release(context->queue);
    if (context->handle)
        clReleaseContext(context->handle);
    *context = (nn_context){0};
}

nninfer_status nn_queue_create(const nn_context *context, bool profiling, cl_command_queue *queue) {
    cl_int code = CL_SUCCESS;
    *queue = clCreateCommandQueue(context->handle, context->device->id,
                                  profiling ? CL_QUEUE_PROFILING_ENABLE : 0, &code);
    return nn_cl_check(code, "creating a queue");
}

nninfer_status nn_queue_flush(cl_command_queue queue) {
    return nn_cl_check(clFlush(queue), "starting work");
}

nninfer_status nn_queue_finish(cl_command_queue queue) {
    return nn_cl_check(clFinish(queue), "waiting for the device");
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
