/* The ONNX operators whose weights are packed in bytes, with a scale for each block. */
#ifndef NN_LAYERS_QUANTIZED_BLOCKS_H
#define NN_LAYERS_QUANTIZED_BLOCKS_H

#include "nninfer/layer.h"

const nninfer_value *map_matmul_n_bits(nninfer_onnx_node *node);
const nninfer_value *map_gather_block_quantized(nninfer_onnx_node *node);

#endif
