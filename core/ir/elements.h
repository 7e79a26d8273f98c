/* Follows sizes through the arithmetic that a model does on its shapes. */
#ifndef NN_IR_ELEMENTS_H
#define NN_IR_ELEMENTS_H

#include "core/ir/open.h"

/* For a node that was evaluated. True if each element of its output is known for every call: then
 * `*elements` lists them, or is NULL if none is open. */
bool nn_follow_elements(nninfer_graph *graph, const nninfer_node *node,
                        const nninfer_size **elements);

#endif
