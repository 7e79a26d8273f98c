/* ONNX's control flow. See docs/control-flow.md. */
#include "layers/control/repeat.h"

#include <stdlib.h>

typedef const nninfer_value *value;

static bool is_one(nninfer_onnx_node *node, value x, nninfer_type type, const char *what) {
    if (x && (x->type != type || !nninfer_size_equal(open_span(x, 0, x->shape.rank), NUMBER(1))))
        return nninfer_graph_fail(node->graph, "its %s must be one %s", what,
                                  nninfer_type_name(type));
    return x;
}

static value give_outputs(nninfer_onnx_node *node, const value *outputs, size_t count) {
    if (count < node->output_count || !count)
        return nninfer_graph_fail(node->graph, "it has more outputs than its graph gives");
    for (size_t i = 1; i < node->output_count; i++)
        nninfer_onnx_set_output(node, i, outputs[i]);
    return outputs[0];
}

static value map_if(nninfer_onnx_node *node) {
    if (!is_one(node, node->inputs[0], NNINFER_BOOL, "condition"))
        return NULL;
    bool holds = decide(node->graph, node->inputs[0]);
    nninfer_onnx_has(node, holds ? "else_branch" : "then_branch");
    nninfer_onnx_values outputs =
        nninfer_onnx_block(node, holds ? "then_branch" : "else_branch", (nninfer_onnx_values){0});
    return give_outputs(node, outputs.items, outputs.count);
}

/* ---- What Loop and Scan share ---- */

/* The body takes `skipped` inputs and then the states. It gives them back, and then the items. */
typedef struct {
    repetition loop;
    nninfer_onnx_node *node;
    value *inputs, *results; /* of the body, and of the node */
    size_t input_count, skipped;
    nninfer_onnx_list axes, directions; /* of a Scan's sequences */
} body;

static int64_t item_or_zero(nninfer_onnx_list list, size_t index) {
    return index < list.length ? list.items[index] : 0;
}

static bool begin(body *self, nninfer_onnx_node *node, size_t inputs, size_t skipped,
                  size_t states) {
    *self = (body){.loop = {.states = (value *)calloc(states + 1, sizeof(value)),
                            .stacks = calloc(node->output_count + 1, sizeof(stacked)),
                            .state_count = states,
                            .user = self},
                   .node = node,
                   .inputs = (value *)calloc(inputs + 1, sizeof(value)),
                   .results = (value *)calloc(node->output_count + 1, sizeof(value)),
                   .input_count = inputs,
                   .skipped = skipped};
    if (!self->loop.states || !self->loop.stacks || !self->inputs || !self->results)
        return nninfer_graph_out_of_memory(node->graph);
    for (size_t i = skipped; i < node->input_count; i++)
        if (!node->inputs[i])
            return nninfer_graph_fail(node->graph, "it lacks its input %zu", i);
    for (size_t i = 0; i < states; i++)
        self->loop.states[i] = node->inputs[skipped + i];
    return true;
}

static value end(body *self, bool worked) {
    value first = worked ? give_outputs(self->node, self->results, self->node->output_count) : NULL;
    free((void *)self->loop.states);
    free(self->loop.stacks);
    free((void *)self->inputs);
    free((void *)self->results);
    return first;
}

/* Returns the body's outputs, of which `first` come before the states. NULL after a failure. */
static const value *add_body(const body *self, repetition *loop, size_t first) {
    nninfer_onnx_node *node = self->node;
    for (size_t i = 0; i < loop->state_count; i++)
        self->inputs[self->skipped + i] = loop->states[i];
    nninfer_onnx_values outputs =
        nninfer_onnx_block(node, "body", (nninfer_onnx_values){self->inputs, self->input_count});
    if (outputs.count < first + loop->state_count || outputs.count < first + node->output_count) {
        nninfer_graph_fail(node->graph, "its body has too few outputs");
        return NULL;
    }
    for (size_t i = 0; i < loop->state_count; i++)
        loop->states[i] = outputs.items[first + i];
    for (size_t i = loop->state_count, stack = 0; i < node->output_count; i++)
        if (nninfer_onnx_needs(node, i))
            loop->stacks[stack++].item = outputs.items[first + i];
    return outputs.items;
}

static bool repeat(body *self, nninfer_onnx_list axes, nninfer_onnx_list directions) {
    nninfer_onnx_node *node = self->node;
    repetition *loop = &self->loop;
    size_t states = loop->state_count;
    for (size_t i = states; i < node->output_count; i++)
        if (nninfer_onnx_needs(node, i))
            loop->stacks[loop->stack_count++] =
                (stacked){item_or_zero(axes, i - states), item_or_zero(directions, i - states)};
    if (!add_repetition(node->graph, loop))
        return false;
    for (size_t i = 0, stack = 0; i < node->output_count; i++)
        if (i < states || nninfer_onnx_needs(node, i))
            self->results[i] = i < states ? loop->states[i] : loop->stacks[stack++].result;
    return true;
}

/* ---- Loop ---- */

enum { TRIPS, CONDITION, FIRST_STATE };

/* Without a condition of the node's own, the body's is ignored. */
static bool add_loop_body(nninfer_graph *graph, repetition *loop, value index) {
    const body *self = loop->user;
    self->inputs[TRIPS] = index;
    const value *outputs = add_body(self, loop, 1);
    if (!outputs || !loop->condition)
        return outputs;
    loop->condition = outputs[0];
    bool endless = !nninfer_onnx_input(self->node, TRIPS) && !index->data && outputs[0]->data &&
                   decide(graph, outputs[0]);
    return !endless && is_one(self->node, outputs[0], NNINFER_BOOL, "condition");
}

static bool run_loop(body *self) {
    nninfer_onnx_node *node = self->node;
    value trips = nninfer_onnx_input(node, TRIPS), condition = nninfer_onnx_input(node, CONDITION);
    if (!trips && !condition)
        return nninfer_graph_fail(node->graph, "it never ends");
    if ((trips && !is_one(node, trips, NNINFER_INT64, "trip count")) ||
        (condition && !is_one(node, condition, NNINFER_BOOL, "condition")))
        return false;
    trips =
        trips ? nninfer_read_back(node->graph, trips, 0) : add_size(node->graph, NUMBER(INT64_MAX));
    if (!trips)
        return false;
    self->inputs[CONDITION] =
        nninfer_add_constant(node->graph, NNINFER_BOOL,
                             condition ? &condition->shape : &(nninfer_shape){0}, &(bool){true});
    self->loop.trips = nninfer_size_at(trips, 0);
    self->loop.condition = condition;
    self->loop.body = add_loop_body;
    return repeat(self, (nninfer_onnx_list){0}, (nninfer_onnx_list){0});
}

static value map_loop(nninfer_onnx_node *node) {
    size_t states = node->input_count > FIRST_STATE ? node->input_count - FIRST_STATE : 0;
    body self;
    nninfer_onnx_has(node, "body");
    return end(&self,
               begin(&self, node, FIRST_STATE + states, FIRST_STATE, states) && run_loop(&self));
}

/* ---- Scan ---- */

/* An empty sequence has no item, so zeros stand in for one. */
static value pick(nninfer_graph *graph, value sequence, int axis, value index) {
    open_shape shape = {0};
    for (int i = 0; i < sequence->shape.rank; i++)
        if (i != axis)
            shape.of[shape.rank++] = nninfer_size_of(sequence, i);
    if (sequence->shape.dims[axis])
        return add_shaped(graph, "reshape", add_step_of(graph, sequence, axis, index), &shape);
    return add_shaped(graph, "expand", add_zero(graph, sequence->type), &shape);
}

static int scanned_axis(const body *self, size_t input) {
    return nninfer_onnx_axis(self->node, self->node->inputs[input]->shape.rank,
                             item_or_zero(self->axes, input - self->loop.state_count));
}

static bool add_scan_body(nninfer_graph *graph, repetition *loop, value index) {
    const body *self = loop->user;
    nninfer_size last = index->data ? NUMBER(loop->trips.value - 1) : size_plus(loop->trips, -1);
    for (size_t i = loop->state_count; i < self->input_count; i++) {
        bool reversed = item_or_zero(self->directions, i - loop->state_count);
        self->inputs[i] =
            pick(graph, self->node->inputs[i], scanned_axis(self, i),
                 reversed ? add_binary(graph, "sub", add_size(graph, last), index) : index);
        if (!self->inputs[i])
            return false;
    }
    return add_body(self, loop, 0);
}

static bool run_scan(body *self) {
    nninfer_onnx_node *node = self->node;
    self->axes = nninfer_onnx_ints(node, "scan_input_axes", -1);
    self->directions =
        nninfer_onnx_ints(node, node->opset < 9 ? "directions" : "scan_input_directions", -1);
    for (size_t i = self->loop.state_count; i < node->input_count; i++) {
        if (!node->inputs[i]->shape.rank)
            return nninfer_graph_fail(node->graph, "its input %zu is no sequence", i);
        nninfer_size length = nninfer_size_of(node->inputs[i], scanned_axis(self, i));
        if (i > self->loop.state_count && !nninfer_size_equal(length, self->loop.trips))
            return nninfer_graph_fail(node->graph, "its sequences differ in length");
        self->loop.trips = length;
    }
    self->loop.body = add_scan_body;
    return repeat(self, nninfer_onnx_ints(node, "scan_output_axes", -1),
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
    if (batch < 1 || batch > MAX_UNROLLED)
        return nninfer_onnx_unsupported(node, "a batch of %zu", batch);
    value *inputs = (value *)calloc(count + outputs * (batch + 1), sizeof(value));
    if (!inputs)
        return nninfer_graph_out_of_memory(graph);
    value *joined = inputs + count, *entries = joined + outputs;
    node->inputs = inputs;
    node->input_count = count;
    bool worked = true;
    for (size_t entry = 0; worked && entry < batch; entry++) {
        body self;
        for (size_t i = 0; i < count; i++)
            inputs[i] = pick(graph, given[i + 1], 0, add_size(graph, NUMBER((int64_t)entry)));
        worked = begin(&self, node, count, 0, count - sequences) && run_scan(&self);
        for (size_t i = 0; worked && i < outputs; i++)
            entries[i * batch + entry] = self.results[i];
        end(&self, false);
    }
    node->inputs = given;
    node->input_count = count + 1;
    for (size_t i = 0; worked && i < outputs; i++)
        joined[i] = entries[i * batch] ? add_stacked(graph, entries + i * batch, batch, 0) : NULL;
    value first = worked ? give_outputs(node, joined, outputs) : NULL;
    free((void *)inputs);
    return first;
}

static value map_scan(nninfer_onnx_node *node) {
    int64_t sequences = nninfer_onnx_int(node, "num_scan_inputs", 0);
    body self;
    nninfer_onnx_has(node, "body");
    if (sequences < 1 || (uint64_t)sequences + (node->opset < 9) > node->input_count)
        return nninfer_graph_fail(node->graph, "num_scan_inputs does not suit its inputs");
    if (node->opset < 9)
        return scan_batch(node, (size_t)sequences);
    return end(&self,
               begin(&self, node, node->input_count, 0, node->input_count - (size_t)sequences) &&
                   run_scan(&self));
}

static const nninfer_layer_type rules = {
    .size = sizeof(nninfer_layer_type),
    .name = "control",
    .takes_types = NNINFER_ALL_TYPES, /* for the blocks */
    .onnx =
        NNINFER_ONNX({"If", map_if}, {"Loop", map_loop, .no_inputs = true},
                     {"Scan", map_scan, .no_inputs = true, .since = 8, .note = "no sequence_lens"}),
};

const nninfer_layer_type *const control_layers[] = {&stack_type, &rules, NULL};
