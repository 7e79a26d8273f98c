/* One row of one node in plain C: for constants at load, and as the reference for kernels. */
#ifndef NN_IR_REFERENCE_H
#define NN_IR_REFERENCE_H

#include "nninfer/layer.h"

/* All its constants must be in memory; nn_node_evaluate sees to that. */
nninfer_status nn_reference_of_node(const nninfer_node *node, const void *const *inputs,
                                    void *const *outputs);

#endif
