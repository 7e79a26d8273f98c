/* Activations: maps of one float32 input. */
#include "layers/activation/activation.h"
#include "kernels/math.cl.h"
#include "layers/shape/features.h"

#include <math.h>

#define NUMBER(name, value, help) \
    { name, NNINFER_ATTRIBUTE_FLOAT, help, .preset = (value) }
#define ATTRIBUTES(...) ((const nninfer_attribute[]){__VA_ARGS__, {0}})

static double setting(const nninfer_node *node, size_t index) {
    return node->settings[index].number;
}

/* The helpers of the references keep NaN. */
static double clamp(double x, double low, double high) {
    double raised = x < low ? low : x;
    return raised > high ? high : raised;
}
static double logistic(double x) { return 1 / (1 + exp(-x)); }

static double relu(const nninfer_node *node, const double *x) { return clamp(x[0], 0, INFINITY); }

static const nninfer_layer_type relu_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "relu",
    .help = "max(x, 0)",
    .map = {"NOT_NEGATIVE(x)", .evaluate = relu, .often_zero = true, .rectifies = true},
    .rewrites = NNINFER_REWRITES({"find_relu", activation_find_relu}),
    .onnx = NNINFER_ONNX({"Relu", activation_map_relu}),
};

static double leaky_relu(const nninfer_node *node, const double *x) {
    return x[0] < 0 ? setting(node, 0) * x[0] : x[0];
}

static const nninfer_layer_type leaky_relu_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "leaky_relu",
    .help = "x, or alpha * x below 0",
    .attributes = ATTRIBUTES(NUMBER("alpha", 0.01, "the slope below 0")),
    .map = {"x < 0.0f ? alpha * x : x", .operations = 2, .evaluate = leaky_relu},
    .onnx = NNINFER_ONNX({"LeakyRelu"}),
};

static double sloped_relu(const nninfer_node *node, const double *x) {
    return x[0] < 0 ? x[0] * x[1] : x[0];
}

static const nninfer_layer_type sloped_relu_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "sloped_relu",
    .help = "x, or slope * x below 0",
    .operands =
        (const nninfer_operand[]){
            {"x", 0, "the input"},
            {"slope", NNINFER_OPERAND_WEIGHT, "broadcast over x"},
            {0},
        },
    .map = {"x < 0.0f ? slope * x : x", .operations = 2, .evaluate = sloped_relu},
    .onnx = NNINFER_ONNX({"PRelu", activation_map_prelu, .inputs = 2}),
};

static nninfer_status infer_prelu(const nninfer_node *node, nninfer_type *type,
                                  nninfer_shape *shape) {
    return node->inputs[1]->count == 1 ? NNINFER_OK
                                       : features_check(node, 1, node->settings[0].number);
}

static const nninfer_value *compose_prelu(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_value *slope = node->inputs[1]->count == 1
                                     ? add_reshape(graph, node->inputs[1], &(nninfer_shape){0})
                                     : add_features(graph, node, 1, node->settings[0].number);
    return nninfer_add_node(graph, "sloped_relu", NNINFER_INPUTS(node->inputs[0], slope), NULL);
}

static const nninfer_value *sample_prelu(nninfer_graph *graph, const nninfer_value *x) {
    const nninfer_value *weight =
        nninfer_add_random(graph, &(nninfer_shape){1, {x->shape.dims[0]}}, 1, 0, 1);
    return nninfer_add_node(graph, "prelu", NNINFER_INPUTS(x, weight),
                            NNINFER_SETTINGS({"axis", .number = 0}));
}

static const nninfer_layer_type prelu_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "prelu",
    .help = "x, or weight * x below 0, as in PyTorch",
    .operands =
        (const nninfer_operand[]){
            {"x", 0, "the input"},
            {"weight", NNINFER_OPERAND_WEIGHT, "one slope, or one for each feature"},
            {0},
        },
    .attributes = (const nninfer_attribute[]){FEATURES_AXIS_ROW, {0}},
    .infer = infer_prelu,
    .compose = compose_prelu,
    .sample = sample_prelu,
};

static double elu(const nninfer_node *node, const double *x) {
    return x[0] < 0 ? setting(node, 0) * expm1(x[0]) : x[0];
}

static const nninfer_layer_type elu_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "elu",
    .help = "x, or alpha * (exp(x) - 1) below 0",
    .attributes = ATTRIBUTES(NUMBER("alpha", 1, "the scale below 0")),
    .map = {"x < 0.0f ? alpha * nn_expm1_bounded(x) : x", .library = math_cl, .operations = 17,
            .evaluate = elu},
    .onnx = NNINFER_ONNX({"Elu"}),
};

static double selu(const nninfer_node *node, const double *x) {
    return setting(node, 1) * elu(node, x);
}

static const nninfer_layer_type selu_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "selu",
    .help = "gamma * elu(x)",
    .attributes = ATTRIBUTES(NUMBER("alpha", 1.6732632423543772, "the scale below 0"),
                             NUMBER("gamma", 1.0507009873554805, "the scale of the result")),
    .map = {"gamma * (x < 0.0f ? alpha * nn_expm1_bounded(x) : x)", .library = math_cl,
            .operations = 18, .evaluate = selu},
    .onnx = NNINFER_ONNX({"Selu"}),
};

static nninfer_status infer_celu(const nninfer_node *node, nninfer_type *type,
                                 nninfer_shape *shape) {
    return setting(node, 0) == 0 ? nninfer_fail(NNINFER_ERROR_MODEL, "celu's alpha cannot be 0")
                                 : NNINFER_OK;
}

static const char *celu_expression(const nninfer_node *node) {
    return setting(node, 0) > 0 ? "x < 0.0f ? alpha * nn_expm1_bounded(x / alpha) : x"
                                : "x < 0.0f ? alpha * nn_expm1(x / alpha) : x";
}

static double celu(const nninfer_node *node, const double *x) {
    return x[0] < 0 ? setting(node, 0) * expm1(x[0] / setting(node, 0)) : x[0];
}

static const nninfer_layer_type celu_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "celu",
    .help = "x, or alpha * (exp(x / alpha) - 1) below 0",
    .attributes = ATTRIBUTES(NUMBER("alpha", 1, "the scale below 0")),
    .infer = infer_celu,
    .map = {.choose_expression = celu_expression,
            .library = math_cl,
            .operations = 20,
            .evaluate = celu},
    .onnx = NNINFER_ONNX({"Celu"}),
};

static double sigmoid(const nninfer_node *node, const double *x) { return logistic(x[0]); }

static const nninfer_layer_type sigmoid_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "sigmoid",
    .help = "1 / (1 + exp(-x))",
    .map = {"nn_sigmoid(x)", .library = math_cl, .operations = 22, .evaluate = sigmoid},
    .onnx = NNINFER_ONNX({"Sigmoid"}),
};

static double hyperbolic_tangent(const nninfer_node *node, const double *x) { return tanh(x[0]); }

static const nninfer_layer_type tanh_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "tanh",
    .help = "The hyperbolic tangent",
    .map = {"nn_tanh(x)", .library = math_cl, .operations = 24, .evaluate = hyperbolic_tangent},
    .onnx = NNINFER_ONNX({"Tanh"}),
};

static const char *gelu_expression(const nninfer_node *node) {
    /* (1 + tanh(u)) / 2 is sigmoid(2 u). */
    return setting(node, 0) != 0 ? "x * nn_sigmoid(x * (0.07135481627f * x * x + 1.595769122f))"
                                 : "x * nn_normal_cdf(x)";
}

static double gelu(const nninfer_node *node, const double *x) {
    if (setting(node, 0) != 0)
        return x[0] * logistic(sqrt(8 / M_PI) * (x[0] + 0.044715 * pow(x[0], 3)));
    return x[0] * erfc(-x[0] * M_SQRT1_2) / 2;
}

static const nninfer_layer_type gelu_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "gelu",
    .help = "x times the normal distribution function of x",
    .attributes =
        ATTRIBUTES({"approximate", NNINFER_ATTRIBUTE_CHOICE, "none for the exact function, or tanh",
                    .choices = (const char *const[]){"none", "tanh", NULL}}),
    .map = {.choose_expression = gelu_expression,
            .library = math_cl,
            .operations = 38,
            .evaluate = gelu},
    .rewrites = NNINFER_REWRITES({"find_gelu", activation_find_gelu}),
    .onnx = NNINFER_ONNX({"Gelu"}),
};

static double silu(const nninfer_node *node, const double *x) {
    return x[0] * logistic(setting(node, 0) * x[0]);
}

static const nninfer_layer_type silu_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "silu",
    .help = "x * sigmoid(alpha * x), also called swish",
    .attributes = ATTRIBUTES(NUMBER("alpha", 1, "the steepness of the gate")),
    .map = {"x * nn_sigmoid(alpha * x)", .library = math_cl, .operations = 24, .evaluate = silu},
    .rewrites = NNINFER_REWRITES({"find_silu", activation_find_silu}),
    .onnx = NNINFER_ONNX({"Swish"}),
};

static double softplus(const nninfer_node *node, const double *x) {
    return clamp(x[0], 0, INFINITY) + log1p(exp(-fabs(x[0])));
}

static const nninfer_layer_type softplus_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "softplus",
    .help = "log(1 + exp(x))",
    .map = {"nn_softplus(x)", .library = math_cl, .operations = 50, .evaluate = softplus},
    .onnx = NNINFER_ONNX({"Softplus"}),
};

static double mish(const nninfer_node *node, const double *x) {
    return x[0] * tanh(softplus(node, x));
}

static const nninfer_layer_type mish_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "mish",
    .help = "x * tanh(softplus(x))",
    .map = {"x * nn_tanh_softplus(x)", .library = math_cl, .operations = 27, .evaluate = mish},
    .onnx = NNINFER_ONNX({"Mish"}),
};

static double softsign(const nninfer_node *node, const double *x) {
    return x[0] / (1 + fabs(x[0]));
}

static const nninfer_layer_type softsign_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "softsign",
    .help = "x / (1 + |x|)",
    .map = {"(nn_abs(x) > 0x1p25f) & (nn_abs(x) < INFINITY) ? nn_flip((floatv)(1.0f), x)"
            " : x / (1.0f + nn_abs(x))",
            .library = math_cl, .operations = 9, .evaluate = softsign},
    .onnx = NNINFER_ONNX({"Softsign"}),
};

static double hard_sigmoid(const nninfer_node *node, const double *x) {
    return clamp(setting(node, 0) * x[0] + setting(node, 1), 0, 1);
}

static const nninfer_layer_type hard_sigmoid_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "hard_sigmoid",
    .help = "alpha * x + beta, kept between 0 and 1",
    .attributes =
        ATTRIBUTES(NUMBER("alpha", 1.0 / 6, "the slope"), NUMBER("beta", 0.5, "the value at 0")),
    .map = {"nn_at_most(nn_at_least(alpha * x + beta, 0.0f), 1.0f)", .library = math_cl,
            .operations = 3, .evaluate = hard_sigmoid},
    .onnx = NNINFER_ONNX({"HardSigmoid", activation_map_hard_sigmoid}),
};

static double hard_swish(const nninfer_node *node, const double *x) {
    return x[0] * clamp(x[0] + 3, 0, 6) / 6;
}

static const nninfer_layer_type hard_swish_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "hard_swish",
    .help = "x * hard_sigmoid(x)",
    .map = {"x * nn_at_most(nn_at_least(x + 3.0f, 0.0f) * (1.0f / 6), 1.0f)", .library = math_cl,
            .operations = 6, .evaluate = hard_swish},
    .onnx = NNINFER_ONNX({"HardSwish"}),
};

static double thresholded_relu(const nninfer_node *node, const double *x) {
    return x[0] > (float)setting(node, 0) ? x[0] : 0;
}

static const nninfer_layer_type thresholded_relu_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "thresholded_relu",
    .help = "x above alpha, else 0",
    .attributes = ATTRIBUTES(NUMBER("alpha", 1, "the threshold")),
    .map = {"x > alpha ? x : (floatv)(0.0f)", .evaluate = thresholded_relu, .often_zero = true,
            .jumps = 1},
    .onnx = NNINFER_ONNX({"ThresholdedRelu"}),
};

const nninfer_layer_type *const activation_layers[] = {
    &relu_type,
    &leaky_relu_type,
    &prelu_type,
    &sloped_relu_type,
    &elu_type,
    &selu_type,
    &celu_type,
    &sigmoid_type,
    &tanh_type,
    &gelu_type,
    &silu_type,
    &softplus_type,
    &mish_type,
    &softsign_type,
    &hard_sigmoid_type,
    &hard_swish_type,
    &thresholded_relu_type,
    NULL,
};
