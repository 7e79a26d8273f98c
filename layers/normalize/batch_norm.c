/* Batch normalisation with stored statistics, which is a shift, a scale and another shift. */
#include "layers/normalize/normalize.h"

#include <math.h>

/* The first shift stays apart from the second: joined, a large mean over a small spread would
 * cancel in float32. A neighbouring dense layer absorbs all three where that is safe. */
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

static const nninfer_value *rewrite(nninfer_graph *graph, const nninfer_node *node) {
    return node->type == &batch_norm_type
               ? normalize_spell_batch_norm(graph, node->inputs, node->settings[0].number)
               : NULL;
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    *shape = node->inputs[NORM_X]->shape;
    for (size_t i = NORM_WEIGHT; i < node->input_count; i++)
        if (node->inputs[i]->shape.rank != 1)
            return nninfer_fail(NNINFER_ERROR_MODEL, "the %s of batch_norm is %s, not a vector",
                                node->type->operands[i].name,
                                nninfer_shape_text(&node->inputs[i]->shape).text);
    return normalize_infer(node, type, shape);
}

static double evaluate(const nninfer_node *node, const double *x) {
    return (x[NORM_X] - x[NORM_MEAN]) / sqrt(x[NORM_VARIANCE] + node->settings[0].number) *
               x[NORM_WEIGHT] +
           x[NORM_BIAS];
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    const nninfer_value *inputs[NORM_VARIANCE + 1] = {x};
    for (size_t i = NORM_WEIGHT; i <= NORM_VARIANCE; i++)
        inputs[i] = nninfer_add_random(graph, &(nninfer_shape){1, {nninfer_width(x)}}, i, 0.5F, 2);
    return nninfer_add_node(graph, "batch_norm", inputs, NORM_VARIANCE + 1, NULL);
}

const nninfer_layer_type batch_norm_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "batch_norm",
    .help = "Normalises each feature of the last axis by its stored mean and variance",
    .operands =
        (const nninfer_operand[]){
            {"x", 0, "the input"},
            {"weight", NNINFER_WEIGHT, "a scale for each feature"},
            {"bias", NNINFER_WEIGHT, "a shift for each feature"},
            {"running_mean", NNINFER_WEIGHT, "each feature's mean in training"},
            {"running_var", NNINFER_WEIGHT, "each feature's variance in training"},
            {0},
        },
    .attributes = NORMALIZE_EPSILON,
    .infer = infer,
    .map = {"(x - running_mean) * rsqrt(running_var + epsilon) * weight + bias", .operations = 12,
            .evaluate = evaluate},
    .rewrite = rewrite,
    .sample = sample,
    .onnx = NNINFER_ONNX(
        {"BatchNormalization", normalize_map_batch_norm, .inputs = 5, .note = "inference only"}),
};
