/* Reading an image, whose channels are last, at the points of a grid. */
#include "layers/shape/reshape.h"
#include "layers/spatial/filter.cl.h"
#include "layers/spatial/grid_sample.cl.h"
#include "layers/spatial/spatial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { IMAGE, GRID };
enum { MODE, PADDING_MODE, ALIGNS_CORNERS };
enum { ZEROS, BORDER, REFLECTION };

#define FAR 0x1p29F /* a point beyond this, or at NaN, is moved here before it becomes an int */
#define CUBIC_A (-0.75)

static int axes_of(const nninfer_node *node) { return (int)nninfer_width(node->inputs[GRID]); }

static int first_axis(const nninfer_node *node) {
    return node->inputs[IMAGE]->shape.rank - 1 - axes_of(node);
}

static int pass_axis(const nninfer_node *node, size_t input, int axis) {
    bool last = axis == node->inputs[input]->shape.rank - 1;
    return axis < first_axis(node) || last == (input == IMAGE) ? axis : -1;
}

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) { return input == IMAGE; }

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    const nninfer_value *x = node->inputs[IMAGE], *grid = node->inputs[GRID];
    bool fits = *type == NNINFER_FLOAT32 && grid->type == *type && x->count &&
                grid->shape.rank == shape->rank && nninfer_width(grid) >= 1 &&
                nninfer_width(grid) <= nninfer_min(WINDOW_AXES, shape->rank - 1);
    for (int axis = 0; fits && axis < shape->rank - 1; axis++) {
        fits = axis >= first_axis(node) || shape->dims[axis] == grid->shape.dims[axis];
        shape->dims[axis] = grid->shape.dims[axis];
    }
    return fits
               ? NNINFER_OK
               : nninfer_fail(NNINFER_ERROR_MODEL,
                              "grid_sample takes float32 [sizes..., channels] and [sizes..., axes] "
                              "for up to three axes, not %s and %s",
                              nninfer_shape_text(&x->shape).text,
                              nninfer_shape_text(&grid->shape).text);
}

/* The position that stands for `at`; -1 for a zero. */
static int64_t fold(const nninfer_node *node, int64_t at, int64_t size) {
    int padding = (int)node->settings[PADDING_MODE].number;
    int64_t repeats_edge = node->settings[ALIGNS_CORNERS].number == 0;
    if (padding != REFLECTION)
        return at >= 0 && at < size ? at : padding == ZEROS ? -1 : at < 0 ? 0 : size - 1;
    int64_t period = nninfer_max(2 * (size - 1 + repeats_edge), 1);
    int64_t phase = (at % period + period) % period;
    return phase < size ? phase : period - repeats_edge - phase;
}

static float place_of(const nninfer_node *node, float point, int64_t size) {
    float shifted = point + 1;
    float scaled = shifted * (float)(size - (node->settings[ALIGNS_CORNERS].number != 0));
    float place = (node->settings[ALIGNS_CORNERS].number != 0 ? scaled : scaled - 1) / 2;
    return fminf(fmaxf(place, -FAR), FAR);
}

/* The pixel of one of a point's taps, or -1; and its weight. */
static int64_t find_tap(const nninfer_node *node, const float *point, int tap, double *weight) {
    const nninfer_shape *shape = &node->inputs[IMAGE]->shape;
    int mode = (int)node->settings[MODE].number, taps = mode ? 2 * mode : 1;
    int64_t pixel = 0, stride = 1;
    *weight = 1;
    for (int i = 0; i < axes_of(node); i++, tap /= taps) {
        int64_t size = shape->dims[shape->rank - 2 - i];
        double place = place_of(node, point[i], size);
        double at = mode ? floor(place) + 1 - mode + tap % taps : place - remainder(place, 1);
        int64_t kept = fold(node, (int64_t)at, size);
        if (kept < 0)
            return -1;
        *weight *= mode ? resize_filter(mode, CUBIC_A, at - place) : 1;
        pixel += kept * stride;
        stride *= size;
    }
    return pixel;
}

static int taps_of(const nninfer_node *node) {
    return 1 << (int)node->settings[MODE].number * axes_of(node);
}

/* In one image of the input, or points in one of the output. */
static int64_t pixels_of(const nninfer_node *node, const nninfer_value *value) {
    return nninfer_shape_span(&value->shape, first_axis(node), value->shape.rank - 1);
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    int64_t channels = nninfer_width(node->output), points = pixels_of(node, node->output);
    int64_t image_size = pixels_of(node, node->inputs[IMAGE]) * channels;
    for (int64_t i = 0; i < node->output->count; i++) {
        int64_t line = i / channels;
        const float *x = (const float *)inputs[IMAGE] + line / points * image_size + i % channels;
        double sum = 0, weight = 0;
        for (int tap = 0; tap < taps_of(node); tap++) {
            int64_t pixel =
                find_tap(node, (const float *)inputs[GRID] + line * axes_of(node), tap, &weight);
            sum += pixel < 0 ? 0 : weight * x[pixel * channels];
        }
        ((float *)output)[i] = (float)sum;
    }
    return NNINFER_OK;
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    int64_t width = nninfer_width(node->output), vector = tile->target->vector;
    int64_t pieces = nninfer_ceil_div(width, vector), run = tile->target->cooperative ? 1 : pieces;
    plan->knobs[0] = run;
    nninfer_plan_elements(tile, node->output->count / width * (pieces / run),
                          30 + taps_of(node) * (double)(10 + run), (double)(run * vector), plan);
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    const nninfer_value *x = node->inputs[IMAGE];
    char text[WINDOW_AXES * 32] = "", name[16];
    for (int i = 0, used = 0; i < axes_of(node); i++) {
        int axis = x->shape.rank - 2 - i;
        (void)snprintf(name, sizeof name, "SIZE%d", i);
        nninfer_define_size(macros, name, x, axis);
        used += snprintf(text + used, sizeof text - (size_t)used, " F(%d, %d)", i,
                         (int)nninfer_shape_span(&x->shape, axis + 1, x->shape.rank));
    }
    nninfer_define(macros, "FOR_EACH_AXIS(F)", "%s", text);
    nninfer_define_int(macros, "TAPS", taps_of(node));
    nninfer_define_int(macros, "PIXELS", pixels_of(node, x));
    nninfer_define_int(macros, "POINTS", pixels_of(node, node->output));
    nninfer_define_lines(macros, node->output, nninfer_width(node->output));
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    nninfer_setting unused[WINDOW_SETTINGS];
    int64_t width = nninfer_width(x);
    x = window_sample(graph, x, 2, unused);
    const nninfer_value *grid = nninfer_add_random(graph, &(nninfer_shape){3, {3, 5, 2}}, 1, -2, 2);
    return nninfer_add_node(graph, "grid_sample", NNINFER_INPUTS(x, grid),
                            NNINFER_SETTINGS({"mode", (double)(width % 3)},
                                             {"padding_mode", (double)(width % 13 % 3)},
                                             {"align_corners", width % 5 < 2}));
}

const nninfer_layer_type grid_sample_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "grid_sample",
    .help = "An image's value at each point of a grid",
    .operands =
        (const nninfer_operand[]){
            {"x", 0, "the image, with its channels last"},
            {"grid", 0, "[sizes..., axes]: x, y and then z, each from -1 to 1 across the image"},
            {0},
        },
    .attributes =
        (const nninfer_attribute[]){
            {"mode", NNINFER_ATTRIBUTE_CHOICE, "the filter", .preset = MODE_LINEAR,
             .choices = resize_modes},
            {"padding_mode", NNINFER_ATTRIBUTE_CHOICE, "what lies outside the image",
             .choices = (const char *const[]){"zeros", "border", "reflection", NULL}},
            {"align_corners", NNINFER_ATTRIBUTE_BOOL,
             "-1 and 1 are the outer pixels' centres, and not their edges"},
            {0},
        },
    .infer = infer,
    .stages = (const nninfer_stage *const[]){&(const nninfer_stage){.name = "grid_sample",
                                                                    .source = grid_sample_cl,
                                                                    .library = filter_cl,
                                                                    .knobs = {"RUN"},
                                                                    .plan = plan,
                                                                    .define = define},
                                             NULL},
    .reference = reference,
    .sample = sample,
    .pass_axis = pass_axis,
    .bounds_axis = bounds_axis,
    .infer_sizes = other_sizes_are_fixed,
};
