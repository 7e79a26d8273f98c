/* When a product may skip the inputs that are zero. */
#include "layers/dense/stages.h"

bool dense_input_often_zero(const nninfer_node *node) {
    const nninfer_node *producer = node->inputs[DENSE_X]->producer;
    while (producer && producer->type->view)
        producer = producer->inputs[0]->producer;
    return producer && producer->type->map.often_zero;
}
