/* When a product may skip the inputs that are zero. */
#include "layers/product/product.h"

bool product_input_often_zero(const nninfer_node *node) {
    const nninfer_node *producer = node->inputs[PRODUCT_X]->producer;
    while (producer && producer->type->view)
        producer = producer->inputs[0]->producer;
    return producer && producer->type->map.often_zero;
}
