#include "layers/shape/reshape.h"
#include "layers/spatial/spatial.h"

#include <inttypes.h>
#include <string.h>

const char *const window_auto_pads[] = {"none", "same_upper", "same_lower", NULL};
const char *const window_layouts[] = {"channels_first", "channels_last", NULL};

int window_axes_named(const char *type) {
    const char *digit = strpbrk(type, "123");
    return digit ? *digit - '0' : 0;
}

int window_axes(const nninfer_node *node) {
    if (!node || node->type->pass_axis != window_pass_axis)
        return 0;
    int named = window_axes_named(node->type->name);
    return named ? named
                 : (int)nninfer_min((int64_t)node->settings[WINDOW_KERNEL].length, WINDOW_AXES);
}

static bool channels_last(const nninfer_node *node) {
    return node->settings[WINDOW_LAYOUT].number == CHANNELS_LAST;
}

static int image_axis(const nninfer_node *node) {
    return node->inputs[0]->shape.rank - window_axes(node) - 1;
}

static int spatial_axis(const nninfer_node *node, int index) {
    return image_axis(node) + !channels_last(node) + index;
}

int window_channel_axis(const nninfer_node *node) {
    return image_axis(node) + (channels_last(node) ? window_axes(node) : 0);
}

int window_pass_axis(const nninfer_node *node, size_t input, int axis) {
    return input == 0 && axis < image_axis(node) ? axis : -1;
}

bool window_bounds_axis(const nninfer_node *node, size_t input, int axis) {
    return input == 0 && axis != window_channel_axis(node);
}

/* A short list repeats. */
static int64_t item_or(const nninfer_setting *setting, int index, int64_t preset) {
    return setting->length ? setting->list[(size_t)index % setting->length] : preset;
}

static nninfer_size count_outputs(const window_axis *axis, bool rounds_up) {
    if (axis->auto_pad)
        return size_ceil_div(axis->open_size, axis->stride);
    int64_t spare =
        axis->before + axis->after - window_span(axis) + (rounds_up ? axis->stride - 1 : 0);
    nninfer_size room =
        nninfer_size_max(NUMBER(0), size_plus(axis->open_size, spare + axis->stride));
    nninfer_size outputs = nninfer_size_div(room, NUMBER(axis->stride));
    /* No window may start in the padding at the end. */
    if (rounds_up &&
        !nninfer_size_less(nninfer_size_mul(size_plus(outputs, -1), NUMBER(axis->stride)),
                           size_plus(axis->open_size, axis->before)))
        return size_plus(outputs, -1);
    return outputs;
}

window_axis window_axis_in(const nninfer_setting *settings, int axes, int index, bool pools) {
    int64_t taps = item_or(&settings[WINDOW_KERNEL], index, 1);
    return (window_axis){.taps = taps,
                         .stride = item_or(&settings[WINDOW_STRIDE], index, pools ? taps : 1),
                         .dilation = item_or(&settings[WINDOW_DILATION], index, 1),
                         .before = item_or(&settings[WINDOW_PADDING], index, 0),
                         .after = item_or(&settings[WINDOW_PADDING], axes + index, 0),
                         .auto_pad = (int)settings[WINDOW_AUTO_PAD].number};
}

/* A negative index is an axis that the window does not have. */
static window_axis axis_of(const nninfer_node *node, int index) {
    const nninfer_setting *settings = node->settings;
    bool pools = node->input_count == 1; /* it has no weight */
    if (index < 0)
        return (window_axis){1, 1, 1, 1, 1, .open_size = {1}};
    window_axis axis = window_axis_in(settings, window_axes(node), index, pools);
    int automatic = axis.auto_pad;
    axis.open_size = nninfer_size_of(node->inputs[0], spatial_axis(node, index));
    axis.size = axis.open_size.value;
    if (automatic) {
        int64_t last_start = (nninfer_ceil_div(axis.size, axis.stride) - 1) * axis.stride;
        int64_t total = nninfer_max(0, last_start + window_span(&axis) - axis.size);
        axis.before = (total + (automatic == AUTO_PAD_SAME_LOWER)) / 2;
        axis.after = total - axis.before;
    }
    axis.open_outputs = count_outputs(&axis, pools && settings[POOL_CEIL_MODE].number != 0);
    axis.outputs = axis.open_outputs.value;
    return axis;
}

bool window_infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    for (int i = 0; i < window_axes(node); i++)
        sizes[spatial_axis(node, i)] = axis_of(node, i).open_outputs;
    if (node->input_count == 1) /* pooling keeps the channels */
        sizes[window_channel_axis(node)] =
            nninfer_size_of(node->inputs[0], window_channel_axis(node));
    return false;
}

window window_of(const nninfer_node *node) {
    const nninfer_shape *shape = &node->inputs[0]->shape;
    int axes = window_axes(node);
    return (window){.axes = axes,
                    .channels_last = channels_last(node),
                    .images = nninfer_shape_span(shape, 0, image_axis(node)),
                    .channels = shape->dims[window_channel_axis(node)],
                    .depth = axis_of(node, axes - 3),
                    .height = axis_of(node, axes - 2),
                    .width = axis_of(node, axes - 1)};
}

static nninfer_status check_settings(const nninfer_node *node, size_t axes) {
    static const char *const counts[] = {"no axis", "one axis", "two axes", "three axes"};
    for (int i = WINDOW_KERNEL; i <= WINDOW_DILATION; i++) {
        const nninfer_setting *setting = &node->settings[i];
        bool both_ends = i == WINDOW_PADDING && setting->length == 2 * axes;
        if ((setting->length > 1 && setting->length != axes && !both_ends) ||
            (i == WINDOW_KERNEL && !setting->length))
            return nninfer_fail(NNINFER_ERROR_MODEL, "%s has %zu numbers, but %s has %s",
                                setting->name, setting->length, node->type->name, counts[axes]);
    }
    if (node->settings[WINDOW_AUTO_PAD].number != 0 && node->settings[WINDOW_PADDING].length)
        return nninfer_fail(NNINFER_ERROR_MODEL, "give padding or auto_pad, not both");
    return NNINFER_OK;
}

nninfer_status window_check(const nninfer_node *node, int axes) {
    static const char *const needs[] = {"a kernel", "a length", "a height and a width",
                                        "three further axes"};
    const nninfer_value *x = node->inputs[0];
    if (x->type != NNINFER_FLOAT32)
        return nninfer_fail(NNINFER_ERROR_MODEL, "%s takes float32, not %s", node->type->name,
                            nninfer_type_name(x->type));
    if (x->shape.rank <= axes || x->count == 0)
        return nninfer_fail(NNINFER_ERROR_MODEL, "%s needs channels and %s, not the shape %s",
                            node->type->name, needs[axes], nninfer_shape_text(&x->shape).text);
    return check_settings(node, (size_t)axes);
}

nninfer_status window_infer(const nninfer_node *node, nninfer_shape *shape) {
    const nninfer_value *x = node->inputs[0];
    int axes = window_axes(node);
    nninfer_status status = window_check(node, axes);
    double padded_count = (double)x->count;
    for (int i = 0; i < axes && status == NNINFER_OK; i++) {
        window_axis axis = axis_of(node, i);
        int64_t padded = axis.before + axis.size + axis.after;
        shape->dims[spatial_axis(node, i)] = axis.outputs;
        padded_count *= (double)nninfer_max(padded, window_span(&axis)) / (double)axis.size;
        if (axis.outputs < 1)
            return nninfer_fail(NNINFER_ERROR_MODEL,
                                "the window spans %" PRId64 ", but axis %d of %s has only %" PRId64
                                " with its padding (the layout is %s)",
                                window_span(&axis), spatial_axis(node, i),
                                nninfer_shape_text(&x->shape).text, padded,
                                window_layouts[channels_last(node)]);
    }
    if (padded_count > WINDOW_LIMIT)
        return nninfer_fail(NNINFER_ERROR_MODEL, "with its padding, %s has more than %d elements",
                            nninfer_shape_text(&x->shape).text, WINDOW_LIMIT);
    return status;
}

/* ---- For references ---- */

static int64_t position(const window_axis *axis, int64_t output, int64_t tap) {
    return output * axis->stride - axis->before + tap * axis->dilation;
}

window_tap window_tap_at(const window *w, int64_t line, int64_t tap) {
    const window_axis *const axes[] = {&w->width, &w->height, &w->depth};
    window_tap found = {.inside = true, .inside_padding = true};
    int64_t pixels = 1;
    for (int i = 0; i < WINDOW_AXES; i++) {
        int64_t at = position(axes[i], line % axes[i]->outputs, tap % axes[i]->taps);
        found.inside &= at >= 0 && at < axes[i]->size;
        found.inside_padding &= at < axes[i]->size + axes[i]->after;
        found.pixel += at * pixels;
        pixels *= axes[i]->size;
        line /= axes[i]->outputs;
        tap /= axes[i]->taps;
    }
    found.first = line * pixels * w->channels + found.pixel * (w->channels_last ? w->channels : 1);
    found.step = w->channels_last ? 1 : pixels;
    return found;
}

int64_t window_output_at(const window *w, int64_t line, int64_t channel, int64_t channels) {
    int64_t pixels = window_outputs(w);
    return w->channels_last ? line * channels + channel
                            : (line / pixels * channels + channel) * pixels + line % pixels;
}

/* ---- For stages ---- */

/* The size and the padding at each end. Returns whether every tap is inside the image. */
static bool define_ends(nninfer_macros *macros, const char *const names[3],
                        const window_axis *axis) {
    const char *size = names[0];
    bool open = nninfer_define_open(macros, size, axis->open_size);
    if (open && axis->auto_pad) {
        nninfer_define(macros, names[1],
                       "max(0, (%s - 1) / %" PRId64 " * %" PRId64 " + %" PRId64 " - %s)", size,
                       axis->stride, axis->stride, window_span(axis), size);
        nninfer_define(macros, names[2], "((%s + %d) / 2)", names[1],
                       axis->auto_pad == AUTO_PAD_SAME_LOWER);
    } else {
        nninfer_define_int(macros, names[1], axis->before + axis->after);
        nninfer_define_int(macros, names[2], axis->before);
    }
    if (open) /* then only if no window can overhang, whatever the size */
        return window_span(axis) == 1 && axis->stride == 1 && !axis->before && !axis->after;
    return axis->before == 0 && position(axis, axis->outputs - 1, axis->taps - 1) < axis->size;
}

/* A line's share of a position is kept apart from a tap's, so that it leaves a loop over taps. */
static void define_axis(nninfer_macros *macros, char letter, const window_axis *axis,
                        const window_axis *inner) {
    char text[7][32] = {"LINE_?(line)",
                        "TAP_?(tap)",
                        "?_INSIDE(line, tap)",
                        "?_INSIDE_PADDING(line, tap)",
                        "?_SIZE",
                        "?_PADDING",
                        "?_BEFORE"};
    const char *names[7];
    for (int i = 0; i < 7; i++) {
        *strchr(text[i], '?') = letter;
        names[i] = text[i];
    }
    bool always = define_ends(macros, names + 4, axis);
    nninfer_define(macros, names[0],
                   "((int)((line) / %" PRId64 " %% %" PRId64 ") * %" PRId64 " - %s)",
                   inner->outputs, axis->outputs, axis->stride, names[6]);
    nninfer_define(macros, names[1], "((int)((tap) / %" PRId64 " %% %" PRId64 ") * %" PRId64 ")",
                   inner->taps, axis->taps, axis->dilation);
    nninfer_define(macros, names[2], "(%d || (uint)(%s + %s) < %s)", always, names[0], names[1],
                   names[4]);
    nninfer_define(macros, names[3], "(%s + %s < %s + %s - %s)", names[0], names[1], names[4],
                   names[5], names[6]);
}

void window_define(const window *w, nninfer_macros *macros) {
    window_axis plane = {.outputs = w->height.outputs * w->width.outputs,
                         .taps = w->height.taps * w->width.taps};
    bool deep = w->axes == 3;
    if (deep)
        define_axis(macros, 'Z', &w->depth, &plane);
    define_axis(macros, 'Y', &w->height, &w->width);
    define_axis(macros, 'X', &w->width, &(window_axis){.outputs = 1, .taps = 1});
    nninfer_define_int(macros, "TAPS", window_taps(w));
    nninfer_define(macros, "TAP_INSIDE(line, tap)", "(%sY_INSIDE(line, tap) & X_INSIDE(line, tap))",
                   deep ? "Z_INSIDE(line, tap) & " : "");
    nninfer_define(macros, "TAP_INSIDE_PADDING(line, tap)",
                   "(%sY_INSIDE_PADDING(line, tap) & X_INSIDE_PADDING(line, tap))",
                   deep ? "Z_INSIDE_PADDING(line, tap) & " : "");
    nninfer_define(macros, "PIXEL_AT(y, x)", "(((y) * %" PRId64 " + (x)) * %" PRId64 ")",
                   w->width.size, w->channels);
    if (deep)
        nninfer_define(macros, "SLAB_AT(line, tap)",
                       "PIXEL_AT((LINE_Z(line) + TAP_Z(tap)) * %" PRId64 ", 0)", w->height.size);
    nninfer_define(
        macros, "TAP_AT(line, tap)",
        "(%sPIXEL_AT((int)((line) / %" PRId64 ") * %" PRId64 " + LINE_Y(line), LINE_X(line)) + "
        "PIXEL_AT(TAP_Y(tap), TAP_X(tap)))",
        deep ? "SLAB_AT(line, tap) + " : "", window_outputs(w), w->depth.size * w->height.size);
}

void window_plan_pieces(const window *w, int64_t pieces, int64_t reads, const nninfer_tile *tile,
                        nninfer_stage_plan *plan) {
    int64_t vector = tile->target->vector, lanes = tile->target->cooperative ? vector : 1;
    double taps = (double)window_taps(w);
    nninfer_plan_elements(tile, window_lines(w) * pieces, 20 + taps * (double)(4 + reads * lanes),
                          taps * (double)reads, plan);
    plan->bytes *= (double)vector / 2; /* neighbouring windows share the rest in cache */
}

/* ---- For samples ---- */

const nninfer_value *window_sample(nninfer_graph *graph, const nninfer_value *x, int axes,
                                   nninfer_setting *settings) {
    static const int64_t kernel[] = {3, 2, 2}, stride[] = {1, 2, 1}, padding[] = {2, 1, 1, 0, 1, 0};
    static const int64_t dilation[] = {2, 1};
    int64_t width = nninfer_width(x), channels = width % 8 ? width % 5 ? width % 3 ? 1 : 3 : 5 : 8;
    int64_t pixels = x->count / channels, height = pixels % 3 ? pixels % 2 ? 1 : 2 : 3;
    size_t count = (size_t)axes;
    settings[WINDOW_KERNEL] = (nninfer_setting){"kernel_size", .list = kernel, .length = count};
    settings[WINDOW_STRIDE] = (nninfer_setting){"stride", .list = stride, .length = count};
    settings[WINDOW_PADDING] = (nninfer_setting){"padding", .list = padding, .length = 2 * count};
    settings[WINDOW_DILATION] =
        (nninfer_setting){"dilation", .list = dilation, .length = height == 3 && axes == 2 ? 2 : 0};
    settings[WINDOW_AUTO_PAD] = (nninfer_setting){"auto_pad", .number = AUTO_PAD_NONE};
    settings[WINDOW_LAYOUT] = (nninfer_setting){"layout", .number = CHANNELS_LAST};
    int64_t rest = pixels / height, across = rest % 4 ? rest % 41 ? 1 : 41 : 4;
    return add_reshape(graph, x,
                       axes == 3 ? &(nninfer_shape){4, {height, rest / across, across, channels}}
                                 : &(nninfer_shape){3, {height, rest, channels}});
}
