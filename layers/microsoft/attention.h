/* ONNX Runtime's operators for attention. */
#ifndef NN_LAYERS_MICROSOFT_ATTENTION_H
#define NN_LAYERS_MICROSOFT_ATTENTION_H

#include "nninfer/layer.h"

const nninfer_value *microsoft_map_attention(nninfer_onnx_node *node);
const nninfer_value *microsoft_map_multi_head(nninfer_onnx_node *node);
const nninfer_value *microsoft_map_group_query(nninfer_onnx_node *node);
const nninfer_value *microsoft_map_rotary(nninfer_onnx_node *node);

#endif
