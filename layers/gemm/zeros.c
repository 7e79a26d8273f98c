/* When a GEMM may skip the inputs that are zero. */
#include "layers/gemm/gemm.h"

#include "layers/common/nodes.h"

static bool is_rectified(const nninfer_value *value) {
    const nninfer_node *producer = under_views(value)->producer;
    return producer && producer->type->map.often_zero;
}

/* As after a skip connection from an earlier ReLU: that term is never negative, and grows. */
static bool takes_rectified_term(const nninfer_node *node) {
    const nninfer_node *sum = made_by(under_views(node->inputs[0]), "add");
    return sum && (is_rectified(sum->inputs[0]) || is_rectified(sum->inputs[1]));
}

bool gemm_input_often_zero(const nninfer_node *node) {
    const nninfer_value *x = under_views(node->inputs[GEMM_X]);
    return is_rectified(x) && !takes_rectified_term(x->producer) &&
           !nninfer_is_replaceable(node->inputs[GEMM_WEIGHT]); /* it may not stay finite */
}

void gemm_define_skipping(const nninfer_node *node, const nninfer_stage_plan *plan,
                          nninfer_macros *macros) {
    gemm_define(node, plan, macros);
    nninfer_define_int(macros, "SKIP_ZEROS", nninfer_is_finite(node->inputs[GEMM_WEIGHT]));
}
