/* The ONNX operators that multiply matrices: dense where one side is a weight, else matmul. */
#include "layers/common/nodes.h"
#include "layers/dense/dense.h"
#include "layers/strided/strided.h"

#include <math.h>
#include <string.h>

static bool is_weight(const nninfer_value *value) {
    return value->data && value->count && value->type == NNINFER_FLOAT32 &&
           value->shape.rank == 2 && !nninfer_is_open(value);
}

static const nninfer_value *add_dense(nninfer_graph *graph, const nninfer_value *x,
                                      const nninfer_value *weight, int order,
                                      const nninfer_value *bias) {
    if (!weight)
        return NULL;
    int64_t units = weight->shape.dims[order == DENSE_UNITS_BY_INPUTS ? 0 : 1];
    return nninfer_add_node(graph, "dense", NNINFER_INPUTS(x, weight, bias),
                            NNINFER_SETTINGS({"units", (double)units}, {"weight_order", order}));
}

static const nninfer_value *swap_last_axes(nninfer_graph *graph, const nninfer_value *x) {
    return !x || x->shape.rank < 2 ? x : add_swap(graph, x, x->shape.rank - 2);
}

const nninfer_value *dense_add_product(nninfer_graph *graph, const nninfer_value *a,
                                       const nninfer_value *b) {
    if (!a || !b)
        return NULL;
    if (is_weight(b) && a->count && nninfer_width(a) == b->shape.dims[0])
        return add_dense(graph, a, b, DENSE_INPUTS_BY_UNITS, NULL);
    if (is_weight(a) && b->count && b->shape.rank &&
        nninfer_width(a) == b->shape.dims[nninfer_max(0, b->shape.rank - 2)]) /* A B = (B' A')' */
        return swap_last_axes(
            graph, add_dense(graph, swap_last_axes(graph, b), a, DENSE_UNITS_BY_INPUTS, NULL));
    return add_binary(graph, "matmul", a, b);
}

static const nninfer_value *map_matmul(nninfer_onnx_node *node) {
    return dense_add_product(node->graph, node->inputs[0], node->inputs[1]);
}

static const nninfer_value *scale(nninfer_onnx_node *node, const nninfer_value *x, float factor) {
    if (!x || factor == 1)
        return x;
    const nninfer_value *by = nninfer_add_scalar(node->graph, factor);
    if (x->type == NNINFER_FLOAT32)
        return add_binary(node->graph, "mul", x, by);
    if (factor != truncf(factor) || fabsf(factor) >= 0x1p31F)
        return nninfer_onnx_unsupported(node, "integers and a factor of %g", factor);
    return add_binary(node->graph, "mul", x, add_cast(node->graph, by, x->type));
}

static const nninfer_value *map_gemm(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *a = node->inputs[0], *b = node->inputs[1];
    float alpha = nninfer_onnx_float(node, "alpha", 1), beta = nninfer_onnx_float(node, "beta", 1);
    const nninfer_value *c = beta != 0 ? nninfer_onnx_input(node, 2) : NULL;
    bool swap_a = nninfer_onnx_int(node, "transA", 0), swap_b = nninfer_onnx_int(node, "transB", 0);
    int rank = a->shape.rank;
    if ((node->opset < 29 ? rank != 2 : rank == 0) || b->shape.rank != 2 ||
        a->shape.dims[rank - 1 - (swap_a && rank > 1)] != b->shape.dims[swap_b])
        return nninfer_graph_fail(graph, "it cannot multiply the shape %s by %s",
                                  nninfer_shape_text(&a->shape).text,
                                  nninfer_shape_text(&b->shape).text);
    a = swap_a ? swap_last_axes(graph, a) : a;
    c = scale(node, c, beta);

    const nninfer_value *y = NULL;
    if (is_weight(b) && a && a->count) {
        bool c_is_bias = c && c->data && !nninfer_is_open(c) && alpha == 1 && c->shape.rank == 1 &&
                         c->count == b->shape.dims[!swap_b];
        y = add_dense(graph, a, b, swap_b ? DENSE_UNITS_BY_INPUTS : DENSE_INPUTS_BY_UNITS,
                      c_is_bias ? c : NULL);
        c = c_is_bias ? NULL : c;
    } else {
        y = dense_add_product(graph, a, swap_b ? swap_last_axes(graph, b) : b);
    }
    y = scale(node, y, alpha);
    return c ? add_binary(graph, "add", y, c) : y;
}

/* The scores of scikit-learn's linear models, before their post_transform. */
static const nninfer_value *add_scores(nninfer_onnx_node *node, int64_t units) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0];
    const nninfer_value *weight = nninfer_onnx_constant(node, "coefficients");
    if (!weight)
        return nninfer_graph_fail(graph, "it has no coefficients");
    weight = add_reshape(graph, weight, &(nninfer_shape){2, {units, nninfer_width(x)}});
    if (x->shape.rank < 2)
        x = add_reshape(graph, x, &(nninfer_shape){2, {1, -1}});
    x = add_cast(graph, x, NNINFER_FLOAT32);
    return add_dense(graph, x, weight, DENSE_UNITS_BY_INPUTS,
                     nninfer_onnx_constant(node, "intercepts"));
}

static const nninfer_value *post_transform(nninfer_onnx_node *node, const nninfer_value *scores) {
    const char *name = nninfer_onnx_string(node, "post_transform", "NONE");
    if (!strcmp(name, "NONE"))
        return scores;
    if (strcmp(name, "LOGISTIC") != 0 && strcmp(name, "SOFTMAX") != 0)
        return nninfer_onnx_unsupported(node, "post_transform = %s", name);
    return add_unary(node->graph, strcmp(name, "SOFTMAX") ? "sigmoid" : "softmax", scores);
}

static const nninfer_value *map_linear_regressor(nninfer_onnx_node *node) {
    return post_transform(node, add_scores(node, nninfer_onnx_int(node, "targets", 1)));
}

static const nninfer_value *map_linear_classifier(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    size_t classes = nninfer_onnx_labels(node, "classlabels_strings") +
                     nninfer_onnx_labels(node, "classlabels_ints");
    const nninfer_value *intercepts = nninfer_onnx_constant(node, "intercepts");
    (void)nninfer_onnx_has(node, "multi_class");
    if (classes < 2 || (intercepts && intercepts->count != (int64_t)classes))
        return nninfer_onnx_unsupported(node, "other than one score for each class");
    const nninfer_value *scores = add_scores(node, (int64_t)classes);
    nninfer_onnx_set_output(node, 1, post_transform(node, scores));
    const nninfer_value *labels = nninfer_onnx_constant(node, "classlabels_ints");
    if (!labels) /* strings, so there is no first output */
        return NULL;
    const nninfer_value *best = add_unary(graph, "argmax", scores);
    return add_binary(graph, "gather", labels, best);
}

const nninfer_onnx_operator dense_onnx[] = {
    {"Gemm", map_gemm, .inputs = 2},
    {"MatMul", map_matmul, .inputs = 2, .since = 1},
    {"LinearClassifier", map_linear_classifier, .domain = NNINFER_ONNX_ML,
     .note = "post_transform NONE, LOGISTIC or SOFTMAX; with string classes, the scores alone"},
    {"LinearRegressor", map_linear_regressor, .domain = NNINFER_ONNX_ML,
     .note = "post_transform NONE, LOGISTIC or SOFTMAX"},
    {0},
};
