/* Comparing two graphs of one model that were built for different sizes. */
#ifndef NN_MODEL_TWINS_H
#define NN_MODEL_TWINS_H

#include "core/ir/graph.h"

/* The axis of the output that an input's axis passes to, or -1: see layer.h. */
int nn_pass_axis(const nninfer_node *node, size_t input, int axis);

/* Whether the nodes have one type, and settings that differ only in listing the output's shape. */
bool nn_nodes_alike(const nninfer_node *a, const nninfer_node *b);

/* Proves that `padded`, told of `padding`, computes each output of `exact` in the leading corner of
 * its own, whatever its inputs' padding holds. With `mark`, it first notes in `padded` which axes
 * have which padding. If it cannot, it fails with NNINFER_ERROR_MODEL and says what is in the way.
 */
nninfer_status nn_prove_padding(const nninfer_graph *exact, const nninfer_graph *padded,
                                nn_padding padding, bool mark);

#endif
