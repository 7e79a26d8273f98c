/* The parameters of a model that were declared replaceable.
 *
 * A constant that depends on one is a recipe over it, so a revision can work it out again. Nothing
 * else may follow from its elements. Code either asks nninfer_is_replaceable and does without them,
 * or comes through nn_constant_rely, and the graph is then refused. */
#ifndef NN_IR_PARAMETERS_H
#define NN_IR_PARAMETERS_H

#include "core/base/arena.h"
#include "nninfer/layer.h"

typedef struct nn_parameter {
    nninfer_port port;
    size_t index;
    struct nn_blob *blob; /* as it was loaded; the store holds it */
} nn_parameter;

/* Part of a store. It changes only while the model's first graph is built. */
typedef struct {
    const char *const *patterns;
    size_t pattern_count;
    nn_arena arena;
    nn_parameter **at;
    size_t count;
    const char **initializers; /* the names of all an ONNX file's, replaceable or not */
    size_t initializer_count;
} nn_parameters;

/* These two enclose that time. The second fails if a pattern has matched nothing. */
void nn_parameters_begin(nninfer_graph *graph, const nninfer_model_options *options);
nninfer_status nn_parameters_end(nninfer_graph *graph, const nninfer_model_options *options);

/* Makes a constant that was just named replaceable, if it was declared so. */
void nn_parameters_admit(nninfer_graph *graph, const nninfer_value *constant, const char *name);

void nn_parameters_note_initializer(nninfer_graph *graph, const char *name);

/* An exporter merges equal weights and folds some into others. So a tensor that an ONNX file has no
 * initializer for may be part of the model, although no replacement can reach it. */
bool nn_exporter_dropped(const nn_parameters *parameters, const char *name);

/* NULL if there is none. */
const nn_parameter *nn_parameters_find(const nn_parameters *parameters, const char *name);

/* Notes that the graph is right only for the present elements of a value, which may be NULL. `why`
 * is a literal. */
void nn_constant_rely(const nninfer_value *value, const char *why);

/* The same for all that is handed to a descriptor's functions, unless they know of replacing. */
void nn_constants_entrust(const nninfer_layer_type *descriptor, const nninfer_value *const *values,
                          size_t count);
bool nn_follows_parameters(const nninfer_layer_type *descriptor);

/* Fails the graph if it relies on what may be replaced. */
void nn_parameters_check(nninfer_graph *graph);

#endif
