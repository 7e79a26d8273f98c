/* What the ONNX mappings of several families share. */
#ifndef NN_LAYERS_COMMON_ONNX_H
#define NN_LAYERS_COMMON_ONNX_H

#include "layers/common/nodes.h"

#include <math.h>

/* ONNX leaves open which integer a NaN becomes. Exported pipelines count on the least one, as in
 * NumPy on x86: 0 would pass for a real category or index. */
static inline const nninfer_value *add_onnx_cast(nninfer_graph *graph, const nninfer_value *x,
                                                 nninfer_type to) {
    if (!x || x->type == to)
        return x;
    bool truncates = x->type == NNINFER_FLOAT32 && to != NNINFER_BOOL;
    return nninfer_add_node(graph, "cast", &x, 1,
                            NNINFER_SETTINGS({"to", .number = to}, {"nan_is_least", truncates}));
}

static inline const nninfer_value *add_int64(nninfer_graph *graph, int64_t number) {
    return nninfer_add_constant(graph, NNINFER_INT64, &(nninfer_shape){0}, &number);
}

static inline const nninfer_value *add_trues(nninfer_graph *graph, const nninfer_shape *shape) {
    void *data = NULL;
    const nninfer_value *trues = nninfer_add_blank(graph, NNINFER_BOOL, shape, &data);
    if (trues && trues->count)
        memset(data, 1, (size_t)trues->count);
    return trues;
}

/* A matrix that is true on the diagonals from `lowest` to `highest`. The main one is 0. */
static inline const nninfer_value *band(nninfer_graph *graph, int64_t height, int64_t width,
                                        double lowest, double highest) {
    void *data = NULL;
    const nninfer_value *inside =
        nninfer_add_blank(graph, NNINFER_BOOL, &(nninfer_shape){2, {height, width}}, &data);
    for (int64_t i = 0; inside && i < inside->count; i++) {
        int64_t diagonal = i % width - i / width;
        ((bool *)data)[i] = (double)diagonal >= lowest && (double)diagonal <= highest;
    }
    return inside;
}

#endif
