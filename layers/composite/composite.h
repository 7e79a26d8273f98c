/* ONNX operators that are a few nodes of other families, and the shorthands that they share. */
#ifndef NN_LAYERS_COMPOSITE_COMPOSITE_H
#define NN_LAYERS_COMPOSITE_COMPOSITE_H

#include "layers/common/onnx.h"
#include "layers/strided/strided.h"

extern const nninfer_layer_type composite_losses, composite_matrices, composite_sequences;

typedef const nninfer_value *value;

static inline value choose(nninfer_graph *graph, value condition, value a, value b) {
    return nninfer_add_node(graph, "where", NNINFER_INPUTS(condition, a, b), NULL);
}

static inline value reshaped(nninfer_graph *graph, value x, open_shape shape) {
    return add_shaped(graph, "reshape", x, &shape);
}

/* A shape of ones, but for one axis. */
static inline open_shape along(int rank, int axis, nninfer_size size) {
    open_shape shape = {rank};
    for (int i = 0; i < rank; i++)
        shape.of[i] = i == axis ? size : NUMBER(1);
    return shape;
}

/* 0, 1, 2 and so on along an axis of `x`, in a shape that broadcasts to its own. */
static inline value positions(nninfer_graph *graph, value x, int axis) {
    open_shape shape = along(x->shape.rank - axis, 0, nninfer_size_of(x, axis));
    return add_ramp(graph, &shape, 1);
}

static inline value part_of(nninfer_graph *graph, value x, int axis, nninfer_size start,
                            nninfer_size end) {
    nninfer_size starts[NNINFER_MAX_RANK] = {0}, ends[NNINFER_MAX_RANK];
    for (int i = 0; i <= axis; i++)
        ends[i] = i == axis ? end : NUMBER(STRIDED_OPEN_END);
    starts[axis] = start;
    return nninfer_add_node(
        graph, "slice", &x, 1,
        NNINFER_SETTINGS({"starts", .length = (size_t)axis + 1, .sizes = starts},
                         {"ends", .length = (size_t)axis + 1, .sizes = ends}));
}

static inline value pick_elements(nninfer_graph *graph, value x, value indices, int axis) {
    return nninfer_add_node(graph, "gather_elements", NNINFER_INPUTS(x, indices),
                            NNINFER_SETTINGS({"axis", axis}));
}

static inline value largest_at(nninfer_graph *graph, value x, int axis) {
    return nninfer_add_node(graph, "argmax", &x, 1,
                            NNINFER_SETTINGS({"axis", axis}, {"keepdims", 1}));
}

/* With no axes, over all of them. */
static inline value reduced(nninfer_graph *graph, const char *type, value x, nninfer_onnx_list axes,
                            bool keep) {
    static const int64_t every_axis[NNINFER_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    if (x && !axes.length)
        axes = (nninfer_onnx_list){every_axis, (size_t)x->shape.rank};
    if (!axes.length)
        return x;
    return nninfer_add_node(
        graph, type, &x, 1,
        NNINFER_SETTINGS({"axes", .list = axes.items, .length = axes.length}, {"keepdims", keep}));
}

#endif
