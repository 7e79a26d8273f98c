#ifndef NN_LAYERS_LOGIC_ONNX_H
#define NN_LAYERS_LOGIC_ONNX_H

#include "nninfer/layer.h"

extern const nninfer_layer_type logic_rules;

#endif
