/* A model: a finished graph, shared by reference count. */
#ifndef NN_MODEL_MODEL_H
#define NN_MODEL_MODEL_H

#include "core/bundle/bundle.h"
#include "core/model/source.h"
#include "core/passes/passes.h"

#include <stdatomic.h>

struct nninfer_model {
    nninfer_graph graph;
    atomic_size_t references;
    struct nn_shape_cache *shapes; /* if it has open sizes; its own graph then never runs */
    int64_t state_capacity;        /* 0 for no limit */
    nn_arena file_names;
    const char **files; /* on disk, that it was read from */
    size_t file_count;
    nn_bundle *bundle; /* if it was read from one, or may be saved as one */
};

nninfer_status nn_check_model_options(const nninfer_model_options *options);

/* nninfer_model_build for one graph, from options that are whole and checked. */
nninfer_status nn_model_make(const char *name, void (*build)(nninfer_graph *graph, void *user),
                             void *user, const nninfer_model_options *options,
                             nninfer_model **result);
void nn_model_free(nninfer_model *model);

nninfer_model *nn_model_retain(nninfer_model *model);

/* nninfer_model_release for a model that has no shape cache. */
void nn_model_drop(nninfer_model *model);

/* What is saved of a model never replaces a file that it was read from. */
nninfer_status nn_model_check_target(const nninfer_model *model, const char *path);

/* The same for a file and its weights. The caller did not name those, so they replace only the
 * weights of an earlier `path`: model.safetensors beside model.onnx is likely its state dict. */
nninfer_status nn_model_check_pair(const nninfer_model *model, const char *path,
                                   const char *weights);

/* The caller's hint for an input, or NULL. */
const nninfer_shape *nn_hint_for(const nninfer_model_options *options, const char *name,
                                 bool first);

#endif
