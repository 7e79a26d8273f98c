/* Layers' times, from those that the device recorded for a slice's dispatches. */
#ifndef NN_RUNTIME_DISPATCH_TIMING_H
#define NN_RUNTIME_DISPATCH_TIMING_H

#include "core/runtime/dispatch/stream.h"
#include "core/runtime/executor.h"

/* Waits for each dispatch of a profiled slice in turn, and reports its layers. */
nninfer_status nn_report_slice(nn_stream *stream, const nn_call *call);

#endif
