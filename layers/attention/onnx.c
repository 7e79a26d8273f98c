/* ONNX's Attention operator. */
#include "layers/common/onnx.h"
#include "layers/attention/call.h"

#include <math.h>

enum { ONNX_MASK = 3, PAST_KEY, PAST_VALUE, NONPAD_KV_SEQLEN };
enum { ONNX_SCORES = 3 };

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

static void add_masks(nninfer_onnx_node *node, attention_call *call) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *past = nninfer_onnx_input(node, PAST_KEY), *first = NULL;
    const nninfer_value *counts = nninfer_onnx_input(node, NONPAD_KV_SEQLEN);
    const nninfer_value *mask = whole_mask(node, nninfer_size_of(call->inputs[KEY], 1));
    call->inputs[mask && mask->type == NNINFER_BOOL ? MASK : BIAS] = mask;
    if (counts)
        attention_mask_counts(call, counts);
    if (past)
        first = add_size(graph, nninfer_size_of(past, 2));
    else if (counts)
        first = add_binary(graph, "sub", counts,
                           add_size(graph, nninfer_size_of(call->inputs[QUERY], 1)));
    int64_t right = nninfer_onnx_int(node, "right_window_size", -1);
    attention_mask_window(call, first, nninfer_onnx_int(node, "left_window_size", -1),
                          nninfer_onnx_int(node, "is_causal", 0) ? 0 : right);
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
    int64_t scores = nninfer_onnx_int(node, "qk_matmul_output_mode", 0);
    (void)nninfer_onnx_has(node, "softmax_precision");
    if (!heads || !kv_heads || heads_of(node, VALUE, "kv_num_heads") != kv_heads)
        return nninfer_graph_fail(graph, "its inputs do not divide into heads");
    if (scores < SCORES_SCALED || scores > SCORES_WEIGHTS)
        return nninfer_graph_fail(graph, "its qk_matmul_output_mode is none of 0 to 3");
    if (nninfer_onnx_has(node, "scale") && scale == 0)
        return nninfer_onnx_unsupported(node, "scale = 0");

    bool split = node->inputs[QUERY]->shape.rank == 4;
    attention_call call = {
        .graph = graph,
        .inputs = {split ? attention_join_heads(graph, node->inputs[QUERY]) : node->inputs[QUERY],
                   attention_join_heads(graph, present(node, KEY, kv_heads)),
                   attention_join_heads(graph, present(node, VALUE, kv_heads))},
        .heads = heads,
        .kv_heads = kv_heads,
        .scale = scale,
        .softcap = nninfer_onnx_float(node, "softcap", 0)};
    if (!attention_check(&call))
        return NULL;
    add_masks(node, &call);
    if (nninfer_onnx_needs(node, ONNX_SCORES))
        nninfer_onnx_set_output(node, ONNX_SCORES,
                                attention_add_scores(&call, (attention_scores)scores));
    const nninfer_value *y = attention_add(&call);
    return split ? attention_split_heads(graph, y, heads) : y;
}
