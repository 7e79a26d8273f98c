/* The parts of nninfer_check_layers. `all` ends with NULL. */
#ifndef NN_DIAGNOSE_CONFORMANCE_CONFORMANCE_H
#define NN_DIAGNOSE_CONFORMANCE_CONFORMANCE_H

#include "core/opencl/opencl.h"
#include "nninfer/conformance.h"

typedef struct {
    nn_context contexts[NN_MAX_DEVICES];
    size_t count;
} conformance_devices;

/* Opens the devices under test, and comes first. If each trial made the context anew, PoCL would
 * read its compiler's library again, and NVIDIA's driver would take 0.3 s. */
nninfer_status conformance_hold_devices(conformance_devices *held);

/* Checks the maps and views among `all`. They share kernels. */
nninfer_status conformance_check_maps(const nninfer_layer_type *const *all,
                                      const nninfer_check_options *options);

/* Checks a type's stages: each alone and in a chain, with a spread of its variants. Types among
 * `all` that share a stage divide its cases among them. */
nninfer_status conformance_check_stages(const nninfer_layer_type *type,
                                        const nninfer_layer_type *const *all,
                                        const nninfer_check_options *options);

#endif
