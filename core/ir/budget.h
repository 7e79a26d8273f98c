/* What a model may cost to load, so that a small file cannot take the machine. docs/limits.md
 * states every figure. */
#ifndef NN_IR_BUDGET_H
#define NN_IR_BUDGET_H

#include "nninfer/graph.h"

enum {
    NN_MAX_LAYERS = 100000,
    NN_MAX_VALUES = 1000000,
    NN_MAX_PORTS = 1024, /* inputs, and outputs */
    NN_MAX_NODE_INPUTS = 10000
};

/* Kernels index a value with an int. */
#define NN_MAX_ELEMENTS ((int64_t)1 << 30)

/* Start from {0}. Nothing that is spent comes back, so the bytes bound time as well as memory. */
typedef struct {
    double weight_bytes; /* that the model came with; each adds to what it may spend */
    double bytes, operations;
} nn_budget;

/* Fails, and spends nothing, if either is more than is left. */
nninfer_status nn_budget_spend(nn_budget *budget, double bytes, double operations);

/* Roughly the instructions that the reference takes for one row of a node. */
double nn_node_operations(const nninfer_node *node);

#endif
