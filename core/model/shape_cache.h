/* The graphs of a model with open sizes. Each is built for a capacity, and serves the calls in its
 * bucket that meet its conditions. They are immutable, and share their constants. */
#ifndef NN_MODEL_SHAPE_CACHE_H
#define NN_MODEL_SHAPE_CACHE_H

#include "core/model/model.h"
#include "core/model/valid_region.h"

/* How many graphs are kept that no session holds. */
enum { NN_MAX_IDLE_GRAPHS = 16 };

/* How calls of some shapes run. */
typedef struct nn_shape_binding {
    const nninfer_shape *shapes; /* by input; these two live as long as the model */
    const nninfer_port *ports;   /* as the caller sees them, inputs first */
    nninfer_model *bucket;
    const char *why_exact; /* NULL if the bucket serves other shapes too */
    nninfer_short_text reason;
    int32_t values[]; /* of the bucket's formulas, for its kernels */
} nn_shape_binding;

/* For a model whose graph has a source. It also opens the sizes of the model's ports. */
nninfer_status nn_shape_cache_create(nninfer_model *model, const nninfer_model_options *options);
void nn_shape_cache_free(struct nn_shape_cache *cache);

/* How many graphs it holds. */
size_t nn_shape_cache_count(struct nn_shape_cache *cache);

/* The shapes must suit the model's ports. With `exact`, the bucket has no padding. The caller frees
 * the binding, which holds a reference to its bucket. */
nninfer_status nn_shape_cache_bind(nninfer_model *model, const nninfer_shape *shapes, bool exact,
                                   nn_shape_binding **binding);
void nn_shape_binding_free(nn_shape_binding *binding);

/* Where `rows` of the caller's rows lie in those of the bucket's port. */
nn_valid_region nn_binding_region(const nn_shape_binding *binding, size_t port, size_t rows);

#endif
