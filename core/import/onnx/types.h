/* ONNX computes in every element type, and mappings in few. */
#ifndef NN_IMPORT_ONNX_TYPES_H
#define NN_IMPORT_ONNX_TYPES_H

#include "core/import/onnx/node.h"

/* Runs the mapping on widened inputs, and gives the outputs the types that ONNX says they have.
 * Returns the first. */
const nninfer_value *nn_onnx_map_typed(nn_onnx_node *node);

/* The value in the type of its port, if both are computed in the same one. */
const nninfer_value *nn_onnx_as_declared(nninfer_graph *graph, const nninfer_value *value,
                                         const NnOnnx__Port *port);

#endif
