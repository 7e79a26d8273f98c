/* From the graph as it was written to the graph that runs. */
#ifndef NN_PASSES_PASSES_H
#define NN_PASSES_PASSES_H

#include "core/ir/graph.h"

/* Keeps the ports that the options choose, drops what they do not need, applies the
 * registered rewrites phase by phase, and gives every output memory of its own. */
nninfer_status nn_graph_finish(nninfer_graph *graph, const nninfer_model_options *options);

#endif
