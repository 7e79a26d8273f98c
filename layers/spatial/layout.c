/* Kernels want an image's channels last, where a window's taps are runs of memory. A node with its
 * channels first is therefore put between two transposes. The second then sinks past the nodes that
 * do not care, until it cancels the next window's first. */
#include "layers/common/nodes.h"
#include "layers/shape/reshape.h"
#include "layers/spatial/spatial.h"
#include "layers/strided/strided.h"

enum { MAX_INPUTS = 64, MAX_SETTINGS = 16, MAX_LISTS = 3, MAX_DEPTH = 32 };

/* The move of axis `channel` to the end. */
typedef struct {
    int rank, channel;
} move;

static int moved_axis(move how, int axis) {
    return axis == how.channel ? how.rank - 1 : axis - (axis > how.channel);
}

static const nninfer_value *add_transpose(nninfer_graph *graph, const nninfer_value *x, move how,
                                          bool back) {
    int64_t perm[NNINFER_MAX_RANK];
    for (int axis = 0; axis < how.rank; axis++)
        perm[back ? axis : moved_axis(how, axis)] = back ? moved_axis(how, axis) : axis;
    return nninfer_add_node(graph, "transpose", &x, 1,
                            NNINFER_SETTINGS({"perm", .list = perm, .length = (size_t)how.rank}));
}

static const nninfer_value *add_move(nninfer_graph *graph, const nninfer_value *x, int axes,
                                     bool back) {
    if (x && x->shape.rank <= axes)
        return nninfer_graph_fail(graph, "%s has no channels beside %d further axes",
                                  nninfer_shape_text(&x->shape).text, axes);
    return x && axes
               ? add_transpose(graph, x, (move){x->shape.rank, x->shape.rank - 1 - axes}, back)
               : x;
}

const nninfer_value *add_channels_last(nninfer_graph *graph, const nninfer_value *x, int axes) {
    return add_move(graph, x, axes, false);
}

const nninfer_value *add_channels_first(nninfer_graph *graph, const nninfer_value *x, int axes) {
    return add_move(graph, x, axes, true);
}

/* Whether `node` is the transpose that takes the move back. */
static bool takes_back(const nninfer_node *node, move how) {
    if (!is_a(node, "transpose") || node->output->shape.rank != how.rank)
        return false;
    for (int axis = 0; axis < how.rank; axis++)
        if (node->type->pass_axis(node, 0, moved_axis(how, axis)) != axis)
            return false;
    return true;
}

/* A value of lower rank is taken as it would be broadcast. */
static const nninfer_value *moved(nninfer_graph *graph, const nninfer_value *x, move how) {
    if (takes_back(x->producer, how))
        return x->producer->inputs[0];
    if (x->count == 1)
        return x;
    nninfer_shape shape = {.rank = how.rank};
    for (int axis = 0, own = x->shape.rank - how.rank; axis < how.rank; axis++, own++)
        shape.dims[axis] = own < 0 ? 1 : x->shape.dims[own];
    return add_transpose(graph, x->shape.rank < how.rank ? add_reshape(graph, x, &shape) : x, how,
                         false);
}

/* A node is rebuilt by its type's name, which here means the built-in if there is one. */
static bool is_map(const nninfer_node *node) {
    const nninfer_layer_type *type = node->type;
    return !type->stages && !type->view &&
           (is_a(node, type->name) || !nninfer_builtin_type(type->name));
}

static bool is_reduction(const nninfer_node *node) {
    return is_a(node, "reduce_mean") || is_a(node, "reduce_max") || is_a(node, "reduce_sum");
}

/* Each of its lists is empty, or has an item for every axis. */
static bool lists_axes(const nninfer_node *node) {
    if (!is_a(node, "slice") && (node->type != &resize_type || node->inputs[RESIZE_ROI]))
        return false;
    for (const nninfer_setting *setting = node->settings; setting->name; setting++)
        if (setting->length && setting->length != (size_t)node->output->shape.rank)
            return false;
    return true;
}

static bool takes_any_layout(const nninfer_node *node) {
    return is_map(node) || is_reduction(node) || is_a(node, "concat") || node->type == &pad_type ||
           lists_axes(node);
}

static bool needs_channels_last(const nninfer_node *node) {
    return window_axes(node) ||
           (node && (node->type == &col2im_type || node->type == &grid_sample_type ||
                     node->type == &roi_align_type));
}

/* A transpose among more axes than the image has shuffles its pixels or channels. */
static bool leaves_image(const nninfer_node *node, int rank) {
    return node && is_a(node, "transpose") && node->output->shape.rank <= rank;
}

/* Other transposes stay where they are, for the rewrites that look for them. To keep loading
 * linear, a long chain is taken to follow one. */
static bool follows_window(const nninfer_value *value) {
    const nninfer_node *node = value->producer;
    int rank = value->shape.rank;
    for (int depth = 0;
         node && (takes_any_layout(node) || node->type->view || node->type->last_axis_only ||
                  is_a(node, "gather") || (is_a(node, "transpose") && !leaves_image(node, rank)));
         depth++) {
        if (depth == MAX_DEPTH)
            return true;
        const nninfer_node *next = NULL;
        for (size_t i = 0; i < node->input_count && !needs_channels_last(next); i++) {
            const nninfer_node *source = node->inputs[i] ? node->inputs[i]->producer : NULL;
            if (needs_channels_last(source) || (!next && !leaves_image(source, rank)))
                next = source;
        }
        node = next;
    }
    return needs_channels_last(node);
}

/* Whether a transpose brings `x` back from a window's layout. */
static bool comes_back(const nninfer_value *x, move *how) {
    for (int axes = 1; axes <= WINDOW_AXES && axes < x->shape.rank; axes++) {
        *how = (move){x->shape.rank, x->shape.rank - 1 - axes};
        if (takes_back(x->producer, *how) && follows_window(x->producer->inputs[0]))
            return true;
    }
    return false;
}

static bool find_move(const nninfer_node *node, move *how) {
    for (size_t i = 0; i < node->input_count; i++) {
        const nninfer_value *x = node->inputs[i];
        if (x && (!is_map(node) || nninfer_shape_equal(&x->shape, &node->output->shape)) &&
            comes_back(x, how))
            return true;
    }
    return false;
}

/* A transpose between two reshapes that moves whole planes, as in ShuffleNet, picks channels. */
static const nninfer_value *shuffle_channels(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_node *swap = made_by(node->inputs[0], "transpose");
    const nninfer_value *x = swap ? under_views(swap->inputs[0]) : NULL;
    move how;
    if (!x || !x->count || nninfer_is_open(x) ||
        !nninfer_shape_equal(&x->shape, &node->output->shape) || !comes_back(x, &how))
        return NULL;
    strided_walk walk = strided_walk_of(swap);
    walk = strided_merged(&walk);
    int64_t channels = x->shape.dims[how.channel], pixels = x->count / channels;
    int last = walk.shape.rank - 1;
    if (nninfer_shape_span(&x->shape, 0, how.channel) > 1 || last < 0 || walk.strides[last] != 1 ||
        walk.shape.dims[last] % pixels)
        return NULL;
    void *data = NULL;
    const nninfer_value *picks =
        nninfer_add_blank(graph, NNINFER_INT32, &(nninfer_shape){1, {channels}}, &data);
    for (int64_t i = 0; picks && i < channels; i++)
        ((int32_t *)data)[i] =
            (int32_t)(nninfer_offset(&walk.shape, walk.strides, i * pixels) / pixels);
    x = nninfer_add_node(graph, "gather", NNINFER_INPUTS(x->producer->inputs[0], picks),
                         NNINFER_SETTINGS({"axis", -1}));
    return add_transpose(graph, x, how, true);
}

typedef struct {
    int64_t numbers[MAX_LISTS * NNINFER_MAX_RANK];
    nninfer_size sizes[MAX_LISTS][NNINFER_MAX_RANK];
} moved_lists;

static void move_lists(move how, nninfer_setting *settings, moved_lists *room) {
    for (int i = 0; i < MAX_LISTS; i++) {
        int64_t *list = room->numbers + (ptrdiff_t)i * NNINFER_MAX_RANK;
        for (int axis = 0; axis < (int)settings[i].length; axis++) {
            room->sizes[i][moved_axis(how, axis)] = nninfer_size_in(&settings[i], (size_t)axis);
            list[moved_axis(how, axis)] = settings[i].list[axis];
        }
        settings[i].list = list;
        settings[i].sizes = settings[i].sizes ? room->sizes[i] : NULL;
    }
}

/* Restates the node's settings for moved inputs. */
static void move_settings(const nninfer_node *node, move how, nninfer_setting *settings,
                          moved_lists *room) {
    int64_t *list = room->numbers;
    if (window_axes(node)) {
        settings[WINDOW_LAYOUT].number = CHANNELS_LAST;
    } else if (lists_axes(node)) {
        move_lists(how, settings, room);
    } else if (is_a(node, "concat")) {
        settings[0].number = moved_axis(how, ((int)settings[0].number + how.rank) % how.rank);
    } else if (is_reduction(node)) {
        size_t count = 0;
        settings[1].number = 1; /* keepdims */
        for (int axis = 0; axis < how.rank; axis++)
            if (node->type->pass_axis(node, 0, axis) < 0)
                list[count++] = moved_axis(how, axis);
        settings[0] = (nninfer_setting){"axes", .list = list, .length = count};
    } else if (node->type == &pad_type) {
        for (int axis = 0; axis < how.rank; axis++)
            for (int end = 0; end <= 1; end++)
                list[end * how.rank + moved_axis(how, axis)] = pad_amount(node, axis, end);
        settings[PAD_PADS] =
            (nninfer_setting){"pads", .list = list, .length = 2 * (size_t)how.rank};
    }
}

static const nninfer_value *rebuild(nninfer_graph *graph, const nninfer_node *node, move how) {
    const nninfer_value *inputs[MAX_INPUTS];
    nninfer_setting settings[MAX_SETTINGS + 1] = {{0}};
    moved_lists room;
    for (size_t i = 0; node->settings[i].name; i++) {
        if (i == MAX_SETTINGS)
            return NULL;
        settings[i] = node->settings[i];
    }
    if (node->input_count > MAX_INPUTS)
        return NULL;
    move_settings(node, how, settings, &room);
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = !node->inputs[i] || (i && window_axes(node))
                        ? node->inputs[i]
                        : moved(graph, node->inputs[i], how);
    const nninfer_value *y = add_transpose(
        graph, nninfer_add_node(graph, node->type->name, inputs, node->input_count, settings), how,
        true);
    return y && y->shape.rank != node->output->shape.rank
               ? add_reshape(graph, y, &node->output->shape)
               : y;
}

/* Such as what is left of a slice that takes every channel. */
static bool changes_nothing(const nninfer_node *view) {
    return nninfer_shape_equal(&view->inputs[0]->shape, &view->output->shape) &&
           !nninfer_is_open(view->output);
}

const nninfer_value *spatial_put_channels_last(nninfer_graph *graph, const nninfer_node *node) {
    move how;
    if (window_axes(node)) {
        how = (move){node->output->shape.rank, window_channel_axis(node)};
        return how.channel < how.rank - 1 ? rebuild(graph, node, how) : NULL;
    }
    if (is_a(node, "reshape"))
        return changes_nothing(node) && comes_back(node->inputs[0], &how)
                   ? node->inputs[0]
                   : shuffle_channels(graph, node);
    return takes_any_layout(node) && find_move(node, &how) ? rebuild(graph, node, how) : NULL;
}
