/* The ONNX operators that normalise. They bring their axes to the end, where the layers work. */
#include "layers/normalize/normalize.h"
#include "layers/shape/reshape.h"

static int read_axis(nninfer_onnx_node *node, int64_t preset) {
    return nninfer_onnx_axis(node, node->inputs[0]->shape.rank,
                             nninfer_onnx_int(node, "axis", preset));
}

/* Applies the node's type to the axes from `axis` on, taken as one. */
static const nninfer_value *apply_from(nninfer_onnx_node *node, int axis,
                                       const nninfer_setting *settings) {
    const nninfer_value *x = node->inputs[0];
    const char *type = node->type->name;
    if (axis == x->shape.rank - 1)
        return nninfer_add_node(node->graph, type, &x, 1, settings);
    nninfer_shape joined = x->shape;
    joined.rank = axis + 1;
    joined.dims[axis] = nninfer_shape_span(&x->shape, axis, x->shape.rank);
    const nninfer_value *lines = add_reshape(node->graph, x, &joined);
    return add_reshape(node->graph, nninfer_add_node(node->graph, type, &lines, 1, settings),
                       &x->shape);
}

static const nninfer_value *swap_with_last(nninfer_graph *graph, const nninfer_value *x, int rank,
                                           int axis) {
    int64_t order[NNINFER_MAX_RANK];
    for (int i = 0; i < rank; i++)
        order[i] = i == axis ? rank - 1 : i == rank - 1 ? axis : i;
    return nninfer_add_node(graph, "transpose", &x, 1,
                            NNINFER_SETTINGS({"perm", .list = order, .length = (size_t)rank}));
}

/* Before opset 13, softmax spans all the axes from `axis` on. */
const nninfer_value *normalize_map_softmax(nninfer_onnx_node *node) {
    int axis = read_axis(node, node->opset < 13 ? 1 : -1), rank = node->inputs[0]->shape.rank;
    if (node->opset < 13 || axis == rank - 1)
        return apply_from(node, axis, NULL);
    const nninfer_value *swapped = swap_with_last(node->graph, node->inputs[0], rank, axis);
    return swap_with_last(node->graph, add_unary(node->graph, node->type->name, swapped), rank,
                          axis);
}

static const nninfer_value *mean_from(nninfer_graph *graph, const nninfer_value *x, int rank,
                                      int axis) {
    static const int64_t axes[NNINFER_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    return nninfer_add_node(
        graph, "reduce_mean", &x, 1,
        NNINFER_SETTINGS({"axes", .list = axes + axis, .length = (size_t)(rank - axis)},
                         {"keepdims", .number = 1}));
}

/* LayerNormalization's outputs Mean and InvStdDev. */
static void add_statistics(nninfer_onnx_node *node, int axis, float epsilon) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0], *mean = mean_from(graph, x, x->shape.rank, axis);
    const nninfer_value *centred = add_binary(graph, "sub", x, mean);
    const nninfer_value *variance =
        mean_from(graph, add_binary(graph, "mul", centred, centred), x->shape.rank, axis);
    variance = add_binary(graph, "add", variance, nninfer_add_scalar(graph, epsilon));
    nninfer_onnx_set_output(node, 1, mean);
    nninfer_onnx_set_output(node, 2,
                            add_unary(graph, "reciprocal", add_unary(graph, "sqrt", variance)));
}

/* Scale and bias are maps, since they may be broadcast or computed. */
const nninfer_value *normalize_map_norm(nninfer_onnx_node *node) {
    int axis = read_axis(node, -1);
    (void)nninfer_onnx_has(node, "stash_type"); /* the least precision of the statistics */
    float epsilon = nninfer_onnx_float(node, "epsilon", 1e-5F);
    if (nninfer_onnx_needs(node, 1) || nninfer_onnx_needs(node, 2))
        add_statistics(node, axis, epsilon);
    const nninfer_value *y =
        apply_from(node, axis, NNINFER_SETTINGS({"epsilon", .number = epsilon}));
    y = add_binary(node->graph, "mul", y, node->inputs[NORM_WEIGHT]);
    const nninfer_value *bias = nninfer_onnx_input(node, NORM_BIAS);
    return bias ? add_binary(node->graph, "add", y, bias) : y;
}

/* The parameters start at axis 1. With opset 7's spatial = 0, they span the later axes too. */
const nninfer_value *normalize_map_batch_norm(nninfer_onnx_node *node) {
    (void)nninfer_onnx_has(node, "momentum");
    (void)nninfer_onnx_has(node, "spatial");
    float epsilon = nninfer_onnx_float(node, "epsilon", 1e-5F);
    if (nninfer_onnx_int(node, "training_mode", 0))
        return nninfer_onnx_unsupported(node, "training_mode = 1");
    if (node->opset < 14 && node->output_count > 1) /* that is how these opsets say it */
        return nninfer_onnx_unsupported(node, "the further outputs of training mode");
    const nninfer_value *inputs[NORM_VARIANCE + 1] = {node->inputs[NORM_X]};
    const nninfer_shape *whole = &inputs[NORM_X]->shape;
    for (size_t i = NORM_WEIGHT; i <= NORM_VARIANCE; i++) {
        nninfer_shape shape = node->inputs[i]->shape;
        if (shape.rank == 0 || shape.dims[0] != (whole->rank > 1 ? whole->dims[1] : 1))
            return nninfer_graph_fail(
                node->graph, "a parameter of shape %s does not suit the channels of %s",
                nninfer_shape_text(&shape).text, nninfer_shape_text(whole).text);
        while (shape.rank < whole->rank - 1)
            shape.dims[shape.rank++] = 1;
        inputs[i] = add_reshape(node->graph, node->inputs[i], &shape);
    }
    return normalize_spell_batch_norm(node->graph, inputs, epsilon);
}
