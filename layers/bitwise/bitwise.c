/* Operators on the bits of integers. */
#include "layers/common/nodes.h"
#include "layers/common/pair.h"

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    if (*type == NNINFER_FLOAT32 || *type == NNINFER_BOOL)
        return nninfer_fail(NNINFER_ERROR_MODEL, "%s takes integers, not %s", node->type->name,
                            nninfer_type_name(*type));
    return check_same_types(node, 0);
}

static const nninfer_value *add_integers(nninfer_graph *graph, const nninfer_value *x,
                                         float scale) {
    return add_cast(graph, add_binary(graph, "mul", x, nninfer_add_scalar(graph, scale)),
                    NNINFER_INT32);
}

#define OPERATOR(NAME, about, reference, opencl, ...) \
    static int64_t NAME##_integer(const nninfer_node *node, const int64_t *x) { \
        uint64_t a = (uint64_t)x[0], b = (uint64_t)x[1]; \
        return (int64_t)(reference); \
    } \
    static const nninfer_value *sample_##NAME(nninfer_graph *graph, const nninfer_value *x) { \
        const nninfer_value *b = nninfer_add_random(graph, &x->shape, 1, -1, 9); \
        return add_binary(graph, #NAME, add_integers(graph, x, 1024), add_integers(graph, b, 8)); \
    } \
    static const nninfer_layer_type NAME##_type = { \
        .size = sizeof(nninfer_layer_type), \
        .name = #NAME, \
        .help = about, \
        .operands = pair_operands, \
        .infer = infer, \
        .map = {opencl, .evaluate_integers = NAME##_integer}, \
        .sample = sample_##NAME, \
        .onnx = __VA_ARGS__}

static const nninfer_value *map_bit_shift(nninfer_onnx_node *node) {
    const char *direction = nninfer_onnx_string(node, "direction", "");
    bool left = !strcmp(direction, "LEFT");
    if (!left && strcmp(direction, "RIGHT") != 0)
        return nninfer_graph_fail(node->graph, "its direction must be LEFT or RIGHT");
    return nninfer_add_node(node->graph, left ? "shift_left" : "shift_right", node->inputs, 2,
                            NULL);
}

static uint64_t shift_right(uint64_t a, uint64_t b, bool negative) {
    uint64_t sign = negative ? UINT64_MAX : 0;
    return (b < 64 ? (a ^ sign) >> b : 0) ^ sign;
}

OPERATOR(bitwise_and, "The bits that both have", (a & b), "a & b",
         NNINFER_ONNX({"BitwiseAnd", .inputs = 2}));
OPERATOR(bitwise_or, "The bits that either has", a | b, "a | b",
         NNINFER_ONNX({"BitwiseOr", .inputs = 2}));
OPERATOR(bitwise_xor, "The bits that exactly one has", a ^ b, "a ^ b",
         NNINFER_ONNX({"BitwiseXor", .inputs = 2}));
OPERATOR(shift_left, "a shifted left by b bits; 0 unless b is from 0 to 63", b < 64 ? a << b : 0,
         "(ulong)b < 64 ? (ulong)a << b : 0",
         NNINFER_ONNX({"BitShift", map_bit_shift, .inputs = 2}), TAKES_UINT64);
OPERATOR(shift_right, "a shifted right by b bits, with its sign; by all unless b is from 0 to 63",
         shift_right(a, b, node->output->type != NNINFER_UINT64 && x[0] < 0),
         "(ulong)b < 8 * sizeof a ? a >> b : a < 0 ? -1 : 0", NULL, TAKES_UINT64);

static int64_t not_integer(const nninfer_node *node, const int64_t *x) { return ~x[0]; }

static const nninfer_value *sample_not(nninfer_graph *graph, const nninfer_value *x) {
    return add_unary(graph, "bitwise_not", add_integers(graph, x, 1024));
}

static const nninfer_layer_type bitwise_not_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "bitwise_not",
    .help = "The bits that x lacks",
    .infer = infer,
    .map = {"~x", .evaluate_integers = not_integer},
    .sample = sample_not,
    .onnx = NNINFER_ONNX({"BitwiseNot"}),
};

const nninfer_layer_type *const bitwise_layers[] = {
    &bitwise_and_type,
    &bitwise_or_type,
    &bitwise_xor_type,
    &bitwise_not_type,
    &shift_left_type,
    &shift_right_type,
    NULL,
};
