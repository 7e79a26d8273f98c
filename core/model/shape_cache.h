/* The graphs of a model with open sizes. Each is built for a capacity, and serves the calls in its
 * bucket that meet its conditions. They are immutable, and share their constants. */
#ifndef NN_MODEL_SHAPE_CACHE_H
#define NN_MODEL_SHAPE_CACHE_H

#include "core/model/binding.h"

/* How many graphs are kept that no session holds. */
enum { NN_MAX_IDLE_GRAPHS = 16 };

/* For a model whose graph has a source. It also opens the sizes of the model's ports. */
nninfer_status nn_shape_cache_create(nninfer_model *model, const nninfer_model_options *options);
void nn_shape_cache_free(struct nn_shape_cache *cache);

/* How many graphs it holds. */
size_t nn_shape_cache_count(struct nn_shape_cache *cache);

/* The shapes must suit the model's ports. With `exact`, the bucket has no padding. The caller frees
 * the binding, which holds a reference to its bucket. */
nninfer_status nn_shape_cache_bind(nninfer_model *model, const nninfer_shape *shapes, bool exact,
                                   nn_shape_binding **binding);

/* A binding for the same shapes, whose graph also serves the sizes that `outgrown` has found. */
nninfer_status nn_shape_cache_rebind(nninfer_model *model, const nn_shape_binding *outgrown,
                                     nn_shape_binding **binding);

#endif
