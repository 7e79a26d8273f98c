/* Whether host memory can be used with no map or read. */
#ifndef NN_OPENCL_PROBES_SHARING_H
#define NN_OPENCL_PROBES_SHARING_H

#include "core/opencl/context.h"

/* Fills in the context's `sharing` on first use. */
bool nn_mapping_works(nn_context *context);

/* Polls mapped memory that was filled with this byte, until no word is as it was. False if the
 * deadline passes first. */
enum { NN_UNWRITTEN_BYTE = 0xFF };
bool nn_await_written(const void *memory, size_t bytes, uint64_t deadline_ns);

/* Whether kernels write straight to the caller's memory if it is wrapped at this address. A driver
 * may work on a copy: Intel's does, unless the address is a multiple of 128. False until
 * nn_mapping_works has been asked. */
bool nn_shares_address(const nn_context *context, const void *address);

#endif
