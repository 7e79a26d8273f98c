/* The chain rule, and the two maps that derivatives are written with. */
#include "layers/derivative/derivative.h"

static double mul_or_zero(const nninfer_node *node, const double *x) {
    return x[0] == 0 || x[1] == 0 ? 0 : x[0] * x[1];
}

static nninfer_status infer_float(const nninfer_node *node, nninfer_type *type,
                                  nninfer_shape *shape) {
    *type = NNINFER_FLOAT32;
    return NNINFER_OK;
}

/* A Jacobian starts as the identity, whose zeros must stay so beside an infinite slope. So must
 * those of a branch that is not taken, beside its NaN. */
static const nninfer_layer_type mul_or_zero_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "mul_or_zero",
    .help = "a * b, but 0 where either is 0, even if the other is infinite or NaN",
    .operands = (const nninfer_operand[]){{"a", 0, "a derivative"},
                                          {"b", 0, "another, broadcast with the first"},
                                          {0}},
    .map = {"(a == 0.0f) | (b == 0.0f) ? (floatv)(0.0f) : a * b", .operations = 3,
            .evaluate = mul_or_zero},
    .infer = infer_float,
};

static double if_less(const nninfer_node *node, const double *x) {
    return x[0] < x[1] ? x[2] : x[3];
}

/* Unlike `less` and `where`, it has no bool, and so works on whole vectors. */
static const nninfer_layer_type if_less_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "if_less",
    .help = "yes where a < b, else no",
    .operands = (const nninfer_operand[]){{"a", 0, "the first to compare"},
                                          {"b", 0, "the second"},
                                          {"yes", 0, "the values where it is less"},
                                          {"no", 0, "the other values"},
                                          {0}},
    .map = {"a < b ? yes : no", .evaluate = if_less, .jumps = 1},
};

static const nninfer_value *add(nninfer_graph *graph, const nninfer_value *a,
                                const nninfer_value *b) {
    return ADD(a, b);
}

static const nninfer_value *multiply(nninfer_graph *graph, const nninfer_value *a,
                                     const nninfer_value *b) {
    return CHAIN(a, b);
}

static const nninfer_value *transpose(nninfer_graph *graph, const nninfer_value *matrix) {
    return APPLY("transpose", matrix);
}

static const nninfer_value *chain_slope(nninfer_graph *graph, const nninfer_node *node,
                                        size_t input) {
    return node->inputs[1 - input];
}

static const nninfer_value *if_less_slope(nninfer_graph *graph, const nninfer_node *node,
                                          size_t input) {
    return input < 2
               ? NULL
               : IF_LESS(node->inputs[0], node->inputs[1], SCALAR(input == 2), SCALAR(input == 3));
}

/* A slope of 1 or 0, as relu's is, waits for its cotangent as a bool, so a GPU has room for more
 * tiles at once. */
static const nninfer_value *find_mask(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_node *slope =
        is_a(node, "mul_or_zero") ? made_by(node->inputs[1], "if_less") : NULL;
    if (!slope || slope->output->count != node->output->count || slope->output->uses != 1 ||
        !is_number(slope->inputs[2], 1) || !is_number(slope->inputs[3], 0))
        return NULL;
    const nninfer_value *mask = add_binary(graph, "less", slope->inputs[0], slope->inputs[1]);
    return nninfer_add_node(graph, "where", NNINFER_INPUTS(mask, node->inputs[0], SCALAR(0)), NULL);
}

static const nninfer_layer_type rules = {
    .size = sizeof(nninfer_layer_type),
    .name = "derivative",
    .rewrites = NNINFER_REWRITES({"find_mask", find_mask}),
    .derivatives = NNINFER_DERIVATIVES({"mul_or_zero", chain_slope}, {"if_less", if_less_slope}),
    .chain_rule = &(const nninfer_chain_rule){add, multiply, add_reshape, add_broadcast, transpose},
};

const nninfer_layer_type *const derivative_layers[] = {
    &mul_or_zero_type,      &if_less_type,     &rules, &derivative_slopes, &derivative_products,
    &derivative_reductions, &derivative_moves, NULL,
};
