/* Batch normalisation with stored statistics, which is a shift, a scale and another shift. */
#include "layers/normalize/normalize.h"
#include "layers/shape/reshape.h"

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
    int axis = 0;
    if (*type != NNINFER_FLOAT32)
        return nninfer_fail(NNINFER_ERROR_MODEL, "batch_norm takes float32, not %s",
                            nninfer_type_name(*type));
    nninfer_status status =
        nninfer_resolve_axis(shape, (int64_t)node->settings[AXIS].number, &axis);
    for (size_t i = NORM_WEIGHT; i < node->input_count && status == NNINFER_OK; i++) {
        const nninfer_value *given = node->inputs[i];
        if (given->shape.rank != 1 || given->count != shape->dims[axis])
            return nninfer_fail(NNINFER_ERROR_MODEL,
                                "the %s of batch_norm is %s, not a vector for axis %d of %s; after "
                                "a layer with its channels first, say `axis: 0`",
                                node->type->operands[i].name,
                                nninfer_shape_text(&given->shape).text, axis,
                                nninfer_shape_text(shape).text);
    }
    return status;
}

static const nninfer_value *compose(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_value *inputs[NORM_VARIANCE + 1] = {node->inputs[NORM_X]};
    int axis = (int)node->settings[AXIS].number;
    nninfer_shape shape = {axis < 0 ? -axis : inputs[NORM_X]->shape.rank - axis, {-1}};
    for (int later = 1; later < shape.rank; later++)
        shape.dims[later] = 1;
    for (size_t i = NORM_WEIGHT; i <= NORM_VARIANCE; i++)
        inputs[i] = add_reshape(graph, node->inputs[i], &shape);
    return normalize_spell_batch_norm(graph, inputs, node->settings[EPSILON].number);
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
            {"axis", NNINFER_ATTRIBUTE_INT, "the features' axis", .preset = -1,
             .min = -NNINFER_MAX_RANK, .max = NNINFER_MAX_RANK - 1},
            {0},
        },
    .infer = infer,
    .compose = compose,
    .sample = sample,
    .onnx = NNINFER_ONNX(
        {"BatchNormalization", normalize_map_batch_norm, .inputs = 5, .note = "inference only"}),
};
