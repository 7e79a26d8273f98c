/* OpenCL's error codes as messages. */
#include "core/opencl/errors.h"

#include "core/base/error.h"

#define NAMED(code) \
    case code: \
        return #code

static const char *name_of(cl_int code) {
    switch (code) {
        NAMED(CL_DEVICE_NOT_AVAILABLE);
        NAMED(CL_COMPILER_NOT_AVAILABLE);
        NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAMED(CL_OUT_OF_RESOURCES);
        NAMED(CL_OUT_OF_HOST_MEMORY);
        NAMED(CL_BUILD_PROGRAM_FAILURE);
        NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        NAMED(CL_INVALID_VALUE);
        NAMED(CL_INVALID_CONTEXT);
        NAMED(CL_INVALID_COMMAND_QUEUE);
        NAMED(CL_INVALID_MEM_OBJECT);
        NAMED(CL_INVALID_KERNEL_ARGS);
        NAMED(CL_INVALID_WORK_GROUP_SIZE);
        NAMED(CL_INVALID_EVENT_WAIT_LIST);
        NAMED(CL_INVALID_BUFFER_SIZE);
    default:
        return "error";
    }
}

static const char *meaning_of(cl_int code) {
    switch (code) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_INVALID_BUFFER_SIZE:
        return "; the device is out of memory";
    case CL_OUT_OF_RESOURCES:
        return "; the device ran out of resources, or was lost or reset";
    case CL_DEVICE_NOT_AVAILABLE:
    case CL_INVALID_COMMAND_QUEUE:
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
        return "; the device may have been lost or reset";
    default:
        return "";
    }
}

nninfer_status nn_cl_check(cl_int code, const char *doing) {
    if (code == CL_SUCCESS)
        return NNINFER_OK;
    return nninfer_fail(code == CL_OUT_OF_HOST_MEMORY ? NNINFER_ERROR_MEMORY : NNINFER_ERROR_DEVICE,
                        "OpenCL failed while %s: %s (%d)%s", doing, name_of(code), code,
                        meaning_of(code));
}

nninfer_status nn_cl_fail_command(cl_int state) {
    return nninfer_fail(NNINFER_ERROR_DEVICE,
                        "an OpenCL command ended with %s (%d); an event that it waited for failed, "
                        "or the device was lost or reset",
                        name_of(state), state);
}
