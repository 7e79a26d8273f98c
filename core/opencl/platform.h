/* The devices of every driver. */
#ifndef NN_OPENCL_PLATFORM_H
#define NN_OPENCL_PLATFORM_H

#include "core/os/process.h"
#include "nninfer/opencl.h"

enum { NN_MAX_DEVICES = 64 };

typedef struct {
    nninfer_device_info info;
    cl_platform_id platform;
    cl_device_id id;
    bool has_host_buffers; /* NVIDIA's extension */
    bool halts_on_fault;   /* as in its profile */
    size_t ptx_capability; /* 90 for compute capability 9.0; 0 if its compiler takes no PTX */
} nn_device;

/* Found once, and kept for the life of the process. */
nninfer_status nn_devices(const nn_device **devices, size_t *count);

/* The device of a caller's queue. A sub-device has its parent's index, and limits of its own. */
nninfer_status nn_device_of_queue(cl_command_queue queue, nn_device *device);

/* OpenCL does not survive a fork: this fails in a child whose parent had used it. */
nninfer_status nn_check_fork(void);

#endif
