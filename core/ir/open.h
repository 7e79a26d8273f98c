/* How a value depends on the model's open sizes. For each call that the graph serves, the true
 * value is what this one holds outside its padding, unless it lists elements or is stale. */
#ifndef NN_IR_OPEN_H
#define NN_IR_OPEN_H

#include "core/ir/axes.h"
#include "core/ir/graph.h"

/* The most elements that are followed one by one, as a shape's are. */
enum { NN_MAX_LISTED = 64 };

typedef struct nn_open {
    nn_algebra *algebra;
    nninfer_size sizes[NNINFER_MAX_RANK];
    nn_extents extents;
    const nninfer_size *elements; /* of a small constant, if a formula is known for each */
    /* A constant that is right only at the capacity: how many nodes in a row made it so. */
    int stale;
    const nninfer_value *at_run_time; /* for either kind, the same as kernels compute it */
    size_t loop_borders;              /* the graph's then: in another block, those may not run */
    /* From 1, the first layer that made it depend on other rows, or on their number. */
    size_t mixer;
} nn_open;

/* Gives the graph an algebra, whose first symbol counts `rows` unless that is 0. */
void nn_graph_open_sizes(nninfer_graph *graph, int64_t rows);

/* The number of rows, in a graph whose algebra counts them. */
static inline nninfer_size nn_graph_rows(const nninfer_graph *graph) {
    return (nninfer_size){graph->algebra->atoms[0].value, graph->algebra->formulas[0]};
}

/* A new open size. It is a plain number if it is 0 or 1, or the graph is to have none. */
nninfer_size nn_graph_symbol(nninfer_graph *graph, int64_t value);

/* The value for an input, and nninfer_add_input, with a size for each axis of `shape`. */
const nninfer_value *nn_graph_add_open_value(nninfer_graph *graph, nninfer_type type,
                                             const nninfer_shape *shape, const nninfer_size *sizes);
const nninfer_value *nn_graph_add_open_input(nninfer_graph *graph, const char *name,
                                             nninfer_type type, const nninfer_shape *shape,
                                             const nninfer_size *sizes);

/* Keeps a copy of `open` with the value, unless nothing in it is open. */
void nn_value_set_open(nninfer_graph *graph, const nninfer_value *value, const nn_open *open);

static inline const nn_open *nn_open_of(const nninfer_value *value) {
    return value ? nn_value_of(value)->open : NULL;
}

static inline nn_extents nn_extents_of(const nninfer_value *value) {
    return nn_open_of(value) ? nn_open_of(value)->extents : (nn_extents){0};
}

/* Whether a kernel would have to compute this constant, for it to be right in every call. */
static inline bool nn_is_unsettled(const nninfer_value *value) {
    return nn_open_of(value) && (nn_open_of(value)->elements || nn_open_of(value)->stale);
}

/* Its `mixer`, or else `layer` + 1 if it lists the number of rows. 0 if it has neither. */
size_t nn_value_mixer(const nninfer_value *value, size_t layer);

/* Whether the graph serves more than one shape. */
bool nn_graph_is_padded(const nninfer_graph *graph);

bool nn_any_open(const nninfer_value *const *values, size_t count);

/* Code that was not written for open sizes has seen some, so all lengths become exact. */
void nn_graph_distrust(nninfer_graph *graph);

#endif
