#include "layers/attention/call.h"

#include "layers/common/axes.h"

#include <math.h>

bool attention_check(const attention_call *call) {
    bool valid = call->heads > 0 && call->kv_heads > 0 && call->heads % call->kv_heads == 0;
    for (size_t part = QUERY; valid && part <= VALUE; part++) {
        const nninfer_value *x = call->inputs[part];
        valid = x && x->shape.rank == 3 &&
                nninfer_width(x) % (part == QUERY ? call->heads : call->kv_heads) == 0;
    }
    if (!valid)
        nninfer_graph_fail(call->graph, "its inputs do not divide into heads");
    return valid;
}

/* ---- Masks ---- */

static nninfer_size positions_of(const attention_call *call, size_t part) {
    return nninfer_size_of(call->inputs[part], 1);
}

/* A number for each of the batch, as int64 that broadcasts to the scores. */
static const nninfer_value *by_batch(nninfer_graph *graph, const nninfer_value *x) {
    if (!x || x->shape.rank == 0)
        return x;
    open_shape shape = {4, {open_span(x, 0, x->shape.rank), {1}, {1}, {1}}};
    return add_cast(graph, add_shaped(graph, "reshape", x, &shape), NNINFER_INT64);
}

void attention_mask(attention_call *call, const nninfer_value *seen) {
    const nninfer_value **mask = &call->inputs[MASK];
    *mask = *mask ? add_binary(call->graph, "and", *mask, seen) : seen;
}

void attention_mask_counts(attention_call *call, const nninfer_value *counts) {
    const nninfer_value *keys =
        add_ramp(call->graph, &(open_shape){1, {positions_of(call, KEY)}}, 1);
    attention_mask(call, add_binary(call->graph, "less", keys, by_batch(call->graph, counts)));
}

static void mask_diagonals(attention_call *call, const char *comparison, const nninfer_value *first,
                           int64_t distance) {
    nninfer_graph *graph = call->graph;
    const nninfer_value *diagonal = add_size(graph, NUMBER(distance));
    if (first)
        diagonal = add_binary(graph, "add", by_batch(graph, first), diagonal);
    attention_mask(call, add_diagonals(graph, positions_of(call, QUERY), positions_of(call, KEY),
                                       comparison, diagonal));
}

void attention_mask_window(attention_call *call, const nninfer_value *first, int64_t left,
                           int64_t right) {
    if (left >= 0)
        mask_diagonals(call, "greater_equal", first, -nninfer_min(left, INT32_MAX / 2));
    if (right == 0 && !first)
        call->causal = true;
    else if (right >= 0)
        mask_diagonals(call, "less_equal", first, nninfer_min(right, INT32_MAX / 2));
}

/* ---- Products around a softmax ---- */

static int64_t head_size(const attention_call *call, size_t part) {
    return nninfer_width(call->inputs[part]) / (part == QUERY ? call->heads : call->kv_heads);
}

/* [batch, kv_heads, sharers, positions, size], with one sharer for the key and value. */
static const nninfer_value *grouped(const attention_call *call, size_t part) {
    const nninfer_value *x = attention_split_heads(call->graph, call->inputs[part],
                                                   part == QUERY ? call->heads : call->kv_heads);
    return add_unmerged(call->graph, x, 1, call->kv_heads);
}

static const nninfer_value *with_number(nninfer_graph *graph, const char *type,
                                        const nninfer_value *x, float number) {
    return add_binary(graph, type, x, nninfer_add_scalar(graph, number));
}

const nninfer_value *attention_add_scores(const attention_call *call, attention_scores which) {
    nninfer_graph *graph = call->graph;
    const nninfer_value *x = add_binary(graph, "matmul", grouped(call, QUERY),
                                        add_permuted(graph, grouped(call, KEY), "01243"));
    x = with_number(graph, "mul", add_merged(graph, x, 1, 3),
                    call->scale != 0 ? call->scale : 1 / sqrtf((float)head_size(call, QUERY)));
    if (which >= SCORES_CAPPED && call->softcap > 0) {
        x = add_unary(graph, "tanh", with_number(graph, "div", x, call->softcap));
        x = with_number(graph, "mul", x, call->softcap);
    }
    if (which < SCORES_MASKED)
        return x;
    attention_call masked = *call;
    if (call->causal)
        mask_diagonals(&masked, "less_equal", NULL, 0);
    const nninfer_value *hidden = nninfer_add_scalar(graph, -INFINITY);
    if (masked.inputs[MASK])
        x = nninfer_add_node(graph, "where", NNINFER_INPUTS(masked.inputs[MASK], x, hidden), NULL);
    if (masked.inputs[BIAS])
        x = add_binary(graph, "add", x, masked.inputs[BIAS]);
    if (which == SCORES_MASKED)
        return x;
    /* So that a query which sees no key gets zeros. */
    return nninfer_add_node(graph, "where",
                            NNINFER_INPUTS(add_binary(graph, "equal", x, hidden),
                                           nninfer_add_scalar(graph, 0),
                                           add_unary(graph, "softmax", x)),
                            NULL);
}

const nninfer_value *attention_add(const attention_call *call) {
    nninfer_graph *graph = call->graph;
    bool suits = true;
    for (size_t part = QUERY; part <= VALUE; part++)
        suits &= call->inputs[part]->count && head_size(call, part) <= MAX_HEAD_SIZE;
    if (suits)
        return nninfer_add_node(graph, "attention", call->inputs, ATTENTION_OPERANDS,
                                NNINFER_SETTINGS({"heads", (double)call->heads},
                                                 {"kv_heads", (double)call->kv_heads},
                                                 {"scale", call->scale}, {"causal", call->causal},
                                                 {"softcap", call->softcap}));
    const nninfer_value *weights =
        add_unmerged(graph, attention_add_scores(call, SCORES_WEIGHTS), 1, call->kv_heads);
    const nninfer_value *y = add_binary(graph, "matmul", weights, grouped(call, VALUE));
    return attention_join_heads(graph, add_merged(graph, y, 1, 3));
}
