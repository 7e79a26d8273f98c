/* The ONNX operators that convolve or pad. Their images are [batch, channels, ...]. */
#include "layers/common/onnx.h"
#include "layers/shape/reshape.h"
#include "layers/spatial/spatial.h"

#include <inttypes.h>
#include <string.h>

static nninfer_setting list_setting(const char *name, nninfer_onnx_list list) {
    return (nninfer_setting){name, .list = list.items, .length = list.length};
}

int spatial_read_window(nninfer_onnx_node *node, nninfer_onnx_list kernel,
                        nninfer_setting *settings) {
    static const int64_t one = 1;
    /* Col2Im's input has the windows' positions along one axis. */
    int axes =
        strcmp(node->op->name, "Col2Im") ? node->inputs[0]->shape.rank - 2 : (int)kernel.length;
    if (axes < 1 || axes > WINDOW_AXES) {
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

int spatial_read_conv(nninfer_onnx_node *node, nninfer_setting *settings) {
    const nninfer_value *weight = node->inputs[1];
    nninfer_onnx_list kernel = nninfer_onnx_ints(node, "kernel_shape", -1);
    for (int axis = 0; axis < weight->shape.rank; axis++)
        nninfer_size_fix(nninfer_size_of(weight, axis));
    if (!kernel.length && weight->shape.rank > 2)
        kernel = (nninfer_onnx_list){weight->shape.dims + 2, (size_t)weight->shape.rank - 2};
    settings[CONV_OUT_CHANNELS] = (nninfer_setting){"out_channels", (double)weight->shape.dims[0]};
    settings[CONV_GROUPS] = (nninfer_setting){"groups", (double)nninfer_onnx_int(node, "group", 1)};
    return spatial_read_window(node, kernel, settings);
}

static const nninfer_value *map_conv(nninfer_onnx_node *node) {
    nninfer_setting settings[CONV_SETTINGS + 1] = {{0}};
    return spatial_read_conv(node, settings)
               ? add_conv(node->graph, node->inputs[0], node->inputs[1],
                          nninfer_onnx_input(node, 2), settings)
               : NULL;
}

static const nninfer_value *map_conv_transpose(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0];
    nninfer_onnx_list wanted = nninfer_onnx_ints(node, "output_shape", -1);
    nninfer_onnx_list more = nninfer_onnx_ints(node, "output_padding", -1);
    nninfer_setting settings[CONV_OUTPUT_PADDING + 1] = {[CONV_OUTPUT_PADDING] =
                                                             list_setting("output_padding", more)};
    transposed_window w;
    int axes = spatial_read_conv(node, settings);
    if (!axes || !transposed_window_read(graph, settings, axes, &w))
        return NULL;
    if (wanted.length && wanted.length != (size_t)axes && wanted.length != (size_t)axes + 2)
        return nninfer_graph_fail(graph, "its output_shape needs %d sizes", axes);
    for (int i = 0; wanted.length && i < axes; i++) {
        int64_t size = wanted.items[wanted.length - (size_t)(axes - i)];
        int64_t last = nninfer_size_fix(nninfer_size_of(x, 2 + i)) - 1;
        if (size < 1 || size > WINDOW_LIMIT)
            return nninfer_graph_fail(graph, "its output cannot have a size of %" PRId64, size);
        transposed_axis_fit(&w.along[i], more.length ? more.items[(size_t)i % more.length] : 0,
                            size - last * w.along[i].stride);
    }
    x = add_conv_transpose(graph, add_channels_last(graph, x, axes), node->inputs[1],
                           nninfer_onnx_input(node, 2), &w);
    return add_channels_first(graph, x, axes);
}

/* Adding up the windows is a transposed convolution that puts each tap back in its place. */
static const nninfer_value *map_col2im(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0];
    nninfer_onnx_list image = nninfer_onnx_ints(node, NULL, 1);
    nninfer_setting settings[CONV_OUTPUT_PADDING + 1] = {{0}};
    transposed_window w;
    int axes = spatial_read_window(node, nninfer_onnx_ints(node, NULL, 2), settings);
    if (!axes || !transposed_window_read(graph, settings, axes, &w))
        return NULL;
    if (x->shape.rank != 3 || image.length != (size_t)axes)
        return nninfer_graph_fail(graph, "it takes an input of rank 3, and %d sizes", axes);
    nninfer_size_fix(open_span(x, 1, 3));
    nninfer_shape shape = {2 + axes, {x->shape.dims[0]}};
    w.groups = shape.dims[axes + 1] = x->shape.dims[1];
    for (int i = 0; i < axes; i++) {
        window_axis *axis = &w.along[i];
        int64_t size = nninfer_max(0, nninfer_min(image.items[i], WINDOW_LIMIT));
        int64_t room = size + axis->before + axis->after - window_span(axis);
        if (room < 0 || w.groups % axis->taps)
            return nninfer_graph_fail(graph, "its blocks do not suit the image or the input");
        shape.dims[1 + i] = room / axis->stride + 1;
        axis->after -= room % axis->stride;
        w.groups /= axis->taps;
    }
    x = add_reshape(graph, add_channels_last(graph, x, 1), &shape);
    return add_channels_first(graph, add_col2im(graph, x, &w), axes);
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
    int rank = node->inputs[0]->shape.rank;
    int mode = onnx_choice(node, "mode", pad_type.attributes[PAD_MODE].choices, PAD_CONSTANT);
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
    {"Conv", map_conv, .inputs = 2, .since = 1, .note = "up to three axes"},
    {"ConvTranspose", map_conv_transpose, .inputs = 2, .since = 1, .note = "up to three axes"},
    {"Col2Im", map_col2im, .inputs = 3, .note = "up to three axes; float32"},
    {"Pad", map_pad, .since = 2, .note = "constant pads"},
    {0},
};
