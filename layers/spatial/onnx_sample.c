/* The ONNX operators that read images at computed points. */
#include "layers/common/onnx.h"
#include "layers/shape/reshape.h"
#include "layers/spatial/spatial.h"
#include "layers/strided/strided.h"

static const nninfer_value *map_grid_sample(nninfer_onnx_node *node) {
    static const char *const old_modes[] = {"nearest", "bilinear", "bicubic", NULL};
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0], *grid = node->inputs[1];
    int axes = x->shape.rank - 2;
    if (axes < 1 || axes > WINDOW_AXES)
        return nninfer_onnx_unsupported(node, "an input of rank %d", axes + 2);
    if (nninfer_size_fix(open_width(grid)) != axes)
        return nninfer_graph_fail(graph, "its grid needs %d coordinates for each point", axes);
    int mode = onnx_choice(node, "mode", node->opset < 20 ? old_modes : resize_modes, MODE_LINEAR);
    int padding = onnx_choice(node, "padding_mode", grid_sample_type.attributes[1].choices, 0);
    bool aligns = nninfer_onnx_int(node, "align_corners", 0);
    x = add_channels_last(graph, add_onnx_cast(graph, x, NNINFER_FLOAT32), axes);
    x = nninfer_add_node(
        graph, "grid_sample", NNINFER_INPUTS(x, grid),
        NNINFER_SETTINGS({"mode", mode}, {"padding_mode", padding}, {"align_corners", aligns}));
    return add_onnx_cast(graph, add_channels_first(graph, x, axes), node->inputs[0]->type);
}

/* The grid is the product of the image's points, each with a further 1, and the matrix. */
static const nninfer_value *map_affine_grid(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *theta = node->inputs[0];
    open_shape image = onnx_open_shape(node, 1);
    int axes = image.rank - 2;
    int64_t aligns = nninfer_onnx_int(node, "align_corners", 0) != 0;
    if (axes < 2 || axes > 3 || theta->shape.rank != 3 || theta->shape.dims[1] != axes)
        return nninfer_graph_fail(graph, "its matrices do not suit its size");
    nninfer_shape points = {axes + 1}, shape = {axes + 2, {theta->shape.dims[0]}};
    for (int i = 0; i < axes; i++)
        shape.dims[1 + i] = points.dims[i] = nninfer_size_fix(image.of[2 + i]);
    points.dims[axes] = (shape.dims[axes + 1] = axes) + 1;
    void *data = NULL;
    const nninfer_value *base = nninfer_add_blank(graph, NNINFER_FLOAT32, &points, &data);
    for (int64_t k = 0; base && k < base->count; k += axes + 1) {
        float *point = (float *)data + k;
        point[axes] = 1;
        for (int64_t i = 0, rest = k / (axes + 1); i < axes; rest /= points.dims[axes - 1 - i++]) {
            int64_t size = points.dims[axes - 1 - i];
            point[i] = (float)((double)(2 * (rest % size) + 1 - aligns) /
                                   (double)nninfer_max(size - aligns, 1) -
                               1);
        }
    }
    base = add_reshape(graph, base, &(nninfer_shape){2, {-1, axes + 1}});
    return add_reshape(graph, add_binary(graph, "matmul", base, add_swap(graph, theta, 1)), &shape);
}

static const nninfer_value *map_roi_align(nninfer_onnx_node *node) {
    static const char *const coordinates[] = {"output_half_pixel", "half_pixel", NULL};
    nninfer_graph *graph = node->graph;
    const nninfer_value *y = nninfer_add_node(
        graph, "roi_align",
        NNINFER_INPUTS(add_channels_last(graph, node->inputs[0], 2), node->inputs[1],
                       node->inputs[2]),
        NNINFER_SETTINGS(
            {"output_height", (double)nninfer_onnx_int(node, "output_height", 1)},
            {"output_width", (double)nninfer_onnx_int(node, "output_width", 1)},
            {"spatial_scale", nninfer_onnx_float(node, "spatial_scale", 1)},
            {"sampling_ratio", (double)nninfer_max(0, nninfer_onnx_int(node, "sampling_ratio", 0))},
            {"mode", onnx_choice(node, "mode", (const char *const[]){"avg", "max", NULL}, 0)},
            {"aligned",
             onnx_choice(node, "coordinate_transformation_mode", coordinates, node->opset >= 16)}));
    return add_channels_first(graph, y, 2);
}

/* ---- DeformConv: a pointwise convolution of what grid_sample reads for each tap ---- */

static const nninfer_value *add_permuted(nninfer_graph *graph, const nninfer_value *x,
                                         const nninfer_shape *shape, const int64_t *perm) {
    x = add_reshape(graph, x, shape);
    return nninfer_add_node(
        graph, "transpose", &x, 1,
        NNINFER_SETTINGS({"perm", .list = perm, .length = (size_t)shape->rank}));
}

/* [positions, taps, axes]: where each tap lies without its offset, in pixels from the edge. */
static const nninfer_value *add_regular_taps(nninfer_graph *graph, const transposed_window *w,
                                             const nninfer_shape *offsets, int64_t taps) {
    void *data = NULL;
    nninfer_shape shape = {3, {nninfer_shape_span(offsets, 2, offsets->rank), taps, w->axes}};
    const nninfer_value *places = nninfer_add_blank(graph, NNINFER_FLOAT32, &shape, &data);
    for (int64_t k = 0; places && k < places->count / w->axes; k++) {
        int64_t position = k / taps, tap = k % taps;
        for (int i = w->axes - 1; i >= 0;
             position /= offsets->dims[2 + i], tap /= w->along[i--].taps) {
            const window_axis *axis = &w->along[i];
            ((float *)data)[k * w->axes + i] =
                (float)(position % offsets->dims[2 + i] * axis->stride - axis->before +
                        tap % axis->taps * axis->dilation) +
                0.5F;
        }
    }
    return places;
}

/* [images * offset groups, positions, taps, channels of a group] */
static const nninfer_value *sample_taps(nninfer_onnx_node *node, const transposed_window *w,
                                        int64_t groups, int64_t taps) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0], *offsets = node->inputs[2];
    int axes = w->axes;
    int64_t images = x->shape.dims[0] * groups, reversed[WINDOW_AXES];
    float scales[WINDOW_AXES];
    for (int i = 0; i < axes; i++) {
        reversed[i] = axes - 1 - i;
        scales[i] = 2 / (float)x->shape.dims[2 + i];
    }
    nninfer_shape list = {1, {axes}}, image = x->shape;
    const nninfer_value *grid = add_permuted(
        graph, offsets, &(nninfer_shape){4, {images, taps, axes, -1}}, (int64_t[]){0, 3, 1, 2});
    grid = add_binary(graph, "add", grid, add_regular_taps(graph, w, &offsets->shape, taps));
    grid =
        add_binary(graph, "mul", grid, nninfer_add_constant(graph, NNINFER_FLOAT32, &list, scales));
    grid = add_binary(graph, "sub", grid, nninfer_add_scalar(graph, 1));
    grid = nninfer_add_node(
        graph, "gather",
        NNINFER_INPUTS(grid, nninfer_add_constant(graph, NNINFER_INT64, &list, reversed)),
        NNINFER_SETTINGS({"axis", -1}));
    nninfer_shape points = {axes + 2, {images, -1, 1, 1}};
    points.dims[axes + 1] = axes;
    image.dims[0] = images;
    image.dims[1] /= groups;
    x = add_binary(graph, "grid_sample",
                   add_channels_last(graph, add_reshape(graph, x, &image), axes),
                   add_reshape(graph, grid, &points));
    x = add_reshape(graph, x, &(nninfer_shape){4, {images, -1, taps, image.dims[1]}});
    const nninfer_value *mask = nninfer_onnx_input(node, 4);
    return mask ? add_binary(graph, "mul", x,
                             add_permuted(graph, mask, &(nninfer_shape){4, {images, taps, -1, 1}},
                                          (int64_t[]){0, 2, 1, 3}))
                : x;
}

static const nninfer_value *map_deform_conv(nninfer_onnx_node *node) {
    static const int64_t one = 1;
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0], *weight = node->inputs[1], *offsets = node->inputs[2];
    nninfer_setting settings[CONV_OUTPUT_PADDING + 1] = {{0}};
    int64_t groups = nninfer_onnx_int(node, "offset_group", 1), channels = x->shape.dims[1];
    transposed_window w;
    int axes = spatial_read_conv(node, settings);
    if (!axes || !transposed_window_read(graph, settings, axes, &w))
        return NULL;
    int64_t taps = nninfer_shape_span(&weight->shape, 2, weight->shape.rank);
    if (!x->count || !weight->count || groups < 1 || channels % groups ||
        weight->shape.rank != axes + 2 || offsets->shape.rank != axes + 2 ||
        offsets->shape.dims[1] != groups * taps * axes)
        return nninfer_graph_fail(graph, "its offsets do not suit its input and weight");
    nninfer_size_fix(open_span(x, 1, x->shape.rank));
    nninfer_size_fix(open_span(offsets, 1, x->shape.rank));
    int64_t images = x->shape.dims[0];
    x = add_permuted(graph, sample_taps(node, &w, groups, taps),
                     &(nninfer_shape){5, {images, groups, -1, taps, channels / groups}},
                     (int64_t[]){0, 2, 1, 4, 3});
    for (int i = WINDOW_KERNEL; i <= WINDOW_DILATION; i++)
        settings[i] =
            (nninfer_setting){settings[i].name, .list = &one, .length = i != WINDOW_PADDING};
    settings[WINDOW_LAYOUT].number = CHANNELS_LAST;
    nninfer_shape shape = offsets->shape;
    shape.dims[1] = weight->shape.dims[0];
    x = add_conv(graph, add_reshape(graph, x, &(nninfer_shape){3, {images, -1, channels * taps}}),
                 add_reshape(graph, weight, &(nninfer_shape){3, {shape.dims[1], -1, 1}}),
                 nninfer_onnx_input(node, 3), settings);
    return add_reshape(graph, add_channels_first(graph, x, 1), &shape);
}

static const nninfer_onnx_operator operators[] = {
    {"GridSample", map_grid_sample, .inputs = 2, .note = "up to three axes"},
    {"AffineGrid", map_affine_grid, .inputs = 2},
    {"RoiAlign", map_roi_align, .inputs = 3, .note = "up to 1,024 samples along a bin"},
    {"DeformConv", map_deform_conv, .inputs = 3, .note = "up to three axes"},
    {0},
};

const nninfer_layer_type sampling_rules = {
    .size = sizeof(nninfer_layer_type), .name = "sampling", .onnx = operators};
