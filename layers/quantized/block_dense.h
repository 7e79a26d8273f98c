#ifndef NN_LAYERS_QUANTIZED_BLOCK_DENSE_H
#define NN_LAYERS_QUANTIZED_BLOCK_DENSE_H

#include "nninfer/layer.h"

extern const nninfer_layer_type block_dense_type;

#endif
