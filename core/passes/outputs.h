/* Whose memory a graph's outputs have. */
#ifndef NN_PASSES_OUTPUTS_H
#define NN_PASSES_OUTPUTS_H

#include "core/ir/graph.h"

/* Makes an output a copy of what it was. False if the graph has failed. */
bool nn_graph_copy_output(nninfer_graph *graph, nn_port *port);

/* Copies each output that is an input or a constant, or that shares another output's memory. */
void nn_graph_separate_outputs(nninfer_graph *graph);

/* Counts each output as a use of its value, which kernels compute if calls differ in it. */
nninfer_status nn_graph_use_outputs(nninfer_graph *graph);

#endif
