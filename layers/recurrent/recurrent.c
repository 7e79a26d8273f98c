/* LSTM, GRU and plain RNN layers. They take their input's products with the gates' weights, which a
 * dense layer makes for all steps at once. */
#include "layers/recurrent/recurrent.h"

#include "layers/strided/strided.h"

#include <inttypes.h>

#define REFUSE(...) nninfer_fail(NNINFER_ERROR_MODEL, __VA_ARGS__)

/* ---- Shapes ---- */

static bool is_per_sequence(size_t input) {
    return input != WEIGHT && input != BIAS && input != PEEPHOLES;
}

static nninfer_shape wanted_shape(const nninfer_node *node, size_t input) {
    cell_sizes sizes = cell_sizes_of(node);
    int64_t state = sizes.directions * sizes.units;
    if (input == WEIGHT)
        return (nninfer_shape){2, {sizes.gates * state, sizes.units}};
    if (!is_per_sequence(input))
        return (nninfer_shape){1, {(input == BIAS ? sizes.gates : 3) * state}};
    nninfer_shape shape = node->inputs[X]->shape;
    shape.rank -= input == LENGTHS ? 2 : 1;
    shape.dims[node->inputs[X]->shape.rank - 2] = (input == PRODUCTS ? sizes.gates : 1) * state;
    return shape;
}

static nninfer_status check_operands(const nninfer_node *node) {
    for (size_t i = WEIGHT; i < node->input_count; i++) {
        const nninfer_value *input = node->inputs[i];
        nninfer_shape wanted = wanted_shape(node, i);
        if (input && ((i == LENGTHS ? input->type != NNINFER_INT32 && input->type != NNINFER_INT64
                                    : input->type != NNINFER_FLOAT32) ||
                      !nninfer_shape_equal(&input->shape, &wanted)))
            return REFUSE("'%s' is %s %s, but %s needs %s %s", node->type->operands[i].name,
                          nninfer_type_name(input->type), nninfer_shape_text(&input->shape).text,
                          node->type->name, i == LENGTHS ? "int32 or int64" : "float32",
                          nninfer_shape_text(&wanted).text);
    }
    return NNINFER_OK;
}

static bool is_one_product(const cell_sizes *sizes) {
    return sizes->steps == 1 && sizes->directions == 1 && !sizes->resets_first;
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *types, nninfer_shape *shapes) {
    const nninfer_value *x = node->inputs[X];
    const char *name = node->type->name;
    if (x->type != NNINFER_FLOAT32 || x->shape.rank < 2 || !x->shape.dims[x->shape.rank - 2])
        return REFUSE("%s needs float32 [..., steps, features] with at least one step, not %s %s",
                      name, nninfer_type_name(x->type), nninfer_shape_text(&x->shape).text);
    cell_sizes sizes = cell_sizes_of(node);
    if (!sizes.units || nninfer_width(x) % (sizes.gates * sizes.directions))
        return REFUSE("%s needs %" PRId64 " features for each unit, which %" PRId64
                      " are not; put a dense layer before it",
                      name, sizes.gates * sizes.directions, nninfer_width(x));
    if (!node->inputs[WEIGHT] == !node->inputs[PRODUCTS])
        return REFUSE("%s needs either a weight or products", name);
    if (node->inputs[PRODUCTS] && !is_one_product(&sizes))
        return REFUSE("products serve only one step in one direction, and a GRU with reset_after");
    shapes[0].dims[x->shape.rank - 1] = sizes.directions * sizes.units;
    for (size_t i = 1; i < node->output_count; i++)
        shapes[i] = wanted_shape(node, HIDDEN);
    return check_operands(node);
}

static int pass_axis(const nninfer_node *node, size_t input, int axis) {
    return is_per_sequence(input) && axis < node->inputs[X]->shape.rank - 2 ? axis : -1;
}

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) {
    return input == X && axis == node->inputs[X]->shape.rank - 2;
}

static bool infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    int steps = node->inputs[X]->shape.rank - 2;
    if (output == 0)
        sizes[steps] = nninfer_size_of(node->inputs[X], steps);
    for (size_t i = 0; i < node->input_count; i++)
        for (int axis = 0; node->inputs[i] && axis < node->inputs[i]->shape.rank; axis++)
            if (pass_axis(node, i, axis) < 0 && !bounds_axis(node, i, axis))
                nninfer_size_fix(nninfer_size_of(node->inputs[i], axis));
    return false;
}

/* ---- One step ---- */

/* The state's product is then a dense layer's, with all that has: kernels for any number of rows,
 * reduced precision, and weights that stay on the chip. */
static const nninfer_value *split_step(nninfer_graph *graph, const nninfer_node *node) {
    if (!is_a(node, "lstm") && !is_a(node, "gru") && !is_a(node, "rnn"))
        return NULL;
    cell_sizes sizes = cell_sizes_of(node);
    const nninfer_value *weight = node->inputs[WEIGHT], *inputs[RECURRENT_OPERANDS] = {0};
    if (!is_one_product(&sizes) || !weight || !weight->data || !node->inputs[HIDDEN])
        return NULL;
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = i == WEIGHT ? NULL : node->inputs[i];
    inputs[PRODUCTS] =
        nninfer_add_node(graph, "dense", NNINFER_INPUTS(inputs[HIDDEN], weight),
                         NNINFER_SETTINGS({"units", (double)(sizes.gates * sizes.units)}));
    return nninfer_add_node(graph, node->type->name, inputs, node->input_count, node->settings);
}

/* ---- Descriptors ---- */

/* The input's features become steps, and their number decides the options. */
static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x, const char *type,
                                   int64_t gates) {
    int64_t width = nninfer_width(x), steps = nninfer_min(width, 5), units = width % 3 ? 16 : 19;
    bool plain = width % 2 == 0, varies = width % 5 == 2;
    int direction = width == 1 ? FORWARD : varies ? REVERSE : BIDIRECTIONAL;
    int64_t state = (direction == BIDIRECTIONAL ? 2 : 1) * units;
    x = nninfer_add_node(
        graph, "slice", NNINFER_INPUTS(add_reshape(graph, x, &(nninfer_shape){3, {-1, width, 1}})),
        NNINFER_SETTINGS({"ends", .list = (const int64_t[]){1, steps}, .length = 2}));
    const nninfer_value *first =
        nninfer_add_node(graph, "slice", &x, 1,
                         NNINFER_SETTINGS({"ends", .list = (const int64_t[]){1, 1}, .length = 2}));
    first = add_reshape(graph, first, &(nninfer_shape){0});
    const nninfer_shape shapes[RECURRENT_OPERANDS] = {[X] = {3, {5, steps, gates * state}},
                                                      [WEIGHT] = {2, {gates * state, units}},
                                                      [BIAS] = {1, {gates * state}},
                                                      [HIDDEN] = {2, {5, state}},
                                                      [CELL] = {2, {5, state}},
                                                      [PEEPHOLES] = {1, {3 * state}}};
    const nninfer_value *inputs[RECURRENT_OPERANDS] = {0};
    for (size_t i = 0; i < (plain ? BIAS : RECURRENT_OPERANDS); i++) {
        inputs[i] = shapes[i].rank ? nninfer_add_random(graph, &shapes[i], i, -0.3F, 0.3F) : NULL;
        if (i == X || i == HIDDEN || (i == WEIGHT && varies))
            inputs[i] = add_binary(graph, "mul", i == X ? x : first, inputs[i]);
    }
    if (!plain)
        inputs[LENGTHS] = nninfer_add_constant(graph, NNINFER_INT32, &(nninfer_shape){1, {5}},
                                               (const int32_t[]){5, 0, 1, 9, 3});
    nninfer_setting settings[] = {
        {"direction", direction},
        {"clip", plain ? 0 : 0.4},
        {"candidate_function", varies ? ELU : TANH},
        {gates > 1 ? "gate_function" : NULL, varies ? HARD_SIGMOID : SIGMOID},
        {"gate_order", plain},
        {gates == GRU_GATES ? "reset_after" : "coupled", width % 3 != 0},
        {0}};
    return nninfer_add_node(graph, type, inputs, gates == LSTM_GATES ? RECURRENT_OPERANDS : CELL,
                            settings);
}

static const nninfer_value *sample_lstm(nninfer_graph *graph, const nninfer_value *x) {
    return sample(graph, x, "lstm", LSTM_GATES);
}

static const nninfer_value *sample_gru(nninfer_graph *graph, const nninfer_value *x) {
    return sample(graph, x, "gru", GRU_GATES);
}

static const nninfer_value *sample_rnn(nninfer_graph *graph, const nninfer_value *x) {
    return sample(graph, x, "rnn", RNN_GATES);
}

static const char *const functions[FUNCTION_COUNT + 1] = {
    "sigmoid",     "tanh",         "relu", "affine",   "leaky_relu", "thresholded_relu",
    "scaled_tanh", "hard_sigmoid", "elu",  "softsign", "softplus"};

// clang-format off
#define OPERANDS \
    {"x", 0, "[..., steps, directions * gates * units]: the input's products"}, \
    {"weight", NNINFER_OPERAND_OPTIONAL | NNINFER_OPERAND_PACKED, \
     "[directions * gates * units, units], as PyTorch's weight_hh"}, \
    {"bias", NNINFER_OPERAND_OPTIONAL, "[directions * gates * units], as PyTorch's bias_hh"}, \
    {"hidden", NNINFER_OPERAND_OPTIONAL, "[..., directions * units]: the first state, or else 0"}, \
    {"lengths", NNINFER_OPERAND_OPTIONAL, "[...]: the steps that count in each sequence"}, \
    {"products", NNINFER_OPERAND_OPTIONAL, "for one step: hidden times the weight, in its place"}

#define FUNCTION(name, function, help) \
    {name "_function", NNINFER_ATTRIBUTE_CHOICE, help, .preset = (function), .choices = functions}, \
    {name "_alpha", NNINFER_ATTRIBUTE_FLOAT, "of that function, if it has one", .preset = 1}, \
    {name "_beta", NNINFER_ATTRIBUTE_FLOAT, "likewise"}

#define ATTRIBUTES \
    {"direction", NNINFER_ATTRIBUTE_CHOICE, "in which the steps are taken", \
     .choices = (const char *const[]){"forward", "reverse", "bidirectional", NULL}}, \
    {"clip", NNINFER_ATTRIBUTE_FLOAT, "if above 0, bounds the sums of the gates and the candidate"}, \
    FUNCTION("candidate", TANH, "makes the new state")

#define GATE_ATTRIBUTES \
    FUNCTION("gate", SIGMOID, "of the gates"), \
    {"gate_order", NNINFER_ATTRIBUTE_CHOICE, "whose order the gates are in", \
     .choices = (const char *const[]){"pytorch", "onnx", NULL}}

#define RESULTS \
    {"y", "[..., steps, directions * units]"}, \
    {"hidden", "the last state"}

#define RECURRENT \
    .size = sizeof(nninfer_layer_type), \
    .infer = infer, \
    .stages = stages, \
    .reference_results = recurrent_reference, \
    .pass_axis = pass_axis, \
    .bounds_axis = bounds_axis, \
    .infer_sizes = infer_sizes
// clang-format on

static const nninfer_stage *const stages[] = {&recurrent_steps, NULL};
static const nninfer_operand operands[] = {OPERANDS, {0}};
static const nninfer_result results[] = {RESULTS, {0}};

static const nninfer_layer_type lstm_type = {
    RECURRENT,
    .name = "lstm",
    .help = "Long short-term memory, after a dense layer with 4 outputs for each unit",
    .operands =
        (const nninfer_operand[]){
            OPERANDS,
            {"cell", NNINFER_OPERAND_OPTIONAL, "the first cell state, shaped like hidden"},
            {"peepholes", NNINFER_OPERAND_OPTIONAL,
             "[directions * 3 * units], for the input, output and forget gates"},
            {0},
        },
    .attributes =
        (const nninfer_attribute[]){
            ATTRIBUTES,
            GATE_ATTRIBUTES,
            {"coupled", NNINFER_ATTRIBUTE_BOOL, "the forget gate is 1 less the input gate"},
            FUNCTION("cell", TANH, "makes the output from the cell state"),
            {0},
        },
    .results = (const nninfer_result[]){RESULTS, {"cell", "the last cell state"}, {0}},
    .rewrites = NNINFER_REWRITES(
        {"split_step", split_step, NNINFER_PHASE_SIMPLIFY, NNINFER_REWRITE_SEVERAL_OUTPUTS}),
    .sample = sample_lstm,
    .onnx = NNINFER_ONNX({"LSTM", recurrent_map, .inputs = 3}),
};

static const nninfer_layer_type gru_type = {
    RECURRENT,
    .name = "gru",
    .help = "Gated recurrent units, after a dense layer with 3 outputs for each",
    .operands = operands,
    .attributes =
        (const nninfer_attribute[]){
            ATTRIBUTES,
            GATE_ATTRIBUTES,
            {"reset_after", NNINFER_ATTRIBUTE_BOOL,
             "the reset gate scales the state's product, and not the state", .preset = 1},
            {0},
        },
    .results = results,
    .sample = sample_gru,
    .onnx = NNINFER_ONNX({"GRU", recurrent_map, .inputs = 3}),
};

static const nninfer_layer_type rnn_type = {
    RECURRENT,
    .name = "rnn",
    .help = "A plain recurrent layer, after a dense layer with 1 output for each unit",
    .operands = operands,
    .attributes = (const nninfer_attribute[]){ATTRIBUTES, {0}},
    .results = results,
    .sample = sample_rnn,
    .onnx = NNINFER_ONNX({"RNN", recurrent_map, .inputs = 3}),
};

const nninfer_layer_type *const recurrent_layers[] = {&lstm_type, &gru_type, &rnn_type, NULL};
