/* Moving blocks of pixels into the channels, and back. */
#include "layers/common/onnx.h"
#include "layers/shape/reshape.h"
#include "layers/spatial/spatial.h"

#include <inttypes.h>

enum { BLOCK_SIZE, MODE, LAYOUT };
enum { DCR, CRD };

static const nninfer_value *add_permuted(nninfer_graph *graph, const nninfer_value *x,
                                         const int64_t *perm) {
    size_t rank = x ? (size_t)x->shape.rank : 0;
    return nninfer_add_node(graph, "transpose", &x, 1,
                            NNINFER_SETTINGS({"perm", .list = perm, .length = rank}));
}

/* Channels that are [outer, middle, inner] become [middle, outer, inner]. */
static const nninfer_value *swap_channels(nninfer_graph *graph, const nninfer_value *x,
                                          int64_t outer, int64_t middle) {
    static const int64_t perm[] = {0, 2, 1, 3};
    if (!x || outer == 1 || middle == 1)
        return x;
    int64_t channels = nninfer_width(x), inner = channels / outer / middle;
    nninfer_shape split = {4, {x->count / nninfer_max(channels, 1), outer, middle, inner}};
    return add_reshape(graph, add_permuted(graph, add_reshape(graph, x, &split), perm), &x->shape);
}

const nninfer_value *add_blocks_to_space(nninfer_graph *graph, const nninfer_value *x, int axes,
                                         const int64_t *blocks, int64_t groups) {
    if (!x)
        return NULL;
    int first = x->shape.rank - 1 - axes;
    nninfer_shape split = {2 * axes + 2, {nninfer_shape_span(&x->shape, 0, first)}};
    nninfer_shape joined = x->shape;
    int64_t perm[NNINFER_MAX_RANK] = {0}, pixels = 1;
    for (int i = 0; i < axes; i++) {
        split.dims[perm[1 + 2 * i] = 1 + i] = x->shape.dims[first + i];
        split.dims[perm[2 + 2 * i] = 1 + axes + i] = blocks[i];
        joined.dims[first + i] *= blocks[i];
        pixels *= blocks[i];
    }
    if (pixels == 1)
        return x;
    perm[split.rank - 1] = split.rank - 1;
    split.dims[split.rank - 1] = joined.dims[joined.rank - 1] /= pixels;
    x = add_reshape(graph, swap_channels(graph, x, groups, pixels), &split);
    return add_reshape(graph, add_permuted(graph, x, perm), &joined);
}

static const nninfer_value *image_of(nninfer_graph *graph, const nninfer_node *node) {
    if (node->inputs[0]->shape.rank < 3)
        return nninfer_graph_fail(graph, "%s needs channels, a height and a width, not %s",
                                  node->type->name,
                                  nninfer_shape_text(&node->inputs[0]->shape).text);
    return node->settings[LAYOUT].number == CHANNELS_LAST
               ? node->inputs[0]
               : add_channels_last(graph, node->inputs[0], 2);
}

static const nninfer_value *in_layout(nninfer_graph *graph, const nninfer_node *node,
                                      const nninfer_value *y) {
    return node->settings[LAYOUT].number == CHANNELS_LAST ? y : add_channels_first(graph, y, 2);
}

static const nninfer_value *to_space(nninfer_graph *graph, const nninfer_node *node) {
    int64_t block = (int64_t)node->settings[BLOCK_SIZE].number;
    const nninfer_value *x = image_of(graph, node);
    if (!x)
        return NULL;
    int64_t channels = nninfer_size_fix(open_width(x));
    if (channels % (block * block))
        return nninfer_graph_fail(
            graph, "%" PRId64 " channels do not make blocks of %" PRId64 " by %" PRId64, channels,
            block, block);
    int64_t groups = node->settings[MODE].number == CRD ? channels / (block * block) : 1;
    return in_layout(
        graph, node,
        add_blocks_to_space(graph, x, 2, (const int64_t[]){block, block}, nninfer_max(groups, 1)));
}

static const nninfer_value *to_depth(nninfer_graph *graph, const nninfer_node *node) {
    static const int64_t perms[][6] = {[DCR] = {0, 1, 3, 2, 4, 5}, [CRD] = {0, 1, 3, 5, 2, 4}};
    nninfer_size block = NUMBER((int64_t)node->settings[BLOCK_SIZE].number);
    const nninfer_value *x = image_of(graph, node);
    if (!x)
        return NULL;
    int first = x->shape.rank - 3;
    nninfer_shape joined = x->shape;
    open_shape split = {6, {open_span(x, 0, first), {0}, block, {0}, block, open_width(x)}};
    for (int i = 0; i < 2; i++) {
        nninfer_size size = nninfer_size_of(x, first + i), count = nninfer_size_div(size, block);
        if (!nninfer_size_equal(size, nninfer_size_mul(count, block)))
            return nninfer_graph_fail(graph, "blocks of %" PRId64 " do not divide %s", block.value,
                                      nninfer_shape_text(&node->inputs[0]->shape).text);
        split.of[1 + 2 * i] = count;
        joined.dims[first + i] = count.value;
        joined.dims[first + 2] *= block.value;
    }
    x = add_permuted(graph, add_shaped(graph, "reshape", x, &split),
                     perms[(int)node->settings[MODE].number]);
    return in_layout(graph, node, add_reshape(graph, x, &joined));
}

static const nninfer_value *map_shuffle(nninfer_onnx_node *node) {
    static const char *const modes[] = {"DCR", "CRD", NULL};
    return nninfer_add_node(
        node->graph, node->type->name, node->inputs, 1,
        NNINFER_SETTINGS({"block_size", (double)nninfer_onnx_int(node, "blocksize", 0)},
                         {"mode", onnx_choice(node, "mode", modes, DCR)}));
}

/* Four channels of the input's size, which both types can take. */
static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x, const char *type) {
    x = add_reshape(graph, x, &(nninfer_shape){3, {-1, 1, 1}});
    x = add_binary(graph, "mul", x,
                   nninfer_add_random(graph, &(nninfer_shape){2, {2, 4}}, 1, -1, 1));
    return nninfer_add_node(
        graph, type, &x, 1,
        NNINFER_SETTINGS({"block_size", 2}, {"layout", type[0] == 'd' ? CHANNELS_LAST : 0}));
}

static const nninfer_attribute attributes[] = {
    {"block_size", NNINFER_ATTRIBUTE_INT, "a block's height and width", .required = true, .min = 1,
     .max = 1 << 15},
    {"mode", NNINFER_ATTRIBUTE_CHOICE,
     "the channels' order: by place in the block first as in TensorFlow, or last as in PyTorch",
     .preset = CRD, .choices = (const char *const[]){"dcr", "crd", NULL}},
    WINDOW_LAYOUT_ROW,
    {0},
};

#define SHUFFLE(id, function, operator, text) \
    static const nninfer_value *sample_##id(nninfer_graph *graph, const nninfer_value *x) { \
        return sample(graph, x, #id); \
    } \
    const nninfer_layer_type id##_type = {.size = sizeof(nninfer_layer_type), \
                                          .name = #id, \
                                          .help = (text), \
                                          .attributes = attributes, \
                                          .compose = (function), \
                                          .sample = sample_##id, \
                                          .onnx = NNINFER_ONNX({operator, map_shuffle})}

SHUFFLE(depth_to_space, to_space, "DepthToSpace",
        "Spreads each pixel's channels over a block of pixels: a pixel shuffle");
SHUFFLE(space_to_depth, to_depth, "SpaceToDepth",
        "Gathers each block of pixels into one pixel's channels");
