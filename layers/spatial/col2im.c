/* Overlap and add: each pixel of the input holds a window of the output. */
#include "layers/shape/reshape.h"
#include "layers/spatial/col2im.cl.h"
#include "layers/spatial/spatial.h"

#include <stdio.h>
#include <stdlib.h>

enum { KERNEL, STRIDE, DILATION, CROP, GROUPS };

static int axes_of(const nninfer_node *node) { return (int)node->settings[KERNEL].length; }

static int first_axis(const nninfer_node *node) {
    return node->inputs[0]->shape.rank - 1 - axes_of(node);
}

/* `index` counts from the node's first axis, and one before that has a single position. */
static window_axis axis_at(const nninfer_node *node, int index) {
    if (index < 0)
        return (window_axis){1, 1, 1, 1, 1, .open_size = NUMBER(1)};
    const nninfer_setting *given = node->settings;
    window_axis axis = {.size = node->inputs[0]->shape.dims[first_axis(node) + index],
                        .taps = given[KERNEL].list[index],
                        .stride = given[STRIDE].list[index],
                        .dilation = given[DILATION].list[index],
                        .before = given[CROP].list[index],
                        .after = given[CROP].list[axes_of(node) + index],
                        .open_size = nninfer_size_of(node->inputs[0], first_axis(node) + index)};
    axis.outputs = (axis.size - 1) * axis.stride + window_span(&axis) - axis.before - axis.after;
    return axis;
}

static window window_in(const nninfer_node *node) {
    int axes = axes_of(node);
    return (window){.axes = axes,
                    .images = nninfer_shape_span(&node->inputs[0]->shape, 0, first_axis(node)),
                    .channels = nninfer_width(node->inputs[0]),
                    .depth = axis_at(node, axes - 3),
                    .height = axis_at(node, axes - 2),
                    .width = axis_at(node, axes - 1)};
}

static int64_t units_of(const nninfer_node *node) {
    return nninfer_width(node->output) / (int64_t)node->settings[GROUPS].number;
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    const nninfer_setting *given = node->settings;
    size_t axes = given[KERNEL].length;
    if (*type != NNINFER_FLOAT32 || axes < 1 || axes > WINDOW_AXES || first_axis(node) < 0 ||
        given[STRIDE].length != axes || given[DILATION].length != axes ||
        given[CROP].length != 2 * axes)
        return nninfer_fail(NNINFER_ERROR_MODEL,
                            "col2im takes a float32 image of up to three axes, with a kernel_size, "
                            "stride and dilation for each, and a crop for each end");
    int64_t *channels = &shape->dims[shape->rank - 1];
    bool fits = true;
    for (int i = 0; i < (int)axes && fits; i++) {
        window_axis axis = axis_at(node, i);
        fits = *channels % axis.taps == 0 && axis.size > 0 && axis.outputs > 0 &&
               axis.before >= 0 && window_span(&axis) <= WINDOW_LIMIT &&
               axis.outputs + axis.before <= INT32_MAX;
        *channels /= axis.taps;
        shape->dims[first_axis(node) + i] = axis.outputs;
    }
    return fits && *channels % (int64_t)given[GROUPS].number == 0
               ? NNINFER_OK
               : nninfer_fail(NNINFER_ERROR_MODEL,
                              "the windows and groups do not suit the input %s",
                              nninfer_shape_text(&node->inputs[0]->shape).text);
}

static int pass_axis(const nninfer_node *node, size_t input, int axis) {
    return axis < first_axis(node) ? axis : -1;
}

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) {
    return axis < node->output->shape.rank - 1;
}

static bool infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    for (int i = 0; i < axes_of(node); i++) {
        window_axis axis = axis_at(node, i);
        sizes[first_axis(node) + i] =
            size_plus(nninfer_size_mul(axis.open_size, NUMBER(axis.stride)),
                      axis.outputs - axis.size * axis.stride);
    }
    return false;
}

/* The plain window over the output has the same taps, and its outputs are our inputs. */
static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    window w = window_in(node);
    window_axis *const axes[] = {&w.depth, &w.height, &w.width};
    for (int i = 0; i < WINDOW_AXES; i++) {
        int64_t size = axes[i]->size;
        axes[i]->size = axes[i]->outputs;
        axes[i]->outputs = size;
    }
    w.channels_last = true;
    w.channels = nninfer_width(node->output);
    double *sums = calloc((size_t)node->output->count + 1, sizeof *sums);
    if (!sums)
        return nninfer_fail(NNINFER_ERROR_MEMORY, "out of memory");
    int64_t taps = window_taps(&w), units = units_of(node);
    for (int64_t i = 0; i < window_lines(&w) * taps; i++) {
        window_tap tap = window_tap_at(&w, i / taps, i % taps);
        const float *x = (const float *)inputs[0] + i / taps * taps * w.channels + i % taps * units;
        for (int64_t channel = 0; tap.inside && channel < w.channels; channel++)
            sums[tap.first + channel] += x[channel / units * taps * units + channel % units];
    }
    for (int64_t i = 0; i < node->output->count; i++)
        ((float *)output)[i] = (float)sums[i];
    free(sums);
    return NNINFER_OK;
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    int64_t width = nninfer_width(node->output), vector = tile->target->vector;
    int64_t lanes = plan->knobs[0] =
        units_of(node) == width || units_of(node) % vector == 0 ? vector : 1;
    double terms = (double)node->inputs[0]->count / (double)node->output->count;
    nninfer_plan_elements(tile, node->output->count / width * nninfer_ceil_div(width, lanes),
                          20 + 8 * terms, terms, plan);
    plan->bytes *= (double)lanes;
    return NULL;
}

static void define_axis(nninfer_macros *macros, char letter, const window_axis *axis) {
    static const char *const names[] = {"CAPACITY", "OUTPUTS",  "TAPS",
                                        "STRIDE",   "DILATION", "CROP"};
    const int64_t numbers[] = {axis->size,   axis->outputs,  axis->taps,
                               axis->stride, axis->dilation, axis->before};
    char name[16];
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        (void)snprintf(name, sizeof name, "%c_%s", letter, names[i]);
        nninfer_define_int(macros, name, numbers[i]);
    }
    (void)snprintf(name, sizeof name, "%c_SIZE", letter);
    nninfer_define_open(macros, name, axis->open_size);
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    window w = window_in(node);
    define_axis(macros, 'Z', &w.depth);
    define_axis(macros, 'Y', &w.height);
    define_axis(macros, 'X', &w.width);
    nninfer_define_int(macros, "TAPS", window_taps(&w));
    nninfer_define_int(macros, "UNITS", units_of(node));
    nninfer_define_lines(macros, node->output, nninfer_width(node->output));
}

const nninfer_value *add_col2im(nninfer_graph *graph, const nninfer_value *x,
                                const transposed_window *w) {
    int64_t lists[CROP + 1][2 * WINDOW_AXES];
    size_t axes = (size_t)w->axes;
    for (size_t i = 0; i < axes; i++) {
        lists[KERNEL][i] = w->along[i].taps;
        lists[STRIDE][i] = w->along[i].stride;
        lists[DILATION][i] = w->along[i].dilation;
        lists[CROP][i] = w->along[i].before;
        lists[CROP][axes + i] = w->along[i].after;
    }
    return nninfer_add_node(graph, "col2im", &x, 1,
                            NNINFER_SETTINGS({"kernel_size", .list = lists[KERNEL], .length = axes},
                                             {"stride", .list = lists[STRIDE], .length = axes},
                                             {"dilation", .list = lists[DILATION], .length = axes},
                                             {"crop", .list = lists[CROP], .length = 2 * axes},
                                             {"groups", (double)w->groups}));
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    nninfer_setting unused[WINDOW_SETTINGS];
    x = window_sample(graph, x, 2, unused);
    if (!x)
        return NULL;
    int64_t channels = nninfer_width(x);
    const transposed_window w = {2,
                                 channels == 3 ? 3 : 1,
                                 {{.taps = 2, .stride = 3, .dilation = 2, .after = -1},
                                  {.taps = 3, .stride = 2, .dilation = 1, .before = 1}}};
    enum { TAPS = 2 * 3 };
    const nninfer_value *parts[TAPS] = {x};
    for (size_t i = 1; i < TAPS; i++)
        parts[i] = add_binary(graph, "add", parts[i - 1], nninfer_add_scalar(graph, 0.25F));
    return add_col2im(
        graph, nninfer_add_node(graph, "concat", parts, TAPS, NNINFER_SETTINGS({"axis", -1})), &w);
}

#define FOR_EACH_AXIS(name, help) \
    { name, NNINFER_ATTRIBUTE_INTS, help, .required = true, .min = 1, .max = WINDOW_LIMIT }

const nninfer_layer_type col2im_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "col2im",
    .help = "Adds up windows that overlap. The channels are last, by group, then tap, then channel",
    .attributes =
        (const nninfer_attribute[]){
            FOR_EACH_AXIS("kernel_size", "the window's size along each axis"),
            FOR_EACH_AXIS("stride", "the step between windows, for each axis"),
            FOR_EACH_AXIS("dilation", "the step between a window's taps, for each axis"),
            {"crop", NNINFER_ATTRIBUTE_INTS,
             "what is cut from each axis's start, and then from each one's end, where less than 0 "
             "adds zeros",
             .required = true, .min = -WINDOW_LIMIT, .max = WINDOW_LIMIT},
            {"groups", NNINFER_ATTRIBUTE_INT, "of the channels", .preset = 1, .min = 1,
             .max = WINDOW_LIMIT},
            {0},
        },
    .infer = infer,
    .infer_sizes = infer_sizes,
    .pass_axis = pass_axis,
    .bounds_axis = bounds_axis,
    .stages =
        (const nninfer_stage *const[]){
            &(const nninfer_stage){"col2im", col2im_cl, .knobs = {"LANES"}, .plan = plan,
                                   .define = define},
            NULL,
        },
    .reference = reference,
    .sample = sample,
};
