/* The types that normalise each line of the last axis, and their references. */
#include "layers/normalize/normalize.h"

#include "layers/common/sizes.h"

#include <math.h>

static nninfer_status softmax(const nninfer_node *node, const void *const *inputs, void *output) {
    int64_t width = nninfer_width(node->output);
    for (int64_t start = 0; start < node->output->count; start += width) {
        const float *x = (const float *)inputs[NORM_X] + start;
        float *y = (float *)output + start;
        double largest = -INFINITY, sum = 0;
        for (int64_t i = 0; i < width; i++)
            largest = fmax(largest, x[i]);
        for (int64_t i = 0; i < width; i++)
            sum += exp(x[i] - largest);
        for (int64_t i = 0; i < width; i++)
            y[i] = (float)(node->type == &softmax_type ? exp(x[i] - largest) / sum
                                                       : x[i] - largest - log(sum));
    }
    return NNINFER_OK;
}

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) { return true; }

static bool infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    sizes[node->output->shape.rank - 1] = open_width(node->inputs[NORM_X]);
    return false;
}

const nninfer_layer_type softmax_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "softmax",
    .help = "exp(x) over its sum along the last axis",
    .infer = normalize_infer,
    .infer_sizes = infer_sizes,
    .stages = normalize_stages,
    .reference = softmax,
    .onnx = NNINFER_ONNX({"Softmax", normalize_map_softmax}),
    .bounds_axis = bounds_axis,
    .last_axis_only = true,
};

const nninfer_layer_type log_softmax_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "log_softmax",
    .help = "The logarithm of softmax",
    .infer = normalize_infer,
    .infer_sizes = infer_sizes,
    .stages = normalize_stages,
    .reference = softmax,
    .onnx = NNINFER_ONNX({"LogSoftmax", normalize_map_softmax}),
    .bounds_axis = bounds_axis,
    .last_axis_only = true,
};

static nninfer_status norm(const nninfer_node *node, const void *const *inputs, void *output) {
    bool centred = node->type == &layer_norm_type;
    const float *weight = inputs[NORM_WEIGHT], *bias = centred ? inputs[NORM_BIAS] : NULL;
    int64_t width = nninfer_width(node->output);
    for (int64_t start = 0; start < node->output->count; start += width) {
        const float *x = (const float *)inputs[NORM_X] + start;
        float *y = (float *)output + start;
        double sum = 0, squares = 0;
        for (int64_t i = 0; centred && i < width; i++)
            sum += x[i];
        double mean = sum / (double)width;
        for (int64_t i = 0; i < width; i++)
            squares += (x[i] - mean) * (x[i] - mean);
        double spread = sqrt(squares / (double)width + node->settings[0].number);
        for (int64_t i = 0; i < width; i++)
            y[i] =
                (float)((x[i] - mean) / spread * (weight ? weight[i] : 1) + (bias ? bias[i] : 0));
    }
    return NNINFER_OK;
}

static const nninfer_value *sample_parameter(nninfer_graph *graph, const nninfer_value *x,
                                             uint64_t seed) {
    return nninfer_add_random(graph, &(nninfer_shape){1, {nninfer_width(x)}}, seed, -2, 2);
}

static const nninfer_value *sample_layer_norm(nninfer_graph *graph, const nninfer_value *x) {
    const nninfer_value *weight = sample_parameter(graph, x, 1),
                        *bias = sample_parameter(graph, x, 2);
    return nninfer_add_node(graph, "layer_norm", NNINFER_INPUTS(x, weight, bias), NULL);
}

static const nninfer_value *sample_rms_norm(nninfer_graph *graph, const nninfer_value *x) {
    return add_binary(graph, "rms_norm", x, sample_parameter(graph, x, 1));
}

const nninfer_layer_type layer_norm_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "layer_norm",
    .help = "Gives the last axis mean 0 and variance 1, then scales and shifts it",
    .operands =
        (const nninfer_operand[]){
            {"x", 0, "the input"},
            {"weight", NNINFER_OPERAND_WEIGHT | NNINFER_OPERAND_OPTIONAL,
             "a scale for each feature"},
            {"bias", NNINFER_OPERAND_WEIGHT | NNINFER_OPERAND_OPTIONAL, "a shift for each feature"},
            {0},
        },
    .attributes = NORMALIZE_EPSILON,
    .infer = normalize_infer,
    .infer_sizes = infer_sizes,
    .stages = normalize_stages,
    .reference = norm,
    .rewrites = NNINFER_REWRITES({"find_layer_norm", normalize_find_layer_norm}),
    .sample = sample_layer_norm,
    .onnx = NNINFER_ONNX({"LayerNormalization", normalize_map_norm, .inputs = 2}),
    .last_axis_only = true,
};

const nninfer_layer_type rms_norm_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "rms_norm",
    .help = "Divides the last axis by its root mean square, then scales it",
    .operands =
        (const nninfer_operand[]){
            {"x", 0, "the input"},
            {"weight", NNINFER_OPERAND_WEIGHT | NNINFER_OPERAND_OPTIONAL,
             "a scale for each feature"},
            {0},
        },
    .attributes = NORMALIZE_EPSILON,
    .infer = normalize_infer,
    .infer_sizes = infer_sizes,
    .stages = normalize_stages,
    .reference = norm,
    .rewrites = NNINFER_REWRITES({"find_rms_norm", normalize_find_rms_norm}),
    .sample = sample_rms_norm,
    .onnx = NNINFER_ONNX({"RMSNormalization", normalize_map_norm, .inputs = 2}),
    .last_axis_only = true,
};

static const nninfer_layer_type rules = {
    .size = sizeof(nninfer_layer_type),
    .name = "normalize",
    .onnx = NNINFER_ONNX(
        {"BatchNormalization", normalize_map_batch_norm, .inputs = 5, .note = "inference only"}),
};

const nninfer_layer_type *const normalize_layers[] = {
    &softmax_type,    &log_softmax_type, &layer_norm_type, &rms_norm_type,
    &batch_norm_type, &group_norm_type,  &rules,           NULL,
};
