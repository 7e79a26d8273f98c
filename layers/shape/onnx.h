/* The ONNX operators that cost nothing at run time. */
#ifndef NN_LAYERS_SHAPE_ONNX_H
#define NN_LAYERS_SHAPE_ONNX_H

#include "layers/shape/reshape.h"
#include "nninfer/layer.h"

extern const nninfer_onnx_operator shape_onnx_views[], shape_onnx_constants[];

#endif
