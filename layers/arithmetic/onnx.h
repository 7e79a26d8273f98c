#ifndef NN_LAYERS_ARITHMETIC_ONNX_H
#define NN_LAYERS_ARITHMETIC_ONNX_H

#include "nninfer/onnx.h"

const nninfer_value *arithmetic_map_variadic(nninfer_onnx_node *node);
const nninfer_value *arithmetic_map_mean(nninfer_onnx_node *node);
const nninfer_value *arithmetic_map_mod(nninfer_onnx_node *node);
const nninfer_value *arithmetic_map_clip(nninfer_onnx_node *node);
const nninfer_value *arithmetic_map_scaler(nninfer_onnx_node *node);

#endif
