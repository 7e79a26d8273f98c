/* Padding: more elements at the ends of axes, or fewer. */
#include "layers/spatial/pad.cl.h"
#include "layers/spatial/spatial.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An axis is cropped first, and what is kept is then padded. A crop that is longer than the axis
 * goes on into the other end's padding. */
typedef struct {
    int64_t before, first, size;
} padded_axis;

int64_t pad_amount(const nninfer_node *node, int axis, int end) {
    const nninfer_setting *pads = &node->settings[PAD_PADS];
    int count = (int)pads->length / 2, index = axis - (node->inputs[0]->shape.rank - count);
    return index < 0 ? 0 : pads->list[end * count + index];
}

static padded_axis axis_of(const nninfer_node *node, int axis) {
    int64_t before = pad_amount(node, axis, 0), after = pad_amount(node, axis, 1);
    int64_t first = nninfer_max(0, -before);
    int64_t size = node->inputs[0]->shape.dims[axis] - first + nninfer_min(0, after);
    return (padded_axis){nninfer_max(0, before), first, nninfer_max(0, size)};
}

static int pass_axis(const nninfer_node *node, size_t input, int axis) {
    return pad_amount(node, axis, 0) || pad_amount(node, axis, 1) ? -1 : axis;
}

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) { return true; }

/* A crop must leave something of an open axis, in every call or in none. */
static bool infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    for (int axis = 0; axis < node->output->shape.rank; axis++) {
        nninfer_size size = nninfer_size_of(node->inputs[0], axis);
        int64_t before = pad_amount(node, axis, 0), after = pad_amount(node, axis, 1);
        if (!nninfer_size_less(NUMBER(-nninfer_min(before, 0) - nninfer_min(after, 0)), size))
            nninfer_size_fix(size);
        sizes[axis] = size_plus(size, before + after);
    }
    return false;
}

bool pad_takes_value(nninfer_type type, double value) {
    if (type == NNINFER_FLOAT32)
        return !isnan(value);
    return type == NNINFER_BOOL ? value == 0 || value == 1
                                : value == trunc(value) && fabs(value) <= 0x1p24;
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    size_t length = node->settings[PAD_PADS].length;
    double value = node->settings[PAD_VALUE].number;
    if (length % 2 || length > 2 * (size_t)shape->rank)
        return nninfer_fail(NNINFER_ERROR_MODEL,
                            "pads has %zu numbers, but needs two for each of the last axes of %s",
                            length, nninfer_shape_text(shape).text);
    if (!pad_takes_value(*type, value))
        return nninfer_fail(NNINFER_ERROR_MODEL, "pad cannot fill %s with %g",
                            nninfer_type_name(*type), value);
    for (int axis = 0; axis < shape->rank; axis++) {
        bool copies = node->settings[PAD_MODE].number != PAD_CONSTANT;
        shape->dims[axis] += pad_amount(node, axis, 0) + pad_amount(node, axis, 1);
        if (shape->dims[axis] < 0 || (copies && shape->dims[axis] && !axis_of(node, axis).size))
            return nninfer_fail(NNINFER_ERROR_MODEL, "pads leaves nothing of axis %d of %s", axis,
                                nninfer_shape_text(&node->inputs[0]->shape).text);
    }
    return NNINFER_OK;
}

static int64_t fold(int mode, int64_t at, int64_t size) {
    if (mode == PAD_EDGE)
        return nninfer_max(0, nninfer_min(at, size - 1));
    if (mode == PAD_WRAP && size)
        return (at % size + size) % size;
    if (mode == PAD_CONSTANT)
        return at;
    int64_t period = nninfer_max(2 * size - 2, 1), phase = llabs(at) % period;
    return phase < size ? phase : period - phase;
}

/* -1 for the constant. */
static int64_t source_of(const nninfer_node *node, int64_t element) {
    const nninfer_shape *shape = &node->output->shape;
    int64_t source = 0, stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; element /= shape->dims[axis--]) {
        padded_axis kept = axis_of(node, axis);
        int64_t at = fold((int)node->settings[PAD_MODE].number,
                          element % shape->dims[axis] - kept.before, kept.size);
        if (at < 0 || at >= kept.size)
            return -1;
        source += (kept.first + at) * stride;
        stride *= node->inputs[0]->shape.dims[axis];
    }
    return source;
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    int64_t size = (int64_t)nninfer_type_size(node->output->type);
    for (int64_t i = 0; i < node->output->count; i++) {
        int64_t source = source_of(node, i);
        if (source < 0)
            nninfer_set_real(node->output->type, output, i, node->settings[PAD_VALUE].number);
        else
            memcpy((char *)output + i * size, (const char *)inputs[0] + source * size,
                   (size_t)size);
    }
    return NNINFER_OK;
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    const nninfer_value *y = node->output;
    bool whole_lines = y->type == NNINFER_FLOAT32 && pass_axis(node, 0, y->shape.rank - 1) >= 0;
    int64_t width = nninfer_width(y), lanes = whole_lines ? tile->target->vector : 1;
    plan->knobs[0] = lanes;
    nninfer_plan_elements(tile, y->count / width * nninfer_ceil_div(width, lanes),
                          6.0 * y->shape.rank, (double)lanes, plan);
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    const nninfer_shape *from = &node->inputs[0]->shape, *to = &node->output->shape;
    char text[NNINFER_MAX_RANK * 96] = "", size[16];
    nninfer_define_lines(macros, node->output, nninfer_width(node->output));
    for (int axis = 0; axis < to->rank; axis++) {
        padded_axis kept = axis_of(node, axis);
        size_t used = strlen(text);
        (void)snprintf(size, sizeof size, "SIZE%d", axis);
        nninfer_define_open(macros, size,
                            pass_axis(node, 0, axis) < 0 ? nninfer_size_of(node->inputs[0], axis)
                                                         : NUMBER(from->dims[axis]));
        (void)snprintf(text + used, sizeof text - used, " F(%d, %d, %d, %d, %s - %d, %d)",
                       (int)to->dims[axis], (int)nninfer_shape_span(to, axis + 1, to->rank),
                       (int)kept.before, (int)kept.first, size, (int)(from->dims[axis] - kept.size),
                       (int)nninfer_shape_span(from, axis + 1, from->rank));
    }
    nninfer_define(macros, "FOR_EACH_AXIS(F)", "%s", text);
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    static const int64_t both_axes[] = {2, -1, 1, 5}, first_axis[] = {4, 0, -1, 0};
    int64_t width = nninfer_width(x);
    const int64_t *pads = x->shape.rank == 1 ? both_axes + 2 : width > 9 ? both_axes : first_axis;
    return nninfer_add_node(
        graph, "pad", &x, 1,
        NNINFER_SETTINGS({"pads", .list = pads, .length = 2 * (size_t)x->shape.rank},
                         {"mode", (double)(width % 11 % 4)}, {"value", 1.5}));
}

/* Padding that changes nothing disappears. */
static const nninfer_value *drop_idle(nninfer_graph *graph, const nninfer_node *node) {
    if (node->type != &pad_type)
        return NULL;
    for (int axis = 0; axis < node->output->shape.rank; axis++)
        if (pass_axis(node, 0, axis) < 0)
            return NULL;
    return node->inputs[0];
}

const nninfer_layer_type pad_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "pad",
    .help = "Adds elements at the ends of the last axes",
    .attributes =
        (const nninfer_attribute[]){
            {"pads", NNINFER_ATTRIBUTE_INTS,
             "how many at each axis's start, and then at each one's end; negative ones crop",
             .required = true, .min = -WINDOW_LIMIT, .max = WINDOW_LIMIT},
            {"mode", NNINFER_ATTRIBUTE_CHOICE, "what they hold",
             .choices = (const char *const[]){"constant", "reflect", "edge", "wrap", NULL}},
            {"value", NNINFER_ATTRIBUTE_FLOAT, "the constant"},
            {0},
        },
    .infer = infer,
    .stages = (const nninfer_stage *const[]){&(const nninfer_stage){.name = "pad",
                                                                    .source = pad_cl,
                                                                    .knobs = {"LANES"},
                                                                    .plan = plan,
                                                                    .define = define},
                                             NULL},
    .reference = reference,
    .rewrites = NNINFER_REWRITES({"drop_pad", drop_idle, NNINFER_PHASE_SIMPLIFY}),
    .sample = sample,
    .pass_axis = pass_axis,
    .bounds_axis = bounds_axis,
    .infer_sizes = infer_sizes,
};
