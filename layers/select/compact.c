/* The coordinates of the first true elements of a mask. */
#include "layers/select/compact.cl.h"
#include "layers/select/select.h"

#include <inttypes.h>
#include <stdio.h>

enum { MASK, LAST };

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    const nninfer_value *last = node->inputs[LAST];
    if (*type != NNINFER_BOOL || node->settings[0].length != 1)
        return nninfer_fail(NNINFER_ERROR_MODEL, "compact takes a bool mask and one length");
    if (last && (last->type != NNINFER_INT64 || !nninfer_shape_equal(&last->shape, shape)))
        return nninfer_fail(NNINFER_ERROR_MODEL, "`last` must be int64, with the mask's shape");
    *type = NNINFER_INT64;
    *shape = (nninfer_shape){2, {shape->rank, node->settings[0].list[0]}};
    return NNINFER_OK;
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    const nninfer_shape *shape = &node->inputs[MASK]->shape;
    int64_t length = nninfer_width(node->output), at = 0, *places = output;
    memset(output, 0, (size_t)node->output->count * sizeof *places);
    for (int64_t i = 0; i < node->inputs[MASK]->count && at < length; i++) {
        if (!((const bool *)inputs[MASK])[i])
            continue;
        for (int64_t axis = shape->rank, rest = i; axis-- > 0; rest /= shape->dims[axis])
            places[axis * length + at] = rest % shape->dims[axis];
        if (node->inputs[LAST])
            places[(shape->rank - 1) * length + at] = ((const int64_t *)inputs[LAST])[i];
        at++;
    }
    return NNINFER_OK;
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    double rows = select_plan_lines(tile, 1, plan), items = tile->items;
    double count = (double)node->inputs[MASK]->count, passes = items > 1 ? 2 : 1;
    plan->scratch_floats = items > 1 ? tile->items : 0;
    plan->operations =
        rows * (3 * passes * count + 3 * items * items + 4 * (double)node->output->count);
    plan->bytes = rows * count;
    plan->waits = rows * passes * count / items / 16;
    plan->barriers = 2 * rows;
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    const nninfer_shape *shape = &node->inputs[MASK]->shape;
    char cases[80 * NNINFER_MAX_RANK] = "";
    for (int axis = 0, used = 0; axis < shape->rank; axis++)
        used += snprintf(cases + used, sizeof cases - (size_t)used,
                         "(axis) == %d ? (uint)(i) / %" PRId64 " %% %" PRId64 " : ", axis,
                         nninfer_shape_span(shape, axis + 1, shape->rank), shape->dims[axis]);
    nninfer_define(macros, "COORDINATE(axis, i)", "(%s0)", cases);
    nninfer_define_int(macros, "RANK", shape->rank);
    nninfer_define_inside(macros, "INSIDE", node->inputs[MASK]);
}

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) { return true; }

static bool infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    for (int axis = 0; node->inputs[LAST] && axis < node->inputs[MASK]->shape.rank; axis++)
        nninfer_size_equal(nninfer_size_of(node->inputs[MASK], axis),
                           nninfer_size_of(node->inputs[LAST], axis));
    sizes[1] = nninfer_size_in(&node->settings[0], 0);
    return false;
}

/* The length is too short for some widths, and too long for others. */
static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    int64_t length = nninfer_ceil_div(x->count, x->count % 3 ? 1 : 3);
    const nninfer_value *mask = add_binary(graph, "greater", x, nninfer_add_scalar(graph, 0));
    const nninfer_value *last =
        nninfer_width(x) % 2 ? NULL
                             : add_cast(graph, add_binary(graph, "add", x, x), NNINFER_INT64);
    return nninfer_add_node(graph, "compact", NNINFER_INPUTS(mask, last),
                            NNINFER_SETTINGS({"length", .list = &length, .length = 1}));
}

const nninfer_layer_type compact_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "compact",
    .help = "The coordinates of a mask's first true elements, as [axes, length], and then zeros",
    .operands =
        (const nninfer_operand[]){
            {"mask", 0, "bool"},
            {"last", NNINFER_OPERAND_OPTIONAL, "int64 elements that replace the last coordinate"},
            {0},
        },
    .attributes =
        (const nninfer_attribute[]){
            {"length", NNINFER_ATTRIBUTE_INTS, "a list of one size: how many to give",
             .required = true, .max = 1 << 30, .takes_sizes = 1},
            {0},
        },
    .infer = infer,
    .infer_sizes = infer_sizes,
    .stages =
        (const nninfer_stage *const[]){
            &(const nninfer_stage){"runs", compact_cl, .plan = plan, .define = define},
            NULL,
        },
    .reference = reference,
    .bounds_axis = bounds_axis,
    .sample = sample,
};

static const nninfer_value *add_count(nninfer_graph *graph, const nninfer_value *mask) {
    static const int64_t axes[NNINFER_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    const nninfer_value *ones = add_cast(graph, mask, NNINFER_INT32);
    if (mask->shape.rank == 0)
        return ones;
    return nninfer_add_node(
        graph, "reduce_sum", &ones, 1,
        NNINFER_SETTINGS({"axes", .list = axes, .length = (size_t)mask->shape.rank}));
}

const nninfer_value *select_add_true(nninfer_graph *graph, const nninfer_value *mask,
                                     const nninfer_value *last) {
    const nninfer_value *count =
        mask ? nninfer_read_back(graph, add_count(graph, mask), mask->count) : NULL;
    if (!count)
        return NULL;
    nninfer_size length = nninfer_size_at(count, 0);
    return nninfer_add_node(graph, "compact", NNINFER_INPUTS(mask, last),
                            NNINFER_SETTINGS({"length", .length = 1, .sizes = &length}));
}
