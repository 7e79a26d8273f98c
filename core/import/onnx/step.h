/* Adding one node of an ONNX model to a pass's graph, by its mapping or its function's body. */
#ifndef NN_IMPORT_ONNX_STEP_H
#define NN_IMPORT_ONNX_STEP_H

#include "core/import/onnx/node.h"

/* Binds its outputs. What cannot be done goes in the pass's `problems`. With `runs_once` it may
 * take the file's tensors rather than copy them. */
void nn_onnx_map_step(nn_onnx_pass *pass, const nn_onnx_step *step, bool runs_once);

/* The same for each step of a block that is not `done`, as a layer. Its inputs must be bound. */
void nn_onnx_map_steps(nn_onnx_pass *pass, const nn_onnx_block *block);

/* A stand-in for a value that could not be made. `like` may be NULL. */
const nninfer_value *nn_onnx_guess(nninfer_graph *graph, const nninfer_value *like);

#endif
