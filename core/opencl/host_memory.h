/* Host memory that the device can reach. */
#ifndef NN_OPENCL_HOST_MEMORY_H
#define NN_OPENCL_HOST_MEMORY_H

#include "core/opencl/context.h"

enum { NN_PAGE_BYTES = 4096 };

typedef struct {
    cl_mem buffer;
    void *memory;
    bool mapped; /* else `memory` is ours to free */
} nn_host_buffer;

/* Page-locked memory, which transfers need in order to overlap with other work. */
nninfer_status nn_host_buffer_pinned(const nn_context *context, size_t bytes, nn_host_buffer *host);

/* Memory that the host and kernels both use directly, with no command in between. That is more
 * than OpenCL promises, so use it only if nn_mapping_works. */
nninfer_status nn_host_buffer_mapped(const nn_context *context, size_t bytes, nn_host_buffer *host);

void nn_host_buffer_release(const nn_context *context, nn_host_buffer *host);

#endif
