/* Convolution with weights that change from call to call, and so cannot be packed. */
#include "layers/shape/reshape.h"
#include "layers/spatial/spatial.h"
#include "layers/strided/strided.h"

static const char *const types[] = {"conv1d", "conv2d", "conv3d"};

/* For each position of the window and each tap, its pixel's number from 1, or 0 in the padding.
 * A convolution of those numbers finds that, with a unit for each tap. */
static const nninfer_value *add_tap_table(nninfer_graph *graph, const nninfer_shape *image,
                                          nninfer_setting *settings) {
    nninfer_shape taps = {image->rank - 1}, shape = {2 + taps.rank, {-1, 1}};
    for (int i = 0; i < taps.rank; i++)
        shape.dims[2 + i] = taps.dims[i] = settings[WINDOW_KERNEL].list[i];
    nninfer_size count = {nninfer_shape_count(&taps)}, pixels = {nninfer_shape_count(image)};
    if (taps.rank < 1 || taps.rank > WINDOW_AXES || count.value < 1 || pixels.value >= 1 << 24)
        return nninfer_graph_fail(graph, "a kernel of %s does not suit the image",
                                  nninfer_shape_text(&taps).text);
    const nninfer_value *ones =
        add_cast(graph, add_diagonals(graph, count, count, "equal", add_size(graph, NUMBER(0))),
                 NNINFER_FLOAT32);
    const nninfer_value *numbers = add_binary(
        graph, "add", add_ramp(graph, &(open_shape){1, {pixels}}, 1), add_size(graph, NUMBER(1)));
    numbers = add_reshape(graph, add_cast(graph, numbers, NNINFER_FLOAT32), image);
    settings[CONV_GROUPS].number = 1;
    settings[CONV_OUT_CHANNELS].number = (double)count.value;
    return add_cast(graph,
                    nninfer_add_node(graph, types[taps.rank - 1],
                                     NNINFER_INPUTS(numbers, add_reshape(graph, ones, &shape)),
                                     settings),
                    NNINFER_INT32);
}

/* What lies under each position of the window, by channel and then tap. */
static const nninfer_value *add_patches(nninfer_graph *graph, const nninfer_value *x,
                                        nninfer_setting *settings) {
    static const int64_t one_pixel[] = {1, 0, 0, 0};
    int axes = (int)settings[WINDOW_KERNEL].length, first = x->shape.rank - 1 - axes;
    if (first < 0)
        return nninfer_graph_fail(graph, "%s is no image of %d axes",
                                  nninfer_shape_text(&x->shape).text, axes);
    nninfer_shape image = {axes + 1, {1, 1, 1, 1}}, shape = x->shape;
    for (int i = 0; i < axes; i++)
        image.dims[i] = nninfer_size_fix(nninfer_size_of(x, first + i));
    const nninfer_value *table = add_tap_table(graph, &image, settings);
    if (!table)
        return NULL;
    int64_t channels = nninfer_width(x), taps = nninfer_width(table);
    memcpy(shape.dims + first, table->shape.dims, (size_t)axes * sizeof *shape.dims);
    shape.dims[first + axes] = channels * taps;
    x = add_reshape(
        graph, x,
        &(nninfer_shape){
            3, {nninfer_shape_span(&shape, 0, first), nninfer_shape_count(&image), channels}});
    x = nninfer_add_node(graph, "pad", &x, 1,
                         NNINFER_SETTINGS({"pads", .list = one_pixel, .length = 4}));
    table = add_reshape(graph, table, &(nninfer_shape){2, {-1, taps}});
    x = nninfer_add_node(graph, "gather", NNINFER_INPUTS(x, table), NNINFER_SETTINGS({"axis", 1}));
    return x ? add_reshape(graph, add_swap(graph, x, 2), &shape) : NULL;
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
        x = add_patch_product(graph, add_patches(graph, x, own), weight,
                              (int64_t)settings[CONV_GROUPS].number);
    }
    if (x && bias)
        x = add_binary(graph, "add", x,
                       add_reshape(graph, bias, &(nninfer_shape){1, {nninfer_width(x)}}));
    return last ? x : add_channels_first(graph, x, axes);
}
