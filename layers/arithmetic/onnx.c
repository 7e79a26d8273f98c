/* The ONNX operators that are more than one arithmetic node under another name. */
#include "layers/arithmetic/onnx.h"

#include "layers/common/nodes.h"

#include <float.h>

const nninfer_value *arithmetic_map_variadic(nninfer_onnx_node *node) {
    return node->input_count == 1 ? node->inputs[0] : nninfer_onnx_apply(node);
}

const nninfer_value *arithmetic_map_mean(nninfer_onnx_node *node) {
    const nninfer_value *sum =
        node->input_count == 1
            ? node->inputs[0]
            : nninfer_add_node(node->graph, "add", node->inputs, node->input_count, NULL);
    return add_binary(node->graph, "div", sum,
                      nninfer_add_scalar(node->graph, (float)node->input_count));
}

const nninfer_value *arithmetic_map_mod(nninfer_onnx_node *node) {
    return nninfer_add_node(node->graph, nninfer_onnx_int(node, "fmod", 0) ? "fmod" : "mod",
                            node->inputs, node->input_count, NULL);
}

/* Before opset 11 the bounds are attributes. Where they cross, the upper one wins. One that is left
 * out is the type's limit, which an infinity is beyond. */
const nninfer_value *arithmetic_map_clip(nninfer_onnx_node *node) {
    bool old = node->opset < 11;
    const nninfer_value *low =
        old ? nninfer_onnx_constant(node, "min") : nninfer_onnx_input(node, 1);
    const nninfer_value *high =
        old ? nninfer_onnx_constant(node, "max") : nninfer_onnx_input(node, 2);
    const nninfer_value *x = node->inputs[0];
    nninfer_graph *graph = node->graph;
    if (x->type == NNINFER_FLOAT32) {
        bool rectifies = low && !high && is_number(low, 0);
        low = low ? low : nninfer_add_scalar(graph, -FLT_MAX);
        high = high ? high : nninfer_add_scalar(graph, FLT_MAX);
        if (rectifies) /* a ReLU comes last, where the next layer can skip its zeros */
            return add_binary(graph, "max", add_binary(graph, "min", x, high), low);
    }
    x = low ? add_binary(graph, "max", x, low) : x;
    return high ? add_binary(graph, "min", x, high) : x;
}

const nninfer_value *arithmetic_map_scaler(nninfer_onnx_node *node) {
    const nninfer_value *offset = nninfer_onnx_constant(node, "offset");
    const nninfer_value *scale = nninfer_onnx_constant(node, "scale");
    const nninfer_value *x = add_cast(node->graph, node->inputs[0], NNINFER_FLOAT32);
    x = offset ? add_binary(node->graph, "sub", x, offset) : x;
    return scale ? add_binary(node->graph, "mul", x, scale) : x;
}
