#include "layers/quantized/blocks.h"

#include "layers/quantized/linear.h"
#include "layers/shape/reshape.h"

#include <inttypes.h>

/* 0 after a failure. */
static int read_bits(nninfer_onnx_node *node) {
    int64_t bits = nninfer_onnx_int(node, "bits", 4);
    if (bits == 2 || bits == 4 || bits == 8)
        return (int)bits;
    nninfer_onnx_unsupported(node, "%" PRId64 " bits", bits);
    return 0;
}

/* The numbers that share each byte along the last axis, from its low bits. Only the first `width`
 * are kept, unless that is 0. */
static const nninfer_value *unpack(nninfer_graph *graph, const nninfer_value *bytes, int bits,
                                   int64_t width) {
    if (!bytes || bits == 8)
        return bytes;
    int rank = bytes->shape.rank, last = rank - 1;
    if (rank == 0 || rank == NNINFER_MAX_RANK)
        return nninfer_graph_fail(graph, "it cannot unpack %d axes", rank);
    open_shape shape = open_shape_of(bytes);
    shape.of[shape.rank++] = NUMBER(1);
    const int32_t shifts[] = {0, bits, 2 * bits, 3 * bits}, mask = (1 << bits) - 1;
    const nninfer_value *x = add_binary(
        graph, "shift_right", add_shaped(graph, "reshape", bytes, &shape),
        nninfer_add_constant(graph, NNINFER_INT32, &(nninfer_shape){1, {8 / bits}}, shifts));
    x = add_binary(graph, "bitwise_and", x,
                   nninfer_add_constant(graph, NNINFER_INT32, &(nninfer_shape){0}, &mask));
    shape.rank = rank;
    shape.of[last] = nninfer_size_mul(shape.of[last], NUMBER(8 / bits));
    x = add_shaped(graph, "reshape", x, &shape);
    if (!x || !width || width == nninfer_width(x))
        return x;
    int64_t starts[NNINFER_MAX_RANK] = {0}, ends[NNINFER_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        ends[axis] = axis == last ? width : INT32_MAX;
    return nninfer_add_node(graph, "slice", &x, 1,
                            NNINFER_SETTINGS({"starts", .list = starts, .length = (size_t)rank},
                                             {"ends", .list = ends, .length = (size_t)rank}));
}

const nninfer_value *map_matmul_n_bits(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    int64_t inputs = nninfer_onnx_int(node, "K", 0), units = nninfer_onnx_int(node, "N", 0);
    int64_t block = nninfer_onnx_int(node, "block_size", 0);
    int bits = read_bits(node);
    (void)nninfer_onnx_has(node, "accuracy_level"); /* the least that it allows; we use float32 */
    for (size_t i = 1; i < node->input_count; i++)
        if (node->inputs[i] && (!node->inputs[i]->data || i == 4))
            return nninfer_onnx_unsupported(node,
                                            i == 4 ? "g_idx" : "a weight that is not a constant");
    if (nninfer_onnx_int(node, "weight_prepacked", 0))
        return nninfer_onnx_unsupported(node, "weight_prepacked");
    if (!bits || units < 1 || block < 1 || block > INT32_MAX ||
        inputs != nninfer_width(node->inputs[0]))
        return nninfer_graph_fail(graph, "its K, N or block_size is wrong");
    const nninfer_shape by_unit = {2, {units, -1}};
    const nninfer_value *zero_point = nninfer_onnx_input(node, 3);
    if (zero_point && zero_point->type == NNINFER_UINT8)
        zero_point = add_cast(graph,
                              unpack(graph, add_reshape(graph, zero_point, &by_unit), bits,
                                     nninfer_ceil_div(inputs, block)),
                              NNINFER_FLOAT32);
    return nninfer_add_node(
        graph, "block_dense",
        NNINFER_INPUTS(node->inputs[0], node->inputs[1], node->inputs[2], zero_point,
                       nninfer_onnx_input(node, 5)),
        NNINFER_SETTINGS({"units", (double)units}, {"bits", bits}, {"block_size", (double)block}));
}

static const nninfer_value *pick(nninfer_onnx_node *node, const nninfer_value *table, int axis) {
    return table ? nninfer_add_node(node->graph, "gather", NNINFER_INPUTS(table, node->inputs[1]),
                                    NNINFER_SETTINGS({"axis", axis}))
                 : NULL;
}

/* Only what is picked is decoded, so the table keeps its width. */
const nninfer_value *map_gather_block_quantized(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0];
    int rank = x->shape.rank, bits = read_bits(node);
    int axis = nninfer_onnx_axis(node, rank, nninfer_onnx_int(node, "gather_axis", 0));
    int along = nninfer_onnx_axis(node, rank, nninfer_onnx_int(node, "quantize_axis", 1));
    quantization how = quantization_at(node, 2, along);
    how.block = nninfer_onnx_int(node, "block_size", 128);
    bool packed = x->type == NNINFER_UINT8;
    if (!bits || how.block < 1)
        return nninfer_graph_fail(graph, "its block_size is wrong");
    if (packed && bits < 8 && (along != rank - 1 || axis == along))
        return nninfer_onnx_unsupported(node, "packed bytes and these axes");
    if (axis != along) {
        x = pick(node, x, axis);
        how.scale = pick(node, how.scale, axis);
        how.zero_point = pick(node, how.zero_point, axis);
        how.axis += along > axis ? node->inputs[1]->shape.rank - 1 : 0;
    }
    if (packed && how.scale) {
        x = unpack(graph, x, bits, 0);
        how.zero_point = how.zero_point
                             ? unpack(graph, how.zero_point, bits, nninfer_width(how.scale))
                             : nninfer_add_scalar(graph, (float)(1 << (bits - 1)));
    }
    x = dequantized(graph, x, how);
    return axis == along ? pick(node, x, axis) : x;
}
