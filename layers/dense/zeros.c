/* When a product may skip the inputs that are zero. */
#include "layers/dense/stages.h"

#include <math.h>

bool dense_input_often_zero(const nninfer_node *node) {
    const nninfer_node *producer = node->inputs[DENSE_X]->producer;
    while (producer && producer->type->view)
        producer = producer->inputs[0]->producer;
    return producer && producer->type->map.often_zero;
}

bool dense_may_skip_zeros(const nninfer_node *node) {
    const nninfer_value *weight = node->inputs[DENSE_WEIGHT];
    bool finite = true;
    for (int64_t i = 0; i < weight->count; i++)
        finite &= isfinite(((const float *)weight->data)[i]) != 0;
    return finite;
}
