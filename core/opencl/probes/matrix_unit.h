/* Whether tensor cores can be used. */
#ifndef NN_OPENCL_PROBES_MATRIX_UNIT_H
#define NN_OPENCL_PROBES_MATRIX_UNIT_H

#include "core/opencl/context.h"

typedef struct {
    const char *warp, *warpgroup; /* as nvidia_matrix.cl and hopper_matrix.cl, or NULL */
} nn_matrix_sources;

/* The local memory that a warpgroup's source can declare, whatever the device reports. */
enum { NN_LARGE_CHIP_BYTES = 226 << 10 };

/* Those that the device should have, but for what NNINFER_EDIT_PTX turns off. */
nninfer_status nn_expected_matrix_units(const nn_device *device, nn_matrix_sources *units);

/* Leaves in `units` those that build for the device and multiply right. If that is not all, it
 * fails with the reason, but the context is ready for the rest. */
nninfer_status nn_probe_matrix_units(nn_context *context, bool half, nn_matrix_sources *units);

static inline uint64_t nn_local_limit(const nn_context *context) {
    return context->large_chip ? NN_LARGE_CHIP_BYTES + 1024 : context->device->info.local_bytes;
}

#endif
