/* What the built-in derivative rules share. They are a family of their own because each uses the
 * types of many others, and so that a library without derivatives need not have them. */
#ifndef NN_LAYERS_DERIVATIVE_H
#define NN_LAYERS_DERIVATIVE_H

#include "layers/common/nodes.h"
#include "layers/shape/reshape.h"

/* Formulas as nodes of `graph`. */
#define SCALAR(number) nninfer_add_scalar(graph, (float)(number))
#define APPLY(type, x) add_unary(graph, type, x)
#define ADD(a, b) add_binary(graph, "add", a, b)
#define SUB(a, b) add_binary(graph, "sub", a, b)
#define MUL(a, b) add_binary(graph, "mul", a, b)
#define DIV(a, b) add_binary(graph, "div", a, b)
#define CHAIN(a, b) add_binary(graph, "mul_or_zero", a, b)
#define IF_LESS(a, b, yes, no) add_if_less(graph, a, b, yes, no)

static inline const nninfer_value *add_if_less(nninfer_graph *graph, const nninfer_value *a,
                                               const nninfer_value *b, const nninfer_value *yes,
                                               const nninfer_value *no) {
    return nninfer_add_node(graph, "if_less", NNINFER_INPUTS(a, b, yes, no), NULL);
}

static inline const nninfer_value *add_square(nninfer_graph *graph, const nninfer_value *x) {
    return MUL(x, x);
}

/* The type must have this attribute. */
static inline const nninfer_setting *setting_of(const nninfer_node *node, const char *name) {
    const nninfer_setting *setting = node->settings;
    while (strcmp(setting->name, name) != 0)
        setting++;
    return setting;
}

/* The attribute `axis`, counted from the start of input 0. */
static inline int axis_of(const nninfer_node *node) {
    int axis = (int)setting_of(node, "axis")->number;
    return axis < 0 ? axis + node->inputs[0]->shape.rank : axis;
}

static inline int64_t directions_of(const nninfer_value *tangent) { return tangent->shape.dims[0]; }

/* `shape` behind a first axis of directions, and as many of size 1 as make it `rank` + 1 in all. */
static inline nninfer_shape with_directions(int64_t directions, const nninfer_shape *shape,
                                            int rank) {
    nninfer_shape result = {rank + 1, {directions}};
    for (int axis = 0, skipped = rank - shape->rank; axis < rank; axis++)
        result.dims[axis + 1] = axis < skipped ? 1 : shape->dims[axis - skipped];
    return result;
}

static inline const nninfer_value *add_zeros(nninfer_graph *graph, nninfer_shape shape) {
    void *data = NULL;
    return nninfer_add_blank(graph, NNINFER_FLOAT32, &shape, &data);
}

/* These take NULL after a failure, and add nothing if `x` has the shape. */
static inline const nninfer_value *add_view(nninfer_graph *graph, const nninfer_value *x,
                                            nninfer_shape shape) {
    return !x || nninfer_shape_equal(&x->shape, &shape) ? x : add_reshape(graph, x, &shape);
}

/* As nninfer_chain_rule's `broadcast`. */
static inline const nninfer_value *add_broadcast(nninfer_graph *graph, const nninfer_value *x,
                                                 const nninfer_shape *shape) {
    int64_t axes[NNINFER_MAX_RANK];
    size_t count = 0;
    for (int axis = 0; x && axis < shape->rank; axis++)
        if (shape->dims[axis] == 1 && x->shape.dims[axis] != 1)
            axes[count++] = axis;
    if (count)
        x = nninfer_add_node(
            graph, "reduce_sum", &x, 1,
            NNINFER_SETTINGS({"axes", .list = axes, .length = count}, {"keepdims", 1}));
    if (!x || nninfer_shape_equal(&x->shape, shape))
        return x;
    return nninfer_add_node(
        graph, "expand", &x, 1,
        NNINFER_SETTINGS({"shape", .list = shape->dims, .length = (size_t)shape->rank}));
}

extern const nninfer_layer_type derivative_slopes, derivative_products, derivative_reductions,
    derivative_moves;

#endif
