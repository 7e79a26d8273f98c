/* A model: a finished graph, shared by reference count. */
#ifndef NN_MODEL_MODEL_H
#define NN_MODEL_MODEL_H

#include "core/passes/passes.h"

#include <stdatomic.h>

struct nninfer_model {
    nninfer_graph graph;
    atomic_size_t references;
    struct nn_family *family; /* if it has open sizes; its own graph then never runs */
    nn_arena file_names;
    const char **files; /* on disk, that it was read from */
    size_t file_count;
};

nninfer_model *nn_model_retain(nninfer_model *model);

/* The caller's hint for an input, or NULL. */
const nninfer_shape *nn_hint_for(const nninfer_model_options *options, const char *name,
                                 bool first);

#endif
