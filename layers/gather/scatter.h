/* Writing updates into a copy of a value. */
#ifndef NN_LAYERS_GATHER_SCATTER_H
#define NN_LAYERS_GATHER_SCATTER_H

#include "nninfer/layer.h"

enum { SCATTER_NONE, SCATTER_ADD, SCATTER_MUL, SCATTER_MAX, SCATTER_MIN };

extern const nninfer_layer_type scatter_type, slice_scatter_type;
extern const nninfer_onnx_operator scatter_onnx[];

#endif
