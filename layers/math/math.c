/* Mathematical functions of one input. */
#include "kernels/math.cl.h"
#include "layers/common/nodes.h"

#include <math.h>

/* Defines NAME_type, a float32 map whose reference is the C expression `reference` over x. Its cost
 * comes last, with any further fields of the map. */
#define FUNCTION(NAME, onnx_name, about, reference, opencl, ...) \
    static double evaluate_##NAME(const nninfer_node *node, const double *inputs) { \
        double x = inputs[0]; \
        return reference; \
    } \
    static const nninfer_layer_type NAME##_type = { \
        .size = sizeof(nninfer_layer_type), \
        .name = #NAME, \
        .help = (about), \
        .map = {opencl, .library = math_cl, .evaluate = evaluate_##NAME, \
                .operations = __VA_ARGS__}, \
        .onnx = NNINFER_ONNX({onnx_name}), \
    }

/* Halves go to the even neighbour, whatever the host's rounding mode. */
static double round_to_even(double x) { return isinf(x) ? x : copysign(x - remainder(x, 1), x); }

FUNCTION(exp, "Exp", "The exponential", exp(x), "nn_exp(x)", 17);
FUNCTION(log, "Log", "The natural logarithm", log(x), "nn_log(x)", 28);
FUNCTION(sqrt, "Sqrt", "The square root", sqrt(x), "nn_sqrt(x)", 8);
FUNCTION(reciprocal, "Reciprocal", "1 / x", 1 / x, "nn_divide((floatv)(1.0f), x)", 5);
FUNCTION(erf, "Erf", "The error function", erf(x), "nn_erf(x)", 45);
FUNCTION(sin, "Sin", "The sine", sin(x), "nn_sin(x)", 18);
FUNCTION(cos, "Cos", "The cosine", cos(x), "nn_cos(x)", 20);
FUNCTION(tan, "Tan", "The tangent", tan(x), "nn_tan(x)", 43);
FUNCTION(asin, "Asin", "The inverse sine", asin(x), "asin(x)", 50);
FUNCTION(acos, "Acos", "The inverse cosine", acos(x), "acos(x)", 50);
FUNCTION(atan, "Atan", "The inverse tangent", atan(x), "atan(x)", 50);
FUNCTION(sinh, "Sinh", "The hyperbolic sine", sinh(x), "sinh(x)", 60);
FUNCTION(cosh, "Cosh", "The hyperbolic cosine", cosh(x), "cosh(x)", 60);
FUNCTION(asinh, "Asinh", "The inverse hyperbolic sine", asinh(x), "asinh(x)", 80);
FUNCTION(acosh, "Acosh", "The inverse hyperbolic cosine", acosh(x), "acosh(x)", 80);
FUNCTION(atanh, "Atanh", "The inverse hyperbolic tangent", atanh(x), "atanh(x)", 60);
FUNCTION(expm1, "Expm1", "exp(x) - 1", expm1(x), "x == 0.0f ? x : nn_expm1(x)", 35);
FUNCTION(log1p, "Log1p", "log(1 + x)", log1p(x), "nn_log1p(x)", 32);
FUNCTION(floor, "Floor", "Rounds down", floor(x), "floor(x)", 2, .jumps = 1);
FUNCTION(ceil, "Ceil", "Rounds up", ceil(x), "ceil(x)", 2, .jumps = 1);
FUNCTION(round, "Round", "Rounds to the nearest whole number, halves to even", round_to_even(x),
         "rint(x)", 2, .jumps = 1);

/* The rest take integers too. Negating goes through unsigned, so the least integer wraps. */
static bool is_real(const nninfer_node *node) { return node->inputs[0]->type == NNINFER_FLOAT32; }

static bool is_negative(const nninfer_node *node, int64_t x) {
    return x < 0 && node->inputs[0]->type != NNINFER_UINT64;
}

static const char *neg_expression(const nninfer_node *node) {
    return is_real(node) ? "-x" : "(long)-(ulong)x";
}
static double neg_real(const nninfer_node *node, const double *x) { return -x[0]; }
static int64_t neg_integer(const nninfer_node *node, const int64_t *x) {
    return (int64_t)(0 - (uint64_t)x[0]);
}

static nninfer_size neg_sizes(const nninfer_node *node, const nninfer_size *x) {
    return nninfer_size_sub((nninfer_size){0}, x[0]);
}

static const nninfer_layer_type neg_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "neg",
    .help = "-x",
    .infer = infer_numbers,
    .map = {.choose_expression = neg_expression,
            .evaluate = neg_real,
            .evaluate_integers = neg_integer,
            .evaluate_sizes = neg_sizes},
    .onnx = NNINFER_ONNX({"Neg"}),
};

static const char *abs_expression(const nninfer_node *node) {
    return is_real(node) ? "nn_abs(x)" : "x < 0 ? (long)-(ulong)x : x";
}
static double abs_real(const nninfer_node *node, const double *x) { return fabs(x[0]); }
static int64_t abs_integer(const nninfer_node *node, const int64_t *x) {
    return is_negative(node, x[0]) ? neg_integer(node, x) : x[0];
}

static const nninfer_layer_type abs_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "abs",
    .help = "The absolute value",
    .infer = infer_numbers,
    .map = {.choose_expression = abs_expression,
            .library = math_cl,
            .evaluate = abs_real,
            .evaluate_integers = abs_integer},
    .onnx = NNINFER_ONNX({"Abs"}),
    .takes_types = NNINFER_TYPE_BIT(NNINFER_UINT64),
};

static const char *sign_expression(const nninfer_node *node) {
    return is_real(node) ? "x > 0.0f ? (floatv)(1.0f) : x < 0.0f ? (floatv)(-1.0f) : x"
                         : "(x > 0) - (x < 0)";
}
static double sign_real(const nninfer_node *node, const double *x) {
    return isnan(x[0]) ? x[0] : (x[0] > 0) - (x[0] < 0);
}
static int64_t sign_integer(const nninfer_node *node, const int64_t *x) {
    return is_negative(node, x[0]) ? -1 : x[0] != 0;
}

static const nninfer_layer_type sign_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "sign",
    .help = "-1, 0 or 1",
    .infer = infer_numbers,
    .map = {.choose_expression = sign_expression,
            .operations = 4,
            .jumps = 1,
            .evaluate = sign_real,
            .evaluate_integers = sign_integer},
    .onnx = NNINFER_ONNX({"Sign"}),
    .takes_types = NNINFER_TYPE_BIT(NNINFER_UINT64),
};

const nninfer_layer_type *const math_layers[] = {
    &exp_type,   &log_type,   &sqrt_type,  &reciprocal_type, &erf_type,
    &sin_type,   &cos_type,   &floor_type, &ceil_type,       &round_type,
    &neg_type,   &abs_type,   &sign_type,  &tan_type,        &asin_type,
    &acos_type,  &atan_type,  &sinh_type,  &cosh_type,       &asinh_type,
    &acosh_type, &atanh_type, &expm1_type, &log1p_type,      NULL,
};
