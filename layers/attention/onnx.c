/* ONNX's Attention operator. */
#include "layers/common/onnx.h"
#include "layers/attention/attention.h"

#include <math.h>

enum { ONNX_MASK = 3, PAST_KEY, PAST_VALUE, NONPAD_KV_SEQLEN };

/* The key or value as [batch, heads, positions, size], after its past. Sets that output too. */
static const nninfer_value *present(nninfer_onnx_node *node, size_t part, int64_t heads) {
    const nninfer_value *x = node->inputs[part];
    const nninfer_value *past = nninfer_onnx_input(node, PAST_KEY + part - KEY);
    if (x->shape.rank == 3)
        x = attention_split_heads(node->graph, x, heads);
    if (past)
        x = nninfer_add_node(node->graph, "concat", NNINFER_INPUTS(past, x),
                             NNINFER_SETTINGS({"axis", 2}));
    nninfer_onnx_set_output(node, part, x);
    return x;
}

/* A mask of numbers is added to the scores. One that is too short hides the keys past its end,
 * except that before opset 24 a last axis of 1 is broadcast. */
static const nninfer_value *whole_mask(nninfer_onnx_node *node, nninfer_size keys) {
    const nninfer_value *mask = nninfer_onnx_input(node, ONNX_MASK);
    if (mask && (mask->type == NNINFER_INT64 || mask->type == NNINFER_INT32))
        mask = add_cast(node->graph, mask, NNINFER_FLOAT32);
    if (!mask || !mask->shape.rank || (nninfer_width(mask) == 1 && node->opset < 24) ||
        !nninfer_size_less(open_width(mask), keys))
        return mask;
    open_shape shape = open_shape_of(mask);
    shape.of[shape.rank - 1] = nninfer_size_sub(keys, open_width(mask));
    const nninfer_value *hidden = mask->type == NNINFER_FLOAT32
                                      ? nninfer_add_scalar(node->graph, -INFINITY)
                                      : add_zero(node->graph, mask->type);
    return add_binary(node->graph, "concat", mask,
                      add_shaped(node->graph, "expand", hidden, &shape));
}

/* Hides the keys whose diagonal does not pass the comparison. */
static void narrow_mask(nninfer_graph *graph, const nninfer_value **inputs, const char *comparison,
                        nninfer_size diagonal) {
    const nninfer_value *seen =
        add_diagonals(graph, nninfer_size_of(inputs[QUERY], 1), nninfer_size_of(inputs[KEY], 1),
                      comparison, add_size(graph, diagonal));
    inputs[MASK] = inputs[MASK] ? add_binary(graph, "and", inputs[MASK], seen) : seen;
}

/* Sets the mask and bias. Returns whether the layer's own `causal` is needed too. */
static bool add_masks(nninfer_onnx_node *node, const nninfer_value **inputs) {
    const nninfer_value *past = nninfer_onnx_input(node, PAST_KEY);
    int64_t left = nninfer_onnx_int(node, "left_window_size", -1);
    int64_t right = nninfer_onnx_int(node, "right_window_size", -1);
    bool causal = nninfer_onnx_int(node, "is_causal", 0);
    const nninfer_value *mask = whole_mask(node, nninfer_size_of(inputs[KEY], 1));
    inputs[mask && mask->type == NNINFER_BOOL ? MASK : BIAS] = mask;
    if (left < 0 && right < 0 && !(causal && past))
        return causal;
    nninfer_size own = past ? nninfer_size_of(past, 2) : NUMBER(0); /* a query's own diagonal */
    if (left >= 0)
        narrow_mask(node->graph, inputs, "greater_equal",
                    size_plus(own, -nninfer_min(left, INT32_MAX / 2)));
    if (causal || right >= 0)
        narrow_mask(node->graph, inputs, "less_equal",
                    size_plus(own, causal ? 0 : nninfer_min(right, INT32_MAX / 2)));
    return false;
}

static int64_t heads_of(nninfer_onnx_node *node, size_t part, const char *attribute) {
    const nninfer_shape *shape = &node->inputs[part]->shape;
    int64_t given = nninfer_onnx_int(node, attribute, 0);
    if (shape->rank == 4)
        return shape->dims[1];
    return shape->rank == 3 && given > 0 && shape->dims[2] % given == 0 ? given : 0;
}

const nninfer_value *attention_map(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    int64_t heads = heads_of(node, QUERY, "q_num_heads");
    int64_t kv_heads = heads_of(node, KEY, "kv_num_heads");
    float scale = nninfer_onnx_float(node, "scale", 0);
    (void)nninfer_onnx_has(node, "qk_matmul_output_mode");
    (void)nninfer_onnx_has(node, "softmax_precision");
    if (!heads || !kv_heads || heads_of(node, VALUE, "kv_num_heads") != kv_heads)
        return nninfer_graph_fail(graph, "its inputs do not divide into heads");
    if (nninfer_onnx_input(node, NONPAD_KV_SEQLEN))
        return nninfer_onnx_unsupported(node, "nonpad_kv_seqlen");
    if (nninfer_onnx_has(node, "scale") && scale == 0)
        return nninfer_onnx_unsupported(node, "scale = 0");

    bool split = node->inputs[QUERY]->shape.rank == 4;
    const nninfer_value *inputs[ATTENTION_OPERANDS] = {
        split ? attention_join_heads(graph, node->inputs[QUERY]) : node->inputs[QUERY],
        attention_join_heads(graph, present(node, KEY, kv_heads)),
        attention_join_heads(graph, present(node, VALUE, kv_heads))};
    if (!inputs[QUERY] || !inputs[KEY] || !inputs[VALUE])
        return NULL;
    bool causal = add_masks(node, inputs);
    const nninfer_value *y = nninfer_add_node(
        graph, "attention", inputs, ATTENTION_OPERANDS,
        NNINFER_SETTINGS({"heads", (double)heads}, {"kv_heads", (double)kv_heads}, {"scale", scale},
                         {"causal", causal}, {"softcap", nninfer_onnx_float(node, "softcap", 0)}));
    return split ? attention_split_heads(graph, y, heads) : y;
}
