/* What callers are told of the ports of a model with open sizes. */
#ifndef NN_MODEL_PORTS_H
#define NN_MODEL_PORTS_H

#include "core/model/bucket.h"

/* Whether calls may differ in the shape of one of the first `count` inputs. */
bool nn_has_open_inputs(const nninfer_graph *graph, size_t count);

/* Marks the open sizes in the ports of a model's own graph, as `witness` shows them. */
void nn_open_ports(nninfer_graph *graph, const nninfer_graph *witness);

/* A port of `graph` with the sizes of a call. */
nninfer_port nn_port_in_call(const nninfer_graph *graph, size_t index, const nn_call_sizes *sizes);

/* The same before the call, when the sizes that may depend on the data are open. `first` is the
 * model's own graph. */
nninfer_port nn_port_before_call(const nninfer_graph *first, const nninfer_graph *graph,
                                 size_t index, const nn_call_sizes *sizes);

#endif
