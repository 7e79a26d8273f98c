/* Local response normalisation: each channel over a power of its neighbours' mean square. */
#include "layers/shape/reshape.h"
#include "layers/spatial/spatial.h"

enum { SIZE, ALPHA, BETA, BIAS, AXIS };

static const nninfer_value *add_setting(nninfer_graph *graph, const nninfer_node *node, int index) {
    return nninfer_add_scalar(graph, (float)node->settings[index].number);
}

/* The channels are pooled as the positions of a sequence that has one channel. */
static const nninfer_value *compose(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_value *x = node->inputs[0];
    int64_t size = (int64_t)node->settings[SIZE].number, one = 1;
    int64_t padding[] = {(size - 1) / 2, size / 2};
    int axis = 0;
    if (nninfer_resolve_axis(&x->shape, (int64_t)node->settings[AXIS].number, &axis))
        return nninfer_graph_fail(graph, "%s", nninfer_error());
    int axes = x->shape.rank - 1 - axis;
    x = add_channels_last(graph, x, axes);
    if (!x || !x->count)
        return node->inputs[0];
    const nninfer_value *y = add_reshape(graph, add_binary(graph, "mul", x, x),
                                         &(nninfer_shape){3, {-1, nninfer_width(x), 1}});
    y = nninfer_add_node(graph, "avg_pool1d", &y, 1,
                         NNINFER_SETTINGS({"kernel_size", .list = &size, .length = 1},
                                          {"stride", .list = &one, .length = 1},
                                          {"padding", .list = padding, .length = 2},
                                          {"layout", CHANNELS_LAST}));
    y = add_binary(graph, "mul", add_reshape(graph, y, &x->shape), add_setting(graph, node, ALPHA));
    y = add_binary(graph, "add", y, add_setting(graph, node, BIAS));
    y = add_binary(graph, "pow", y, add_setting(graph, node, BETA));
    return add_channels_first(graph, add_binary(graph, "div", x, y), axes);
}

static const nninfer_value *map_lrn(nninfer_onnx_node *node) {
    return nninfer_add_node(node->graph, node->type->name, node->inputs, 1,
                            NNINFER_SETTINGS({"size", (double)nninfer_onnx_int(node, "size", 0)},
                                             {"alpha", nninfer_onnx_float(node, "alpha", 1e-4F)},
                                             {"beta", nninfer_onnx_float(node, "beta", 0.75F)},
                                             {"k", nninfer_onnx_float(node, "bias", 1)},
                                             {"axis", 1}));
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    return nninfer_add_node(graph, "local_response_norm", &x, 1,
                            NNINFER_SETTINGS({"size", 4}, {"alpha", 0.5}));
}

const nninfer_layer_type local_response_norm_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "local_response_norm",
    .help = "x / (k + alpha * the mean square of the neighbouring channels) ^ beta",
    .attributes =
        (const nninfer_attribute[]){
            {"size", NNINFER_ATTRIBUTE_INT, "how many channels", .required = true, .min = 1,
             .max = WINDOW_LIMIT},
            {"alpha", NNINFER_ATTRIBUTE_FLOAT, "the factor", .preset = 1e-4},
            {"beta", NNINFER_ATTRIBUTE_FLOAT, "the exponent", .preset = 0.75},
            {"k", NNINFER_ATTRIBUTE_FLOAT, "the offset", .preset = 1},
            {"axis", NNINFER_ATTRIBUTE_INT, "the channels' axis", .min = -NNINFER_MAX_RANK,
             .max = NNINFER_MAX_RANK - 1},
            {0},
        },
    .compose = compose,
    .sample = sample,
    .onnx = NNINFER_ONNX({"LRN", map_lrn, .since = 1}),
};
