/* Where a sign matters, a uint64 cannot be computed as an int64. */
#ifndef NN_LAYERS_COMMON_UNSIGNED_H
#define NN_LAYERS_COMMON_UNSIGNED_H

#include "nninfer/layer.h"

/* Such a layer type takes it as it is, and then either orders it or refuses it. */
#define TAKES_UINT64 .takes_types = NNINFER_TYPE_BIT(NNINFER_UINT64)

/* A number that is ordered among int64 as x is in the type of the node's inputs. */
static inline int64_t ordered(const nninfer_node *node, int64_t x) {
    return node->inputs[0]->type == NNINFER_UINT64 ? x ^ INT64_MIN : x;
}

static inline nninfer_status refuse_uint64(const nninfer_node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i]->type == NNINFER_UINT64)
            return nninfer_fail(NNINFER_ERROR_MODEL, "%s does not take uint64", node->type->name);
    return NNINFER_OK;
}

#endif
