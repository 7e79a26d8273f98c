/* Whole numbers go through the float32 GEMM, which holds their weights as bytes. */
#include "layers/quantized/products.h"

#include "layers/common/onnx.h"
#include "layers/quantized/linear.h"

#include <stdlib.h>

/* A scale or zero point may vary along these axes of a matrix, or of a convolution's weight. */
enum { BY_LINE = -2, BY_COLUMN = -1, BY_FILTER = 0 };

static const nninfer_value *centred(nninfer_graph *graph, const nninfer_value *x,
                                    const nninfer_value *zero_point, int64_t axis) {
    return dequantized(graph, x, (quantization){.zero_point = zero_point, .axis = axis});
}

/* The greatest sum of the sizes of one unit's weights, where each unit has a run or a column. */
static double greatest_sum(nninfer_graph *graph, const nninfer_value *weight, bool by_column) {
    int64_t units = by_column ? nninfer_width(weight) : weight->shape.dims[0];
    const float *data = nninfer_fix_constant(weight);
    double *sums = calloc((size_t)units, sizeof *sums), greatest = 0;
    if (!sums)
        nninfer_graph_out_of_memory(graph);
    int64_t width = by_column ? units : weight->count / units;
    for (int64_t line = 0; sums && line < weight->count / width; line++, data += width)
        for (int64_t i = 0; i < width; i++)
            sums[by_column ? i : line] += fabsf(data[i]);
    for (int64_t unit = 0; sums && unit < units; unit++)
        greatest = fmax(greatest, sums[unit]);
    free(sums);
    return greatest;
}

/* As int32. A float32 sum is exact up to 2^24, so where the weights could take it further, `x` goes
 * through in digits that are small enough. */
static const nninfer_value *exact_product(nninfer_onnx_node *node, const char *name,
                                          const nninfer_value *x, const nninfer_value *weight,
                                          double weight_sum) {
    nninfer_graph *graph = node->graph;
    int64_t base = UINT8_MAX + 1, place = 1;
    while (base > 1 && (double)base * weight_sum > 0x1p24)
        base /= 2;
    if (base == 1)
        return nninfer_onnx_unsupported(node, "weights whose sizes add up to more than 2^23");
    const nninfer_value *divisor = nninfer_add_scalar(graph, (float)base), *sum = NULL;
    for (; place <= UINT8_MAX; place *= base) {
        const nninfer_value *digit = x;
        if (place * base <= UINT8_MAX) {
            x = add_unary(graph, "floor", add_binary(graph, "div", x, divisor));
            digit = add_binary(graph, "sub", digit, add_binary(graph, "mul", x, divisor));
        }
        const nninfer_value *part =
            as_integers(graph, map_on(node, name, NNINFER_INPUTS(digit, weight)), NNINFER_INT32);
        const nninfer_value *factor = add_cast(graph, add_int64(graph, place), NNINFER_INT32);
        sum = place > 1 ? add_binary(graph, "add", sum, add_binary(graph, "mul", part, factor))
                        : part;
    }
    return sum;
}

static bool are_bytes(nninfer_onnx_node *node, const nninfer_value *a, const nninfer_value *b) {
    if (nninfer_type_size(a->type) != 1 || nninfer_type_size(b->type) != 1)
        nninfer_graph_fail(node->graph, "it multiplies int8 or uint8, not %s and %s",
                           nninfer_type_name(a->type), nninfer_type_name(b->type));
    return nninfer_type_size(a->type) == 1 && nninfer_type_size(b->type) == 1;
}

const nninfer_value *map_matmul_integer(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *a = centred(graph, node->inputs[0], nninfer_onnx_input(node, 2), BY_LINE);
    const nninfer_value *b =
        centred(graph, node->inputs[1], nninfer_onnx_input(node, 3), BY_COLUMN);
    if (!a || !b || !are_bytes(node, node->inputs[0], node->inputs[1]))
        return NULL;
    if (b->data && b->count && b->shape.rank == 2)
        return exact_product(node, "MatMul", a, b, greatest_sum(graph, b, true));
    return map_on(
        node, "MatMul",
        NNINFER_INPUTS(as_integers(graph, a, NNINFER_INT32), as_integers(graph, b, NNINFER_INT32)));
}

const nninfer_value *map_conv_integer(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = centred(graph, node->inputs[0], nninfer_onnx_input(node, 2), 1);
    const nninfer_value *w =
        centred(graph, node->inputs[1], nninfer_onnx_input(node, 3), BY_FILTER);
    if (!x || !w || !are_bytes(node, node->inputs[0], node->inputs[1]))
        return NULL;
    if (w->shape.rank < 3 || !w->count)
        return nninfer_graph_fail(graph, "its weight cannot be %s",
                                  nninfer_shape_text(&w->shape).text);
    int64_t terms = w->count / w->shape.dims[0];
    return exact_product(node, "Conv", x, w,
                         w->data ? greatest_sum(graph, w, false) : (double)terms * UINT8_MAX);
}

/* The product of whole numbers, times their scales. */
static const nninfer_value *scaled_product(nninfer_onnx_node *node, const nninfer_value *a,
                                           quantization of_a, const nninfer_value *b,
                                           quantization of_b, const nninfer_value *bias) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *y = map_on(node, "MatMul",
                                    NNINFER_INPUTS(centred(graph, a, of_a.zero_point, BY_LINE),
                                                   centred(graph, b, of_b.zero_point, BY_COLUMN)));
    y = dequantized(graph, y, (quantization){of_a.scale, .axis = BY_LINE});
    y = dequantized(graph, y, (quantization){of_b.scale, .axis = BY_COLUMN});
    return bias ? add_binary(graph, "add", y, bias) : y;
}

const nninfer_value *map_qlinear_matmul(nninfer_onnx_node *node) {
    const nninfer_value *y = scaled_product(node, node->inputs[0], quantization_at(node, 1, 0),
                                            node->inputs[3], quantization_at(node, 4, 0), NULL);
    return quantized(node, y, quantization_at(node, 6, BY_LINE), NNINFER_UINT8);
}

const nninfer_value *map_dynamic_quantize_matmul(nninfer_onnx_node *node) {
    quantization of_a;
    const nninfer_value *a = quantized_dynamically(node->graph, node->inputs[0], &of_a);
    return scaled_product(node, a, of_a, node->inputs[1], quantization_at(node, 2, 0),
                          nninfer_onnx_input(node, 4));
}

const nninfer_value *map_matmul_integer_to_float(nninfer_onnx_node *node) {
    quantization of_a = {node->inputs[2], nninfer_onnx_input(node, 4)};
    quantization of_b = {node->inputs[3], nninfer_onnx_input(node, 5)};
    return scaled_product(node, node->inputs[0], of_a, node->inputs[1], of_b,
                          nninfer_onnx_input(node, 6));
}

/* Of the input at 0 and the weight at 3. The int32 bias is in the product of their scales. */
static const nninfer_value *map_dequantized(nninfer_onnx_node *node, const char *name,
                                            int64_t unit_axis, const nninfer_value *bias) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *inputs[] = {
        dequantized(graph, node->inputs[0], quantization_at(node, 1, 1)),
        dequantized(graph, node->inputs[3], quantization_at(node, 4, unit_axis)), NULL};
    if (bias)
        inputs[2] = add_binary(graph, "mul", add_onnx_cast(graph, bias, NNINFER_FLOAT32),
                               add_binary(graph, "mul", node->inputs[1], node->inputs[4]));
    return map_on(node, name, inputs, bias ? 3 : 2);
}

const nninfer_value *map_qlinear_conv(nninfer_onnx_node *node) {
    const nninfer_value *y = map_dequantized(node, "Conv", BY_FILTER, nninfer_onnx_input(node, 8));
    return quantized(node, y, quantization_at(node, 6, 1), NNINFER_UINT8);
}

/* Its alpha scales the bias too. */
const nninfer_value *map_qgemm(nninfer_onnx_node *node) {
    const nninfer_value *bias = nninfer_onnx_input(node, 6);
    float alpha = nninfer_onnx_float(node, "alpha", 1);
    if (bias && alpha != 1)
        bias = add_binary(node->graph, "mul", add_cast(node->graph, bias, NNINFER_FLOAT32),
                          nninfer_add_scalar(node->graph, alpha));
    const nninfer_value *y =
        map_dequantized(node, "Gemm", !nninfer_onnx_int(node, "transB", 0), bias);
    return nninfer_onnx_input(node, 7)
               ? quantized(node, y, quantization_at(node, 7, 1), NNINFER_UINT8)
               : y;
}
