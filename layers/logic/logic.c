/* Comparisons, boolean operators, selection and casts. */
#include "layers/common/onnx.h"
#include "layers/common/pair.h"

#include <math.h>

static nninfer_status infer_test(const nninfer_node *node, nninfer_type *type,
                                 nninfer_shape *shape) {
    *type = NNINFER_BOOL;
    return check_same_types(node, 0);
}

static nninfer_status check_bool(const nninfer_node *node, const char *what) {
    if (node->inputs[0]->type == NNINFER_BOOL)
        return NNINFER_OK;
    return nninfer_fail(NNINFER_ERROR_MODEL, "%s takes %s, not %s", node->type->name, what,
                        nninfer_type_name(node->inputs[0]->type));
}

static nninfer_status infer_boolean(const nninfer_node *node, nninfer_type *type,
                                    nninfer_shape *shape) {
    nninfer_status status = check_bool(node, "bool");
    return status == NNINFER_OK ? check_same_types(node, 0) : status;
}

/* Whether each element of x exceeds a random number. */
static const nninfer_value *sample_bits(nninfer_graph *graph, const nninfer_value *x,
                                        uint64_t seed) {
    return add_binary(graph, "greater", x, nninfer_add_random(graph, &x->shape, seed, -2, 2));
}

/* Defines NAME_type from `test`, an expression over a and b that C and OpenCL C read alike. */
#define BINARY(NAME, about, test, ...) \
    PAIR_REFERENCES(NAME, test, test) \
    static const nninfer_layer_type NAME##_type = { \
        .size = sizeof(nninfer_layer_type), \
        .name = #NAME, \
        .help = about, \
        .operands = pair_operands, \
        .map = {#test, .evaluate = NAME##_real, .evaluate_integers = NAME##_integer}, \
        __VA_ARGS__}

#define COMPARISON(NAME, test, ...) \
    BINARY(NAME, "Whether " #test, test, .infer = infer_test, .onnx = NNINFER_ONNX(__VA_ARGS__))

#define CONNECTIVE(NAME, about, test, onnx_name) \
    static const nninfer_value *sample_##NAME(nninfer_graph *graph, const nninfer_value *x) { \
        return add_binary(graph, #NAME, sample_bits(graph, x, 1), sample_bits(graph, x, 2)); \
    } \
    BINARY(NAME, about, test, .infer = infer_boolean, .sample = sample_##NAME, \
           .onnx = NNINFER_ONNX({onnx_name, .inputs = 2}))

/* Integers are compared as integers, since float32 cannot tell large ones apart. */
static const nninfer_value *exceeds(nninfer_graph *graph, const nninfer_value *x, float threshold) {
    if (x->type == NNINFER_FLOAT32 || !(fabsf(threshold) < 0x1p63F)) {
        x = add_cast(graph, x, NNINFER_FLOAT32);
        return add_binary(graph, "greater", x, nninfer_add_scalar(graph, threshold));
    }
    x = add_cast(graph, x, NNINFER_INT64);
    return add_binary(graph, "greater", x, add_int64(graph, (int64_t)floorf(threshold)));
}

static const nninfer_value *map_binarizer(nninfer_onnx_node *node) {
    const nninfer_value *x = node->inputs[0];
    return add_cast(node->graph, exceeds(node->graph, x, nninfer_onnx_float(node, "threshold", 0)),
                    x->type);
}

static const nninfer_value *map_is_nan(nninfer_onnx_node *node) {
    return add_unary(node->graph, "not",
                     add_binary(node->graph, "equal", node->inputs[0], node->inputs[0]));
}

/* Nothing equals NaN, which so stands for a side that is not wanted. */
static const nninfer_value *map_is_inf(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    float low = nninfer_onnx_int(node, "detect_negative", 1) ? -INFINITY : NAN;
    float high = nninfer_onnx_int(node, "detect_positive", 1) ? INFINITY : NAN;
    const nninfer_value *x = node->inputs[0];
    const nninfer_value *is_low = add_binary(graph, "equal", x, nninfer_add_scalar(graph, low));
    const nninfer_value *is_high = add_binary(graph, "equal", x, nninfer_add_scalar(graph, high));
    return add_binary(graph, "or", is_low, is_high);
}

COMPARISON(equal, a == b, {"Equal", .inputs = 2}, {"IsNaN", map_is_nan}, {"IsInf", map_is_inf});
COMPARISON(less, a < b, {"Less", .inputs = 2});
COMPARISON(less_equal, a <= b, {"LessOrEqual", .inputs = 2});
COMPARISON(greater, a > b, {"Greater", .inputs = 2},
           {"Binarizer", map_binarizer, .domain = NNINFER_ONNX_ML});
COMPARISON(greater_equal, a >= b, {"GreaterOrEqual", .inputs = 2});
CONNECTIVE(and, "Whether both are true", a != 0 && b != 0, "And");
CONNECTIVE(or, "Whether either is true", a != 0 || b != 0, "Or");
CONNECTIVE(xor, "Whether exactly one is true", (a != 0) != (b != 0), "Xor");

static double not_real(const nninfer_node *node, const double *x) { return x[0] == 0; }
static int64_t not_integer(const nninfer_node *node, const int64_t *x) { return x[0] == 0; }

static const nninfer_value *sample_not(nninfer_graph *graph, const nninfer_value *x) {
    return add_unary(graph, "not", sample_bits(graph, x, 1));
}

static const nninfer_layer_type not_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "not",
    .help = "Whether x is false",
    .infer = infer_boolean,
    .map = {"x == 0", .evaluate = not_real, .evaluate_integers = not_integer},
    .sample = sample_not,
    .onnx = NNINFER_ONNX({"Not"}),
};

static nninfer_status infer_where(const nninfer_node *node, nninfer_type *type,
                                  nninfer_shape *shape) {
    *type = node->inputs[1]->type;
    nninfer_status status = check_bool(node, "a bool condition");
    return status == NNINFER_OK ? check_same_types(node, 1) : status;
}

static double where_real(const nninfer_node *node, const double *x) {
    return x[0] != 0 ? x[1] : x[2];
}
static int64_t where_integer(const nninfer_node *node, const int64_t *x) {
    return x[0] ? x[1] : x[2];
}

static const nninfer_value *sample_where(nninfer_graph *graph, const nninfer_value *x) {
    const nninfer_value *condition = sample_bits(graph, x, 1);
    return nninfer_add_node(graph, "where",
                            NNINFER_INPUTS(condition, x, nninfer_add_scalar(graph, 7)), NULL);
}

static const nninfer_layer_type where_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "where",
    .help = "a where the condition holds, else b",
    .operands =
        (const nninfer_operand[]){
            {"condition", 0, "bool"},
            {"a", 0, "the values where it is true"},
            {"b", 0, "the values where it is false"},
            {0},
        },
    .infer = infer_where,
    .map = {"condition ? a : b", .evaluate = where_real, .evaluate_integers = where_integer},
    .sample = sample_where,
    .onnx = NNINFER_ONNX({"Where", .inputs = 3}),
};

static nninfer_status infer_cast(const nninfer_node *node, nninfer_type *type,
                                 nninfer_shape *shape) {
    *type = (nninfer_type)node->settings[0].number;
    return NNINFER_OK;
}

/* Drivers differ on what a saturating conversion makes of NaN and of the limits themselves. */
static const char *cast_expression(const nninfer_node *node) {
    nninfer_type from = node->inputs[0]->type, to = node->output->type;
    if (to == NNINFER_BOOL || from == NNINFER_BOOL)
        return "x != 0";
    if (from != NNINFER_FLOAT32 || to == NNINFER_FLOAT32)
        return "x";
    return to == NNINFER_INT64
               ? "x != x ? 0 : x >= 0x1p63f ? LONG_MAX : x < -0x1p63f ? LONG_MIN : (long)x"
               : "x != x ? 0 : x >= 0x1p31f ? INT_MAX : x < -0x1p31f ? INT_MIN : (int)x";
}

/* Core converts a result to the output's type. */
static double cast_real(const nninfer_node *node, const double *x) { return *x; }
static int64_t cast_integer(const nninfer_node *node, const int64_t *x) { return *x; }

static const nninfer_value *drop_idle_cast(nninfer_graph *graph, const nninfer_node *node) {
    bool idle = is_a(node, "cast") && node->inputs[0]->type == node->output->type;
    return idle ? node->inputs[0] : NULL;
}

static const nninfer_value *sample_cast(nninfer_graph *graph, const nninfer_value *x) {
    return add_cast(graph, x, NNINFER_INT32);
}

static const nninfer_value *map_cast_to(nninfer_onnx_node *node, nninfer_type to) {
    /* These two concern 8-bit floats alone. */
    nninfer_onnx_has(node, "saturate");
    nninfer_onnx_has(node, "round_mode");
    return add_onnx_cast(node->graph, node->inputs[0], to);
}

static const nninfer_value *map_cast(nninfer_onnx_node *node) {
    if (!nninfer_onnx_has(node, "to"))
        return nninfer_graph_fail(node->graph, "the attribute 'to' is missing");
    return map_cast_to(node, nninfer_onnx_type(node, "to", NNINFER_FLOAT32));
}

static const nninfer_value *map_cast_like(nninfer_onnx_node *node) {
    return map_cast_to(node, node->inputs[1]->type);
}

static const nninfer_layer_type cast_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "cast",
    .help = "Converts to another type. A real is truncated and saturated, and NaN becomes 0",
    .attributes =
        (const nninfer_attribute[]){
            {"to", NNINFER_ATTRIBUTE_CHOICE, "the type of the result", .required = true,
             .choices = (const char *const[]){"float32", "int64", "int32", "bool", NULL}},
            {0},
        },
    .infer = infer_cast,
    .map = {.choose_expression = cast_expression,
            .operations = 2,
            .evaluate = cast_real,
            .evaluate_integers = cast_integer},
    .rewrite = drop_idle_cast,
    .sample = sample_cast,
    .onnx = NNINFER_ONNX({"Cast", map_cast}, {"CastLike", map_cast_like, .inputs = 2}),
};

const nninfer_layer_type *const logic_layers[] = {
    &equal_type, &less_type, &less_equal_type, &greater_type, &greater_equal_type, &and_type,
    &or_type,    &xor_type,  &not_type,        &where_type,   &cast_type,          NULL,
};
