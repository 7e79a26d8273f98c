/* Recognises norms that an exporter spelt as arithmetic. A layer norm is found in two steps, as
 * the RMS norm of a centred value. Its weight and bias stay maps, which fold into its store. */
#include "layers/common/sizes.h"
#include "layers/normalize/normalize.h"

/* The value whose mean over the last axis this is, or NULL. */
static const nninfer_value *averaged(const nninfer_value *mean) {
    const nninfer_node *node = made_by(mean, "reduce_mean");
    /* A reduction serves many widths, and a norm only one. */
    if (!node || node->inputs[0]->shape.rank == 0 || open_width(node->inputs[0]).formula)
        return NULL;
    nninfer_shape wanted = node->inputs[0]->shape;
    wanted.dims[wanted.rank - 1] = 1;
    return nninfer_shape_equal(&mean->shape, &wanted) ? node->inputs[0] : NULL;
}

/* The x of x - mean(x), or NULL. */
static const nninfer_value *uncentred(const nninfer_value *value) {
    const nninfer_node *node = made_by(value, "sub");
    return node && averaged(node->inputs[1]) == node->inputs[0] ? node->inputs[0] : NULL;
}

/* An exporter may centre a value twice: for the variance, and for the result. */
static bool same_value(const nninfer_value *a, const nninfer_value *b) {
    return a == b || (uncentred(a) && uncentred(a) == uncentred(b));
}

static const nninfer_value *base_of_power(const nninfer_value *value, double exponent) {
    const nninfer_node *node = made_by(value, "pow");
    return node && is_number(node->inputs[1], exponent) ? node->inputs[0] : NULL;
}

static const nninfer_value *under_root(const nninfer_value *value) {
    return made_by(value, "sqrt") ? value->producer->inputs[0] : base_of_power(value, 0.5);
}

static const nninfer_value *under_inverse_root(const nninfer_value *value) {
    const nninfer_node *node = value->producer;
    if (is_a(node, "reciprocal"))
        return under_root(node->inputs[0]);
    if (is_a(node, "div") && is_number(node->inputs[0], 1))
        return under_root(node->inputs[1]);
    return base_of_power(value, -0.5);
}

/* The RMS norm of x, if `radicand` is mean(x * x) + epsilon. Squares by pow are products by now. */
static const nninfer_value *match_rms_norm(nninfer_graph *graph, const nninfer_node *node,
                                           const nninfer_value *x, const nninfer_value *radicand) {
    const nninfer_node *sum = made_by(radicand, "add");
    if (!sum || x->type != NNINFER_FLOAT32 || !nninfer_shape_equal(&x->shape, &node->output->shape))
        return NULL;
    for (size_t i = 0; i < 2; i++) {
        const nninfer_node *square = made_by(averaged(sum->inputs[i]), "mul");
        double epsilon = 0;
        if (square && same_value(square->inputs[0], x) && same_value(square->inputs[1], x) &&
            is_scalar(sum->inputs[1 - i], &epsilon) && epsilon >= 0 && epsilon <= 1)
            return add_norm(graph, "rms_norm", x, epsilon);
    }
    return NULL;
}

const nninfer_value *normalize_find_rms_norm(nninfer_graph *graph, const nninfer_node *node) {
    if (is_a(node, "div"))
        return match_rms_norm(graph, node, node->inputs[0], under_root(node->inputs[1]));
    const nninfer_value *norm = NULL;
    for (size_t i = 0; i < 2 && is_a(node, "mul") && !norm; i++)
        norm =
            match_rms_norm(graph, node, node->inputs[i], under_inverse_root(node->inputs[1 - i]));
    return norm;
}

const nninfer_value *normalize_find_layer_norm(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_value *x = is_a(node, "rms_norm") ? uncentred(node->inputs[NORM_X]) : NULL;
    return x ? nninfer_add_node(graph, "layer_norm", NNINFER_INPUTS(x, node->inputs[NORM_WEIGHT]),
                                node->settings)
             : NULL;
}
