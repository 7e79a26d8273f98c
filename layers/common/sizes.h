/* Shorthands for mappings and rules that deal in open sizes. */
#ifndef NN_LAYERS_COMMON_SIZES_H
#define NN_LAYERS_COMMON_SIZES_H

#include "layers/common/nodes.h"

#define NUMBER(n) ((nninfer_size){(n), NULL})

typedef struct {
    int rank;
    nninfer_size of[NNINFER_MAX_RANK];
} open_shape;

static inline open_shape open_shape_of(const nninfer_value *value) {
    open_shape shape = {value->shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.of[axis] = nninfer_size_of(value, axis);
    return shape;
}

/* The product of the sizes of axes `from` up to, but not including, `to`. */
static inline nninfer_size open_span(const nninfer_value *value, int from, int to) {
    nninfer_size product = NUMBER(1);
    for (int axis = from; axis < to; axis++)
        product = nninfer_size_mul(product, nninfer_size_of(value, axis));
    return product;
}

static inline nninfer_size open_width(const nninfer_value *value) {
    return value->shape.rank ? nninfer_size_of(value, value->shape.rank - 1) : NUMBER(1);
}

static inline bool has_open_axis(const nninfer_value *value, int axis) {
    return nninfer_size_of(value, axis).formula != NULL;
}

/* Whether they are equal in every call. Unlike nninfer_size_equal, it makes no condition. */
static inline bool same_size(nninfer_size a, nninfer_size b) {
    return a.value == b.value && a.formula == b.formula;
}

static inline nninfer_size size_plus(nninfer_size size, int64_t number) {
    return nninfer_size_add(size, NUMBER(number));
}

static inline nninfer_size size_ceil_div(nninfer_size size, int64_t divisor) {
    return nninfer_size_div(size_plus(size, divisor - 1), NUMBER(divisor));
}

/* The shape that a constant input lists. */
static inline open_shape onnx_open_shape(nninfer_onnx_node *node, int input) {
    nninfer_onnx_size_list sizes = nninfer_onnx_sizes(node, NULL, input);
    open_shape shape = {0};
    if (sizes.length > NNINFER_MAX_RANK)
        nninfer_onnx_unsupported(node, "more than %d axes", NNINFER_MAX_RANK);
    else
        for (; (size_t)shape.rank < sizes.length; shape.rank++)
            shape.of[shape.rank] = sizes.items[shape.rank];
    return shape;
}

/* Applies "reshape" or "expand". */
static inline const nninfer_value *add_shaped(nninfer_graph *graph, const char *type,
                                              const nninfer_value *x, const open_shape *shape) {
    return nninfer_add_node(
        graph, type, &x, 1,
        NNINFER_SETTINGS({"shape", .length = (size_t)shape->rank, .sizes = shape->of}));
}

static inline const nninfer_value *add_size(nninfer_graph *graph, nninfer_size size) {
    return nninfer_add_sizes(graph, &(nninfer_shape){0}, &size);
}

static inline const nninfer_value *add_trues(nninfer_graph *graph, const open_shape *shape) {
    const nninfer_value *one =
        nninfer_add_constant(graph, NNINFER_BOOL, &(nninfer_shape){0}, &(bool){true});
    return add_shaped(graph, "expand", one, shape);
}

/* 0, step, 2 step and so on as int64, along the first axis of `shape`. */
static inline const nninfer_value *add_ramp(nninfer_graph *graph, const open_shape *shape,
                                            int64_t step) {
    const nninfer_value *steps = add_shaped(graph, "expand", add_size(graph, NUMBER(step)), shape);
    return nninfer_add_node(graph, "cumsum", &steps, 1,
                            NNINFER_SETTINGS({"axis", 0}, {"exclusive", 1}));
}

/* A matrix that says whether the diagonal of each place passes `comparison` with `diagonal`, an
 * int64. The main one is 0, and those above it are positive. */
static inline const nninfer_value *add_diagonals(nninfer_graph *graph, nninfer_size height,
                                                 nninfer_size width, const char *comparison,
                                                 const nninfer_value *diagonal) {
    const nninfer_value *down = add_ramp(graph, &(open_shape){2, {height, {1}}}, 1);
    const nninfer_value *across = add_ramp(graph, &(open_shape){1, {width}}, 1);
    return add_binary(graph, comparison, add_binary(graph, "sub", across, down), diagonal);
}

/* An `infer_sizes` for a type whose other axes have fixed sizes. */
static inline bool other_sizes_are_fixed(const nninfer_node *node, size_t output,
                                         nninfer_size *sizes) {
    return false;
}

#endif
