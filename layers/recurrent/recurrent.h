/* What the files of the recurrent layers give their descriptors. */
#ifndef NN_LAYERS_RECURRENT_H
#define NN_LAYERS_RECURRENT_H

#include "layers/recurrent/cell.h"

extern const nninfer_stage recurrent_steps;

nninfer_status recurrent_reference(const nninfer_node *node, const void *const *inputs,
                                   void *const *outputs);

const nninfer_value *recurrent_map(nninfer_onnx_node *node);

#endif
