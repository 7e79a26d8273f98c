/* Shorthands for a type's `split`. */
#ifndef NN_LAYERS_COMMON_HALVING_H
#define NN_LAYERS_COMMON_HALVING_H

#include "nninfer/layer.h"

/* The size of the first or second half of an axis. */
static inline int64_t half_size(int64_t size, int half) { return (size + 1 - half) / 2; }

/* The first or second half of `x` along an axis. */
static inline const nninfer_value *add_half(nninfer_graph *graph, const nninfer_value *x, int axis,
                                            int half) {
    int64_t starts[NNINFER_MAX_RANK] = {0}, ends[NNINFER_MAX_RANK];
    for (int i = 0; i < x->shape.rank; i++)
        ends[i] = x->shape.dims[i];
    (half ? starts : ends)[axis] = half_size(x->shape.dims[axis], 0);
    size_t rank = (size_t)x->shape.rank;
    return nninfer_add_node(graph, "slice", &x, 1,
                            NNINFER_SETTINGS({"starts", .list = starts, .length = rank},
                                             {"ends", .list = ends, .length = rank}));
}

static inline const nninfer_value *add_joined(nninfer_graph *graph,
                                              const nninfer_value *const halves[2], int axis) {
    return nninfer_add_node(graph, "concat", halves, 2, NNINFER_SETTINGS({"axis", .number = axis}));
}

#endif
