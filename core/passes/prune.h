/* Dropping what no output needs. */
#ifndef NN_PASSES_PRUNE_H
#define NN_PASSES_PRUNE_H

#include "core/ir/graph.h"

/* Removes an unused node, and then each producer that this leaves unused. `replaced_by` is the node
 * that took over their work, or NULL. */
void nn_remove_node(nn_node *node, nn_node *replaced_by);

void nn_graph_prune(nninfer_graph *graph);

#endif
