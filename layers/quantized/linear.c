#include "layers/quantized/linear.h"

#include "layers/cast/quantize.h"
#include "layers/common/onnx.h"
#include "layers/shape/reshape.h"

#include <inttypes.h>

quantization quantization_at(const nninfer_onnx_node *node, size_t first, int64_t axis) {
    return (quantization){nninfer_onnx_input(node, first), nninfer_onnx_input(node, first + 1),
                          axis};
}

/* Repeats each position along `axis` for a block of those of `x`. */
static const nninfer_value *spread_blocks(nninfer_graph *graph, const nninfer_value *given,
                                          const nninfer_value *x, int axis, int64_t block) {
    int64_t size = nninfer_size_fix(nninfer_size_of(x, axis));
    if (given->shape.rank != x->shape.rank || block > INT32_MAX ||
        nninfer_size_fix(nninfer_size_of(given, axis)) != nninfer_ceil_div(size, block))
        return nninfer_graph_fail(graph, "the shape %s is not %s in blocks of %" PRId64,
                                  nninfer_shape_text(&given->shape).text,
                                  nninfer_shape_text(&x->shape).text, block);
    void *data = NULL;
    const nninfer_value *blocks =
        nninfer_add_blank(graph, NNINFER_INT32, &(nninfer_shape){1, {size}}, &data);
    for (int64_t i = 0; blocks && i < size; i++)
        ((int32_t *)data)[i] = (int32_t)(i / block);
    return nninfer_add_node(graph, "gather", NNINFER_INPUTS(given, blocks),
                            NNINFER_SETTINGS({"axis", axis}));
}

/* A scale or zero point as float32, to be broadcast with `x`. */
static const nninfer_value *spread(nninfer_graph *graph, const nninfer_value *given, float preset,
                                   const nninfer_value *x, quantization how) {
    if (!given)
        return nninfer_add_scalar(graph, preset);
    given = add_onnx_cast(graph, given, NNINFER_FLOAT32);
    if (!given || !x || given->count == 1)
        return given && given->shape.rank ? add_reshape(graph, given, &(nninfer_shape){0}) : given;
    int rank = x->shape.rank;
    if (how.axis < -rank || how.axis >= rank)
        return nninfer_graph_fail(graph, "there is no axis %" PRId64 " among %d", how.axis, rank);
    int axis = (int)(how.axis < 0 ? how.axis + rank : how.axis);
    if (how.block > 0)
        return spread_blocks(graph, given, x, axis, how.block);
    if (given->shape.rank > 1) /* of a batch of matrices */
        return given;
    if (given->count != x->shape.dims[axis])
        return nninfer_graph_fail(graph,
                                  "%" PRId64 " scales or zero points do not suit axis %d of %s",
                                  given->count, axis, nninfer_shape_text(&x->shape).text);
    open_shape shape = {rank - axis, {nninfer_size_of(given, 0)}};
    for (int i = 1; i < shape.rank; i++)
        shape.of[i] = NUMBER(1);
    return add_shaped(graph, "reshape", given, &shape);
}

/* A kernel is faster on floats, and a weight is smaller without them. */
const nninfer_value *dequantized(nninfer_graph *graph, const nninfer_value *x, quantization how) {
    const nninfer_value *scale = spread(graph, how.scale, 1, x, how);
    const nninfer_value *zero_point = spread(graph, how.zero_point, 0, x, how);
    return add_dequantize(graph, x && x->data ? x : add_onnx_cast(graph, x, NNINFER_FLOAT32), scale,
                          zero_point);
}

const nninfer_value *quantized(nninfer_onnx_node *node, const nninfer_value *x, quantization how,
                               nninfer_type type) {
    nninfer_graph *graph = node->graph;
    type = how.zero_point ? how.zero_point->type : type;
    const nninfer_type_info *info = nninfer_type_info_of(type);
    bool is_signed = info->kind == NNINFER_NUMBER_SIGNED;
    if (info->bits > 16 || (!is_signed && info->kind != NNINFER_NUMBER_UNSIGNED))
        return nninfer_onnx_unsupported(node, "a result of the type %s", info->name);
    const nninfer_value *scale = spread(graph, how.scale, 1, x, how);
    const nninfer_value *zero_point = spread(graph, how.zero_point, 0, x, how);
    return add_quantize_to(graph, add_onnx_cast(graph, x, NNINFER_FLOAT32), scale, zero_point,
                           type);
}

/* The least or greatest of 0 and all elements. The lines go first, since groups can share them. */
static const nninfer_value *add_bound(nninfer_graph *graph, const nninfer_value *x, bool greatest) {
    static const int64_t axes[NNINFER_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    const char *reduction = greatest ? "reduce_max" : "reduce_min";
    if (x->shape.rank > 0)
        x = add_unary(graph, reduction, x);
    if (x && x->shape.rank > 0)
        x = nninfer_add_node(
            graph, reduction, &x, 1,
            NNINFER_SETTINGS({"axes", .list = axes, .length = (size_t)x->shape.rank}));
    return add_binary(graph, greatest ? "max" : "min", x, nninfer_add_scalar(graph, 0));
}

const nninfer_value *quantized_dynamically(nninfer_graph *graph, const nninfer_value *x,
                                           quantization *how) {
    const nninfer_value *zero = nninfer_add_scalar(graph, 0);
    const nninfer_value *low = add_bound(graph, x, false), *high = add_bound(graph, x, true);
    const nninfer_value *scale = add_binary(graph, "div", add_binary(graph, "sub", high, low),
                                            nninfer_add_scalar(graph, UINT8_MAX));
    const nninfer_value *flat = add_binary(graph, "equal", high, low);
    scale = nninfer_add_node(graph, "where",
                             NNINFER_INPUTS(flat, nninfer_add_scalar(graph, 1), scale), NULL);
    const nninfer_value *zero_point =
        add_quantize(graph, add_unary(graph, "neg", low), scale, zero, 0, UINT8_MAX);
    *how = (quantization){scale, as_integers(graph, zero_point, NNINFER_UINT8)};
    return add_quantize_to(graph, x, scale, zero_point, NNINFER_UINT8);
}

const nninfer_value *map_on(nninfer_onnx_node *node, const char *name,
                            const nninfer_value *const *inputs, size_t count) {
    enum { OPSET = 13 };
    for (size_t i = 0; i < count; i++)
        if (!inputs[i])
            return NULL;
    nninfer_onnx_node own = *node;
    node->inputs = inputs;
    node->input_count = count;
    const nninfer_value *y = nninfer_onnx_map_as(node, name, OPSET, count);
    *node = own;
    return y;
}
