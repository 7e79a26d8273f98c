/* Resizing along any axes. An output's place in the input is a fraction of integers, so that every
 * device picks the same neighbours, and a scale serves open sizes. */
#include "layers/spatial/resize.h"

#include "layers/common/sizes.h"
#include "layers/shape/reshape.h"
#include "layers/spatial/filter.cl.h"
#include "layers/spatial/resize.cl.h"

#include <math.h>
#include <stdio.h>

const char *const resize_modes[] = {"nearest", "linear", "cubic", NULL};

enum { CROP_UNIT = 1 << 24 }; /* a place that `roi` gives is rounded to so many parts of a pixel */

typedef struct {
    nninfer_size size, count; /* in the input, and in the output */
    nninfer_size up, down;    /* the scale is their quotient */
} resized_axis;

static int choice(const nninfer_node *node, int setting) {
    return (int)node->settings[setting].number;
}

static nninfer_size item(const nninfer_node *node, int setting, int axis, int64_t preset) {
    const nninfer_setting *list = &node->settings[setting];
    return list->length ? nninfer_size_in(list, (size_t)axis) : NUMBER(preset);
}

static resized_axis axis_of(const nninfer_node *node, int axis) {
    resized_axis own = {nninfer_size_of(node->inputs[RESIZE_X], axis),
                        item(node, RESIZE_SIZE, axis, 0), item(node, RESIZE_SCALE, axis, 1),
                        item(node, RESIZE_DIVISOR, axis, 1)};
    if (!own.count.value)
        own.count = nninfer_size_div(nninfer_size_mul(own.size, own.up), own.down);
    else if (!node->settings[RESIZE_SCALE].length)
        return (resized_axis){own.size, own.count, own.count, own.size};
    return own;
}

static int pass_axis(const nninfer_node *node, size_t input, int axis) {
    return input == RESIZE_X && !item(node, RESIZE_SIZE, axis, 0).value &&
                   item(node, RESIZE_SCALE, axis, 1).value ==
                       item(node, RESIZE_DIVISOR, axis, 1).value
               ? axis
               : -1;
}

static bool is_resized(const nninfer_node *node, int axis) {
    return pass_axis(node, RESIZE_X, axis) < 0;
}

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) {
    return input == RESIZE_X;
}

static bool infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    for (int axis = 0; axis < node->output->shape.rank; axis++)
        if (is_resized(node, axis))
            sizes[axis] = axis_of(node, axis).count;
    return false;
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    const nninfer_value *x = node->inputs[RESIZE_X], *roi = node->inputs[RESIZE_ROI];
    for (int i = RESIZE_SIZE; i <= RESIZE_DIVISOR; i++)
        if (node->settings[i].length && node->settings[i].length != (size_t)shape->rank)
            return nninfer_fail(NNINFER_ERROR_MODEL, "%s needs a number for each axis of %s",
                                node->settings[i].name, nninfer_shape_text(shape).text);
    if (!node->settings[RESIZE_SIZE].length && !node->settings[RESIZE_SCALE].length)
        return nninfer_fail(NNINFER_ERROR_MODEL, "resize needs a size or a scale");
    if (*type != NNINFER_FLOAT32 && choice(node, RESIZE_MODE) != MODE_NEAREST)
        return nninfer_fail(NNINFER_ERROR_MODEL, "resize interpolates float32, not %s",
                            nninfer_type_name(*type));
    if ((choice(node, RESIZE_COORDINATES) == TF_CROP_AND_RESIZE) != (roi != NULL) ||
        (roi && (roi->type != NNINFER_FLOAT32 || roi->count != 2 * (int64_t)shape->rank)))
        return nninfer_fail(NNINFER_ERROR_MODEL,
                            "roi is for tf_crop_and_resize, which needs two float32 for each axis");
    for (int axis = 0; axis < shape->rank; axis++) {
        resized_axis own = axis_of(node, axis);
        shape->dims[axis] = own.count.value;
        /* Antialiasing reads a window as wide as the scale is small. */
        if (own.count.value && own.down.value > 2 * own.up.value * own.size.value)
            return nninfer_fail(NNINFER_ERROR_MODEL,
                                "the scale leaves nothing of axis %d of %s to fill its size with",
                                axis, nninfer_shape_text(&x->shape).text);
    }
    if (!x->count && nninfer_shape_count(shape))
        return nninfer_fail(NNINFER_ERROR_MODEL, "there is nothing to resize in %s",
                            nninfer_shape_text(&x->shape).text);
    return NNINFER_OK;
}

/* ---- The reference ---- */

typedef struct {
    int64_t over, under;
} fraction;

static fraction place_of(int coordinates, const resized_axis *axis, int64_t x) {
    int64_t size = axis->size.value, count = axis->count.value;
    int64_t up = axis->up.value, down = axis->down.value;
    if (coordinates == ALIGN_CORNERS)
        return (fraction){x * (size - 1), nninfer_max(count - 1, 1)};
    if (coordinates == ASYMMETRIC || (coordinates == PYTORCH_HALF_PIXEL && count == 1))
        return (fraction){x * down, up};
    int64_t centre = (2 * x + 1) * down - (coordinates == TF_HALF_PIXEL_FOR_NN ? 0 : up);
    return (fraction){centre + (coordinates == HALF_PIXEL_SYMMETRIC ? size * up - count * down : 0),
                      2 * up};
}

static float cropped_place(float start, float end, const resized_axis *axis, int64_t x) {
    float last = (float)(axis->size.value - 1), steps = (float)(axis->count.value - 1);
    float first = start * last, span = (end - start) * last;
    return first + (steps > 0 ? (float)x * span / steps : span / 2);
}

double resize_filter(int mode, double a, double distance) {
    double d = fabs(distance);
    if (d >= mode)
        return 0;
    if (mode == MODE_LINEAR)
        return 1 - d;
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
}

static bool antialiases(const nninfer_node *node) {
    return choice(node, RESIZE_ANTIALIAS) && choice(node, RESIZE_MODE) != MODE_NEAREST;
}

/* The taps of one output along one axis: from `first`, `count` positions around `centre`. */
typedef struct {
    int64_t first, count;
    double centre, shrink;
} footprint;

static int64_t reach_of(const nninfer_node *node, const resized_axis *axis) {
    int64_t reach = choice(node, RESIZE_MODE);
    return antialiases(node) && axis->down.value > axis->up.value
               ? nninfer_ceil_div(reach * axis->down.value, axis->up.value)
               : reach;
}

static footprint footprint_of(const nninfer_node *node, const resized_axis *axis, fraction at) {
    int64_t base = at.over / at.under - (at.over % at.under < 0), rest = at.over - base * at.under;
    int64_t reach = reach_of(node, axis);
    bool next[] = {2 * rest > at.under, 2 * rest >= at.under, false, rest > 0};
    if (!reach)
        return (footprint){base + next[choice(node, RESIZE_ROUNDING)], 1};
    double scale = (double)axis->up.value / (double)axis->down.value;
    return (footprint){base - reach + 1, 2 * reach, (double)at.over / (double)at.under,
                       antialiases(node) ? fmin(scale, 1) : 1};
}

/* Where tap `tap` of all the axes' footprints lies in the input, and its weight. */
static int64_t find_tap(const nninfer_node *node, const footprint *taps, int64_t tap,
                        double *weight) {
    const nninfer_shape *shape = &node->inputs[RESIZE_X]->shape;
    int64_t from = 0;
    *weight = 1;
    for (int axis = 0; axis < node->output->shape.rank; tap /= taps[axis++].count) {
        int64_t at = taps[axis].first + tap % taps[axis].count;
        int64_t kept = nninfer_max(0, nninfer_min(at, shape->dims[axis] - 1));
        from = from * shape->dims[axis] + kept;
        if (taps[axis].count > 1)
            *weight *= kept != at && choice(node, RESIZE_EXCLUDE_OUTSIDE)
                           ? 0
                           : resize_filter(choice(node, RESIZE_MODE),
                                           node->settings[RESIZE_CUBIC_A].number,
                                           ((double)at - taps[axis].centre) * taps[axis].shrink);
    }
    return from;
}

/* Returns how many taps an element has, or 0 if it lies outside the input. */
static int64_t find_footprints(const nninfer_node *node, const resized_axis *axes, const float *roi,
                               int64_t element, footprint *taps) {
    const nninfer_shape *shape = &node->output->shape;
    int64_t count = 1;
    for (int axis = shape->rank - 1; axis >= 0; element /= shape->dims[axis--]) {
        int64_t x = element % shape->dims[axis];
        taps[axis] = (footprint){x, 1};
        if (!is_resized(node, axis))
            continue;
        float real = roi ? cropped_place(roi[axis], roi[shape->rank + axis], &axes[axis], x) : 0;
        if (!(real >= 0 && real <= (float)(axes[axis].size.value - 1)))
            return 0;
        taps[axis] = footprint_of(node, &axes[axis],
                                  roi ? (fraction){(int64_t)(real * CROP_UNIT), CROP_UNIT}
                                      : place_of(choice(node, RESIZE_COORDINATES), &axes[axis], x));
        count *= taps[axis].count;
    }
    return count;
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    const nninfer_value *y = node->output;
    int64_t size = (int64_t)nninfer_type_size(y->type);
    resized_axis axes[NNINFER_MAX_RANK] = {0};
    footprint taps[NNINFER_MAX_RANK] = {0};
    for (int axis = 0; axis < y->shape.rank; axis++)
        axes[axis] = axis_of(node, axis);
    for (int64_t i = 0; i < y->count; i++) {
        int64_t count = find_footprints(node, axes, inputs[RESIZE_ROI], i, taps);
        double sum = 0, total = 0, weight = 0;
        if (count == 1) {
            memcpy((char *)output + i * size,
                   (const char *)inputs[RESIZE_X] + find_tap(node, taps, 0, &weight) * size,
                   (size_t)size);
            continue;
        }
        for (int64_t tap = 0; tap < count; tap++) {
            float x = ((const float *)inputs[RESIZE_X])[find_tap(node, taps, tap, &weight)];
            sum += weight * x;
            total += weight;
        }
        nninfer_set_real(y->type, output, i,
                         count ? sum / total : node->settings[RESIZE_FILL].number);
    }
    return NNINFER_OK;
}

/* ---- The stage ---- */

enum { LANES, RUN };

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    const nninfer_value *y = node->output;
    bool whole_lines = !is_resized(node, y->shape.rank - 1);
    int64_t lanes = whole_lines && y->type == NNINFER_FLOAT32 ? tile->target->vector : 1;
    int64_t width = nninfer_width(y), pieces = nninfer_ceil_div(width, lanes);
    int64_t run = lanes > 1 && !tile->target->cooperative ? pieces : 1;
    double taps = 1;
    for (int axis = 0; axis < y->shape.rank; axis++) {
        resized_axis own = axis_of(node, axis);
        taps *= is_resized(node, axis) ? fmax(1, 2 * (double)reach_of(node, &own)) : 1;
    }
    plan->knobs[LANES] = lanes;
    plan->knobs[RUN] = run;
    nninfer_plan_elements(tile, y->count / width * (pieces / run), 20 + taps * (double)(8 + run),
                          (double)(run * lanes), plan);
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    static const char *const names[] = {"SIZE", "COUNT", "UP", "DOWN"};
    const nninfer_shape *from = &node->inputs[RESIZE_X]->shape, *to = &node->output->shape;
    char text[NNINFER_MAX_RANK * 64] = "", name[16];
    int64_t strides[NNINFER_MAX_RANK] = {0};
    bool wide = node->inputs[RESIZE_ROI];
    for (int axis = 0, used = 0; axis < to->rank; axis++) {
        strides[axis] = nninfer_shape_span(from, axis + 1, from->rank);
        if (!is_resized(node, axis))
            continue;
        resized_axis own = axis_of(node, axis);
        own.count = nninfer_size_of(node->output, axis); /* here, arithmetic gives capacities */
        const nninfer_size sizes[] = {own.size, own.count, own.up, own.down};
        for (int i = 0; i < 4; i++) {
            (void)snprintf(name, sizeof name, "%s%d", names[i], axis);
            nninfer_define_open(macros, name, sizes[i]);
        }
        wide |= (own.count.value + 1) * own.down.value + (own.size.value + 1) * own.up.value >
                INT32_MAX / 4;
        used += snprintf(text + used, sizeof text - (size_t)used, " F(%d, %d, %d, %d)", axis,
                         (int)to->dims[axis], (int)nninfer_shape_span(to, axis + 1, to->rank),
                         (int)strides[axis]);
        strides[axis] = 0;
    }
    nninfer_define(macros, "FOR_EACH_AXIS(F)", "%s", text);
    nninfer_define(macros, "WHOLE", wide ? "long" : "int");
    nninfer_define_int(macros, "RANK", to->rank);
    nninfer_define_int(macros, "CROP_UNIT", CROP_UNIT);
    nninfer_define_offset(macros, "AROUND", to, strides);
    nninfer_define_lines(macros, node->output, nninfer_width(node->output));
}

/* ---- The descriptor ---- */

static const nninfer_value *drop_idle(nninfer_graph *graph, const nninfer_node *node) {
    if (node->type != &resize_type)
        return NULL;
    for (int axis = 0; axis < node->output->shape.rank; axis++)
        if (is_resized(node, axis))
            return NULL;
    return node->inputs[RESIZE_X];
}

/* Each of the conformance test's widths meets another mode and other coordinates. */
static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    static const float corners[] = {0.1F, -0.3F, 0, 0.9F, 1.1F, 1};
    int64_t width = nninfer_width(x), channels = width % 8 ? width % 3 ? width % 5 ? 1 : 5 : 3 : 8;
    int64_t pixels = x->count / channels, height = pixels % 3 ? pixels % 2 ? 1 : 2 : 3;
    int64_t scale[] = {5, pixels > 10 ? 2 : 9, width == 7 ? 2 : 1}, divisor[] = {2, 5, 1};
    int coordinates = width == 64 ? TF_CROP_AND_RESIZE : (int)(width % 37 % 6);
    const nninfer_value *roi =
        nninfer_add_constant(graph, NNINFER_FLOAT32, &(nninfer_shape){1, {6}}, corners);
    x = add_reshape(graph, x, &(nninfer_shape){3, {height, pixels / height, channels}});
    return nninfer_add_node(
        graph, "resize", NNINFER_INPUTS(x, coordinates == TF_CROP_AND_RESIZE ? roi : NULL),
        NNINFER_SETTINGS({"scale", .list = scale, .length = 3},
                         {"divisor", .list = divisor, .length = 3}, {"mode", (double)(width % 3)},
                         {"coordinates", coordinates}, {"rounding", (double)(width % 4)},
                         {"exclude_outside", width % 5 == 2}, {"antialias", width > 100},
                         {"fill", 1.5}));
}

const nninfer_layer_type resize_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "resize",
    .help = "Resamples any axes to other sizes",
    .operands =
        (const nninfer_operand[]){
            {"x", 0, "the input"},
            {"roi", NNINFER_OPERAND_OPTIONAL,
             "for tf_crop_and_resize: each axis's start and then each one's end, from 0 to 1"},
            {0},
        },
    .attributes =
        (const nninfer_attribute[]){
            {"size", NNINFER_ATTRIBUTE_INTS, "for each axis; 0 leaves it to the scale",
             .max = RESIZE_LIMIT, .takes_sizes = 1},
            {"scale", NNINFER_ATTRIBUTE_INTS, "for each axis; the size is rounded down", .min = 1,
             .max = RESIZE_LIMIT},
            {"divisor", NNINFER_ATTRIBUTE_INTS, "of each scale; by default 1", .min = 1,
             .max = RESIZE_LIMIT},
            {"mode", NNINFER_ATTRIBUTE_CHOICE, "the filter", .choices = resize_modes},
            {"coordinates", NNINFER_ATTRIBUTE_CHOICE, "where an output lies in the input",
             .choices = (const char *const[]){"half_pixel", "half_pixel_symmetric",
                                              "pytorch_half_pixel", "align_corners", "asymmetric",
                                              "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL}},
            {"rounding", NNINFER_ATTRIBUTE_CHOICE, "which neighbour is the nearest",
             .choices = (const char *const[]){"round_prefer_floor", "round_prefer_ceil", "floor",
                                              "ceil", NULL}},
            {"cubic_a", NNINFER_ATTRIBUTE_FLOAT, "the cubic filter's coefficient", .preset = -0.75},
            {"exclude_outside", NNINFER_ATTRIBUTE_BOOL,
             "drop taps outside the input, which otherwise repeat its edge"},
            {"antialias", NNINFER_ATTRIBUTE_BOOL, "widen the filter where an axis shrinks"},
            {"fill", NNINFER_ATTRIBUTE_FLOAT, "the result where roi leaves the input"},
            {0},
        },
    .infer = infer,
    .stages = (const nninfer_stage *const[]){&(const nninfer_stage){.name = "resize",
                                                                    .source = resize_cl,
                                                                    .library = filter_cl,
                                                                    .knobs = {"LANES", "RUN"},
                                                                    .plan = plan,
                                                                    .define = define},
                                             NULL},
    .reference = reference,
    .rewrites = NNINFER_REWRITES({"drop_resize", drop_idle, NNINFER_PHASE_SIMPLIFY}),
    .sample = sample,
    .pass_axis = pass_axis,
    .bounds_axis = bounds_axis,
    .infer_sizes = infer_sizes,
};
