/* The graph as it was written, against which rewrites are judged, and by which a tuning result is
 * found. */
#ifndef NN_PASSES_WRITTEN_H
#define NN_PASSES_WRITTEN_H

#include "core/ir/graph.h"

/* Makes the graph's `written` of what it is now. */
void nn_graph_keep_written(nninfer_graph *graph);

#endif
