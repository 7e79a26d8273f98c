/* Batch normalisation with stored statistics, which is a shift, a scale and another shift. */
#include "layers/normalize/normalize.h"
#include "layers/shape/features.h"

/* The first shift stays apart from the second: joined, a large mean over a small spread would
 * cancel in float32. A neighbouring product absorbs all three where that is safe. */
const nninfer_value *normalize_spell_batch_norm(nninfer_graph *graph,
                                                const nninfer_value *const *inputs,
                                                double epsilon) {
    const nninfer_value *variance =
        add_binary(graph, "add", inputs[NORM_VARIANCE], nninfer_add_scalar(graph, (float)epsilon));
    const nninfer_value *scale =
        add_binary(graph, "div", inputs[NORM_WEIGHT], add_unary(graph, "sqrt", variance));
    const nninfer_value *centred = add_binary(graph, "sub", inputs[NORM_X], inputs[NORM_MEAN]);
    return add_binary(graph, "add", add_binary(graph, "mul", centred, scale), inputs[NORM_BIAS]);
}

enum { EPSILON, AXIS };

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    if (*type != NNINFER_FLOAT32)
        return nninfer_fail(NNINFER_ERROR_MODEL, "batch_norm takes float32, not %s",
                            nninfer_type_name(*type));
    nninfer_status status = NNINFER_OK;
    for (size_t i = NORM_WEIGHT; i < node->input_count && status == NNINFER_OK; i++)
        status = features_check(node, i, node->settings[AXIS].number);
    return status;
}

static const nninfer_value *compose(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_value *inputs[NORM_VARIANCE + 1] = {node->inputs[NORM_X]};
    for (size_t i = NORM_WEIGHT; i <= NORM_VARIANCE; i++)
        inputs[i] = add_features(graph, node, i, node->settings[AXIS].number);
    return normalize_spell_batch_norm(graph, inputs, node->settings[EPSILON].number);
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    const nninfer_value *inputs[NORM_VARIANCE + 1] = {x};
    for (size_t i = NORM_WEIGHT; i <= NORM_VARIANCE; i++)
        inputs[i] = nninfer_add_random(graph, &(nninfer_shape){1, {nninfer_width(x)}}, i, 0.5F, 2);
    return nninfer_add_node(graph, "batch_norm", inputs, NORM_VARIANCE + 1,
                            NNINFER_SETTINGS({"axis", .number = -1}));
}

const nninfer_layer_type batch_norm_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "batch_norm",
    .help = "Normalises each feature by its stored mean and variance",
    .operands =
        (const nninfer_operand[]){
            {"x", 0, "the input"},
            {"weight", NNINFER_OPERAND_WEIGHT, "a scale for each feature"},
            {"bias", NNINFER_OPERAND_WEIGHT, "a shift for each feature"},
            {"running_mean", NNINFER_OPERAND_WEIGHT, "each feature's mean in training"},
            {"running_var", NNINFER_OPERAND_WEIGHT, "each feature's variance in training"},
            {0},
        },
    .attributes =
        (const nninfer_attribute[]){
            NORMALIZE_EPSILON_ROW,
            FEATURES_AXIS_ROW,
            {0},
        },
    .infer = infer,
    .compose = compose,
    .sample = sample,
};
