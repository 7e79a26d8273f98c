/* The ONNX activations that take more, or have other defaults, than the layer types. */
#include "layers/activation/activation.h"
#include "layers/common/nodes.h"

const nninfer_value *activation_map_relu(nninfer_onnx_node *node) {
    const nninfer_value *x = node->inputs[0];
    return x->type == NNINFER_FLOAT32
               ? nninfer_onnx_apply(node)
               : add_binary(node->graph, "max", x, add_zero(node->graph, x->type));
}

const nninfer_value *activation_map_prelu(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0], *slope = node->inputs[1];
    if (x->type == NNINFER_FLOAT32 && slope->data)
        return nninfer_onnx_apply(node);
    const nninfer_value *negative = add_binary(graph, "less", x, add_zero(graph, x->type));
    const nninfer_value *scaled = add_binary(graph, "mul", x, slope);
    return nninfer_add_node(graph, "where", NNINFER_INPUTS(negative, scaled, x), NULL);
}

const nninfer_value *activation_map_hard_sigmoid(nninfer_onnx_node *node) {
    return nninfer_add_node(
        node->graph, "hard_sigmoid", node->inputs, node->input_count,
        NNINFER_SETTINGS({"alpha", .number = nninfer_onnx_float(node, "alpha", 0.2F)},
                         {"beta", .number = nninfer_onnx_float(node, "beta", 0.5F)}));
}
