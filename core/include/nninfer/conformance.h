/* The harness that checks the built-in layer types, for the authors of others. */
#ifndef NNINFER_CONFORMANCE_H
#define NNINFER_CONFORMANCE_H

#include "nninfer/layer.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct nninfer_check_options {
    size_t size;        /* sizeof(nninfer_check_options) */
    bool for_simulator; /* only narrow layers and few rows */
    /* Each round tries every width once, with other variants and limits. Default: 1. */
    size_t rounds;
} nninfer_check_options;

/* Compares `types`, which ends with NULL, with their C references, on the device that the variable
 * NNINFER_DEVICE names. They need not be linked in. Kernels run in the shapes of both a CPU and a
 * GPU, with guarded buffers and NaN in all memory that they have not written. A stage for tensor
 * cores runs in tf32 and f16, and only on a device that has them. The message of a failure
 * describes the case. `options` may be NULL. */
NNINFER_API nninfer_status nninfer_check_layers(const nninfer_layer_type *const *types,
                                                const nninfer_check_options *options);

#ifdef __cplusplus
}
#endif

#endif
