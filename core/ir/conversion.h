/* Where values of storage types meet layer types, which compute in few. Adding a node converts its
 * inputs, and a conversion is a node, so both are in node.c. */
#ifndef NN_IR_CONVERSION_H
#define NN_IR_CONVERSION_H

#include "core/ir/graph.h"

/* As the linked type that `converts` does it. These functions pass NULL through. */
const nninfer_value *nn_graph_convert(nninfer_graph *graph, const nninfer_value *value,
                                      nninfer_type to);

/* The value in its computed type, unless `takes` has a bit for its own. */
const nninfer_value *nn_graph_widen(nninfer_graph *graph, const nninfer_value *value,
                                    uint64_t takes);

/* A result in the storage type that a model declares. An integer wraps. A real is rounded only for
 * what reads it in that type, since nn_graph_widen gives back the value itself. */
const nninfer_value *nn_graph_narrow(nninfer_graph *graph, const nninfer_value *value,
                                     nninfer_type to);

#endif
