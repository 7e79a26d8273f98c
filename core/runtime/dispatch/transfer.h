/* The three ways in which a stream's slice of host data reaches the device and comes back. */
#ifndef NN_RUNTIME_DISPATCH_TRANSFER_H
#define NN_RUNTIME_DISPATCH_TRANSFER_H

#include "core/runtime/dispatch/stream.h"
#include "core/runtime/executor.h"

/* Whether the host may watch the outputs' memory for the result, instead of asking the driver. */
bool nn_transfer_can_poll(const nn_executable *executable);

/* Before the launch, after it, and to wait for the results. */
nninfer_status nn_transfer_begin(nn_stream *stream, nn_queue *queue, const nn_call *call,
                                 bool poll);
nninfer_status nn_transfer_request(nn_stream *stream, nn_queue *queue, const nn_call *call);
nninfer_status nn_transfer_end(nn_stream *stream, nn_queue *queue, const nn_call *call, bool poll);

#endif
