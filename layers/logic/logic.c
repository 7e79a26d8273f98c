/* Comparisons, boolean operators and selection. */
#include "layers/common/pair.h"
#include "layers/common/sizes.h"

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
#define BINARY(NAME, about, test, sizes, ...) \
    PAIR_REFERENCES(NAME, test, (a = ordered(node, a), b = ordered(node, b), test)) \
    static const nninfer_layer_type NAME##_type = {.size = sizeof(nninfer_layer_type), \
                                                   .name = #NAME, \
                                                   .help = about, \
                                                   .operands = pair_operands, \
                                                   .takes_masks = true, \
                                                   .map = {#test, .evaluate = NAME##_real, \
                                                           .evaluate_integers = NAME##_integer, \
                                                           .evaluate_sizes = (sizes)}, \
                                                   __VA_ARGS__}

#define COMPARISON(NAME, test, size_test, ...) \
    PAIR_SIZES(NAME, NUMBER(size_test)) \
    BINARY(NAME, "Whether " #test, test, NAME##_sizes, .infer = infer_test, TAKES_UINT64, \
           .onnx = NNINFER_ONNX(__VA_ARGS__))

#define CONNECTIVE(NAME, about, test, onnx_name) \
    static const nninfer_value *sample_##NAME(nninfer_graph *graph, const nninfer_value *x) { \
        return add_binary(graph, #NAME, sample_bits(graph, x, 1), sample_bits(graph, x, 2)); \
    } \
    BINARY(NAME, about, test, NULL, .infer = infer_boolean, .sample = sample_##NAME, \
           .onnx = NNINFER_ONNX({onnx_name, .inputs = 2}))

COMPARISON(equal, a == b, nninfer_size_equal(a, b), {"Equal", .inputs = 2});
COMPARISON(less, a < b, nninfer_size_less(a, b), {"Less", .inputs = 2});
COMPARISON(less_equal, a <= b, !nninfer_size_less(b, a), {"LessOrEqual", .inputs = 2});
COMPARISON(greater, a > b, nninfer_size_less(b, a), {"Greater", .inputs = 2});
COMPARISON(greater_equal, a >= b, !nninfer_size_less(a, b), {"GreaterOrEqual", .inputs = 2});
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
    .onnx = NNINFER_ONNX({"Not", .since = 1}),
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

static nninfer_size where_sizes(const nninfer_node *node, const nninfer_size *x) {
    return x[0].value ? x[1] : x[2];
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
    .map = {"condition ? a : b", .evaluate = where_real, .evaluate_integers = where_integer,
            .evaluate_sizes = where_sizes},
    .takes_masks = true,
    .sample = sample_where,
    .onnx = NNINFER_ONNX({"Where", .inputs = 3}),
};

const nninfer_layer_type *const logic_types_layers[] = {
    &equal_type, &less_type, &less_equal_type, &greater_type, &greater_equal_type,
    &and_type,   &or_type,   &xor_type,        &not_type,     &where_type,
    NULL,
};
