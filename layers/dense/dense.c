/* The dense layer: y = x W' + b over the last axis. */
#include "layers/dense/dense.h"

#include "layers/dense/stages.h"

#include <inttypes.h>

static nninfer_status check_weight(const nninfer_node *node, int64_t inputs, int64_t units) {
    bool by_units = node->settings[DENSE_WEIGHT_ORDER].number == DENSE_UNITS_BY_INPUTS;
    nninfer_shape wanted = {2, {by_units ? units : inputs, by_units ? inputs : units}};
    nninfer_shape transposed = {2, {wanted.dims[1], wanted.dims[0]}};
    const nninfer_shape *shape = &node->inputs[DENSE_WEIGHT]->shape;
    if (nninfer_shape_equal(shape, &wanted))
        return NNINFER_OK;
    const char *hint = "";
    if (nninfer_shape_equal(shape, &transposed))
        hint = by_units ? "; it looks transposed: for Keras's order, say weight_order: inputs_units"
                        : "; it looks transposed: for PyTorch's order, leave weight_order out";
    else if (node->inputs[DENSE_WEIGHT]->count == units * node->inputs[DENSE_X]->count &&
             node->inputs[DENSE_X]->count != inputs)
        hint = "; dense works on the last axis, so put a flatten layer before it";
    return nninfer_fail(NNINFER_ERROR_MODEL,
                        "the weight is %s, but %" PRId64 " units on %" PRId64 " inputs need %s%s",
                        nninfer_shape_text(shape).text, units, inputs,
                        nninfer_shape_text(&wanted).text, hint);
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    const nninfer_value *bias = node->inputs[DENSE_BIAS];
    if (*type != NNINFER_FLOAT32)
        return nninfer_fail(NNINFER_ERROR_MODEL, "dense takes float32, not %s",
                            nninfer_type_name(*type));
    if (node->inputs[DENSE_WEIGHT]->type != NNINFER_FLOAT32 ||
        (bias && bias->type != NNINFER_FLOAT32))
        return nninfer_fail(NNINFER_ERROR_MODEL, "dense takes float32 weights, not integers");
    if (shape->rank == 0 || node->inputs[DENSE_X]->count == 0)
        return nninfer_fail(NNINFER_ERROR_MODEL, "dense needs a vector, not the shape %s",
                            nninfer_shape_text(shape).text);
    dense_sizes sizes = dense_sizes_of(node);
    nninfer_status status = check_weight(node, sizes.inputs, sizes.units);
    if (status != NNINFER_OK)
        return status;
    if (bias && (bias->count != sizes.units || nninfer_width(bias) != sizes.units))
        return nninfer_fail(NNINFER_ERROR_MODEL,
                            "the bias is %s, but the layer has %" PRId64 " units",
                            nninfer_shape_text(&bias->shape).text, sizes.units);
    shape->dims[shape->rank - 1] = sizes.units;
    return NNINFER_OK;
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    dense_sizes sizes = dense_sizes_of(node);
    const float *x = inputs[DENSE_X];
    float *y = output;
    for (int64_t line = 0; line < sizes.lines; line++, x += sizes.inputs)
        for (int64_t unit = 0; unit < sizes.units; unit++) {
            double sum = sizes.bias ? sizes.bias[unit] : 0;
            for (int64_t input = 0; input < sizes.inputs; input++)
                sum += (double)x[input] * dense_weight(&sizes, unit, input);
            *y++ = (float)sum;
        }
    return NNINFER_OK;
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    int64_t inputs = nninfer_width(x), units = inputs % 2 ? inputs + 2 : inputs;
    const nninfer_value *weight =
        nninfer_add_random(graph, &(nninfer_shape){2, {units, inputs}}, 1, -1, 1);
    const nninfer_value *bias = nninfer_add_random(graph, &(nninfer_shape){1, {units}}, 2, -1, 1);
    return nninfer_add_node(graph, "dense", NNINFER_INPUTS(x, weight, bias),
                            NNINFER_SETTINGS({.name = "units", .number = (double)units}));
}

const nninfer_layer_type dense_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "dense",
    .help = "A fully connected layer over the last axis",
    .operands =
        (const nninfer_operand[]){
            {"x", 0, "the input"},
            {"weight", NNINFER_WEIGHT | NNINFER_HALVED,
             "[units, inputs], unless weight_order says otherwise"},
            {"bias", NNINFER_WEIGHT | NNINFER_OPTIONAL, "[units]"},
            {0},
        },
    .attributes =
        (const nninfer_attribute[]){
            {"units", NNINFER_ATTRIBUTE_INT, "the number of outputs", .required = true, .min = 1,
             .max = 1 << 30},
            {"weight_order", NNINFER_ATTRIBUTE_CHOICE,
             "the weight's axes: units_inputs as in PyTorch, inputs_units as in Keras",
             .choices = (const char *const[]){"units_inputs", "inputs_units", NULL}},
            {0},
        },
    .infer = infer,
    .stages =
        (const nninfer_stage *const[]){&dense_cpu_tiles, &dense_cpu_stream, &dense_cpu_sparse,
                                       &dense_gpu_gemm, &dense_gpu_matvec, &dense_gpu_tensor, NULL},
    .reference = reference,
    .last_axis_only = true,
    .takes_half = true,
    .rewrite = dense_fold,
    .sample = sample,
    .onnx = dense_onnx,
};

const nninfer_layer_type *const dense_layers[] = {&dense_type, NULL};
