/* Works out how a new node's outputs depend on open sizes, and under what conditions. */
#ifndef NN_IR_INFER_SIZES_H
#define NN_IR_INFER_SIZES_H

#include "core/ir/open.h"

/* The node has its outputs, and their data if they are constants. */
void nn_infer_sizes(nninfer_graph *graph, const nninfer_node *node);

#endif
