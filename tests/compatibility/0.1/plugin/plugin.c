/* A plugin as the guide of release 0.1 has it, built on that release's headers. It uses each form
 * of layer type, and names that a later release may want for its own. */
#include "nninfer/layer.h"
#include "tests/compatibility/0.1/plugin/running_sum.cl.h"
#include "tests/compatibility/0.1/plugin/shuffle.cl.h"

#include <string.h>

/* ---- A map, with a rewrite and an ONNX mapping ---- */

static double gain(const nninfer_node *node, const double *x) {
    return node->settings[0].number * x[0];
}

static const nninfer_value *add_gain(nninfer_graph *graph, const nninfer_value *x, double factor) {
    return nninfer_add_node(graph, "gain", &x, 1, NNINFER_SETTINGS({"factor", .number = factor}));
}

static const nninfer_value *join_gains(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_node *first = node->inputs[0]->producer;
    if (strcmp(node->type->name, "gain") != 0 || !first || first->type != node->type ||
        first->output->uses != 1)
        return NULL;
    return add_gain(graph, first->inputs[0], first->settings[0].number * node->settings[0].number);
}

static const nninfer_value *map_two_gains(nninfer_onnx_node *node) {
    const nninfer_value *x = node->inputs[0];
    if (nninfer_onnx_needs(node, 1))
        nninfer_onnx_set_output(node, 1, add_gain(node->graph, x, -1));
    return add_gain(node->graph, x, nninfer_onnx_float(node, "factor", 1));
}

static const nninfer_layer_type gain_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "gain",
    .attributes =
        (const nninfer_attribute[]){{"factor", NNINFER_ATTRIBUTE_FLOAT, .preset = 2}, {0}},
    .map = {"factor * x", .evaluate = gain},
    .rewrite = join_gains,
    .onnx = NNINFER_ONNX({"Shrink", map_two_gains}),
};

/* ---- A view and a composition ---- */

static nninfer_status infer_line(const nninfer_node *node, nninfer_type *type,
                                 nninfer_shape *shape) {
    *shape = (nninfer_shape){1, {node->inputs[0]->count}};
    return NNINFER_OK;
}

static const nninfer_layer_type line_type = {
    .size = sizeof(nninfer_layer_type), .name = "line", .view = true, .infer = infer_line};

/* It reads a size, and makes a constant of it. */
static const nninfer_value *compose_lstm(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_value *width = nninfer_add_scalar(graph, (float)nninfer_width(node->inputs[0]));
    return nninfer_add_node(graph, "add",
                            NNINFER_INPUTS(add_gain(graph, node->inputs[0], 3), width), NULL);
}

static const nninfer_layer_type lstm_type = {
    .size = sizeof(nninfer_layer_type), .name = "lstm", .compose = compose_lstm};

/* ---- A stage that serves many lengths ---- */

static nninfer_status infer_lines(const nninfer_node *node, nninfer_type *type,
                                  nninfer_shape *shape) {
    if (*type != NNINFER_FLOAT32 || shape->rank == 0)
        return nninfer_fail(NNINFER_ERROR_MODEL, "%s takes a float32 vector", node->type->name);
    return NNINFER_OK;
}

static nninfer_status running_sum(const nninfer_node *node, const void *const *inputs,
                                  void *output) {
    int64_t width = nninfer_width(node->output);
    for (int64_t start = 0; start < node->output->count; start += width) {
        double sum = 0;
        for (int64_t k = 0; k < width; k++) {
            int64_t i = start + (node->settings[0].number != 0 ? width - 1 - k : k);
            sum += ((const float *)inputs[0])[i];
            ((float *)output)[i] = (float)sum;
        }
    }
    return NNINFER_OK;
}

static const char *plan_running_sum(const nninfer_node *node, const nninfer_tile *tile, int variant,
                                    nninfer_stage_plan *plan) {
    double width = (double)nninfer_width(node->output);
    nninfer_plan_elements(tile, node->output->count, width, width, plan);
    return NULL;
}

static void define_length(const nninfer_node *node, const nninfer_stage_plan *plan,
                          nninfer_macros *macros) {
    nninfer_define_size(macros, "LENGTH", node->inputs[0], node->output->shape.rank - 1);
}

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) { return true; }

static const nninfer_layer_type running_sum_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "running_sum",
    .attributes = (const nninfer_attribute[]){{"reverse", NNINFER_ATTRIBUTE_BOOL}, {0}},
    .infer = infer_lines,
    .stages = (const nninfer_stage *const[]){&(const nninfer_stage){"sums", running_sum_cl,
                                                                    .plan = plan_running_sum,
                                                                    .define = define_length},
                                             NULL},
    .reference = running_sum,
    .last_axis_only = true,
    .bounds_axis = bounds_axis,
};

/* ---- A stage with knobs, scratch and a packed weight, which knows nothing of lengths ---- */

static nninfer_status shuffle(const nninfer_node *node, const void *const *inputs, void *output) {
    int64_t width = nninfer_width(node->output), weights = node->inputs[1]->count;
    for (int64_t i = 0; i < node->output->count; i++)
        ((float *)output)[i] = ((const float *)inputs[0])[i + width - 1 - 2 * (i % width)] *
                               ((const float *)inputs[1])[i % width % weights];
    return NNINFER_OK;
}

static const char *plan_shuffle(const nninfer_node *node, const nninfer_tile *tile, int variant,
                                nninfer_stage_plan *plan) {
    int64_t width = nninfer_width(node->output);
    plan->knobs[0] = 1 + variant;
    plan->scratch_floats = width;
    plan->packed_bytes[1] = plan->knobs[0] * width * (int64_t)sizeof(float);
    plan->operations = 4 * (double)(tile->rows * node->output->count);
    plan->barriers = 2 * (double)tile->rows;
    return NULL;
}

static void define_shuffle(const nninfer_node *node, const nninfer_stage_plan *plan,
                           nninfer_macros *macros) {
    nninfer_define_int(macros, "LAST", nninfer_width(node->output) - 1);
}

static void pack_shuffle(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
                         void *packed) {
    const nninfer_value *weight = node->inputs[input];
    for (int64_t i = 0; i < plan->packed_bytes[input] / (int64_t)sizeof(float); i++)
        ((float *)packed)[i] = ((const float *)weight->data)[i / plan->knobs[0] % weight->count];
}

static const nninfer_stage shuffle_stage = {.name = "backwards",
                                            .source = shuffle_cl,
                                            .knobs = {"STRIDE"},
                                            .variants = 2,
                                            .plan = plan_shuffle,
                                            .define = define_shuffle,
                                            .pack = pack_shuffle,
                                            .layout_knobs = 1};

static const nninfer_layer_type shuffle_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "shuffle",
    .operands = (const nninfer_operand[]){{"x"}, {"weight", NNINFER_OPERAND_WEIGHT}, {0}},
    .infer = infer_lines,
    .stages = (const nninfer_stage *const[]){&shuffle_stage, NULL},
    .reference = shuffle,
    .last_axis_only = true,
    .onnx = NNINFER_ONNX({"Einsum", .inputs = 2}),
};

const nninfer_layer_type *const released_layers[] = {&gain_type,        &line_type,    &lstm_type,
                                                     &running_sum_type, &shuffle_type, NULL};
