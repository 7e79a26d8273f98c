/* Running a session on data that is already in OpenCL buffers. */
#ifndef NNINFER_OPENCL_H
#define NNINFER_OPENCL_H

#include "nninfer/nninfer.h"

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The in-order queue on which calls of `rows` rows run. The session owns it. Create buffers in its
 * context; open the session on one device index to get the same context for every size. */
NNINFER_API nninfer_status nninfer_cl_queue(nninfer_session *session, size_t rows,
                                            cl_command_queue *queue);

/* Enqueues a run on that queue, with one buffer for each of the model's ports, and reports no
 * progress. It returns without waiting, unless the model checks its data (an embedding's
 * indices, say): then it waits, so that it can return the error. */
NNINFER_API nninfer_status nninfer_cl_enqueue(nninfer_session *session, const cl_mem *inputs,
                                              size_t input_count, const cl_mem *outputs,
                                              size_t output_count, size_t rows);

#ifdef __cplusplus
}
#endif

#endif
