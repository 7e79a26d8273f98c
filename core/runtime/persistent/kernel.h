/* A specialization's persistent kernel, or why it has none. Sessions share it. */
#ifndef NN_RUNTIME_PERSISTENT_KERNEL_H
#define NN_RUNTIME_PERSISTENT_KERNEL_H

#include "core/compile/executable.h"

/* A kernel leaves after this long without a call, and is replaced at the first call after its
 * life. Their sum is far below the two seconds of the strictest display watchdog. */
enum { NN_IDLE_NS = 50000000, NN_LIFE_NS = 250000000 };

typedef struct nn_persistent_kernel {
    const char *refusal; /* instead of all else */
    const nn_executable *executable;
    const nn_persistent_layout *layout; /* these three are the executable's */
    const nn_steps *steps;
    const nn_context *context;
    bool stays;          /* else a launch serves one call */
    uint32_t idle_polls; /* that take NN_IDLE_NS: kernels have no clock */
    double call_ns;      /* for one row, from host to host */
    size_t max_rows;     /* of a call; a dispatch is faster for more */
} nn_persistent_kernel;

#endif
