/* The ONNX operators that reduce. */
#include "layers/common/onnx.h"
#include "layers/reduce/reduce.h"
#include "layers/shape/reshape.h"

#include <string.h>

static const nninfer_value *add_reduce(nninfer_graph *graph, const char *type,
                                       const nninfer_value *x, nninfer_onnx_list axes, bool keep) {
    return nninfer_add_node(
        graph, type, NNINFER_INPUTS(x),
        NNINFER_SETTINGS({.name = "axes", .list = axes.items, .length = axes.length},
                         {"keepdims", keep}));
}

/* Over no axes each element is a sum of one term, which a norm or a square still changes. */
static const nninfer_value *reduce_nothing(nninfer_onnx_node *node, const nninfer_value *x) {
    const nninfer_value *column = add_reshape(node->graph, x, &(nninfer_shape){2, {x->count, 1}});
    return add_reshape(
        node->graph,
        add_reduce(node->graph, node->type->name, column, (nninfer_onnx_list){0}, false),
        &x->shape);
}

/* Exporters multiply a part of a shape so, and the product must stay a size. */
static const nninfer_value *multiply_sizes(nninfer_graph *graph, const nninfer_value *x,
                                           bool keep) {
    nninfer_size product = NUMBER(1);
    for (int64_t i = 0; i < x->count; i++)
        product = nninfer_size_mul(product, nninfer_size_at(x, i));
    return nninfer_add_sizes(graph, &(nninfer_shape){keep, {1}}, &product);
}

static const nninfer_value *reduce(nninfer_onnx_node *node, const nninfer_value *x) {
    static const int64_t every_axis[NNINFER_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    nninfer_onnx_list axes = nninfer_onnx_ints(node, "axes", 1);
    bool keep = nninfer_onnx_int(node, "keepdims", 1);
    bool empty_means_all = !nninfer_onnx_int(node, "noop_with_empty_axes", 0);
    if (axes.length == 0 && empty_means_all)
        axes = (nninfer_onnx_list){every_axis, (size_t)x->shape.rank};
    if (!strcmp(node->op->name, "ReduceProd") && x->data && x->type == NNINFER_INT64 &&
        x->shape.rank == 1 && nninfer_is_open(x) && !has_open_axis(x, 0) && axes.length == 1 &&
        nninfer_onnx_axis(node, 1, axes.items[0]) == 0)
        return multiply_sizes(node->graph, x, keep);
    return axes.length ? add_reduce(node->graph, node->type->name, x, axes, keep)
                       : reduce_nothing(node, x);
}

const nninfer_value *reduce_map(nninfer_onnx_node *node) { return reduce(node, node->inputs[0]); }

const nninfer_value *reduce_map_real(nninfer_onnx_node *node) {
    const nninfer_value *y = add_onnx_cast(node->graph, node->inputs[0], NNINFER_FLOAT32);
    y = y ? reduce(node, y) : NULL;
    if (!strcmp(node->op->name, "ReduceLogSum"))
        y = add_unary(node->graph, "log", y);
    return add_onnx_cast(node->graph, y, node->inputs[0]->type);
}

const nninfer_value *reduce_map_arg(nninfer_onnx_node *node) {
    return nninfer_add_node(
        node->graph, node->type->name, node->inputs, node->input_count,
        NNINFER_SETTINGS({"axis", (double)nninfer_onnx_int(node, "axis", 0)},
                         {"keepdims", nninfer_onnx_int(node, "keepdims", 1) != 0},
                         {"last", nninfer_onnx_int(node, "select_last_index", 0) != 0}));
}

/* Where the norm is 0, the elements stay as they are. */
static const nninfer_value *divide_by_norm(nninfer_graph *graph, const nninfer_value *x,
                                           const char *type, int64_t axis) {
    const nninfer_value *norm = add_reduce(graph, type, x, (nninfer_onnx_list){&axis, 1}, true);
    const nninfer_value *none = add_binary(graph, "equal", norm, nninfer_add_scalar(graph, 0));
    const nninfer_value *one = nninfer_add_scalar(graph, 1);
    return add_binary(graph, "div", x,
                      nninfer_add_node(graph, "where", NNINFER_INPUTS(none, one, norm), NULL));
}

const nninfer_value *reduce_map_normalizer(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const char *norm = nninfer_onnx_string(node, "norm", "MAX");
    const nninfer_value *x = add_cast(graph, node->inputs[0], NNINFER_FLOAT32);
    if (!strcmp(norm, "MAX"))
        return divide_by_norm(graph, x, "reduce_max", -1);
    if (strcmp(norm, "L1") != 0 && strcmp(norm, "L2") != 0)
        return nninfer_onnx_unsupported(node, "norm = %s", norm);
    return divide_by_norm(graph, x, strcmp(norm, "L1") ? "reduce_l2" : "reduce_l1", -1);
}

const nninfer_value *reduce_map_lp_normalization(nninfer_onnx_node *node) {
    int64_t p = nninfer_onnx_int(node, "p", 2), axis = nninfer_onnx_int(node, "axis", -1);
    if (p != 1 && p != 2)
        return nninfer_graph_fail(node->graph, "p must be 1 or 2");
    return divide_by_norm(node->graph, node->inputs[0], p == 1 ? "reduce_l1" : "reduce_l2", axis);
}
