/* What the ONNX mappings of several families share. */
#ifndef NN_LAYERS_COMMON_ONNX_H
#define NN_LAYERS_COMMON_ONNX_H

#include "layers/common/sizes.h"

#include <math.h>

/* ONNX leaves open which integer a NaN becomes. Exported pipelines count on the least one, as in
 * NumPy on x86: 0 would pass for a real category or index. */
static inline const nninfer_value *add_onnx_cast(nninfer_graph *graph, const nninfer_value *x,
                                                 nninfer_type to) {
    if (!x || x->type == to)
        return x;
    bool truncates =
        nninfer_type_is_real(x->type) && !nninfer_type_is_real(to) && to != NNINFER_BOOL;
    return nninfer_add_node(graph, "cast", &x, 1,
                            NNINFER_SETTINGS({"to", .number = to}, {"nan_is_least", truncates}));
}

/* The index of a string attribute among `choices`, which end with NULL. */
static inline int onnx_choice(nninfer_onnx_node *node, const char *name, const char *const *choices,
                              int preset) {
    const char *given = nninfer_onnx_string(node, name, choices[preset]);
    for (int i = 0; choices[i]; i++)
        if (!strcmp(choices[i], given))
            return i;
    nninfer_onnx_unsupported(node, "%s = %s", name, given);
    return preset;
}

static inline const nninfer_value *add_int64(nninfer_graph *graph, int64_t number) {
    return nninfer_add_constant(graph, NNINFER_INT64, &(nninfer_shape){0}, &number);
}

#endif
