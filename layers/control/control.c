/* ONNX's control flow. The graph gets the nodes that run and no others: the branch that is taken,
 * and a loop's body once for each iteration. See docs/control-flow.md. */
#include "layers/control/steps.h"

#include <stdlib.h>

typedef const nninfer_value *value;

/* ---- Decisions ---- */

static bool is_one(nninfer_onnx_node *node, value x, nninfer_type type, const char *what) {
    if (x && (x->type != type || !nninfer_size_equal(open_span(x, 0, x->shape.rank), NUMBER(1))))
        return nninfer_graph_fail(node->graph, "its %s must be one %s", what,
                                  nninfer_type_name(type));
    return x;
}

/* The graph then serves only the calls in which `x` has this value. False after a failure. */
static bool decide(nninfer_onnx_node *node, value x, int64_t *number) {
    x = x ? nninfer_read_back(node->graph, x, 0) : NULL;
    if (x)
        *number = nninfer_size_fix(nninfer_size_at(x, 0));
    return x;
}

/* The condition is negated, so that a loop ends while its value is not known yet. */
static bool decide_to_stop(nninfer_onnx_node *node, value condition, int64_t *stops) {
    return is_one(node, condition, NNINFER_BOOL, "condition") &&
           decide(node, add_unary(node->graph, "not", condition), stops);
}

static value give_outputs(nninfer_onnx_node *node, const value *outputs, size_t count) {
    if (count < node->output_count || !count)
        return nninfer_graph_fail(node->graph, "it has more outputs than its graph gives");
    for (size_t i = 1; i < node->output_count; i++)
        nninfer_onnx_set_output(node, i, outputs[i]);
    return outputs[0];
}

static value map_if(nninfer_onnx_node *node) {
    int64_t holds = 0;
    if (!is_one(node, node->inputs[0], NNINFER_BOOL, "condition") ||
        !decide(node, node->inputs[0], &holds))
        return NULL;
    nninfer_onnx_has(node, holds ? "else_branch" : "then_branch");
    nninfer_onnx_values outputs =
        nninfer_onnx_block(node, holds ? "then_branch" : "else_branch", (nninfer_onnx_values){0});
    return give_outputs(node, outputs.items, outputs.count);
}

/* ---- Iterations ---- */

/* The body's outputs are `skipped` others, the states, and the items that are stacked. */
typedef struct {
    nninfer_onnx_node *node;
    value *inputs;  /* of the body's next iteration */
    value *states;  /* among those */
    value *results; /* one for each of the node's outputs */
    size_t input_count, state_count, skipped;
    nninfer_onnx_values *outputs; /* of each iteration so far */
    size_t count;
    value *items; /* room for one from each */
} loop;

static bool begin(loop *state, nninfer_onnx_node *node, size_t inputs, size_t first_state,
                  size_t states) {
    *state = (loop){.node = node,
                    .inputs = (value *)calloc(inputs + 1, sizeof(value)),
                    .results = (value *)calloc(node->output_count + 1, sizeof(value)),
                    .input_count = inputs,
                    .state_count = states,
                    .skipped = first_state ? 1 : 0,
                    .outputs = calloc(MAX_ITERATIONS, sizeof *state->outputs),
                    .items = (value *)calloc(MAX_ITERATIONS, sizeof(value))};
    if (!state->inputs || !state->results || !state->outputs || !state->items) {
        nninfer_graph_out_of_memory(node->graph);
        return false;
    }
    state->states = state->inputs + first_state;
    for (size_t i = first_state; i < node->input_count; i++)
        if (!node->inputs[i])
            return nninfer_graph_fail(node->graph, "it lacks its input %zu", i);
    for (size_t i = 0; i < states; i++)
        state->states[i] = node->inputs[first_state + i];
    return true;
}

static value end(loop *state, bool worked) {
    nninfer_onnx_node *node = state->node;
    value first = worked ? give_outputs(node, state->results, node->output_count) : NULL;
    free((void *)state->inputs);
    free((void *)state->results);
    free(state->outputs);
    free((void *)state->items);
    return first;
}

static nninfer_onnx_values add_body(const loop *state) {
    nninfer_onnx_node *node = state->node;
    nninfer_onnx_values outputs =
        nninfer_onnx_block(node, "body", (nninfer_onnx_values){state->inputs, state->input_count});
    if (outputs.count >= state->skipped + state->state_count &&
        outputs.count >= state->skipped + node->output_count)
        return outputs;
    nninfer_graph_fail(node->graph, "its body has too few outputs");
    return (nninfer_onnx_values){0};
}

static bool iterate(loop *state) {
    if (state->count == MAX_ITERATIONS)
        return nninfer_onnx_unsupported(state->node, "more than %d iterations", MAX_ITERATIONS);
    nninfer_onnx_values outputs = state->outputs[state->count++] = add_body(state);
    for (size_t i = 0; outputs.items && i < state->state_count; i++)
        state->states[i] = outputs.items[state->skipped + i];
    return outputs.items;
}

static open_shape with_axis(value x, int axis, int64_t size) {
    open_shape shape = {x->shape.rank + 1};
    for (int i = 0; i < shape.rank; i++)
        shape.of[i] = i == axis ? NUMBER(size) : nninfer_size_of(x, i - (i > axis));
    return shape;
}

/* With a new axis of size 1. `x` may be NULL. */
static value as_item(nninfer_onnx_node *node, value x, int axis) {
    if (!x || x->shape.rank == NNINFER_MAX_RANK)
        return x ? nninfer_onnx_unsupported(node, "more than %d axes", NNINFER_MAX_RANK) : NULL;
    open_shape shape = with_axis(x, axis, 1);
    return add_shaped(node->graph, "reshape", x, &shape);
}

/* With no iterations, the body is added only to learn the shapes, and is then dropped. */
static value stack(loop *state, size_t output, int64_t new_axis, bool reversed) {
    nninfer_graph *graph = state->node->graph;
    size_t index = state->skipped + output, count = state->count;
    if (!state->outputs[0].items)
        state->outputs[0] = add_body(state);
    value first = state->outputs[0].items ? state->outputs[0].items[index] : NULL;
    if (!first || first->shape.rank == NNINFER_MAX_RANK)
        return nninfer_onnx_unsupported(state->node, "more than %d axes", NNINFER_MAX_RANK);
    int axis = nninfer_onnx_axis(state->node, first->shape.rank + 1, new_axis);
    open_shape shape = with_axis(first, axis, 0);
    if (!count)
        return add_shaped(graph, "expand", add_zero(graph, first->type), &shape);
    for (size_t i = 0; i < count; i++) {
        value item = state->outputs[reversed ? count - 1 - i : i].items[index];
        if (item->shape.rank != first->shape.rank)
            return nninfer_graph_fail(graph, "its output %zu changes its shape", output);
        state->items[i] = as_item(state->node, item, axis);
    }
    return add_steps_joined(graph, state->items, count, axis);
}

static int64_t item_or_zero(nninfer_onnx_list list, size_t index) {
    return index < list.length ? list.items[index] : 0;
}

static bool gather_results(loop *state, nninfer_onnx_list axes, nninfer_onnx_list directions) {
    size_t states = state->state_count;
    for (size_t i = 0; i < state->node->output_count; i++)
        if (i < states)
            state->results[i] = state->states[i];
        else if (nninfer_onnx_needs(state->node, i))
            state->results[i] = stack(state, i, item_or_zero(axes, i - states),
                                      item_or_zero(directions, i - states));
    return true;
}

/* ---- Loop ---- */

enum { TRIPS, CONDITION, FIRST_STATE };

/* Without a condition of the node's own, the body's is ignored. */
static bool run_loop(loop *state) {
    nninfer_onnx_node *node = state->node;
    nninfer_graph *graph = node->graph;
    value trips = nninfer_onnx_input(node, TRIPS), condition = nninfer_onnx_input(node, CONDITION);
    int64_t most = INT64_MAX, stops = 0;
    if (trips && !(is_one(node, trips, NNINFER_INT64, "trip count") && decide(node, trips, &most)))
        return false;
    if (!trips && !condition)
        return nninfer_graph_fail(graph, "it never ends");
    state->inputs[CONDITION] = nninfer_add_constant(
        graph, NNINFER_BOOL,
        condition && condition->count == 1 ? &condition->shape : &(nninfer_shape){0},
        &(bool){true});
    state->inputs[TRIPS] = add_size(graph, NUMBER(0));
    for (int64_t i = 0; i < most; i++) {
        if (condition && !decide_to_stop(node, condition, &stops))
            return false;
        if (stops)
            break;
        state->inputs[TRIPS] = add_size(graph, NUMBER(i));
        if (!iterate(state))
            return false;
        condition = condition ? state->outputs[i].items[0] : NULL;
    }
    return gather_results(state, (nninfer_onnx_list){0}, (nninfer_onnx_list){0});
}

static value map_loop(nninfer_onnx_node *node) {
    size_t states = node->input_count > FIRST_STATE ? node->input_count - FIRST_STATE : 0;
    loop state;
    nninfer_onnx_has(node, "body");
    return end(&state,
               begin(&state, node, FIRST_STATE + states, FIRST_STATE, states) && run_loop(&state));
}

/* ---- Scan ---- */

/* An empty sequence has no item, so zeros stand in for one. */
static value pick(nninfer_graph *graph, value sequence, int axis, int64_t index) {
    open_shape shape = {0};
    for (int i = 0; i < sequence->shape.rank; i++)
        if (i != axis)
            shape.of[shape.rank++] = nninfer_size_of(sequence, i);
    if (sequence->shape.dims[axis])
        return add_shaped(graph, "reshape", add_step_of(graph, sequence, axis, index), &shape);
    return add_shaped(graph, "expand", add_zero(graph, sequence->type), &shape);
}

static bool run_scan(loop *state) {
    nninfer_onnx_node *node = state->node;
    nninfer_onnx_list axes = nninfer_onnx_ints(node, "scan_input_axes", -1);
    nninfer_onnx_list directions =
        nninfer_onnx_ints(node, node->opset < 9 ? "directions" : "scan_input_directions", -1);
    size_t states = state->state_count;
    int64_t length = -1;
    do {
        for (size_t i = states; i < node->input_count; i++) {
            value sequence = node->inputs[i];
            int axis =
                nninfer_onnx_axis(node, sequence->shape.rank, item_or_zero(axes, i - states));
            int64_t own = nninfer_size_fix(nninfer_size_of(sequence, axis));
            if (length >= 0 && own != length)
                return nninfer_graph_fail(node->graph, "its sequences differ in length");
            length = own;
            int64_t step = (int64_t)state->count;
            state->inputs[i] =
                pick(node->graph, sequence, axis,
                     item_or_zero(directions, i - states) ? length - 1 - step : step);
            if (!state->inputs[i])
                return false;
        }
        if (length && !iterate(state))
            return false;
    } while ((int64_t)state->count < length);
    return gather_results(state, nninfer_onnx_ints(node, "scan_output_axes", -1),
                          nninfer_onnx_ints(node, "scan_output_directions", -1));
}

/* Opset 8 has the lengths as a first input, and a batch axis on all others. Each entry is scanned
 * as a node of a later opset would be. */
static value scan_batch(nninfer_onnx_node *node, size_t sequences) {
    nninfer_graph *graph = node->graph;
    const value *given = node->inputs;
    size_t count = node->input_count - 1, outputs = node->output_count;
    if (given[0])
        return nninfer_onnx_unsupported(node, "sequence_lens");
    size_t batch = (size_t)nninfer_size_fix(nninfer_size_of(given[count], 0));
    for (size_t i = 1; i <= count; i++)
        if (!given[i] || !given[i]->shape.rank ||
            !nninfer_size_equal(nninfer_size_of(given[i], 0), NUMBER((int64_t)batch)))
            return nninfer_graph_fail(graph, "its inputs must share a batch axis");
    if (batch < 1 || batch > MAX_ITERATIONS)
        return nninfer_onnx_unsupported(node, "a batch of %zu", batch);
    value *inputs = (value *)calloc(count + outputs * (batch + 1), sizeof(value));
    if (!inputs)
        return nninfer_graph_out_of_memory(graph);
    value *joined = inputs + count, *entries = joined + outputs;
    node->inputs = inputs;
    node->input_count = count;
    bool worked = true;
    for (size_t entry = 0; worked && entry < batch; entry++) {
        loop state;
        for (size_t i = 0; i < count; i++)
            inputs[i] = pick(graph, given[i + 1], 0, (int64_t)entry);
        worked = begin(&state, node, count, 0, count - sequences) && run_scan(&state);
        for (size_t i = 0; worked && i < outputs; i++)
            entries[i * batch + entry] = as_item(node, state.results[i], 0);
        end(&state, false);
    }
    node->inputs = given;
    node->input_count = count + 1;
    for (size_t i = 0; worked && i < outputs; i++)
        joined[i] =
            entries[i * batch] ? add_steps_joined(graph, entries + i * batch, batch, 0) : NULL;
    value first = worked ? give_outputs(node, joined, outputs) : NULL;
    free((void *)inputs);
    return first;
}

static value map_scan(nninfer_onnx_node *node) {
    int64_t sequences = nninfer_onnx_int(node, "num_scan_inputs", 0);
    loop state;
    nninfer_onnx_has(node, "body");
    if (sequences < 1 || (uint64_t)sequences + (node->opset < 9) > node->input_count)
        return nninfer_graph_fail(node->graph, "num_scan_inputs does not suit its inputs");
    if (node->opset < 9)
        return scan_batch(node, (size_t)sequences);
    return end(&state,
               begin(&state, node, node->input_count, 0, node->input_count - (size_t)sequences) &&
                   run_scan(&state));
}

static const nninfer_layer_type rules = {
    .size = sizeof(nninfer_layer_type),
    .name = "control",
    .takes_types = NNINFER_ALL_TYPES, /* for the blocks */
    .onnx = NNINFER_ONNX({"If", map_if},
                         {"Loop", map_loop, .no_inputs = true, .note = "at most 10,000 iterations"},
                         {"Scan", map_scan, .no_inputs = true, .since = 8,
                          .note = "at most 10,000 iterations; no sequence_lens"}),
};

const nninfer_layer_type *const control_layers[] = {&rules, NULL};
