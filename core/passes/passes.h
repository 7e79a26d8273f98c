/* From the graph as it was written to the graph that runs. */
#ifndef NN_PASSES_PASSES_H
#define NN_PASSES_PASSES_H

#include "core/ir/graph.h"

/* finish.c: keeps the named outputs (all, if `count` is 0), drops what they do not need, applies
 * the plugins' rewrites, and gives every output memory of its own. */
nninfer_status nn_graph_finish(nninfer_graph *graph, const char *const *outputs, size_t count);

/* What `type` would put in place of a node's output, or NULL. */
typedef const nninfer_value *(*nn_rule)(nninfer_graph *graph, const nninfer_node *node,
                                        const nninfer_layer_type *type, const void *user);

/* finish.c: offers every node to every type until nothing changes. Returns whether anything did. */
bool nn_graph_rewrite(nninfer_graph *graph, nn_rule rule, const void *user);

/* finish.c: makes an output a copy of what it was. False if the graph has failed. */
bool nn_graph_copy_output(nninfer_graph *graph, nn_port *port);

/* written.c: makes the graph's `written` of what it is now. */
void nn_graph_keep_written(nninfer_graph *graph);

/* halves.c: makes a finished graph's float32 ports float16. */
nninfer_status nn_graph_halve_ports(nninfer_graph *graph);

/* halves.c: fails if half cannot hold a weight that f16 would store so. */
nninfer_status nn_graph_check_halved_weights(const nninfer_graph *graph);

#endif
