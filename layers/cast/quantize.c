#include "layers/cast/quantize.h"

#include "layers/cast/quantize.cl.h"
#include "layers/common/nodes.h"

#include <math.h>

enum { LIMIT = 1 << 20 };

static const nninfer_operand operands[] = {
    {"x", 0, "the input"},
    {"scale", 0, "float32, broadcast with x: the step between two whole numbers"},
    {"zero_point", 0, "float32, broadcast with x: the whole number that stands for 0"},
    {0},
};

/* In float32, as a kernel does it, since a quotient's last bit can decide a tie. */
static double quantize(const nninfer_node *node, const double *x) {
    const float rounder = 0x1.8p23F;
    float quotient = (float)x[QUANTIZE_X] / (float)x[QUANTIZE_SCALE], shifted = quotient + rounder;
    shifted += (float)x[QUANTIZE_ZERO_POINT];
    double q = shifted - rounder;
    double low = node->settings[QUANTIZE_LOW].number, high = node->settings[QUANTIZE_HIGH].number;
    return q > low ? (q < high ? q : high) : low;
}

static const nninfer_value *sample_quantize(nninfer_graph *graph, const nninfer_value *x) {
    return add_quantize(graph, x, nninfer_add_random(graph, &x->shape, 1, 0.005F, 0.1F),
                        nninfer_add_scalar(graph, 100), 0, UINT8_MAX);
}

/* It does not say that it jumps: a quantised model takes a step either way as noise. */
const nninfer_layer_type quantize_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "quantize",
    .help = "x / scale, rounded with halves to even, plus zero_point, and kept between two bounds",
    .operands = operands,
    .attributes =
        (const nninfer_attribute[]){
            {"low", NNINFER_ATTRIBUTE_INT, "the least result", .min = -LIMIT, .max = LIMIT},
            {"high", NNINFER_ATTRIBUTE_INT, "the greatest result", .preset = UINT8_MAX,
             .min = -LIMIT, .max = LIMIT},
            {0},
        },
    .map = {"nn_quantize(x, scale, zero_point, low, high)", .library = quantize_cl,
            .operations = 10, .evaluate = quantize},
    .sample = sample_quantize,
};

static nninfer_status infer_dequantize(const nninfer_node *node, nninfer_type *type,
                                       nninfer_shape *shape) {
    *type = NNINFER_FLOAT32;
    if (node->inputs[QUANTIZE_SCALE]->type != NNINFER_FLOAT32)
        return nninfer_fail(NNINFER_ERROR_MODEL, "the scale of dequantize is float32, not %s",
                            nninfer_type_name(node->inputs[QUANTIZE_SCALE]->type));
    return check_same_types(node, QUANTIZE_SCALE);
}

static double dequantize(const nninfer_node *node, const double *x) {
    return (float)((float)x[QUANTIZE_X] - x[QUANTIZE_ZERO_POINT]) * x[QUANTIZE_SCALE];
}

/* The scale is real, so this is never called. It lets x be an integer. */
static int64_t dequantize_integers(const nninfer_node *node, const int64_t *x) { return 0; }

const nninfer_layer_type dequantize_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "dequantize",
    .help = "(x - zero_point) * scale, as float32",
    .operands = operands,
    .infer = infer_dequantize,
    .map = {"(x - zero_point) * scale", .operations = 2, .evaluate = dequantize,
            .evaluate_integers = dequantize_integers},
    /* So that a weight is not widened first. */
    .takes_types = NNINFER_TYPE_BIT(NNINFER_INT8) | NNINFER_TYPE_BIT(NNINFER_UINT8) |
                   NNINFER_TYPE_BIT(NNINFER_INT4) | NNINFER_TYPE_BIT(NNINFER_UINT4),
};
