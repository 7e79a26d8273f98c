/* A model for devices whose largest buffer is smaller than some layer's weights. */
#ifndef NN_MODEL_SPLIT_H
#define NN_MODEL_SPLIT_H

#include "core/model/model.h"

typedef struct {
    bool (*too_large)(const nninfer_node *node, const void *user);
    const void *user;
} nn_splitting;

/* A model with the same ports, layers and results, in which the types have split the nodes that
 * were too large. It borrows from `model`, which must outlive it. If nothing needs
 * splitting, or can be split, it is `model` with a further reference. */
nninfer_status nn_model_split(nninfer_model *model, const nn_splitting *splitting,
                              nninfer_model **result);

#endif
