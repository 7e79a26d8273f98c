/* The losses, with which an exported model scores given labels. */
#include "layers/composite/composite.h"

enum { SCORES, LABELS, WEIGHTS };

static bool check_shapes(nninfer_onnx_node *node) {
    value scores = node->inputs[SCORES], labels = node->inputs[LABELS];
    value weights = nninfer_onnx_input(node, WEIGHTS);
    bool fit = scores->shape.rank >= 2 && labels->shape.rank == scores->shape.rank - 1;
    for (int axis = 0; fit && axis < labels->shape.rank; axis++)
        fit = nninfer_size_equal(nninfer_size_of(labels, axis),
                                 nninfer_size_of(scores, axis ? axis + 1 : 0));
    if (fit && (!weights || (weights->shape.rank == 1 && weights->count == scores->shape.dims[1])))
        return true;
    return nninfer_graph_fail(node->graph, "its labels or weights do not suit the shape %s",
                              nninfer_shape_text(&scores->shape).text);
}

/* An ignored label is looked up as class 0, and counts for nothing whatever that gives. */
static value add_loss(nninfer_onnx_node *node, value logs) {
    nninfer_graph *graph = node->graph;
    const char *reduction = nninfer_onnx_string(node, "reduction", "mean");
    value labels = add_onnx_cast(graph, node->inputs[LABELS], NNINFER_INT64), ignored = NULL;
    value weights = nninfer_onnx_input(node, WEIGHTS), zero = nninfer_add_scalar(graph, 0);
    open_shape shape = open_shape_of(node->inputs[LABELS]);
    open_shape column = open_shape_of(node->inputs[SCORES]);
    column.of[1] = NUMBER(1);
    if (nninfer_onnx_has(node, "ignore_index")) {
        ignored = add_binary(graph, "equal", labels,
                             add_int64(graph, nninfer_onnx_int(node, "ignore_index", 0)));
        labels = choose(graph, ignored, add_int64(graph, 0), labels);
    }
    value picked = pick_elements(graph, logs, reshaped(graph, labels, column), 1);
    value loss = add_unary(graph, "neg", reshaped(graph, picked, shape));
    weights = weights ? add_binary(graph, "gather", weights, labels) : NULL;
    loss = weights ? add_binary(graph, "mul", loss, weights) : loss;
    loss = ignored ? choose(graph, ignored, zero, loss) : loss;
    if (!strcmp(reduction, "none"))
        return loss;
    bool mean = !strcmp(reduction, "mean");
    if (!mean && strcmp(reduction, "sum") != 0)
        return nninfer_onnx_unsupported(node, "reduction = %s", reduction);
    nninfer_onnx_list all = {0};
    if (!mean || (!weights && !ignored))
        return reduced(graph, mean ? "reduce_mean" : "reduce_sum", loss, all, false);
    if (ignored)
        weights = choose(graph, ignored, zero, weights ? weights : nninfer_add_scalar(graph, 1));
    loss = reduced(graph, "reduce_sum", loss, all, false);
    return add_binary(graph, "div", loss, reduced(graph, "reduce_sum", weights, all, false));
}

static value map_negative_log_likelihood(nninfer_onnx_node *node) {
    return check_shapes(node) ? add_loss(node, node->inputs[SCORES]) : NULL;
}

/* Between the second axis and the last. */
static value swap_classes(nninfer_graph *graph, value x) {
    int64_t order[NNINFER_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    if (!x || x->shape.rank == 2)
        return x;
    order[1] = x->shape.rank - 1;
    order[x->shape.rank - 1] = 1;
    return nninfer_add_node(
        graph, "transpose", &x, 1,
        NNINFER_SETTINGS({"perm", .list = order, .length = (size_t)x->shape.rank}));
}

static value map_softmax_cross_entropy(nninfer_onnx_node *node) {
    if (!check_shapes(node))
        return NULL;
    value logs = swap_classes(node->graph, node->inputs[SCORES]);
    logs = swap_classes(node->graph, add_unary(node->graph, "log_softmax", logs));
    nninfer_onnx_set_output(node, 1, logs);
    return add_loss(node, logs);
}

const nninfer_layer_type composite_losses = {
    .size = sizeof(nninfer_layer_type),
    .name = "losses",
    .onnx = NNINFER_ONNX({"NegativeLogLikelihoodLoss", map_negative_log_likelihood, .inputs = 2},
                         {"SoftmaxCrossEntropyLoss", map_softmax_cross_entropy, .inputs = 2}),
};
