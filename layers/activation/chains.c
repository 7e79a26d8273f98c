/* Recognises activations that an exporter spelt as arithmetic. A chain is multiplied out into a
 * polynomial, so the order and grouping of its operands do not matter. */
#include "layers/activation/activation.h"
#include "layers/common/nodes.h"

#include <float.h>
#include <math.h>

enum { MAX_DEPTH = 6, X_POWERS = 4, GATE_POWERS = 2, TERMS = X_POWERS * GATE_POWERS };

/* In x and a gate: of[X_POWERS * g + p] is the coefficient of gate^g x^p. */
typedef struct {
    double of[TERMS];
} polynomial;

enum { ONE = 0, X = 1, X_CUBED = 3, GATE = X_POWERS, X_GATE = GATE + X };

typedef struct {
    const nninfer_value *x, *gate;
} variables;

static bool is_arithmetic(const nninfer_node *node) {
    return is_a(node, "add") || is_a(node, "sub") || is_a(node, "mul") || is_a(node, "div");
}

static bool multiply(const polynomial *a, const polynomial *b, polynomial *product) {
    for (int i = 0; i < TERMS; i++)
        for (int k = 0; k < TERMS; k++) {
            if (a->of[i] == 0 || b->of[k] == 0)
                continue;
            if (i % X_POWERS + k % X_POWERS >= X_POWERS || i + k >= TERMS)
                return false;
            product->of[i + k] += a->of[i] * b->of[k];
        }
    return true;
}

/* False if `value` depends on anything else, or its degree is too high. */
static bool expand(const nninfer_value *value, variables in, int depth, polynomial *result) {
    *result = (polynomial){0};
    if (value == in.x || value == in.gate) {
        result->of[value == in.x ? X : GATE] = 1;
        return true;
    }
    if (is_scalar(value, &result->of[ONE]))
        return true;
    const nninfer_node *node = value->producer;
    polynomial a, b;
    if (depth == 0 || !is_arithmetic(node) || !expand(node->inputs[0], in, depth - 1, &a) ||
        !expand(node->inputs[1], in, depth - 1, &b))
        return false;
    if (is_a(node, "mul"))
        return multiply(&a, &b, result);
    if (is_a(node, "div"))
        return node->inputs[1]->data && multiply(&a, &(polynomial){{1 / b.of[ONE]}}, result);
    for (int i = 0; i < TERMS; i++)
        result->of[i] = is_a(node, "add") ? a.of[i] + b.of[i] : a.of[i] - b.of[i];
    return true;
}

/* Exporters write constants such as the square root of 2 with six digits or more. */
static bool same(const polynomial *a, const polynomial *b) {
    for (int i = 0; i < TERMS; i++)
        if (!(fabs(a->of[i] - b->of[i]) <= 5e-6 * fabs(b->of[i])))
            return false;
    return true;
}

/* The nearest value under the arithmetic that has this type and no other use. */
static const nninfer_value *find_gate(const nninfer_value *value, const char *type, int depth) {
    if (made_by(value, type))
        return value->uses == 1 ? value : NULL;
    if (depth == 0 || !is_arithmetic(value->producer))
        return NULL;
    for (size_t i = 0; i < 2; i++)
        if (made_by(value->producer->inputs[i], type) && value->producer->inputs[i]->uses == 1)
            return value->producer->inputs[i];
    const nninfer_value *gate = find_gate(value->producer->inputs[0], type, depth - 1);
    return gate ? gate : find_gate(value->producer->inputs[1], type, depth - 1);
}

/* Finds the x for which the node computes `outer`, where the gate is `type` applied to a
 * polynomial in x, which it puts in `inner`. */
static const nninfer_value *find_gated(const nninfer_node *node, const char *type,
                                       const polynomial *outer, polynomial *inner) {
    const nninfer_value *gate =
        is_arithmetic(node) ? find_gate(node->output, type, MAX_DEPTH) : NULL;
    if (!gate)
        return NULL;
    const nninfer_value *argument = gate->producer->inputs[0], *x = argument;
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        polynomial whole;
        if (expand(node->output, (variables){x, gate}, MAX_DEPTH, &whole) && same(&whole, outer) &&
            expand(argument, (variables){x}, MAX_DEPTH, inner))
            return nninfer_shape_equal(&x->shape, &node->output->shape) ? x : NULL;
        if (!is_arithmetic(x->producer))
            break;
        x = x->producer->inputs[x->producer->inputs[0]->data != NULL];
    }
    return NULL;
}

const nninfer_value *activation_find_silu(nninfer_graph *graph, const nninfer_node *node) {
    polynomial inner = {0};
    const nninfer_value *x = find_gated(node, "sigmoid", &(polynomial){{[X_GATE] = 1}}, &inner);
    double alpha = inner.of[X];
    if (!x || !same(&inner, &(polynomial){{[X] = alpha}}) || !(fabs(alpha) <= FLT_MAX))
        return NULL;
    return nninfer_add_node(graph, "silu", &x, 1, NNINFER_SETTINGS({"alpha", .number = alpha}));
}

const nninfer_value *activation_find_gelu(nninfer_graph *graph, const nninfer_node *node) {
    static const polynomial outer = {{[X] = 0.5, [X_GATE] = 0.5}};
    polynomial inner = {0};
    const nninfer_value *x = find_gated(node, "erf", &outer, &inner);
    if (x && same(&inner, &(polynomial){{[X] = M_SQRT1_2}}))
        return add_unary(graph, "gelu", x);
    double slope = sqrt(2 / M_PI);
    x = find_gated(node, "tanh", &outer, &inner);
    if (!x || !same(&inner, &(polynomial){{[X] = slope, [X_CUBED] = 0.044715 * slope}}))
        return NULL;
    return nninfer_add_node(graph, "gelu", &x, 1, NNINFER_SETTINGS({"approximate", .number = 1}));
}

const nninfer_value *activation_find_relu(nninfer_graph *graph, const nninfer_node *node) {
    for (size_t i = 0; i < 2 && is_a(node, "max"); i++) {
        const nninfer_value *x = node->inputs[i];
        if (x->type == NNINFER_FLOAT32 && is_number(node->inputs[1 - i], 0) &&
            nninfer_shape_equal(&x->shape, &node->output->shape))
            return add_unary(graph, "relu", x);
    }
    return NULL;
}
