/* ONNX's LSTM, GRU and RNN: a dense layer for the input's products, and then the recurrence. */
#include "layers/recurrent/recurrent.h"

#include "layers/common/axes.h"
#include "layers/dense/dense.h"

enum { ONNX_X, ONNX_W, ONNX_R, ONNX_B, ONNX_LENGTHS, ONNX_H, ONNX_C, ONNX_P };

typedef struct {
    nninfer_onnx_node *node;
    int64_t gates, directions, units;
    bool batch_first;
    nninfer_setting settings[2][RECURRENT_SETTINGS + 1]; /* for each direction */
} recurrence;

/* ---- Attributes ---- */

static const struct {
    const char *name;
    int parameters;
    float presets[2];
} functions[FUNCTION_COUNT] = {
    [SIGMOID] = {"sigmoid"},
    [TANH] = {"tanh"},
    [RELU] = {"relu"},
    [AFFINE] = {"affine", 2, {1, 0}},
    [LEAKY_RELU] = {"leakyrelu", 1, {0.01F}},
    [THRESHOLDED_RELU] = {"thresholdedrelu", 1, {1}},
    [SCALED_TANH] = {"scaledtanh", 2, {1, 1}},
    [HARD_SIGMOID] = {"hardsigmoid", 2, {0.2F, 0.5F}},
    [ELU] = {"elu", 1, {1}},
    [SOFTSIGN] = {"softsign"},
    [SOFTPLUS] = {"softplus"},
};

/* Exporters differ in their capitals. */
static int function_named(const char *name) {
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        const char *own = functions[function].name, *given = name;
        for (; *own && (*given | ('a' - 'A')) == *own; own++)
            given++;
        if (!*own && !*given)
            return function;
    }
    return -1;
}

/* Each function takes the next of the alphas and betas, if it needs one. */
static void read_functions(recurrence *op) {
    static const int places[] = {GATE_FUNCTION, CANDIDATE_FUNCTION, CELL_FUNCTION};
    nninfer_onnx_node *node = op->node;
    const nninfer_value *lists[] = {nninfer_onnx_constant(node, "activation_alpha"),
                                    nninfer_onnx_constant(node, "activation_beta")};
    int64_t each = op->gates == RNN_GATES ? 1 : op->gates - 1, taken[2] = {0};
    for (int64_t i = 0; i < each * op->directions; i++) {
        const char *name = nninfer_onnx_string_at(node, "activations", (size_t)i);
        int function = name ? function_named(name) : -1;
        if (!name && i > 0)
            nninfer_graph_fail(node->graph, "it lists too few activations");
        else if (name && function < 0)
            nninfer_onnx_unsupported(node, "the activation %s", name);
        if (function < 0)
            return;
        nninfer_setting *setting = &op->settings[i / each][places[each == 1 ? 1 : i % each]];
        setting->number = function;
        for (int k = 0; k < 2 && k < functions[function].parameters; k++)
            setting[1 + k].number =
                lists[k] && taken[k] < lists[k]->count
                    ? nninfer_get_real(lists[k]->type, lists[k]->data, taken[k]++)
                    : functions[function].presets[k];
    }
}

static void read_settings(recurrence *op) {
    nninfer_onnx_node *node = op->node;
    const nninfer_attribute *attributes = node->type->attributes;
    nninfer_setting *settings = op->settings[0];
    for (size_t i = 0; attributes[i].name; i++)
        settings[i] = (nninfer_setting){attributes[i].name, attributes[i].preset};
    const char *name = nninfer_onnx_string(node, "direction", "forward");
    int direction = FORWARD;
    while (direction <= BIDIRECTIONAL &&
           strcmp(name, attributes[DIRECTION].choices[direction]) != 0)
        direction++;
    if (direction > BIDIRECTIONAL)
        nninfer_graph_fail(node->graph, "there is no direction '%s'", name);
    op->directions = direction == BIDIRECTIONAL ? 2 : 1;
    settings[DIRECTION].number = direction;
    settings[CLIP].number = nninfer_onnx_float(node, "clip", 0);
    if (nninfer_onnx_has(node, "clip") && !(settings[CLIP].number > 0))
        nninfer_graph_fail(node->graph, "its clip must be above 0");
    settings[GATE_ORDER].number = ORDER_ONNX;
    if (op->gates == GRU_GATES)
        settings[RESET_AFTER].number = nninfer_onnx_int(node, "linear_before_reset", 0) != 0;
    if (op->gates == LSTM_GATES)
        settings[COUPLED].number = nninfer_onnx_int(node, "input_forget", 0) != 0;
    memcpy(op->settings[1], settings, sizeof op->settings[1]);
    read_functions(op);
}

static bool directions_differ(const recurrence *op) {
    bool differ = false;
    for (size_t i = 0; i < RECURRENT_SETTINGS; i++)
        differ |= op->settings[0][i].number != op->settings[1][i].number;
    return differ && op->directions == 2;
}

/* ---- Inputs ---- */

static bool check_shapes(const recurrence *op) {
    const nninfer_shape *x = &op->node->inputs[ONNX_X]->shape;
    int64_t count = op->directions, width = op->gates * op->units;
    int64_t batch = x->dims[!op->batch_first];
    nninfer_shape state = {
        3, {op->batch_first ? batch : count, op->batch_first ? count : batch, op->units}};
    const nninfer_shape wanted[] = {{3, {x->dims[0], x->dims[1], x->dims[2]}},
                                    {3, {count, width, x->dims[2]}},
                                    {3, {count, width, op->units}},
                                    {2, {count, 2 * width}},
                                    {1, {batch}},
                                    state,
                                    state,
                                    {2, {count, 3 * op->units}}};
    for (size_t i = 0; i < op->node->input_count; i++) {
        const nninfer_value *input = op->node->inputs[i];
        if (i > (op->gates == LSTM_GATES ? ONNX_P : ONNX_H))
            return nninfer_graph_fail(op->node->graph, "it has too many inputs");
        if (input && !nninfer_shape_equal(&input->shape, &wanted[i]))
            return nninfer_graph_fail(op->node->graph, "its input %zu is %s, but must be %s", i,
                                      nninfer_shape_text(&input->shape).text,
                                      nninfer_shape_text(&wanted[i]).text);
    }
    return true;
}

/* An input's part for one direction, or for all if that is -1. */
static const nninfer_value *part_of(const recurrence *op, size_t index, int direction) {
    nninfer_graph *graph = op->node->graph;
    const nninfer_value *x = nninfer_onnx_input(op->node, index);
    bool is_state = index == ONNX_H || index == ONNX_C;
    if (x && is_state && !op->batch_first)
        x = add_permuted(graph, x, "102");
    return x && direction >= 0 ? add_part(graph, x, is_state, direction, direction + 1) : x;
}

static const nninfer_value *joined(nninfer_graph *graph, const nninfer_value *x, int axis) {
    return x ? add_merged(graph, x, axis, axis + 2) : NULL;
}

static const nninfer_value *add_recurrence(recurrence *op, const nninfer_value *x, int direction) {
    nninfer_graph *graph = op->node->graph;
    const nninfer_value *biases = part_of(op, ONNX_B, direction);
    int64_t width = op->gates * op->units;
    const nninfer_value *inputs[RECURRENT_OPERANDS] = {
        [X] = dense_add_product(
            graph, x, add_permuted(graph, joined(graph, part_of(op, ONNX_W, direction), 0), "10")),
        [WEIGHT] = joined(graph, part_of(op, ONNX_R, direction), 0),
        [HIDDEN] = joined(graph, part_of(op, ONNX_H, direction), 1),
        [LENGTHS] = nninfer_onnx_input(op->node, ONNX_LENGTHS),
        [CELL] = joined(graph, part_of(op, ONNX_C, direction), 1),
        [PEEPHOLES] = joined(graph, part_of(op, ONNX_P, direction), 0)};
    if (biases) {
        inputs[X] = add_binary(graph, "add", inputs[X],
                               joined(graph, add_part(graph, biases, 1, 0, width), 0));
        inputs[BIAS] = joined(graph, add_part(graph, biases, 1, width, 2 * width), 0);
    }
    nninfer_setting *settings = op->settings[direction > 0];
    if (direction >= 0)
        settings[DIRECTION].number = direction ? REVERSE : FORWARD;
    return nninfer_add_node(graph, op->node->type->name, inputs,
                            op->gates == LSTM_GATES ? RECURRENT_OPERANDS : CELL, settings);
}

const nninfer_value *recurrent_map(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    recurrence op = {.node = node,
                     .gates = cell_gates(node->type),
                     .units = nninfer_width(node->inputs[ONNX_R]),
                     .batch_first = nninfer_onnx_int(node, "layout", 0)};
    read_settings(&op);
    if (nninfer_onnx_int(node, "hidden_size", op.units) != op.units)
        return nninfer_graph_fail(graph, "its hidden_size is not that of its weights");
    if (!check_shapes(&op))
        return NULL;
    const nninfer_value *x = node->inputs[ONNX_X], *y = NULL;
    x = op.batch_first ? x : add_permuted(graph, x, "102");
    bool apart = directions_differ(&op);
    const nninfer_value *forward = add_recurrence(&op, x, apart ? 0 : -1);
    const nninfer_value *reverse = apart ? add_recurrence(&op, x, 1) : NULL;
    for (size_t i = 0; nninfer_output_of(forward, i); i++) {
        const nninfer_value *result = nninfer_output_of(forward, i);
        if (apart)
            result = add_binary(graph, "concat", result, nninfer_output_of(reverse, i));
        result = add_unmerged(graph, result, i ? 1 : 2, op.directions);
        result = op.batch_first ? result : add_permuted(graph, result, i ? "102" : "1203");
        if (i == 0)
            y = result;
        else
            nninfer_onnx_set_output(node, i, result);
    }
    return y;
}
