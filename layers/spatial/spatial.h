/* What the files of convolution, pooling and padding share. */
#ifndef NN_LAYERS_SPATIAL_H
#define NN_LAYERS_SPATIAL_H

#include "layers/gemm/gemm.h"
#include "layers/spatial/window.h"

extern const gemm_type conv1d_type, conv2d_type;
extern const nninfer_layer_type max_pool1d_type, max_pool2d_type, avg_pool1d_type, avg_pool2d_type,
    pad_type;

enum { CONV_OUT_CHANNELS = WINDOW_SETTINGS, CONV_GROUPS, CONV_SETTINGS };

enum { PAD_PADS, PAD_MODE, PAD_VALUE };
enum { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP };

/* pad.c: what is added at one end of an axis of the input; `end` is 0 for its start. */
int64_t pad_amount(const nninfer_node *node, int axis, int end);

/* Whether the attribute `value` can stand for this element of the type. */
bool pad_takes_value(nninfer_type type, double value);

/* layout.c */
const nninfer_value *spatial_put_channels_last(nninfer_graph *graph, const nninfer_node *node);

/* onnx.c */
extern const nninfer_onnx_operator spatial_onnx[];

#endif
