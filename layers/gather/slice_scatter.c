/* Assignment to a slice, at the cost of one copy. */
#include "layers/common/sizes.h"
#include "layers/gather/scatter.h"
#include "layers/gather/slice_scatter.cl.h"

#include <stdio.h>

enum { DATA, UPDATES };
enum { STARTS, STEPS };

static nninfer_size start_of(const nninfer_node *node, int axis) {
    const nninfer_setting *starts = &node->settings[STARTS];
    return (size_t)axis < starts->length ? nninfer_size_in(starts, (size_t)axis) : NUMBER(0);
}

static int64_t step_of(const nninfer_node *node, int axis) {
    const nninfer_setting *steps = &node->settings[STEPS];
    return (size_t)axis < steps->length ? steps->list[axis] : 1;
}

static int pass_axis(const nninfer_node *node, size_t input, int axis) {
    return same_size(nninfer_size_of(node->inputs[DATA], axis),
                     nninfer_size_of(node->inputs[UPDATES], axis))
               ? axis
               : -1;
}

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) { return true; }

static bool fits(const nninfer_node *node, int axis) {
    nninfer_size last = size_plus(nninfer_size_of(node->inputs[UPDATES], axis), -1);
    last =
        nninfer_size_add(start_of(node, axis), nninfer_size_mul(last, NUMBER(step_of(node, axis))));
    return !nninfer_size_less(start_of(node, axis), NUMBER(0)) &&
           nninfer_size_less(last, nninfer_size_of(node->inputs[DATA], axis));
}

static bool infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    for (int axis = 0; axis < node->output->shape.rank; axis++)
        if (fits(node, axis) && pass_axis(node, DATA, axis) < 0)
            sizes[axis] = nninfer_size_of(node->inputs[DATA], axis);
    return false;
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    const nninfer_value *updates = node->inputs[UPDATES];
    bool valid = shape->rank && updates->count && updates->shape.rank == shape->rank &&
                 node->settings[STARTS].length <= (size_t)shape->rank &&
                 node->settings[STEPS].length <= (size_t)shape->rank;
    for (int axis = 0; valid && axis < shape->rank; axis++)
        valid = fits(node, axis);
    if (!valid)
        return nninfer_fail(NNINFER_ERROR_MODEL, "with these starts and steps, %s does not fit %s",
                            nninfer_shape_text(&updates->shape).text,
                            nninfer_shape_text(shape).text);
    return check_same_types(node, 0);
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    const nninfer_value *updates = node->inputs[UPDATES], *y = node->output;
    int64_t size = (int64_t)nninfer_type_size(y->type), strides[NNINFER_MAX_RANK], first = 0;
    for (int axis = 0; axis < y->shape.rank; axis++) {
        int64_t stride = nninfer_shape_span(&y->shape, axis + 1, y->shape.rank);
        first += start_of(node, axis).value * stride;
        strides[axis] = step_of(node, axis) * stride;
    }
    memcpy(output, inputs[DATA], (size_t)(y->count * size));
    for (int64_t i = 0; i < updates->count; i++)
        memcpy((char *)output + (first + nninfer_offset(&updates->shape, strides, i)) * size,
               (const char *)inputs[UPDATES] + i * size, (size_t)size);
    return NNINFER_OK;
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    const nninfer_value *y = node->output;
    bool whole_lines = y->type == NNINFER_FLOAT32 && pass_axis(node, DATA, y->shape.rank - 1) >= 0;
    int64_t width = nninfer_width(y), lanes = whole_lines ? tile->target->vector : 1;
    plan->knobs[0] = lanes;
    nninfer_plan_elements(tile, y->count / width * nninfer_ceil_div(width, lanes),
                          4.0 * y->shape.rank, (double)lanes, plan);
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    const nninfer_shape *from = &node->inputs[UPDATES]->shape, *to = &node->output->shape;
    char text[NNINFER_MAX_RANK * 80] = "", name[24];
    int64_t strides[NNINFER_MAX_RANK];
    for (int axis = 0, used = 0; axis < to->rank; axis++) {
        strides[axis] = nninfer_shape_span(from, axis + 1, from->rank);
        if (pass_axis(node, DATA, axis) >= 0)
            continue;
        (void)snprintf(name, sizeof name, "START%d", axis);
        nninfer_define_open(macros, name, start_of(node, axis));
        (void)snprintf(name, sizeof name, "COUNT%d", axis);
        nninfer_define_size(macros, name, node->inputs[UPDATES], axis);
        used += snprintf(text + used, sizeof text - (size_t)used, " F(%d, %d, %d, %d, %d)", axis,
                         (int)to->dims[axis], (int)nninfer_shape_span(to, axis + 1, to->rank),
                         (int)step_of(node, axis), (int)strides[axis]);
        strides[axis] = 0;
    }
    nninfer_define(macros, "FOR_EACH_AXIS(F)", "%s", text);
    nninfer_define_offset(macros, "AROUND", to, strides);
    nninfer_define_lines(macros, node->output, nninfer_width(node->output));
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    nninfer_shape shape = x->shape;
    int64_t start = shape.dims[0] / 3, step = 1 + shape.dims[0] % 2;
    shape.dims[0] = nninfer_ceil_div(shape.dims[0], 4);
    return nninfer_add_node(graph, "slice_scatter",
                            NNINFER_INPUTS(x, nninfer_add_random(graph, &shape, 1, -1, 1)),
                            NNINFER_SETTINGS({"starts", .list = &start, .length = 1},
                                             {"steps", .list = &step, .length = 1}));
}

const nninfer_layer_type slice_scatter_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "slice_scatter",
    .help = "The input, with a slice of it replaced",
    .operands = (const nninfer_operand[]){{"x", 0, "the input"},
                                          {"updates", 0, "the slice's new elements"},
                                          {0}},
    .attributes =
        (const nninfer_attribute[]){
            {"starts", NNINFER_ATTRIBUTE_INTS, "the first position on each axis; by default 0",
             .max = INT32_MAX, .takes_sizes = 1},
            {"steps", NNINFER_ATTRIBUTE_INTS, "the step on each axis; by default 1", .min = 1,
             .max = INT32_MAX},
            {0},
        },
    .infer = infer,
    .stages = (const nninfer_stage *const[]){&(const nninfer_stage){.name = "slice_scatter",
                                                                    .source = slice_scatter_cl,
                                                                    .knobs = {"LANES"},
                                                                    .plan = plan,
                                                                    .define = define},
                                             NULL},
    .reference = reference,
    .sample = sample,
    .pass_axis = pass_axis,
    .bounds_axis = bounds_axis,
    .infer_sizes = infer_sizes,
};
