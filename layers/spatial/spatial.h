/* What the files of convolution, pooling and padding share. */
#ifndef NN_LAYERS_SPATIAL_H
#define NN_LAYERS_SPATIAL_H

#include "layers/gemm/gemm.h"
#include "layers/spatial/resize.h"
#include "layers/spatial/window.h"

extern const gemm_type conv1d_type, conv2d_type, conv3d_type;
extern const nninfer_layer_type conv_transpose1d_type, conv_transpose2d_type, conv_transpose3d_type,
    max_pool1d_type, max_pool2d_type, max_pool3d_type, max_pool_indices_type, avg_pool1d_type,
    avg_pool2d_type, avg_pool3d_type, pad_type, grid_sample_type, roi_align_type,
    depth_to_space_type, space_to_depth_type, local_response_norm_type;

enum { CONV_OUT_CHANNELS = WINDOW_SETTINGS, CONV_GROUPS, CONV_SETTINGS };
enum { CONV_OUTPUT_PADDING = CONV_SETTINGS }; /* of a transposed one */

/* clang-format off */
#define CONV_ATTRIBUTES \
    WINDOW_ATTRIBUTES("1"), \
    {"out_channels", NNINFER_ATTRIBUTE_INT, "the output's channels", .required = true, .min = 1, \
     .max = WINDOW_LIMIT}, \
    {"groups", NNINFER_ATTRIBUTE_INT, \
     "runs of channels that are convolved apart; as many as the channels is depthwise", \
     .preset = 1, .min = 1, .max = WINDOW_LIMIT}
/* clang-format on */

/* patches.c: a convolution whose weight and bias need not be constants. `settings` has all of a
 * convolution's in their order, and a kernel size for each axis. */
const nninfer_value *add_conv(nninfer_graph *graph, const nninfer_value *x,
                              const nninfer_value *weight, const nninfer_value *bias,
                              const nninfer_setting *settings);

/* conv_transpose.c. An axis's `before` and `after` are cut from the output; `after` may be
 * negative. */
typedef struct {
    int axes;
    int64_t groups;
    window_axis along[WINDOW_AXES];
} transposed_window;

/* From a transposed convolution's settings. False after a failure. */
bool transposed_window_read(nninfer_graph *graph, const nninfer_setting *settings, int axes,
                            transposed_window *w);

/* Sets the padding for an output of (inputs - 1) * stride + `past_last_input`. */
void transposed_axis_fit(window_axis *axis, int64_t output_padding, int64_t past_last_input);

/* With the channels last. */
const nninfer_value *add_conv_transpose(nninfer_graph *graph, const nninfer_value *x,
                                        const nninfer_value *weight, const nninfer_value *bias,
                                        const transposed_window *w);

/* col2im.c: each pixel's channels, which go by group and then tap, are a window of the result. */
const nninfer_value *add_col2im(nninfer_graph *graph, const nninfer_value *x,
                                const transposed_window *w);
extern const nninfer_layer_type col2im_type;

/* shuffle.c: spreads channels, which are last and go by group, then place in the block, and then
 * channel, over a block of pixels. */
const nninfer_value *add_blocks_to_space(nninfer_graph *graph, const nninfer_value *x, int axes,
                                         const int64_t *blocks, int64_t groups);

enum { PAD_PADS, PAD_MODE, PAD_VALUE };
enum { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP };

/* pad.c: what is added at one end of an axis of the input; `end` is 0 for its start. */
int64_t pad_amount(const nninfer_node *node, int axis, int end);

/* Whether the attribute `value` can stand for this element of the type. */
bool pad_takes_value(nninfer_type type, double value);

/* layout.c */
const nninfer_value *spatial_put_channels_last(nninfer_graph *graph, const nninfer_node *node);

/* pool.c: a rewrite. */
const nninfer_value *spatial_separate_pool(nninfer_graph *graph, const nninfer_node *node);

/* layout.c: transposes of an image that has so many further axes. */
const nninfer_value *add_channels_last(nninfer_graph *graph, const nninfer_value *x, int axes);
const nninfer_value *add_channels_first(nninfer_graph *graph, const nninfer_value *x, int axes);

/* onnx.c */
extern const nninfer_onnx_operator spatial_onnx[];

/* onnx.c: fills a window's settings. Returns the number of its axes, or 0 after a failure. */
int spatial_read_window(nninfer_onnx_node *node, nninfer_onnx_list kernel,
                        nninfer_setting *settings);

/* onnx.c: the same for all of a convolution's, whose weight is input 1. */
int spatial_read_conv(nninfer_onnx_node *node, nninfer_setting *settings);

/* depthwise.c and winograd.c */
extern const nninfer_stage depthwise_stage, gpu_depthwise_stage, winograd_stage;

/* gpu_pixels.c */
extern const nninfer_stage tensor_pixels_stage;

/* onnx_pool.c, onnx_resize.c and onnx_sample.c */
extern const nninfer_onnx_operator pool_onnx[];
extern const nninfer_layer_type resize_rules, sampling_rules;

#endif
