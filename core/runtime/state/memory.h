/* Rows of bytes, on the host or on a device. Every function waits for its commands. */
#ifndef NN_RUNTIME_STATE_MEMORY_H
#define NN_RUNTIME_STATE_MEMORY_H

#include "core/opencl/buffer.h"

/* A device and one of its queues, or with neither the host. */
typedef struct {
    const nn_context *context;
    cl_command_queue queue;
} nn_home;

/* Start from {0}. It retains its queue. */
typedef struct {
    nn_home home;
    char *host;
    cl_mem buffer;
    size_t bytes;
} nn_memory;

static inline bool nn_same_device(nn_home a, nn_home b) {
    return a.context && b.context ? a.context->handle == b.context->handle : a.context == b.context;
}

/* Its contents stay only if it is on that device, and large enough. */
nninfer_status nn_memory_reserve(nn_memory *memory, nn_home home, size_t bytes);
void nn_memory_free(nn_memory *memory);

/* Waits for what others have put in its queue. */
nninfer_status nn_memory_settle(const nn_memory *memory);

/* Rows are `pitch` bytes apart, from `start`. */
typedef struct {
    const nn_memory *memory;
    size_t start, pitch;
} nn_rows;

/* The same rows, from `first` on. */
static inline nn_rows nn_rows_from(nn_rows rows, size_t first) {
    return (nn_rows){rows.memory, rows.start + first * rows.pitch, rows.pitch};
}

/* These take the first `bytes` of `count` rows. A copy needs both on one device, or one on the
 * host. */
nninfer_status nn_rows_copy(nn_rows from, nn_rows to, size_t bytes, size_t count);

/* `indices` lists the rows, or is NULL for the first so many. */
nninfer_status nn_rows_zero(nn_rows rows, size_t bytes, const size_t *indices, size_t count);

#endif
