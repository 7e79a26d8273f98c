/* The dense layer: y = x W' + b over the last axis. */
#include "layers/dense/dense.h"

#include "layers/common/halving.h"
#include "layers/common/sizes.h"

#include <inttypes.h>

static const gemm_type dense_type;

static gemm_sizes sizes_of(const nninfer_node *node) {
    int64_t inputs = nninfer_width(node->inputs[GEMM_X]);
    int64_t units = (int64_t)node->settings[DENSE_UNITS].number;
    bool by_units = node->settings[DENSE_WEIGHT_ORDER].number == DENSE_UNITS_BY_INPUTS;
    const nninfer_value *bias = node->inputs[GEMM_BIAS];
    return (gemm_sizes){.m = node->inputs[GEMM_X]->count / inputs,
                        .k = inputs,
                        .n = units,
                        .segment = inputs,
                        .run = inputs,
                        .aligned_run = inputs,
                        .group_units = units,
                        .weight = node->inputs[GEMM_WEIGHT]->data,
                        .bias = bias ? bias->data : NULL,
                        .input_stride = by_units ? 1 : units,
                        .unit_stride = by_units ? inputs : 1};
}

static nninfer_status check_weight(const nninfer_node *node, int64_t inputs, int64_t units) {
    bool by_units = node->settings[DENSE_WEIGHT_ORDER].number == DENSE_UNITS_BY_INPUTS;
    nninfer_shape wanted = {2, {by_units ? units : inputs, by_units ? inputs : units}};
    nninfer_shape transposed = {2, {wanted.dims[1], wanted.dims[0]}};
    const nninfer_shape *shape = &node->inputs[GEMM_WEIGHT]->shape;
    if (nninfer_shape_equal(shape, &wanted))
        return NNINFER_OK;
    const char *hint = "";
    if (nninfer_shape_equal(shape, &transposed))
        hint = by_units ? "; it looks transposed: for Keras's order, say weight_order: inputs_units"
                        : "; it looks transposed: for PyTorch's order, leave weight_order out";
    else if (node->inputs[GEMM_WEIGHT]->count == units * node->inputs[GEMM_X]->count &&
             node->inputs[GEMM_X]->count != inputs)
        hint = "; dense works on the last axis, so put a flatten layer before it";
    return nninfer_fail(NNINFER_ERROR_MODEL,
                        "the weight is %s, but %" PRId64 " units on %" PRId64 " inputs need %s%s",
                        nninfer_shape_text(shape).text, units, inputs,
                        nninfer_shape_text(&wanted).text, hint);
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    if (*type != NNINFER_FLOAT32)
        return nninfer_fail(NNINFER_ERROR_MODEL, "dense takes float32, not %s",
                            nninfer_type_name(*type));
    if (shape->rank == 0 || nninfer_width(node->inputs[GEMM_X]) == 0)
        return nninfer_fail(NNINFER_ERROR_MODEL, "dense needs a vector, not the shape %s",
                            nninfer_shape_text(shape).text);
    gemm_sizes sizes = sizes_of(node);
    nninfer_status status = check_weight(node, sizes.k, sizes.n);
    shape->dims[shape->rank - 1] = sizes.n;
    return status == NNINFER_OK ? gemm_check_operands(node, sizes.n) : status;
}

/* Several units at a time, so that a weight in either order is read in runs. */
static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    enum { UNITS = 16 };
    gemm_sizes sizes = sizes_of(node);
    for (int64_t first = 0; first < sizes.n; first += UNITS)
        for (int64_t line = 0; line < sizes.m; line++) {
            const float *x = (const float *)inputs[GEMM_X] + line * sizes.k;
            const float *weight = sizes.weight + first * sizes.unit_stride;
            int64_t units = nninfer_min(UNITS, sizes.n - first);
            double sums[UNITS] = {0};
            for (int64_t input = 0; input < sizes.k; input++, weight += sizes.input_stride)
                for (int64_t unit = 0; unit < units; unit++)
                    sums[unit] += (double)x[input] * weight[unit * sizes.unit_stride];
            for (int64_t unit = 0; unit < units; unit++)
                ((float *)output)[line * sizes.n + first + unit] =
                    (float)(sums[unit] + (sizes.bias ? sizes.bias[first + unit] : 0));
        }
    return NNINFER_OK;
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    int64_t inputs = nninfer_width(x), units = inputs % 2 ? inputs + 2 : inputs;
    const nninfer_value *weight =
        nninfer_add_random(graph, &(nninfer_shape){2, {units, inputs}}, 1, -1, 1);
    /* Some widths get narrow weights, and one of those whole inputs too. */
    if (inputs == 64)
        weight = add_cast(graph, add_cast(graph, weight, NNINFER_BFLOAT16), NNINFER_FLOAT32);
    if (gemm_samples_integers(inputs))
        gemm_quantize_sample(graph, &x, &weight);
    const nninfer_value *bias = nninfer_add_random(graph, &(nninfer_shape){1, {units}}, 2, -1, 1);
    return nninfer_add_node(graph, "dense", NNINFER_INPUTS(x, weight, bias),
                            NNINFER_SETTINGS({.name = "units", .number = (double)units}));
}

static const nninfer_value *fold(nninfer_graph *graph, const nninfer_node *node) {
    return gemm_fold(graph, node, &dense_type);
}

/* Along the longer axis, since packing pads the other. */
static const nninfer_value *split(nninfer_graph *graph, const nninfer_node *node) {
    gemm_sizes sizes = sizes_of(node);
    const nninfer_value *x = node->inputs[GEMM_X], *bias = node->inputs[GEMM_BIAS], *halves[2];
    bool by_units = sizes.n >= sizes.k;
    int last = x->shape.rank - 1;
    int axis = by_units != (node->settings[DENSE_WEIGHT_ORDER].number == DENSE_UNITS_BY_INPUTS);
    if (node->inputs[GEMM_WEIGHT]->count == 1)
        return NULL;
    for (int half = 0; half < 2; half++) {
        const nninfer_value *inputs[] = {x, add_half(graph, node->inputs[GEMM_WEIGHT], axis, half),
                                         half ? NULL : bias};
        if (!by_units)
            inputs[GEMM_X] = add_half(graph, x, last, half);
        else if (bias)
            inputs[GEMM_BIAS] = add_half(graph, bias, bias->shape.rank - 1, half);
        int64_t units = by_units ? half_size(sizes.n, half) : sizes.n;
        halves[half] = nninfer_add_node(graph, "dense", inputs, 3,
                                        NNINFER_SETTINGS({"units", .number = (double)units},
                                                         node->settings[DENSE_WEIGHT_ORDER]));
    }
    return by_units ? add_joined(graph, halves, last)
                    : nninfer_add_node(graph, "add", halves, 2, NULL);
}

static const nninfer_operand operands[] = {
    {"x", NNINFER_OPERAND_FACTOR, "the input"},
    {"weight", NNINFER_OPERAND_WEIGHT | NNINFER_OPERAND_HALVED | NNINFER_OPERAND_PACKED,
     "[units, inputs], unless weight_order says otherwise"},
    {"bias", NNINFER_OPERAND_WEIGHT | NNINFER_OPERAND_OPTIONAL, "[units]"},
    {0},
};

static const nninfer_attribute attributes[] = {
    {"units", NNINFER_ATTRIBUTE_INT, "the number of outputs", .required = true, .min = 1,
     .max = 1 << 30},
    {"weight_order", NNINFER_ATTRIBUTE_CHOICE,
     "the weight's axes: units_inputs as in PyTorch, inputs_units as in Keras",
     .choices = (const char *const[]){"units_inputs", "inputs_units", NULL}},
    {0},
};

static const nninfer_stage *const stages[] = {
    &gemm_cpu_tiles,       &gemm_cpu_stream,     &gemm_cpu_sparse,
    &gemm_cpu_blocks,      &gemm_cpu_pairs,      &gemm_gpu_gemm,
    &gemm_gpu_matvec,      &gemm_gpu_held,       &gemm_gpu_split,
    &gemm_gpu_tensor,      &gemm_gpu_warpgroup,  &gemm_gpu_tensor_split,
    &gemm_gpu_pipeline,    &gemm_cpu_indirect,   &gemm_gpu_subgroup,
    &gemm_gpu_local_split, &gemm_gpu_stationary, NULL};

static const gemm_type dense_type = {
    .sizes = sizes_of,
    .layer = {
        .size = sizeof(nninfer_layer_type),
        .name = "dense",
        .help = "A fully connected layer over the last axis",
        .operands = operands,
        .attributes = attributes,
        .infer = infer,
        .infer_sizes = other_sizes_are_fixed,
        .stages = stages,
        .reference = reference,
        .last_axis_only = true,
        .takes_half = true,
        .rewrites = NNINFER_REWRITES({"fold_dense", fold, NNINFER_PHASE_FOLD}),
        .split = split,
        .sample = sample,
    }};

static const nninfer_layer_type rules = {
    .size = sizeof(nninfer_layer_type), .name = "dense", .onnx = dense_onnx};

const nninfer_layer_type *const dense_layers[] = {&dense_type.layer, &rules, NULL};
