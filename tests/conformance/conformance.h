/* Compares layer types on the device that NNINFER_DEVICE names with their C references.
 *
 * Kernels run in the shapes of both a CPU and a GPU, with guarded buffers and NaN in all memory
 * that they have not written. A failure's message, from nninfer_error, describes the case. */
#ifndef NN_TESTS_CONFORMANCE_H
#define NN_TESTS_CONFORMANCE_H

#include "nninfer/layer.h"

typedef struct {
    /* Each round tries every width once, with other variants and limits than the last. 0 means 1.
     */
    int rounds;
    bool small; /* only narrow layers and few rows, for a simulator */
    /* The types, if they are not linked in. NULL-terminated. */
    const nninfer_layer_type *const *layer_types;
} conformance_options;

/* Checks the maps and views among `types`, which ends with NULL. They share kernels. */
nninfer_status conformance_check_maps(const nninfer_layer_type *const *types,
                                      const conformance_options *options);

/* Checks a type's stages: each alone and in a chain, with a spread of its variants. Types among
 * `all` that share a stage divide its cases among them. */
nninfer_status conformance_check_stages(const nninfer_layer_type *type,
                                        const nninfer_layer_type *const *all,
                                        const conformance_options *options);

/* Both, for every type in `types`. */
nninfer_status conformance_check(const nninfer_layer_type *const *types,
                                 const conformance_options *options);

#endif
