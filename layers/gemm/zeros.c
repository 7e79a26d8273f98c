/* When a GEMM may skip the inputs that are zero. */
#include "layers/gemm/gemm.h"

#include "layers/common/nodes.h"

static const nninfer_node *maker_of(const nninfer_value *value) {
    const nninfer_node *producer = value->producer;
    while (producer && producer->type->view)
        producer = producer->inputs[0]->producer;
    return producer;
}

static bool rectifies(const nninfer_node *node) { return node && node->type->map.often_zero; }

/* As after a skip connection from an earlier ReLU: that term is never negative, and grows. */
static bool takes_rectified_term(const nninfer_node *node) {
    const nninfer_node *sum = maker_of(node->inputs[0]);
    return is_a(sum, "add") &&
           (rectifies(maker_of(sum->inputs[0])) || rectifies(maker_of(sum->inputs[1])));
}

bool gemm_input_often_zero(const nninfer_node *node) {
    const nninfer_node *producer = maker_of(node->inputs[GEMM_X]);
    return rectifies(producer) && !takes_rectified_term(producer) &&
           !nninfer_is_replaceable(node->inputs[GEMM_WEIGHT]); /* it may not stay finite */
}

void gemm_define_skipping(const nninfer_node *node, const nninfer_stage_plan *plan,
                          nninfer_macros *macros) {
    gemm_define(node, plan, macros);
    nninfer_define_int(macros, "SKIP_ZEROS", nninfer_is_finite(node->inputs[GEMM_WEIGHT]));
}
