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
    if (x->type == NNINFER_FLOAT32 && to != NNINFER_BOOL) {
        const nninfer_value *known = add_binary(graph, "equal", x, x);
        const nninfer_value *least = nninfer_add_scalar(graph, -INFINITY);
        x = nninfer_add_node(graph, "where", NNINFER_INPUTS(known, x, least), NULL);
    }
    return add_cast(graph, x, to);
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

#endif
