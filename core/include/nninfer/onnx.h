/* How a layer type or a rule set claims ONNX operators. See docs/onnx.md.
 *
 * A mapping sees each tensor with its ONNX rank, and in `dims` its capacities; a batch axis is like
 * any other. It may run several times for one node, with different batch sizes, and must add the
 * same nodes each time: leave shortcuts that depend on sizes to a rewrite.
 *
 * Like the graph's calls, these remember a failure, and then return NULL or the default. */
#ifndef NNINFER_ONNX_H
#define NNINFER_ONNX_H

#include "nninfer/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

#define NNINFER_ONNX_ML "ai.onnx.ml"

typedef struct nninfer_onnx_node {
    nninfer_graph *graph;
    const struct nninfer_layer_type *type;  /* or rule set, that claimed the operator */
    const struct nninfer_onnx_operator *op; /* its row in that table */
    int opset;                              /* the model's version of the operator's domain */
    const nninfer_value *const *inputs;     /* NULL where left out */
    size_t input_count, output_count;
    size_t earlier_draws; /* how many nodes before it were of a type that has `draw` */
} nninfer_onnx_node;

/* A row of a table that ends with a NULL name. {"Relu"} is a whole mapping. */
typedef struct nninfer_onnx_operator {
    const char *name;
    /* Adds the nodes and returns the first output. Default: nninfer_onnx_apply. An attribute that
     * it does not read makes the node unsupported, as does a needed output that it does not set. */
    const nninfer_value *(*map)(nninfer_onnx_node *node);
    size_t inputs;      /* how many leading inputs the loader makes sure of; at least 1 */
    bool no_inputs;     /* for an operator that takes none */
    const char *domain; /* default: the standard one */
    int since;        /* the oldest opset that it is right for; default 7, or 1 in other domains */
    const char *note; /* its limits, for the table of operators */
    /* As a descriptor's, and beside those. The mapping sees other storage types, of inputs and
     * attributes, as their computed types, and its outputs are converted back. */
    uintptr_t takes_types;
    void *reserved[1];
} nninfer_onnx_operator;

/* Shorthand for a descriptor: .onnx = NNINFER_ONNX({"Relu"}, {"Clip", map_clip}) */
#define NNINFER_ONNX(...) ((const nninfer_onnx_operator[]){__VA_ARGS__, {.name = NULL}})

/* Applies the claiming type to the node's inputs. Each of the type's attributes is read from the
 * ONNX attribute of the same name (a choice from a string), and otherwise keeps its preset. The
 * type's results are the node's outputs, in order. */
NNINFER_API const nninfer_value *nninfer_onnx_apply(nninfer_onnx_node *node);

/* For an operator that extends one of the standard's: maps the node, with only its first `inputs`
 * inputs, as that one is mapped at `opset`. */
NNINFER_API const nninfer_value *nninfer_onnx_map_as(nninfer_onnx_node *node, const char *name,
                                                     int opset, size_t inputs);

/* NULL if the input is left out or past the end. */
NNINFER_API const nninfer_value *nninfer_onnx_input(const nninfer_onnx_node *node, size_t index);

/* For outputs after the first. Setting one that nothing needs, or past the end, is harmless. */
NNINFER_API bool nninfer_onnx_needs(const nninfer_onnx_node *node, size_t output);
NNINFER_API void nninfer_onnx_set_output(nninfer_onnx_node *node, size_t output,
                                         const nninfer_value *value);

/* Reports a valid use of the operator that the mapping does not cover, as in "training_mode = 1".
 * Returns NULL. For an invalid node, call nninfer_graph_fail. */
NNINFER_API const nninfer_value *nninfer_onnx_unsupported(nninfer_onnx_node *node,
                                                          const char *format, ...)
    NNINFER_PRINTF(2, 3);

/* ---- Attributes. What these return lasts until the mapping returns. ---- */

/* This too counts as reading it, so it serves for an attribute that has no bearing on results. */
NNINFER_API bool nninfer_onnx_has(nninfer_onnx_node *node, const char *name);

NNINFER_API int64_t nninfer_onnx_int(nninfer_onnx_node *node, const char *name, int64_t preset);
NNINFER_API float nninfer_onnx_float(nninfer_onnx_node *node, const char *name, float preset);
NNINFER_API const char *nninfer_onnx_string(nninfer_onnx_node *node, const char *name,
                                            const char *preset);

/* One of a list of strings. NULL if the list is absent, or past its end. */
NNINFER_API const char *nninfer_onnx_string_at(nninfer_onnx_node *node, const char *name,
                                               size_t index);

/* A tensor, a number (as a scalar) or a list of numbers (as a vector). NULL if it is absent. */
NNINFER_API const nninfer_value *nninfer_onnx_constant(nninfer_onnx_node *node, const char *name);

typedef struct nninfer_onnx_list {
    const int64_t *items; /* NULL if absent; an empty list is not */
    size_t length;
} nninfer_onnx_list;

/* Integers from the attribute `name` or, as later opsets have it, from the constant input `input`.
 * Pass NULL or -1 for the form that does not exist. */
NNINFER_API nninfer_onnx_list nninfer_onnx_ints(nninfer_onnx_node *node, const char *name,
                                                int input);

/* The same where the items may be open. nninfer_onnx_ints and nninfer_onnx_shape fix them. */
typedef struct nninfer_onnx_size_list {
    const nninfer_size *items;
    size_t length;
} nninfer_onnx_size_list;
NNINFER_API nninfer_onnx_size_list nninfer_onnx_sizes(nninfer_onnx_node *node, const char *name,
                                                      int input);

/* The shape that the constant input `input` lists. */
NNINFER_API nninfer_shape nninfer_onnx_shape(nninfer_onnx_node *node, int input);

/* Resolves an axis, which counts from the end when negative. 0 on failure. */
NNINFER_API int nninfer_onnx_axis(nninfer_onnx_node *node, int rank, int64_t axis);

/* The element type that an integer attribute names, such as Cast's `to`. */
NNINFER_API nninfer_type nninfer_onnx_type(nninfer_onnx_node *node, const char *name,
                                           nninfer_type preset);

/* Makes a list of strings or integers the model's class labels, if it has none yet. Returns the
 * list's length, or 0 if it is absent. */
NNINFER_API size_t nninfer_onnx_labels(nninfer_onnx_node *node, const char *name);

typedef struct nninfer_onnx_values {
    const nninfer_value *const *items;
    size_t count;
} nninfer_onnx_values;

/* Adds the nodes of the graph in an attribute, on these inputs, and returns its outputs. Each call
 * adds them anew. After a failure, `items` is NULL. */
NNINFER_API nninfer_onnx_values nninfer_onnx_block(nninfer_onnx_node *node, const char *name,
                                                   nninfer_onnx_values inputs);

#ifdef __cplusplus
}
#endif

#endif
