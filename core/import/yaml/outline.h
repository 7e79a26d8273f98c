/* The layers and names under which a finished graph is saved. */
#ifndef NN_IMPORT_YAML_OUTLINE_H
#define NN_IMPORT_YAML_OUTLINE_H

#include "core/import/names.h"
#include "core/import/weights/safetensors.h"

/* An entry of `layers`; or, if its node is a loop's, where that loop's own list starts or ends. */
typedef struct {
    const char *name;
    const nn_node *node;
    const nn_node *activation; /* or NULL */
} nn_entry;

/* How a graph is laid out in a file. Inputs, layers, constants and tensors share one set of names.
 */
typedef struct {
    const nninfer_graph *graph;
    nninfer_graph written; /* which that may be: a view of the model's */
    nn_arena arena;
    nn_names taken;
    const char **names; /* by the value's id */
    nn_entry *entries;
    nn_named_value *tensors;   /* in the weights file */
    nn_named_value *constants; /* small ones, written inline */
    size_t entry_count, tensor_count, constant_count;
} nn_outline;

/* Free it even if this fails. */
nninfer_status nn_outline_make(const nninfer_graph *graph, nn_outline *outline);
void nn_outline_free(nn_outline *outline);

/* Copies that only give an output memory of its own are left out; loading adds them again. */
const char *nn_outline_name(const nn_outline *outline, const nninfer_value *value);

#endif
