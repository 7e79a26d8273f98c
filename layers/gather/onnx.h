/* The ONNX operators that look values up. */
#ifndef NN_LAYERS_GATHER_ONNX_H
#define NN_LAYERS_GATHER_ONNX_H

#include "layers/shape/reshape.h"
#include "nninfer/layer.h"

extern const nninfer_onnx_operator gather_onnx[];

#endif
