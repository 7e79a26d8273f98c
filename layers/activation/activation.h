/* What the files of the activations share. */
#ifndef NN_LAYERS_ACTIVATION_H
#define NN_LAYERS_ACTIVATION_H

#include "nninfer/layer.h"

/* onnx.c */
const nninfer_value *activation_map_relu(nninfer_onnx_node *node);
const nninfer_value *activation_map_prelu(nninfer_onnx_node *node);
const nninfer_value *activation_map_hard_sigmoid(nninfer_onnx_node *node);

/* chains.c */
const nninfer_value *activation_find_relu(nninfer_graph *graph, const nninfer_node *node);
const nninfer_value *activation_find_silu(nninfer_graph *graph, const nninfer_node *node);
const nninfer_value *activation_find_gelu(nninfer_graph *graph, const nninfer_node *node);

#endif
