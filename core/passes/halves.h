/* Half precision in a graph: ports that are stored so, and weights that must fit. */
#ifndef NN_PASSES_HALVES_H
#define NN_PASSES_HALVES_H

#include "core/ir/graph.h"

/* Makes a finished graph's float32 ports float16. */
nninfer_status nn_graph_halve_ports(nninfer_graph *graph);

/* Fails if half cannot hold a weight that f16 would store so. */
nninfer_status nn_graph_check_halved_weights(const nninfer_graph *graph);

#endif
