/* Sizes that kernels compute, and that the executor reads back during a call.
 *
 * They are numbered in the order in which the graph asks for them. A graph is built with the first
 * few given, and guesses at the rest. If it cannot be finished on a guess it is `incomplete`: it
 * runs only as far as the last size that it asked for until then. */
#ifndef NN_IR_PRODUCED_H
#define NN_IR_PRODUCED_H

#include "core/ir/open.h"

/* What a graph is given. The items from `known` up to `count` are guesses at counts, or 0. */
typedef struct nn_given {
    const int64_t *items;
    size_t known, count;
} nn_given;

static inline bool nn_graph_reads_back(const nninfer_graph *graph) { return graph->read_count > 0; }

/* An element as a produced size: an integer itself, and a real number's bits. */
int64_t nn_produced_from(nninfer_type type, const void *data, int64_t index);

/* For a loader whose graph has failed. If a guess may be to blame, this makes the graph incomplete
 * instead, and returns true. */
bool nn_graph_forgive(nninfer_graph *graph);

/* An output of an incomplete graph. */
void nn_graph_add_unknown_output(nninfer_graph *graph, const char *name, nninfer_type type,
                                 int rank);

/* Whether a decision was made on a produced size, so that even a size with no formula may differ
 * between calls. */
bool nn_graph_decides_by_data(const nninfer_graph *graph);

/* Drops what an incomplete graph asked for after it first failed. */
void nn_graph_cut_short(nninfer_graph *graph);

#endif
