/* The composite operators of sequence models. */
#include "layers/composite/composite.h"
#include "layers/control/repeat.h"

static value zeros(nninfer_graph *graph, open_shape shape) {
    return add_shaped(graph, "expand", nninfer_add_scalar(graph, 0), &shape);
}

/* ---- CausalConvWithState: a product for each tap ---- */

static value map_causal_conv(nninfer_onnx_node *node) {
    enum { MAX_TAPS = 256 };
    nninfer_graph *graph = node->graph;
    value x = node->inputs[0], weight = node->inputs[1], bias = nninfer_onnx_input(node, 2);
    value past = nninfer_onnx_input(node, 3), y = NULL;
    const char *activation = nninfer_onnx_string(node, "activation", "none");
    int64_t dilation = nninfer_onnx_int(node, "dilation", 1);
    int64_t taps = nninfer_size_fix(open_width(weight));
    bool gated = !strcmp(activation, "silu") || !strcmp(activation, "swish");
    if (!gated && strcmp(activation, "none") != 0)
        return nninfer_onnx_unsupported(node, "activation = %s", activation);
    if (taps > MAX_TAPS)
        return nninfer_onnx_unsupported(node, "more than %d taps", MAX_TAPS);
    if (x->shape.rank != 3 || weight->shape.rank != 3 || taps < 1 || dilation < 1 ||
        dilation > INT32_MAX ||
        (past && !nninfer_size_equal(open_width(past), NUMBER((taps - 1) * dilation))))
        return nninfer_graph_fail(graph, "its shapes and its dilation do not agree");
    open_shape history = open_shape_of(x), column = {2, {history.of[1], {1}}};
    nninfer_size length = history.of[2];
    history.of[2] = NUMBER((taps - 1) * dilation);
    value whole =
        nninfer_add_node(graph, "concat", NNINFER_INPUTS(past ? past : zeros(graph, history), x),
                         NNINFER_SETTINGS({"axis", 2}));
    for (int64_t tap = 0; tap < taps; tap++) {
        value seen =
            part_of(graph, whole, 2, NUMBER(tap * dilation), size_plus(length, tap * dilation));
        value factor =
            reshaped(graph, part_of(graph, weight, 2, NUMBER(tap), NUMBER(tap + 1)), column);
        value term = add_binary(graph, "mul", seen, factor);
        y = tap ? add_binary(graph, "add", y, term) : term;
    }
    nninfer_onnx_set_output(node, 1, part_of(graph, whole, 2, length, NUMBER(STRIDED_OPEN_END)));
    y = bias ? add_binary(graph, "add", y, reshaped(graph, bias, column)) : y;
    return gated ? add_unary(graph, "silu", y) : y;
}

/* ---- LinearAttention: a few nodes for each token ---- */

enum { QUERY, KEY, VALUE, PAST, DECAY, BETA };

/* Each has the axes [batch, tokens, key heads, heads that share a key, and two of a matrix]. */
typedef struct {
    value queries, keys, values, decays, rates, state;
    open_shape output, present; /* as the operator gives them */
} recurrence;

static value by_heads(nninfer_graph *graph, value x, int64_t heads, int64_t sharers, int64_t height,
                      int64_t width) {
    return reshaped(
        graph, x,
        (open_shape){
            6,
            {nninfer_size_of(x, 0), nninfer_size_of(x, 1), {heads}, {sharers}, {height}, {width}}});
}

static bool begin_recurrence(nninfer_onnx_node *node, recurrence *r) {
    nninfer_graph *graph = node->graph;
    const value *in = node->inputs;
    value past = nninfer_onnx_input(node, PAST), decay = nninfer_onnx_input(node, DECAY);
    value beta = nninfer_onnx_input(node, BETA);
    const char *rule = nninfer_onnx_string(node, "update_rule", "gated_delta");
    if (strcmp(rule, decay ? (beta ? "gated_delta" : "gated") : (beta ? "delta" : "linear")) != 0)
        return nninfer_graph_fail(graph, "its inputs do not suit update_rule = %s", rule);
    int64_t queries = nninfer_onnx_int(node, "q_num_heads", 0);
    int64_t keys = nninfer_onnx_int(node, "kv_num_heads", 0);
    int64_t values = nninfer_onnx_int(node, "v_num_heads", 0), widths[BETA + 1] = {0};
    values = values ? values : keys;
    for (size_t i = QUERY; i <= BETA; i++) {
        value x = nninfer_onnx_input(node, i);
        if (x && x->shape.rank != (i == PAST ? 4 : 3))
            return nninfer_graph_fail(graph, "its input %zu has the wrong rank", i);
        widths[i] = x ? nninfer_size_fix(open_width(x)) : 0;
    }
    if (keys < 1 || queries < keys || values < keys || queries % keys || values % keys ||
        (queries > keys && values > keys) || queries > widths[QUERY] || values > widths[VALUE])
        return nninfer_graph_fail(graph, "its numbers of heads do not agree");
    int64_t height = widths[KEY] / keys, width = widths[VALUE] / values, sharers = values / keys;
    float scale = nninfer_onnx_float(node, "scale", 0);
    value factor = nninfer_add_scalar(graph, scale != 0 ? scale : 1 / sqrtf((float)height));
    r->queries = add_binary(graph, "mul",
                            by_heads(graph, in[QUERY], keys, queries / keys, 1, height), factor);
    r->keys = by_heads(graph, in[KEY], keys, 1, 1, height);
    r->values = by_heads(graph, in[VALUE], keys, sharers, 1, width);
    if (decay)
        r->decays = add_unary(
            graph, "exp",
            by_heads(graph, decay, keys, sharers, widths[DECAY] == values ? 1 : height, 1));
    if (beta)
        r->rates = widths[BETA] == 1 ? by_heads(graph, beta, 1, 1, 1, 1)
                                     : by_heads(graph, beta, keys, sharers, 1, 1);
    nninfer_size batch = nninfer_size_of(in[QUERY], 0);
    open_shape state = {6, {batch, {1}, {keys}, {sharers}, {height}, {width}}};
    r->state = past ? reshaped(graph, past, state) : zeros(graph, state);
    r->present = (open_shape){4, {batch, {values}, {height}, {width}}};
    r->output = open_shape_of(in[QUERY]);
    r->output.of[2] = NUMBER(nninfer_max(queries, values) * width);
    return r->state;
}

enum { OUTPUTS, STATES };

static bool add_token(nninfer_graph *graph, repetition *loop, value token) {
    const recurrence *r = loop->user;
    value key = add_step_of(graph, r->keys, 1, token), state = loop->states[0];
    value update = add_step_of(graph, r->values, 1, token);
    if (r->decays)
        state = add_binary(graph, "mul", state, add_step_of(graph, r->decays, 1, token));
    if (r->rates) {
        update = add_binary(graph, "sub", update, add_binary(graph, "matmul", key, state));
        update = add_binary(graph, "mul", update, add_step_of(graph, r->rates, 1, token));
    }
    if (!key)
        return false;
    value column = by_heads(graph, key, key->shape.dims[2], 1, nninfer_width(key), 1);
    state = add_binary(graph, "add", state, add_binary(graph, "mul", column, update));
    loop->states[0] = loop->stacks[STATES].item = state;
    loop->stacks[OUTPUTS].item =
        add_binary(graph, "matmul", add_step_of(graph, r->queries, 1, token), state);
    return loop->stacks[OUTPUTS].item;
}

static value map_linear_attention(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    recurrence r = {0};
    (void)nninfer_onnx_has(node, "chunk_size");
    if (!begin_recurrence(node, &r))
        return NULL;
    if (!nninfer_size_equal(r.output.of[1], nninfer_size_of(r.keys, 1)) ||
        !nninfer_size_equal(r.output.of[1], nninfer_size_of(r.values, 1)))
        return nninfer_graph_fail(graph, "its inputs differ in length");
    stacked stacks[] = {[OUTPUTS] = {.axis = 1}, [STATES] = {.axis = 1}};
    repetition loop = {.trips = r.output.of[1],
                       .states = &r.state,
                       .stacks = stacks,
                       .state_count = 1,
                       .stack_count = nninfer_onnx_needs(node, 2) ? 2 : 1,
                       .body = add_token,
                       .user = &r};
    bool any = loop.trips.value > 0;
    if (any && !add_repetition(graph, &loop))
        return NULL;
    const nninfer_size *of = r.present.of;
    open_shape all = {5, {of[0], r.output.of[1], of[1], of[2], of[3]}};
    nninfer_onnx_set_output(node, 1, reshaped(graph, r.state, r.present));
    if (nninfer_onnx_needs(node, 2))
        nninfer_onnx_set_output(
            node, 2, any ? reshaped(graph, stacks[STATES].result, all) : zeros(graph, all));
    return any ? reshaped(graph, stacks[OUTPUTS].result, r.output) : zeros(graph, r.output);
}

/* ---- FlexAttention ---- */

static value modified(nninfer_onnx_node *node, const char *name, value x) {
    if (!nninfer_onnx_has(node, name) || !x)
        return x;
    nninfer_onnx_values outputs = nninfer_onnx_block(node, name, (nninfer_onnx_values){&x, 1});
    if (outputs.count != 1 || !nninfer_shape_equal(&outputs.items[0]->shape, &x->shape))
        return nninfer_graph_fail(node->graph, "its %s must give one value, of the same shape",
                                  name);
    return add_onnx_cast(node->graph, outputs.items[0], x->type);
}

/* Puts the heads that share a key on an axis of their own. */
static value grouped(nninfer_graph *graph, value x, int64_t groups) {
    if (!x)
        return NULL;
    open_shape in = open_shape_of(x);
    nninfer_size sharers = {nninfer_size_fix(in.of[1]) / groups};
    return reshaped(graph, x, (open_shape){5, {in.of[0], {groups}, sharers, in.of[2], in.of[3]}});
}

static value map_flex_attention(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    value q = node->inputs[QUERY], k = node->inputs[KEY], v = node->inputs[VALUE];
    if (q->shape.rank != 4 || k->shape.rank != 4 || v->shape.rank != 4 || !k->shape.dims[1])
        return nninfer_graph_fail(graph, "its inputs must have 4 axes");
    (void)nninfer_onnx_has(node, "softmax_precision");
    int64_t groups = nninfer_size_fix(nninfer_size_of(k, 1));
    float scale =
        nninfer_onnx_float(node, "scale", 1 / sqrtf((float)nninfer_size_fix(open_width(q))));
    open_shape shape = open_shape_of(q);
    shape.of[3] = nninfer_size_of(k, 2);
    k = nninfer_add_node(graph, "transpose", &k, 1,
                         NNINFER_SETTINGS({"perm", .list = (int64_t[]){0, 1, 3, 2}, .length = 4}));
    q = grouped(graph, q, groups);
    value scores =
        reshaped(graph, add_binary(graph, "matmul", q, grouped(graph, k, groups)), shape);
    scores = modified(node, "score_mod",
                      add_binary(graph, "mul", scores, nninfer_add_scalar(graph, scale)));
    value weights =
        grouped(graph, modified(node, "prob_mod", add_unary(graph, "softmax", scores)), groups);
    shape.of[3] = open_width(v);
    return reshaped(graph, add_binary(graph, "matmul", weights, grouped(graph, v, groups)), shape);
}

const nninfer_layer_type composite_sequences = {
    .size = sizeof(nninfer_layer_type),
    .name = "sequences",
    .onnx = NNINFER_ONNX(
        {"CausalConvWithState", map_causal_conv, .inputs = 2, .note = "at most 256 taps"},
        {"LinearAttention", map_linear_attention, .inputs = 3, .note = "a loop over the tokens"},
        {"FlexAttention", map_flex_attention, .inputs = 3, .domain = "ai.onnx.preview",
         .note = "the scores pass through memory"}),
};
