/* Replacing nodes by others that compute the same. */
#ifndef NN_PASSES_REWRITE_H
#define NN_PASSES_REWRITE_H

#include "core/ir/graph.h"

/* A rewrite may enable another; this bounds those that undo each other. */
enum { NN_MAX_REWRITE_ROUNDS = 16 };

/* What to put in place of a node's first output, or NULL. It sets the graph's `author` before it
 * adds nodes, and `name` to that of the rewrite. */
typedef const nninfer_value *(*nn_rule)(nninfer_graph *graph, const nninfer_node *node,
                                        const void *user, const char **name);

/* Offers every node to the rule, round after round, until nothing changes or the graph is
 * `unsettled`. Returns whether anything changed. */
bool nn_graph_rewrite(nninfer_graph *graph, nn_rule rule, const void *user);

/* After the last of those: separates the outputs, finds the node that now ends each layer, and
 * seals the constants. */
void nn_graph_end_rewrites(nninfer_graph *graph);

#endif
