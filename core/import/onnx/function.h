/* The functions that a model defines for itself. */
#ifndef NN_IMPORT_ONNX_FUNCTION_H
#define NN_IMPORT_ONNX_FUNCTION_H

#include "core/import/onnx/source.h"

/* Checks and sorts them. Call it before the others. */
nninfer_status nn_onnx_index_functions(nn_onnx_source *source);

/* The one that a node calls, or NULL. */
const NnOnnx__Function *nn_onnx_find_function(const nn_onnx_source *source,
                                              const NnOnnx__Node *node);

/* Checks a call, and gives the function's body the form of a graph. */
nninfer_status nn_onnx_function_graph(nn_onnx_source *source, const NnOnnx__Function *function,
                                      const nn_onnx_step *call, const NnOnnx__Graph **graph);

/* Replaces a node of a function with a copy, in which each reference to an attribute has the value
 * that the call gives, or else the default. With neither, the attribute is left out. */
nninfer_status nn_onnx_bind_attributes(nn_onnx_source *source, const nn_onnx_block *block,
                                       NnOnnx__Node **node);

#endif
