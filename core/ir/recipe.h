/* How a constant is worked out from others: a copy of the node that was folded to make it, which
 * outlives the node's graph. */
#ifndef NN_IR_RECIPE_H
#define NN_IR_RECIPE_H

#include "nninfer/layer.h"

/* Names a constant by what it is, and not by where it lies, so it is the same in every process. */
typedef struct {
    uint64_t low, high;
} nn_key;

static inline bool nn_key_equal(nn_key a, nn_key b) { return a.low == b.low && a.high == b.high; }

/* A key for `key` followed by these bytes. */
nn_key nn_key_extend(nn_key key, const void *data, size_t bytes);
nn_key nn_key_with_shape(nn_key key, const nninfer_shape *shape);

typedef struct {
    nninfer_type type;
    nninfer_shape shape;
    struct nn_blob *blob; /* of an input; NULL if it is left out */
} nn_recipe_tensor;

typedef struct {
    const nninfer_layer_type *type;
    nninfer_setting *settings;
    size_t input_count, output_count;
    size_t output;              /* the one that is wanted */
    nn_recipe_tensor tensors[]; /* the inputs, and then the outputs */
} nn_recipe;

/* One block from malloc, or NULL. It takes no references to the inputs' blobs. */
nn_recipe *nn_recipe_make(const nninfer_node *node, size_t output);

/* Covers all of the recipe but its inputs' contents. */
nn_key nn_recipe_digest(const nn_recipe *recipe);

nninfer_status nn_recipe_run(const nn_recipe *recipe, const void *const *inputs, void *output);

#endif
