/* Convolution with weights that change from call to call, and so cannot be packed. */
#include "layers/shape/reshape.h"
#include "layers/spatial/spatial.h"
#include "layers/strided/strided.h"

const nninfer_value *add_tap_selector(nninfer_graph *graph, int64_t channels,
                                      const nninfer_setting *kernel) {
    nninfer_shape taps = {(int)kernel->length}, shape = {2 + taps.rank, {-1, 1}};
    for (int i = 0; i < taps.rank; i++)
        shape.dims[2 + i] = taps.dims[i] = kernel->list[i];
    nninfer_size count = {nninfer_shape_count(&taps)};
    if (count.value < 1)
        return nninfer_graph_fail(graph, "a kernel cannot be %s", nninfer_shape_text(&taps).text);
    const nninfer_value *ones =
        add_cast(graph, add_diagonals(graph, count, count, "equal", add_size(graph, NUMBER(0))),
                 NNINFER_FLOAT32);
    ones = add_shaped(graph, "expand", ones, &(open_shape){3, {{channels}, {1}, {1}}});
    return add_reshape(graph, ones, &shape);
}

static const nninfer_value *add_patch_product(nninfer_graph *graph, const nninfer_value *patches,
                                              const nninfer_value *weight, int64_t groups) {
    if (!patches)
        return NULL;
    int64_t width = nninfer_width(patches), units = weight->shape.dims[0];
    if (groups < 1 || !weight->count || units % groups || weight->count / units * groups != width)
        return nninfer_graph_fail(graph, "the weight %s does not suit the channels and groups",
                                  nninfer_shape_text(&weight->shape).text);
    nninfer_shape shape = patches->shape;
    shape.dims[shape.rank - 1] = units;
    weight = add_reshape(graph, weight, &(nninfer_shape){3, {groups, units / groups, -1}});
    patches = add_reshape(graph, patches, &(nninfer_shape){3, {-1, groups, width / groups}});
    if (!weight || !patches)
        return NULL;
    const nninfer_value *y =
        add_binary(graph, "matmul", add_swap(graph, patches, 0), add_swap(graph, weight, 1));
    return y ? add_reshape(graph, add_swap(graph, y, 0), &shape) : NULL;
}

const nninfer_value *add_conv(nninfer_graph *graph, const nninfer_value *x,
                              const nninfer_value *weight, const nninfer_value *bias,
                              const nninfer_setting *settings) {
    static const char *const types[] = {"conv1d", "conv2d", "conv3d"};
    int axes = (int)settings[WINDOW_KERNEL].length;
    if (!x || !weight || axes < 1 || axes > WINDOW_AXES)
        return NULL;
    if (weight->data && (!bias || bias->data))
        return nninfer_add_node(graph, types[axes - 1], NNINFER_INPUTS(x, weight, bias), settings);
    nninfer_setting own[CONV_SETTINGS + 1];
    memcpy(own, settings, sizeof own);
    own[WINDOW_LAYOUT].number = CHANNELS_LAST;
    bool last = settings[WINDOW_LAYOUT].number == CHANNELS_LAST;
    x = last ? x : add_channels_last(graph, x, axes);
    if (weight->data) {
        x = nninfer_add_node(graph, types[axes - 1], NNINFER_INPUTS(x, weight), own);
    } else if (x) {
        const nninfer_value *selector =
            add_tap_selector(graph, nninfer_width(x), &settings[WINDOW_KERNEL]);
        own[CONV_GROUPS].number = (double)nninfer_width(x);
        own[CONV_OUT_CHANNELS].number = selector ? (double)selector->shape.dims[0] : 0;
        x = nninfer_add_node(graph, types[axes - 1], NNINFER_INPUTS(x, selector), own);
        x = add_patch_product(graph, x, weight, (int64_t)settings[CONV_GROUPS].number);
    }
    if (x && bias)
        x = add_binary(graph, "add", x,
                       add_reshape(graph, bias, &(nninfer_shape){1, {nninfer_width(x)}}));
    return last ? x : add_channels_first(graph, x, axes);
}
