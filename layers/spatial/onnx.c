/* The ONNX operators that slide a window or pad. Their images are [batch, channels, ...]. */
#include "layers/common/onnx.h"
#include "layers/shape/reshape.h"
#include "layers/spatial/spatial.h"

#include <string.h>

static nninfer_setting list_setting(const char *name, nninfer_onnx_list list) {
    return (nninfer_setting){name, .list = list.items, .length = list.length};
}

/* Fills the window's settings. Returns the number of its axes, or 0 after a failure. */
static int read_window(nninfer_onnx_node *node, nninfer_onnx_list kernel,
                       nninfer_setting *settings) {
    static const int64_t one = 1;
    int axes = node->inputs[0]->shape.rank - 2;
    if (axes != 1 && axes != 2) {
        nninfer_onnx_unsupported(node, "an input of rank %d", axes + 2);
        return 0;
    }
    const char *name = nninfer_onnx_string(node, "auto_pad", "NOTSET");
    int automatic = !strcmp(name, "SAME_UPPER")   ? AUTO_PAD_SAME_UPPER
                    : !strcmp(name, "SAME_LOWER") ? AUTO_PAD_SAME_LOWER
                                                  : AUTO_PAD_NONE;
    bool given = !strcmp(name, "NOTSET") || !*name;
    nninfer_onnx_list strides = nninfer_onnx_ints(node, "strides", -1);
    nninfer_onnx_list pads = nninfer_onnx_ints(node, "pads", -1);
    nninfer_onnx_list dilations = nninfer_onnx_ints(node, "dilations", -1);
    if (!given && !automatic && strcmp(name, "VALID") != 0) {
        nninfer_graph_fail(node->graph, "auto_pad cannot be '%s'", name);
        return 0;
    }
    if (kernel.length != (size_t)axes || pads.length % (2 * (size_t)axes) ||
        strides.length % (size_t)axes || dilations.length % (size_t)axes) {
        nninfer_graph_fail(node->graph, "its kernel, strides, pads or dilations do not suit %s",
                           nninfer_shape_text(&node->inputs[0]->shape).text);
        return 0;
    }
    settings[WINDOW_KERNEL] = list_setting("kernel_size", kernel);
    settings[WINDOW_STRIDE] =
        list_setting("stride", strides.length ? strides : (nninfer_onnx_list){&one, 1});
    settings[WINDOW_PADDING] = list_setting("padding", given ? pads : (nninfer_onnx_list){0});
    settings[WINDOW_DILATION] = list_setting("dilation", dilations);
    settings[WINDOW_AUTO_PAD] = (nninfer_setting){"auto_pad", .number = automatic};
    settings[WINDOW_LAYOUT] = (nninfer_setting){"layout", .number = CHANNELS_FIRST};
    return axes;
}

static const nninfer_value *map_conv(nninfer_onnx_node *node) {
    const nninfer_value *weight = node->inputs[1], *bias = nninfer_onnx_input(node, 2);
    if (!weight->data || (bias && !bias->data))
        return nninfer_onnx_unsupported(node, "a weight or bias that is not a constant");
    nninfer_onnx_list kernel = nninfer_onnx_ints(node, "kernel_shape", -1);
    if (!kernel.length && weight->shape.rank > 2)
        kernel = (nninfer_onnx_list){weight->shape.dims + 2, (size_t)weight->shape.rank - 2};
    nninfer_setting settings[CONV_SETTINGS + 1] = {
        [CONV_OUT_CHANNELS] = {"out_channels", (double)weight->shape.dims[0]},
        [CONV_GROUPS] = {"groups", (double)nninfer_onnx_int(node, "group", 1)}};
    int axes = read_window(node, kernel, settings);
    return axes ? nninfer_add_node(node->graph, axes == 1 ? "conv1d" : "conv2d",
                                   NNINFER_INPUTS(node->inputs[0], weight, bias), settings)
                : NULL;
}

static const nninfer_value *map_pool(nninfer_onnx_node *node) {
    static const char *const types[][2] = {{"max_pool1d", "max_pool2d"},
                                           {"avg_pool1d", "avg_pool2d"}};
    bool averages = strstr(node->op->name, "Average");
    /* Under VALID, the formulas for both modes give the same size. */
    bool rounds_up = nninfer_onnx_int(node, "ceil_mode", 0) &&
                     strcmp(nninfer_onnx_string(node, "auto_pad", ""), "VALID") != 0;
    nninfer_setting settings[POOL_COUNT_INCLUDE_PAD + 2] = {
        [POOL_CEIL_MODE] = {"ceil_mode", rounds_up}};
    if (averages)
        settings[POOL_COUNT_INCLUDE_PAD] = (nninfer_setting){
            "count_include_pad", .number = nninfer_onnx_int(node, "count_include_pad", 0) != 0};
    else
        (void)nninfer_onnx_has(node, "storage_order"); /* of the indices alone */
    int axes = read_window(node, nninfer_onnx_ints(node, "kernel_shape", -1), settings);
    return axes
               ? nninfer_add_node(node->graph, types[averages][axes - 1], node->inputs, 1, settings)
               : NULL;
}

static const nninfer_value *map_global_pool(nninfer_onnx_node *node) {
    static const int64_t axes[NNINFER_MAX_RANK] = {2, 3, 4, 5, 6, 7};
    int rank = node->inputs[0]->shape.rank;
    if (rank <= 2)
        return node->inputs[0];
    return nninfer_add_node(
        node->graph, strstr(node->op->name, "Average") ? "reduce_mean" : "reduce_max", node->inputs,
        1, NNINFER_SETTINGS({"axes", .list = axes, .length = (size_t)rank - 2}, {"keepdims", 1}));
}

static const nninfer_value *add_pad(nninfer_graph *graph, const nninfer_value *x,
                                    const int64_t *pads, int mode, double value) {
    size_t length = x ? 2 * (size_t)x->shape.rank : 0;
    return nninfer_add_node(graph, "pad", &x, 1,
                            NNINFER_SETTINGS({"pads", .list = pads, .length = length},
                                             {"mode", mode}, {"value", value}));
}

/* A fill that the layer's attribute cannot hold goes in afterwards, wherever padding was put. */
static const nninfer_value *fill_padding(nninfer_graph *graph, const nninfer_value *x,
                                         const int64_t *pads, const nninfer_value *fill) {
    double value = 0;
    if (is_scalar(fill, &value) && fill->type == x->type && pad_takes_value(x->type, value))
        return add_pad(graph, x, pads, PAD_CONSTANT, value);
    open_shape moved = open_shape_of(x);
    for (int axis = 0; axis < moved.rank; axis++)
        moved.of[axis] = pads[axis] || pads[moved.rank + axis] ? moved.of[axis] : NUMBER(1);
    const nninfer_value *inside = add_pad(graph, add_trues(graph, &moved), pads, PAD_CONSTANT, 0);
    const nninfer_value *padded = add_pad(graph, x, pads, PAD_CONSTANT, 0);
    fill = add_reshape(graph, fill, &(nninfer_shape){0});
    return nninfer_add_node(graph, "where", NNINFER_INPUTS(inside, padded, fill), NULL);
}

static const nninfer_value *map_pad(nninfer_onnx_node *node) {
    int rank = node->inputs[0]->shape.rank, mode = 0;
    const char *name = nninfer_onnx_string(node, "mode", "constant");
    const char *const *modes = pad_type.attributes[PAD_MODE].choices;
    while (modes[mode] && strcmp(modes[mode], name) != 0)
        mode++;
    if (!modes[mode])
        return nninfer_onnx_unsupported(node, "mode = %s", name);
    const nninfer_value *fill = nninfer_onnx_constant(node, "value");
    fill = fill ? add_onnx_cast(node->graph, fill, node->inputs[0]->type)
                : nninfer_onnx_input(node, 2);
    if (fill && fill->count > 1)
        return nninfer_graph_fail(node->graph, "its value is not one number");

    nninfer_onnx_list given = nninfer_onnx_ints(node, "pads", 1);
    nninfer_onnx_list axes = nninfer_onnx_ints(node, NULL, 3);
    size_t count = axes.items ? axes.length : (size_t)rank;
    if (given.length != 2 * count)
        return nninfer_graph_fail(node->graph, "it needs two pads for each of %zu axes", count);
    int64_t pads[2 * NNINFER_MAX_RANK] = {0};
    for (size_t i = 0; i < count; i++) {
        int axis = nninfer_onnx_axis(node, rank, axes.items ? axes.items[i] : (int64_t)i);
        pads[axis] = given.items[i];
        pads[rank + axis] = given.items[count + i];
    }
    if (mode == PAD_CONSTANT && fill && fill->count)
        return fill_padding(node->graph, node->inputs[0], pads, fill);
    return add_pad(node->graph, node->inputs[0], pads, mode, 0);
}

const nninfer_onnx_operator spatial_onnx[] = {
    {"Conv", map_conv, .inputs = 2, .since = 1, .note = "one or two axes; constant weights"},
    {"MaxPool", map_pool, .since = 1, .note = "one or two axes; float32; no indices"},
    {"GlobalMaxPool", map_global_pool, .since = 1},
    {"AveragePool", map_pool, .since = 1, .note = "one or two axes"},
    {"GlobalAveragePool", map_global_pool, .since = 1},
    {"Pad", map_pad, .since = 2, .note = "constant pads"},
    {0},
};
