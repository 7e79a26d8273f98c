/* The composite operators on stacks of matrices. */
#include "layers/composite/composite.h"

/* Each column is a few nodes. */
enum { MAX_ORDER = 256 };

/* One step of Gaussian elimination with partial pivoting. Returns the pivot, negated if lines were
 * swapped, and leaves in `matrix` what remains. */
static value eliminate(nninfer_graph *graph, value *matrix) {
    value a = *matrix;
    int down = a->shape.rank - 2, across = down + 1;
    nninfer_size zero = NUMBER(0), one = NUMBER(1), end = NUMBER(STRIDED_OPEN_END);
    open_shape line = open_shape_of(a);
    line.of[down] = one;
    value best =
        largest_at(graph, add_unary(graph, "abs", part_of(graph, a, across, zero, one)), down);
    value chosen = pick_elements(graph, a, add_shaped(graph, "expand", best, &line), down);
    value pivot = part_of(graph, chosen, across, zero, one);
    value vacated = add_binary(graph, "equal", positions(graph, a, down), best);
    a = part_of(graph, choose(graph, vacated, part_of(graph, a, down, zero, one), a), down, one,
                end);
    value singular = add_binary(graph, "equal", pivot, nninfer_add_scalar(graph, 0));
    value divisor = choose(graph, singular, nninfer_add_scalar(graph, 1), pivot);
    value factors = add_binary(graph, "div", part_of(graph, a, across, zero, one), divisor);
    a = add_binary(graph, "sub", a, add_binary(graph, "mul", factors, chosen));
    *matrix = part_of(graph, a, across, one, end);
    value stays = add_binary(graph, "equal", best, add_int64(graph, 0));
    return choose(graph, stays, pivot, add_unary(graph, "neg", pivot));
}

static value map_det(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    value a = node->inputs[0], product = nninfer_add_scalar(graph, 1);
    open_shape shape = open_shape_of(a);
    shape.rank -= 2;
    int64_t order = nninfer_size_fix(open_width(a));
    if (shape.rank < 0 || nninfer_size_fix(shape.of[shape.rank]) != order)
        return nninfer_graph_fail(graph, "it takes square matrices");
    if (order > MAX_ORDER)
        return nninfer_onnx_unsupported(node, "more than %d columns", MAX_ORDER);
    if (!a->count)
        return add_shaped(graph, "expand", product, &shape);
    for (int64_t i = 1; a && i < order; i++)
        product = add_binary(graph, "mul", product, eliminate(graph, &a));
    return reshaped(graph, add_binary(graph, "mul", product, a), shape);
}

/* Each token multiplies a copy of each matrix that it selects. */
static value map_grouped_matmul(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    value x = node->inputs[0], weights = node->inputs[1], groups = node->inputs[2];
    value bias = nninfer_onnx_input(node, 3);
    bool transposed = nninfer_onnx_int(node, "transB", 0);
    if (x->shape.rank != 2 || weights->shape.rank != 3 || groups->shape.rank != 2)
        return nninfer_graph_fail(graph, "its inputs must have 2, 3 and 2 axes");
    open_shape vectors = along(4, transposed ? 2 : 3, open_width(x));
    vectors.of[0] = nninfer_size_of(x, 0);
    open_shape shape = open_shape_of(groups);
    shape.of[shape.rank++] = nninfer_size_of(weights, transposed ? 1 : 2);
    x = reshaped(graph, x, vectors);
    weights = add_binary(graph, "gather", weights, groups);
    value y = add_binary(graph, "matmul", transposed ? weights : x, transposed ? x : weights);
    y = reshaped(graph, y, shape);
    return bias ? add_binary(graph, "add", y, add_binary(graph, "gather", bias, groups)) : y;
}

const nninfer_layer_type composite_matrices = {
    .size = sizeof(nninfer_layer_type),
    .name = "matrices",
    .onnx = NNINFER_ONNX({"Det", map_det, .note = "at most 256 columns"},
                         {"GroupedMatMul", map_grouped_matmul, .inputs = 3,
                          .note = "it copies each matrix that a token selects"}),
};
