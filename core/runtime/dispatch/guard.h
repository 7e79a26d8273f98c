/* Catches kernels that read what nothing wrote, or write beyond their rows. */
#ifndef NN_RUNTIME_DISPATCH_GUARD_H
#define NN_RUNTIME_DISPATCH_GUARD_H

#include "core/runtime/dispatch/stream.h"

enum { NN_POISON = 0xFF /* a NaN, when four make a float */ };

/* Before and after a slice, on a stream whose buffers have guard bytes. */
nninfer_status nn_guard_arm(nn_stream *stream, nn_queue *queue);
nninfer_status nn_guard_check(nn_stream *stream, nn_queue *queue);

#endif
