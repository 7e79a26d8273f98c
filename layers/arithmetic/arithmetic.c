/* Arithmetic on two broadcast inputs of one type. On integers, overflow wraps and dividing by 0
 * gives 0. */
#include "layers/arithmetic/integers.cl.h"
#include "nninfer/layer.h"

#include <math.h>

static const nninfer_operand pair[] = {
    {"a", 0, "the first input"},
    {"b", 0, "the second input, broadcast with the first"},
    {0},
};

static nninfer_status infer_power(const nninfer_node *node, nninfer_type *type,
                                  nninfer_shape *shape) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i]->type == NNINFER_BOOL)
            return nninfer_fail(NNINFER_ERROR_MODEL, "%s takes numbers, not bool",
                                node->type->name);
    return NNINFER_OK;
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    for (size_t i = 1; i < node->input_count; i++)
        if (node->inputs[i]->type != *type)
            return nninfer_fail(NNINFER_ERROR_MODEL, "%s cannot mix %s and %s", node->type->name,
                                nninfer_type_name(*type), nninfer_type_name(node->inputs[i]->type));
    return infer_power(node, type, shape);
}

static int64_t wrap(uint64_t value) { return (int64_t)value; }

static int64_t quotient(int64_t a, int64_t b) {
    if (b == -1)
        return wrap(0 - (uint64_t)a);
    return b ? a / b : 0;
}

static int64_t integer_remainder(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }

static int64_t integer_modulo(int64_t a, int64_t b) {
    int64_t r = integer_remainder(a, b);
    return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}

static double real_modulo(double a, double b) {
    double r = fmod(a, b);
    return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}

/* Defines NAME_type from four expressions over a and b: C and OpenCL C, on reals and on integers.
 * What follows them goes into the map. */
#define OPERATOR(NAME, about, real, real_opencl, integer, integer_opencl, ...) \
    static double NAME##_real(const nninfer_node *node, const double *x) { \
        double a = x[0], b = x[1]; \
        return real; \
    } \
    static int64_t NAME##_integer(const nninfer_node *node, const int64_t *x) { \
        int64_t a = x[0], b = x[1]; \
        return integer; \
    } \
    static const char *NAME##_expression(const nninfer_node *node) { \
        static const char *const expressions[] = {integer_opencl, real_opencl}; \
        return expressions[node->output->type == NNINFER_FLOAT32]; \
    } \
    static const nninfer_layer_type NAME##_type = { \
        .size = sizeof(nninfer_layer_type), \
        .name = #NAME, \
        .help = about, \
        .operands = pair, \
        .infer = infer, \
        .map = {.choose_expression = NAME##_expression, \
                .evaluate = NAME##_real, \
                .evaluate_integers = NAME##_integer, \
                __VA_ARGS__}, \
    }

OPERATOR(add, "The sum of two or more inputs", a + b, "a + b", wrap((uint64_t)a + (uint64_t)b),
         "(long)((ulong)a + (ulong)b)", .associative = true);
OPERATOR(sub, "a - b", a - b, "a - b", wrap((uint64_t)a - (uint64_t)b),
         "(long)((ulong)a - (ulong)b)", .operations = 1);
OPERATOR(mul, "The product of two or more inputs", (a * b), "a * b", wrap((uint64_t)a *(uint64_t)b),
         "(long)((ulong)a * (ulong)b)", .associative = true);
OPERATOR(div, "a / b, truncated for integers", a / b, "a / b", quotient(a, b), "nn_quotient(a, b)",
         .library = integers_cl, .operations = 5);
OPERATOR(fmod, "The remainder of a / b, with the sign of a", fmod(a, b), "fmod(a, b)",
         integer_remainder(a, b), "nn_remainder(a, b)", .library = integers_cl, .operations = 100);
OPERATOR(mod, "The remainder of a / b, with the sign of b", real_modulo(a, b),
         "fmod(a, b) != 0.0f && (a < 0.0f) != (b < 0.0f) ? fmod(a, b) + b : fmod(a, b)",
         integer_modulo(a, b), "nn_modulo(a, b)", .library = integers_cl, .operations = 100);
OPERATOR(min, "The least of two or more inputs", a < b || isnan(a) ? a : b,
         "(a < b) | (a != a) ? a : b", nninfer_min(a, b), "a < b ? a : b", .operations = 3,
         .associative = true);
OPERATOR(max, "The greatest of two or more inputs", a > b || isnan(a) ? a : b,
         "(a > b) | (a != a) ? a : b", nninfer_max(a, b), "a > b ? a : b", .operations = 3,
         .associative = true);

static const char *power_expression(const nninfer_node *node) {
    bool real_exponent = node->inputs[1]->type == NNINFER_FLOAT32;
    if (node->output->type == NNINFER_FLOAT32)
        return real_exponent ? "pow(a, b)" : "nn_real_to_integer_power(a, b)";
    if (!real_exponent)
        return "nn_integer_power(a, b)";
    return node->output->type == NNINFER_INT64 ? "nn_integer_to_real_power(a, b)"
                                               : "convert_int_sat(nn_integer_to_real_power(a, b))";
}

static double power_real(const nninfer_node *node, const double *x) { return pow(x[0], x[1]); }

static int64_t power_integer(const nninfer_node *node, const int64_t *x) {
    if (x[1] < 0) /* the result is a fraction, truncated to 0, unless the base is 1 or -1 */
        return x[0] == 1 || x[0] == -1 ? (x[1] % 2 ? x[0] : 1) : 0;
    uint64_t result = 1, square = (uint64_t)x[0];
    for (int64_t bits = x[1]; bits; bits /= 2, square *= square)
        result *= bits % 2 ? square : 1;
    return wrap(result);
}

static const nninfer_layer_type pow_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "pow",
    .help = "a to the power b, in the type of a",
    .operands = pair,
    .infer = infer_power,
    .map = {.choose_expression = power_expression,
            .library = integers_cl,
            .operations = 120,
            .evaluate = power_real,
            .evaluate_integers = power_integer},
};

static double clip(const nninfer_node *node, const double *x) {
    double low = node->settings[0].number, high = node->settings[1].number;
    double raised = x[0] < low ? low : x[0];
    return raised > high ? high : raised;
}

static const nninfer_value *sample_clip(nninfer_graph *graph, const nninfer_value *x) {
    return nninfer_add_node(graph, "clip", &x, 1,
                            NNINFER_SETTINGS({"low", .number = -0.5}, {"high", .number = 0.75}));
}

static const nninfer_layer_type clip_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "clip",
    .help = "x, kept between two bounds",
    .attributes =
        (const nninfer_attribute[]){
            {"low", NNINFER_ATTRIBUTE_FLOAT, "the lower bound", .required = true},
            {"high", NNINFER_ATTRIBUTE_FLOAT, "the upper bound", .required = true},
            {0},
        },
    .map = {"(x < low ? (floatv)(low) : x) > high ? (floatv)(high) : x < low ? (floatv)(low) : x",
            .operations = 3, .evaluate = clip},
    .sample = sample_clip,
};

const nninfer_layer_type *const arithmetic_layers[] = {
    &add_type, &sub_type, &mul_type, &div_type,  &fmod_type, &mod_type,
    &min_type, &max_type, &pow_type, &clip_type, NULL,
};
