/* A plan, built for a device: its kernels' programs and weights. Once built it is immutable. */
#ifndef NN_COMPILE_EXECUTABLE_H
#define NN_COMPILE_EXECUTABLE_H

#include "core/compile/chain.h"
#include "core/compile/device_context.h"

typedef enum {
    NN_IN_PLACE, /* kernels use the caller's memory */
    NN_MAPPED,   /* small data is copied to host memory that kernels use directly */
    NN_STAGED    /* data passes through pinned memory, while other slices compute */
} nn_transfer;

typedef struct nn_executable {
    struct nn_executable *next;
    nn_arena arena;
    const nninfer_graph *graph;
    int64_t rows;                  /* that it was asked for */
    const nn_device_context *only; /* likewise, or NULL for the best */
    nn_plan plan;
    bool tuned;
    nn_device_context *device;
    nn_context *context;      /* the device's */
    nn_built_kernel *kernels; /* nn_kernel_count of them */
    nn_chain chain;           /* if it has links, they are its functions, and have its program */
    nn_cached **held;         /* what they use of the device's cache */
    size_t held_count;
    bool faults;
    bool maps_fault; /* its kernels report one straight to host memory */
    bool refused;    /* the build failed because the driver would not compile or launch a kernel */
    nn_transfer input_transfer, output_transfer; /* both in place, or neither */
    size_t host_rows;                            /* in one slice of host data */
} nn_executable;

static inline nn_transfer nn_port_transfer(const nn_executable *executable, size_t port) {
    return port < executable->plan.request.steps->input_count ? executable->input_transfer
                                                              : executable->output_transfer;
}

static inline bool nn_takes_inline_input(const nn_executable *executable) {
    return executable->kernels->kernel.signature.kinds & NN_ARG_INLINE_INPUT;
}

/* It is empty: give it a plan, which may be made in its arena, and then build it. */
nninfer_status nn_executable_create(const nninfer_graph *graph, nn_executable **executable);

/* These two need the device's lock, if it is shared. A build replaces any earlier one. After
 * NNINFER_ERROR_PLAN the device has lower limits, and another plan may succeed. */
nninfer_status nn_executable_build(nn_executable *executable, nn_device_context *device,
                                   const nn_listener *listener);
void nn_executable_free(nn_executable *executable);

#endif
