/* The operators of quantised ONNX models. Most dequantise their inputs, do what a standard operator
 * does, and quantise the result. */
#include "layers/common/onnx.h"
#include "layers/quantized/block_dense.h"
#include "layers/quantized/blocks.h"
#include "layers/quantized/linear.h"
#include "layers/quantized/products.h"

static quantization read_quantization(nninfer_onnx_node *node) {
    quantization how = quantization_at(node, 1, nninfer_onnx_int(node, "axis", 1));
    how.block = nninfer_onnx_int(node, "block_size", 0);
    return how;
}

static nninfer_type read_output_type(nninfer_onnx_node *node, nninfer_type preset) {
    return nninfer_onnx_int(node, "output_dtype", 0)
               ? nninfer_onnx_type(node, "output_dtype", preset)
               : preset;
}

static const nninfer_value *map_quantize_linear(nninfer_onnx_node *node) {
    (void)nninfer_onnx_has(node, "saturate");  /* of 8-bit floats alone */
    (void)nninfer_onnx_has(node, "precision"); /* every real is computed as float32 */
    return quantized(node, node->inputs[0], read_quantization(node),
                     read_output_type(node, NNINFER_UINT8));
}

static const nninfer_value *map_dequantize_linear(nninfer_onnx_node *node) {
    read_output_type(node, NNINFER_FLOAT32); /* which core converts to */
    return dequantized(node->graph, node->inputs[0], read_quantization(node));
}

static const nninfer_value *map_dynamic_quantize_linear(nninfer_onnx_node *node) {
    quantization how;
    const nninfer_value *y = quantized_dynamically(node->graph, node->inputs[0], &how);
    nninfer_onnx_set_output(node, 1, how.scale);
    nninfer_onnx_set_output(node, 2, how.zero_point);
    return y;
}

/* ---- QLinearX, for a standard operator X ---- */

static const char *plain_name(const nninfer_onnx_node *node) {
    return node->op->name + strlen("QLinear");
}

/* A tensor, which its scale and zero point follow. */
static const nninfer_value *real_input(nninfer_onnx_node *node, size_t index) {
    if (!nninfer_onnx_input(node, index) || !nninfer_onnx_input(node, index + 1))
        return nninfer_graph_fail(node->graph, "it lacks its input %zu or its scale", index);
    return dequantized(node->graph, node->inputs[index], quantization_at(node, index + 1, 1));
}

/* By the scale at input `index`, in the type of input `like`. */
static const nninfer_value *result(nninfer_onnx_node *node, const nninfer_value *y, size_t index,
                                   size_t like) {
    if (!nninfer_onnx_input(node, index))
        return nninfer_graph_fail(node->graph, "it lacks its input %zu", index);
    return y ? quantized(node, y, quantization_at(node, index, 1), node->inputs[like]->type) : NULL;
}

/* Moves the last axis to the second place, or back. */
static const nninfer_value *move_channels(nninfer_graph *graph, const nninfer_value *x, bool back) {
    int64_t order[NNINFER_MAX_RANK] = {0};
    int rank = x ? x->shape.rank : 0;
    for (int i = 1; i < rank; i++)
        order[i] = 1 + (i - 1 + (back ? 1 : rank - 2)) % (rank - 1);
    return nninfer_add_node(graph, "transpose", &x, 1,
                            NNINFER_SETTINGS({"perm", .list = order, .length = (size_t)rank}));
}

static const nninfer_value *map_unary(nninfer_onnx_node *node) {
    bool channels_last = nninfer_onnx_int(node, "channels_last", 0);
    const nninfer_value *x = real_input(node, 0);
    x = channels_last ? move_channels(node->graph, x, false) : x;
    x = map_on(node, plain_name(node), &x, 1);
    return result(node, channels_last ? move_channels(node->graph, x, true) : x, 3, 0);
}

/* Before opset 13, a softmax takes all axes from its own as one. */
static const nninfer_value *map_softmax(nninfer_onnx_node *node) {
    int rank = node->inputs[0]->shape.rank;
    if (nninfer_onnx_int(node, "opset", 13) < 13 &&
        nninfer_onnx_axis(node, rank, nninfer_onnx_int(node, "axis", -1)) != rank - 1)
        return nninfer_onnx_unsupported(node, "an opset before 13 and several axes");
    return map_unary(node);
}

static const nninfer_value *map_binary(nninfer_onnx_node *node) {
    const nninfer_value *a = real_input(node, 0), *b = real_input(node, 3);
    return result(node, map_on(node, plain_name(node), NNINFER_INPUTS(a, b)), 6, 0);
}

static const nninfer_value *map_where(nninfer_onnx_node *node) {
    const nninfer_value *a = real_input(node, 1), *b = real_input(node, 4);
    const nninfer_value *y =
        nninfer_add_node(node->graph, "where", NNINFER_INPUTS(node->inputs[0], a, b), NULL);
    return result(node, y, 7, 1);
}

static const nninfer_value *map_concat(nninfer_onnx_node *node) {
    enum { MOST = 256 };
    const nninfer_value *parts[MOST];
    size_t count = node->input_count / 3;
    if (count > MOST)
        return nninfer_onnx_unsupported(node, "more than %d inputs", MOST);
    for (size_t i = 0; i < count; i++)
        if (!(parts[i] = real_input(node, 2 + 3 * i)))
            return NULL;
    return result(node, map_on(node, "Concat", parts, count), 0, 2);
}

static const nninfer_onnx_operator operators[] = {
    {"QuantizeLinear", map_quantize_linear, .inputs = 2, .since = 10},
    {"DequantizeLinear", map_dequantize_linear, .inputs = 2, .since = 10},
    {"DynamicQuantizeLinear", map_dynamic_quantize_linear, .since = 11},
    {"MatMulInteger", map_matmul_integer, .inputs = 2, .since = 10},
    {"ConvInteger", map_conv_integer, .inputs = 2, .since = 10, .note = "as Conv"},
    {"QLinearMatMul", map_qlinear_matmul, .inputs = 8, .since = 10},
    {"QLinearConv", map_qlinear_conv, .inputs = 8, .since = 10, .note = "as Conv"},
    {"QuantizeLinear", map_quantize_linear, .inputs = 2, MICROSOFT},
    {"DequantizeLinear", map_dequantize_linear, .inputs = 2, MICROSOFT},
    {"DynamicQuantizeMatMul", map_dynamic_quantize_matmul, .inputs = 3, MICROSOFT},
    {"MatMulIntegerToFloat", map_matmul_integer_to_float, .inputs = 4, MICROSOFT},
    {"QGemm", map_qgemm, .inputs = 6, MICROSOFT},
    {"QLinearAdd", map_binary, MICROSOFT},
    {"QLinearMul", map_binary, MICROSOFT},
    {"QLinearAveragePool", map_unary, MICROSOFT},
    {"QLinearGlobalAveragePool", map_unary, MICROSOFT},
    {"QLinearLeakyRelu", map_unary, MICROSOFT},
    {"QLinearSigmoid", map_unary, MICROSOFT},
    {"QLinearSoftmax", map_softmax, MICROSOFT, .note = "along one axis"},
    {"QLinearConcat", map_concat, .inputs = 4, MICROSOFT},
    {"QLinearWhere", map_where, MICROSOFT},
    {"MatMulNBits", map_matmul_n_bits, .inputs = 3, MICROSOFT,
     .note = "2, 4 or 8 bits; constant weights; no g_idx"},
    {"GatherBlockQuantized", map_gather_block_quantized, .inputs = 3, MICROSOFT},
    {0},
};

static const nninfer_layer_type rules = {
    .size = sizeof(nninfer_layer_type),
    .name = "quantized",
    .onnx = operators,
    .takes_types = ~(NNINFER_TYPE_BIT(NNINFER_FLOAT16) | NNINFER_TYPE_BIT(NNINFER_BFLOAT16) |
                     NNINFER_TYPE_BIT(NNINFER_FLOAT64)),
};

const nninfer_layer_type *const quantized_layers[] = {&block_dense_type, &rules, NULL};
