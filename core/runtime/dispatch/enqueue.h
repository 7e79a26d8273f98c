/* Dispatching on the caller's buffers, with no transfer and no wait. */
#ifndef NN_RUNTIME_DISPATCH_ENQUEUE_H
#define NN_RUNTIME_DISPATCH_ENQUEUE_H

#include "core/runtime/dispatch/stream.h"
#include "core/runtime/executor.h"

/* A call's ports, inputs first. One of no bytes may have no buffer. */
typedef struct {
    const cl_mem *given;
    const nn_byte_range *extents;
    cl_mem *used; /* room for those that the kernels get */
    cl_uint wait_count;
    const cl_event *wait_list;
    cl_event *event; /* or NULL */
} nn_device_ports;

/* Enqueues the call on the stream's plain queue. Its `ports` are not used. */
nninfer_status nn_enqueue(nn_stream *stream, const nn_call *call, const nn_device_ports *ports);

#endif
