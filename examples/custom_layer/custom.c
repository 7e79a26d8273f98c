/* Two layer types from outside the library: an activation, and a stage of its own. */
#include "maxout.cl.h"

#include <math.h>
#include <nninfer/layer.h>
#include <nninfer/math.cl.h>

static double snake(const nninfer_node *node, const double *x) {
    double frequency = node->settings[0].number;
    return x[0] + pow(sin(frequency * x[0]), 2) / frequency;
}

static const nninfer_layer_type snake_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "snake",
    .help = "x + sin(frequency * x)^2 / frequency",
    .attributes =
        (const nninfer_attribute[]){
            {"frequency", NNINFER_ATTRIBUTE_FLOAT, "of the ripple", .preset = 1, .min = 1e-3,
             .max = 1e3},
            {0},
        },
    .map = {"x + nn_sin(frequency * x) * nn_sin(frequency * x) / frequency", .library = math_cl,
            .operations = 25, .evaluate = snake},
    .onnx = NNINFER_ONNX({"Snake", .domain = "com.example"}),
};

static nninfer_status infer_maxout(const nninfer_node *node, nninfer_type *type,
                                   nninfer_shape *shape) {
    if (*type != NNINFER_FLOAT32 || shape->rank == 0)
        return nninfer_fail(NNINFER_ERROR_MODEL, "maxout takes a float32 vector");
    shape->dims[shape->rank - 1] = nninfer_ceil_div(shape->dims[shape->rank - 1], 2);
    return NNINFER_OK;
}

static nninfer_status maxout(const nninfer_node *node, const void *const *inputs, void *output) {
    int64_t width = nninfer_width(node->inputs[0]);
    const float *x = inputs[0];
    float *y = output;
    for (int64_t start = 0; start < node->inputs[0]->count; start += width)
        for (int64_t i = 0; i < width; i += 2) {
            float a = x[start + i], b = x[start + nninfer_min(i + 1, width - 1)];
            *y++ = a > b || isnan(a) ? a : b;
        }
    return NNINFER_OK;
}

static const char *plan_maxout(const nninfer_node *node, const nninfer_tile *tile, int variant,
                               nninfer_stage_plan *plan) {
    nninfer_plan_elements(tile, node->output->count, 3, 2, plan);
    return NULL;
}

static const nninfer_stage maxout_stage = {
    .name = "pairs", .source = maxout_cl, .plan = plan_maxout};

static const nninfer_layer_type maxout_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "maxout",
    .help = "The larger of each pair of neighbours along the last axis",
    .infer = infer_maxout,
    .stages = (const nninfer_stage *const[]){&maxout_stage, NULL},
    .reference = maxout,
    .onnx = NNINFER_ONNX({"Maxout", .domain = "com.example"}),
    .last_axis_only = true,
};

/* Named after the Bazel target. */
const nninfer_layer_type *const custom_layers[] = {&snake_type, &maxout_type, NULL};
