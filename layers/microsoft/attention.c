#include "layers/microsoft/attention.h"

#include "layers/attention/call.h"
#include "layers/attention/rotary.h"
#include "layers/common/axes.h"
#include "layers/dense/dense.h"

static const nninfer_value *add_where(nninfer_graph *graph, const nninfer_value *condition,
                                      const nninfer_value *a, const nninfer_value *b) {
    return nninfer_add_node(graph, "where", NNINFER_INPUTS(condition, a, b), NULL);
}

static const nninfer_value *add_joined_on(nninfer_graph *graph, const nninfer_value *a,
                                          const nninfer_value *b, int axis) {
    return nninfer_add_node(graph, "concat", NNINFER_INPUTS(a, b),
                            NNINFER_SETTINGS({"axis", axis}));
}

static const nninfer_value *add_positions(nninfer_graph *graph, nninfer_size count) {
    return add_ramp(graph, &(open_shape){1, {count}}, 1);
}

static attention_call begin_call(nninfer_onnx_node *node) {
    int64_t heads = nninfer_onnx_int(node, "num_heads", 0);
    return (attention_call){.graph = node->graph,
                            .heads = heads,
                            .kv_heads = heads,
                            .scale = nninfer_onnx_float(node, "scale", 0)};
}

/* Refuses an attribute that asks for more than its default does. */
static void expect(nninfer_onnx_node *node, const char *name, int64_t preset) {
    if (nninfer_onnx_int(node, name, preset) != preset)
        nninfer_onnx_unsupported(node, "the attribute '%s'", name);
}

/* ---- Attention and MultiHeadAttention ---- */

/* A mask has a length for each of the batch, or a flag for each key, or for each query and key. It
 * does not hide a key, but adds to its score. */
static const nninfer_value *add_penalties(nninfer_onnx_node *node, const attention_call *call,
                                          const nninfer_value *mask, float penalty) {
    nninfer_graph *graph = node->graph;
    attention_call masked = *call;
    if (mask->shape.rank == 1 &&
        nninfer_size_equal(open_width(mask), nninfer_size_of(call->inputs[QUERY], 0))) {
        attention_mask_counts(&masked, mask);
    } else if (mask->shape.rank == 2 || mask->shape.rank == 3) {
        mask = add_binary(graph, "greater", mask, add_zero(graph, mask->type));
        while (mask && mask->shape.rank < 4)
            mask = add_merged(graph, mask, 1, 1);
        attention_mask(&masked, mask);
    } else {
        return nninfer_onnx_unsupported(node, "a mask of the shape %s",
                                        nninfer_shape_text(&mask->shape).text);
    }
    return add_where(graph, masked.inputs[MASK], nninfer_add_scalar(graph, 0),
                     nninfer_add_scalar(graph, penalty));
}

/* Puts the past before the key and value, and leaves them in `present` with their heads apart. */
static const nninfer_value *finish_call(nninfer_onnx_node *node, attention_call *call,
                                        const nninfer_value *mask, const nninfer_value *const *past,
                                        const nninfer_value **present) {
    nninfer_graph *graph = node->graph;
    float penalty = nninfer_onnx_float(node, "mask_filter_value", -10000);
    bool causal = nninfer_onnx_int(node, "unidirectional", 0);
    if (!attention_check(call))
        return NULL;
    if (!past[0] != !past[1])
        return nninfer_graph_fail(graph, "it has only half of its past");
    for (size_t i = 0; i < 2; i++) {
        present[i] = attention_split_heads(graph, call->inputs[KEY + i], call->heads);
        if (!past[i])
            continue;
        present[i] = add_joined_on(graph, past[i], present[i], 2);
        call->inputs[KEY + i] = attention_join_heads(graph, present[i]);
    }
    if (!attention_check(call))
        return NULL;
    const nninfer_value **bias = &call->inputs[BIAS];
    if (mask) {
        mask = add_penalties(node, call, mask, penalty);
        *bias = *bias ? add_binary(graph, "add", *bias, mask) : mask;
    }
    if (causal)
        attention_mask_window(call, past[0] ? add_size(graph, nninfer_size_of(past[0], 2)) : NULL,
                              -1, 0);
    return attention_add(call);
}

const nninfer_value *microsoft_map_attention(nninfer_onnx_node *node) {
    enum { INPUT, WEIGHTS, BIASES, PADDING, PAST, SCORE_BIAS };
    nninfer_graph *graph = node->graph;
    attention_call call = begin_call(node);
    const nninfer_value *weights = node->inputs[WEIGHTS],
                        *biases = nninfer_onnx_input(node, BIASES);
    const nninfer_value *both = nninfer_onnx_input(node, PAST), *past[2] = {0}, *present[2] = {0};
    nninfer_onnx_list widths = nninfer_onnx_ints(node, "qkv_hidden_sizes", -1);
    expect(node, "do_rotary", 0);
    expect(node, "past_present_share_buffer", 0);
    (void)nninfer_onnx_has(node, "rotary_embedding_dim");
    int64_t start = 0, whole = nninfer_width(weights);
    for (size_t part = QUERY; part <= VALUE; part++) {
        int64_t width = widths.length == 3 ? widths.items[part] : whole / 3;
        if (width < 1 || width > whole - start)
            return nninfer_graph_fail(graph, "its weights do not divide in three");
        const nninfer_value *x = dense_add_product(
            graph, node->inputs[INPUT], add_part(graph, weights, 1, start, start + width));
        call.inputs[part] =
            biases ? add_binary(graph, "add", x, add_part(graph, biases, 0, start, start + width))
                   : x;
        start += width;
    }
    if (both && both->shape.rank != 5)
        return nninfer_graph_fail(graph, "its past must have five axes");
    for (int i = 0; both && i < 2; i++)
        past[i] = add_merged(graph, add_part(graph, both, 0, i, i + 1), 0, 2);
    call.inputs[BIAS] = nninfer_onnx_input(node, SCORE_BIAS);
    const nninfer_value *y =
        finish_call(node, &call, nninfer_onnx_input(node, PADDING), past, present);
    if (nninfer_onnx_needs(node, 1))
        nninfer_onnx_set_output(node, 1,
                                add_joined_on(graph, add_merged(graph, present[0], 0, 0),
                                              add_merged(graph, present[1], 0, 0), 0));
    return y;
}

const nninfer_value *microsoft_map_multi_head(nninfer_onnx_node *node) {
    enum { BIASES = 3, PADDING, SCORE_BIAS, PAST_KEY, PAST_VALUE, SHARED_BUFFER };
    nninfer_graph *graph = node->graph;
    attention_call call = begin_call(node);
    const nninfer_value *biases = nninfer_onnx_input(node, BIASES), *present[2] = {0};
    if (!nninfer_onnx_input(node, KEY) || !nninfer_onnx_input(node, VALUE))
        return nninfer_onnx_unsupported(node, "a packed query, key and value");
    if (node->input_count > SHARED_BUFFER)
        return nninfer_onnx_unsupported(node, "past_sequence_length");
    for (size_t part = QUERY; part <= VALUE; part++) {
        const nninfer_value *x = node->inputs[part];
        int64_t start = (int64_t)part * nninfer_width(node->inputs[QUERY]);
        if (part != QUERY && x->shape.rank == 4) /* from a cache, so it has its bias */
            x = attention_join_heads(graph, x);
        else if (biases)
            x = add_binary(graph, "add", x,
                           add_part(graph, biases, 0, start, start + nninfer_width(x)));
        call.inputs[part] = x;
    }
    call.inputs[BIAS] = nninfer_onnx_input(node, SCORE_BIAS);
    const nninfer_value *past[] = {nninfer_onnx_input(node, PAST_KEY),
                                   nninfer_onnx_input(node, PAST_VALUE)};
    const nninfer_value *y =
        finish_call(node, &call, nninfer_onnx_input(node, PADDING), past, present);
    nninfer_onnx_set_output(node, 1, present[0]);
    nninfer_onnx_set_output(node, 2, present[1]);
    return y;
}

/* ---- RotaryEmbedding ---- */

const nninfer_value *microsoft_map_rotary(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0];
    rotation turn = {node->inputs[2], node->inputs[3], node->inputs[1],
                     nninfer_onnx_int(node, "rotary_embedding_dim", 0),
                     nninfer_onnx_int(node, "interleaved", 0)};
    int64_t heads = nninfer_onnx_int(node, "num_heads", 0);
    expect(node, "is_packed_batching", 0);
    if (nninfer_onnx_float(node, "scale", 1) != 1)
        return nninfer_onnx_unsupported(node, "the attribute 'scale'");
    if (!heads && nninfer_width(turn.cosines))
        heads = nninfer_width(x) / (2 * nninfer_width(turn.cosines));
    if (turn.positions->shape.rank < 2 && x->shape.rank > 2) { /* only the first is given */
        const nninfer_value *steps = add_positions(graph, nninfer_size_of(x, x->shape.rank - 2));
        turn.positions = add_merged(graph, add_binary(graph, "add", steps, turn.positions), 0, 0);
    }
    return rotary_add(graph, x, heads, &turn);
}

/* ---- GroupQueryAttention ---- */

enum {
    CACHED_KEY = 3,
    CACHED_VALUE,
    LAST_KEYS,
    TOTAL,
    COSINES,
    SINES,
    POSITIONS,
    SCORE_BIAS,
    MORE
};

static void read_parts(nninfer_onnx_node *node, attention_call *call) {
    const nninfer_value *packed = node->inputs[QUERY];
    int64_t heads = call->heads + 2 * call->kv_heads, size = nninfer_width(packed) / heads,
            start = 0;
    for (size_t part = QUERY; part <= VALUE; part++) {
        int64_t end = start + size * (part == QUERY ? call->heads : call->kv_heads);
        call->inputs[part] = nninfer_onnx_input(node, KEY)
                                 ? nninfer_onnx_input(node, part)
                                 : add_part(call->graph, packed, 2, start, end);
        start = end;
    }
}

static void rotate(nninfer_onnx_node *node, attention_call *call, const nninfer_value *first) {
    nninfer_graph *graph = node->graph;
    rotation turn = {nninfer_onnx_input(node, COSINES), nninfer_onnx_input(node, SINES),
                     nninfer_onnx_input(node, POSITIONS),
                     .interleaved = nninfer_onnx_int(node, "rotary_interleaved", 0)};
    if (!nninfer_onnx_int(node, "do_rotary", 0))
        return;
    turn.features = turn.cosines ? 2 * nninfer_width(turn.cosines) : 0;
    if (!turn.positions)
        turn.positions = add_binary(graph, "add", add_merged(graph, first, 1, 1),
                                    add_positions(graph, nninfer_size_of(call->inputs[QUERY], 1)));
    call->inputs[QUERY] = rotary_add(graph, call->inputs[QUERY], call->heads, &turn);
    call->inputs[KEY] = rotary_add(graph, call->inputs[KEY], call->kv_heads, &turn);
}

/* A cache of `total` positions: the past's up to `first`, then the new ones, then zeros. Since
 * `first` differs along the batch, a product with ones and zeros puts the new ones in place. */
static const nninfer_value *add_cache(nninfer_graph *graph, const nninfer_value *past,
                                      const nninfer_value *added, const nninfer_value *first,
                                      nninfer_size total) {
    if (!added || !first)
        return NULL;
    nninfer_size count = nninfer_size_of(added, 2);
    const nninfer_value *all = past ? add_joined_on(graph, past, added, 2) : added;
    if (!all || nninfer_size_less(nninfer_size_of(all, 2), total))
        return nninfer_graph_fail(graph, "its total_sequence_length exceeds its keys");
    first =
        add_shaped(graph, "reshape", first, &(open_shape){4, {open_width(first), {1}, {1}, {1}}});
    const nninfer_value *places =
        add_binary(graph, "sub", add_ramp(graph, &(open_shape){2, {total, {1}}}, 1), first);
    const nninfer_value *chosen = add_binary(graph, "equal", places, add_positions(graph, count));
    return add_where(graph, add_binary(graph, "less", places, add_size(graph, NUMBER(0))),
                     add_open_part(graph, all, 2, NUMBER(0), total),
                     add_binary(graph, "matmul", add_cast(graph, chosen, NNINFER_FLOAT32), added));
}

const nninfer_value *microsoft_map_group_query(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    attention_call call = begin_call(node);
    call.kv_heads = nninfer_onnx_int(node, "kv_num_heads", 0);
    call.softcap = nninfer_onnx_float(node, "softcap", 0);
    int64_t window = nninfer_onnx_int(node, "local_window_size", -1);
    bool causal = nninfer_onnx_int(node, "causal", 1);
    const nninfer_value *last = nninfer_onnx_input(node, LAST_KEYS);
    nninfer_onnx_size_list totals = nninfer_onnx_sizes(node, NULL, TOTAL);
    expect(node, "qk_output", 0);
    if (nninfer_onnx_int(node, "smooth_softmax", 0) == 1 || node->input_count > MORE)
        return nninfer_onnx_unsupported(node, "a smooth softmax, or inputs after attention_bias");
    if (!last || totals.length != 1 || call.kv_heads < 1 || call.kv_heads > call.heads ||
        call.heads > INT32_MAX)
        return nninfer_graph_fail(graph, "it lacks its lengths, or its numbers of heads");
    read_parts(node, &call);
    if (!attention_check(&call))
        return NULL;

    const nninfer_value *counts = add_binary(
        graph, "add", add_cast(graph, add_merged(graph, last, 0, last->shape.rank), NNINFER_INT64),
        add_size(graph, NUMBER(1)));
    const nninfer_value *first =
        add_binary(graph, "sub", counts, add_size(graph, nninfer_size_of(call.inputs[KEY], 1)));
    first = add_binary(graph, "max", first, add_size(graph, NUMBER(0))); /* a padded prompt */
    rotate(node, &call, first);
    for (size_t part = KEY; part <= VALUE; part++) {
        const nninfer_value *past = nninfer_onnx_input(node, CACHED_KEY + part - KEY);
        nninfer_size total = totals.items[0];
        if (past && past->shape.rank == 4)
            total = nninfer_size_max(total, nninfer_size_of(past, 2));
        const nninfer_value *cache =
            add_cache(graph, past, attention_split_heads(graph, call.inputs[part], call.kv_heads),
                      first, total);
        nninfer_onnx_set_output(node, part, cache);
        call.inputs[part] =
            attention_join_heads(graph, add_open_part(graph, cache, 2, NUMBER(0), totals.items[0]));
    }
    if (!attention_check(&call))
        return NULL;
    call.inputs[BIAS] = nninfer_onnx_input(node, SCORE_BIAS);
    attention_mask_counts(&call, counts);
    attention_mask_window(&call, first, window > 0 ? window - 1 : -1, causal ? 0 : -1);
    return attention_add(&call);
}
