/* The ONNX operators that multiply quantised matrices, or convolve quantised images. */
#ifndef NN_LAYERS_QUANTIZED_PRODUCTS_H
#define NN_LAYERS_QUANTIZED_PRODUCTS_H

#include "nninfer/layer.h"

const nninfer_value *map_matmul_integer(nninfer_onnx_node *node);
const nninfer_value *map_conv_integer(nninfer_onnx_node *node);
const nninfer_value *map_qlinear_matmul(nninfer_onnx_node *node);
const nninfer_value *map_qlinear_conv(nninfer_onnx_node *node);
const nninfer_value *map_qgemm(nninfer_onnx_node *node);
const nninfer_value *map_dynamic_quantize_matmul(nninfer_onnx_node *node);
const nninfer_value *map_matmul_integer_to_float(nninfer_onnx_node *node);

#endif
