/* Scattering along an axis. Updates to one element are applied in their order on every device:
 * an item owns a run of the axis, and goes through all the indices for those that fall in it. */
#include "layers/gather/scatter.h"

#include "layers/common/sizes.h"
#include "layers/common/unsigned.h"
#include "layers/gather/scatter.cl.h"
#include "layers/shape/reshape.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { DATA, INDICES, UPDATES };
enum { AXIS, REDUCTION };

static int axis_of(const nninfer_node *node) {
    int axis = (int)node->settings[AXIS].number;
    return axis < 0 ? axis + node->inputs[DATA]->shape.rank : axis;
}

static int64_t size_at(const nninfer_node *node, size_t input, int axis) {
    return node->inputs[input]->shape.dims[axis];
}

static int pass_axis(const nninfer_node *node, size_t input, int axis) {
    return axis != axis_of(node) && size_at(node, UPDATES, axis) == size_at(node, DATA, axis) ? axis
                                                                                              : -1;
}

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) {
    return axis == axis_of(node);
}

static bool infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    for (int axis = 0; axis < node->output->shape.rank; axis++)
        if (pass_axis(node, DATA, axis) < 0)
            sizes[axis] = nninfer_size_of(node->inputs[DATA], axis);
    nninfer_size_equal(nninfer_size_of(node->inputs[INDICES], axis_of(node)),
                       nninfer_size_of(node->inputs[UPDATES], axis_of(node)));
    return false;
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    const nninfer_value *indices = node->inputs[INDICES], *updates = node->inputs[UPDATES];
    int along = 0;
    if (nninfer_resolve_axis(shape, (int64_t)node->settings[AXIS].number, &along))
        return NNINFER_ERROR_MODEL;
    if (updates->type != *type ||
        (indices->type != NNINFER_INT64 && indices->type != NNINFER_INT32))
        return nninfer_fail(NNINFER_ERROR_MODEL, "%s indices cannot scatter %s into %s",
                            nninfer_type_name(indices->type), nninfer_type_name(updates->type),
                            nninfer_type_name(*type));
    bool fits = indices->shape.rank == shape->rank && updates->shape.rank == shape->rank &&
                (shape->dims[along] || !updates->count);
    for (int axis = 0; fits && axis < shape->rank; axis++) {
        int64_t size = size_at(node, UPDATES, axis), own = size_at(node, INDICES, axis);
        fits = axis == along ? own == size : size <= shape->dims[axis] && (own == size || own == 1);
    }
    if (!fits)
        return nninfer_fail(NNINFER_ERROR_MODEL, "indices of %s and updates of %s do not fit %s",
                            nninfer_shape_text(&indices->shape).text,
                            nninfer_shape_text(&updates->shape).text,
                            nninfer_shape_text(shape).text);
    return NNINFER_OK;
}

static void combine(const nninfer_node *node, void *output, int64_t to, const void *updates,
                    int64_t from) {
    nninfer_type type = node->output->type;
    int reduction = (int)node->settings[REDUCTION].number;
    if (type == NNINFER_FLOAT32) {
        float a = ((float *)output)[to], b = ((const float *)updates)[from];
        const float results[] = {b, a + b, a * b, b > a || isnan(b) ? b : a,
                                 b < a || isnan(b) ? b : a};
        ((float *)output)[to] = results[reduction];
        return;
    }
    int64_t a = nninfer_get_integer(type, output, to), b = nninfer_get_integer(type, updates, from);
    bool rises = ordered(node, b) > ordered(node, a);
    const int64_t results[] = {b, (int64_t)((uint64_t)a + (uint64_t)b),
                               (int64_t)((uint64_t)a * (uint64_t)b), rises ? b : a, rises ? a : b};
    nninfer_set_integer(type, output, to, results[reduction]);
}

/* An input's strides, as broadcast to the updates. Returns that of the axis, and leaves 0 there. */
static int64_t strides_of(const nninfer_node *node, size_t input, int64_t *strides) {
    const nninfer_shape *shape = &node->inputs[input]->shape;
    for (int axis = 0; axis < shape->rank; axis++)
        strides[axis] = shape->dims[axis] == 1 || axis == axis_of(node)
                            ? 0
                            : nninfer_shape_span(shape, axis + 1, shape->rank);
    return nninfer_shape_span(shape, axis_of(node) + 1, shape->rank);
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    const nninfer_value *updates = node->inputs[UPDATES], *y = node->output;
    int64_t around[NNINFER_MAX_RANK], picks[NNINFER_MAX_RANK];
    int64_t stride = strides_of(node, DATA, around), limit = size_at(node, DATA, axis_of(node));
    int64_t step = strides_of(node, INDICES, picks);
    picks[axis_of(node)] = step;
    if (y->count)
        memcpy(output, inputs[DATA], (size_t)y->count * nninfer_type_size(y->type));
    for (int64_t i = 0; i < updates->count; i++) {
        int64_t index = nninfer_get_integer(node->inputs[INDICES]->type, inputs[INDICES],
                                            nninfer_offset(&updates->shape, picks, i));
        if (index < -limit || index >= limit)
            return nninfer_fail(NNINFER_ERROR_INPUT,
                                "an index is out of range: %" PRId64 " on an axis of %" PRId64,
                                index, limit);
        combine(node, output,
                nninfer_offset(&updates->shape, around, i) +
                    stride * (index < 0 ? index + limit : index),
                inputs[UPDATES], i);
    }
    return NNINFER_OK;
}

enum { LANES, SPAN };
enum { CPU_SPAN_BYTES = 128 << 10, GPU_SPAN = 32 };

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    const nninfer_target *target = tile->target;
    const nninfer_value *y = node->output;
    int last = y->shape.rank - 1;
    bool whole_lines = y->type == NNINFER_FLOAT32 && pass_axis(node, DATA, last) >= 0 &&
                       size_at(node, INDICES, last) == 1 && nninfer_width(y) > 1;
    int64_t lanes = plan->knobs[LANES] = whole_lines ? target->vector : 1;
    int64_t floats = y->type == NNINFER_INT64 ? 2 : lanes,
            size = size_at(node, DATA, axis_of(node));
    int64_t room = nninfer_min(CPU_SPAN_BYTES, target->local_bytes / 4) / 4 / floats / tile->items;
    int64_t span = nninfer_min(size, target->cooperative ? nninfer_min(room, GPU_SPAN) : room);
    span = plan->knobs[SPAN] = nninfer_max(span, 1);
    int64_t columns =
        whole_lines ? y->count / size / nninfer_width(y) * nninfer_ceil_div(nninfer_width(y), lanes)
                    : y->count / size;
    double updates = (double)size_at(node, UPDATES, axis_of(node));
    nninfer_plan_elements(tile, columns * nninfer_ceil_div(size, span),
                          6 * updates + 4 * (double)span, updates + (double)(span * lanes), plan);
    plan->scratch_floats = span * floats * tile->items;
    return NULL;
}

static const char *combination(const nninfer_node *node) {
    static const char *const reals[] = {"b", "a + b", "a * b", "b > a || b != b ? b : a",
                                        "b < a || b != b ? b : a"};
    static const char *const integers[] = {"b", "(ulong)a + (ulong)b", "(ulong)a * (ulong)b",
                                           "max(a, b)", "min(a, b)"};
    int reduction = (int)node->settings[REDUCTION].number;
    if (node->output->type == NNINFER_BOOL && reduction == SCATTER_ADD)
        reduction = SCATTER_MAX;
    return (node->output->type == NNINFER_FLOAT32 ? reals : integers)[reduction];
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    static const char *const names[][2] = {
        {"DATA_AT", "DATA_STEP"}, {"INDEX_AT", "INDEX_STEP"}, {"UPDATE_AT", "UPDATE_STEP"}};
    nninfer_shape columns = node->output->shape;
    int along = axis_of(node);
    char covered[NNINFER_MAX_RANK * 64] = "";
    columns.dims[along] = 1;
    for (size_t input = DATA; input <= UPDATES; input++) {
        int64_t strides[NNINFER_MAX_RANK];
        nninfer_define_int(macros, names[input][1], strides_of(node, input, strides));
        nninfer_define_offset(macros, names[input][0], &columns, strides);
    }
    for (int axis = 0, used = 0; axis < columns.rank; axis++)
        if (axis != along && pass_axis(node, DATA, axis) < 0)
            used +=
                snprintf(covered + used, sizeof covered - (size_t)used, " && (i) / %d %% %d < %d",
                         (int)nninfer_shape_span(&columns, axis + 1, columns.rank),
                         (int)columns.dims[axis], (int)size_at(node, UPDATES, axis));
    nninfer_define(macros, "HAS_UPDATES(i)", "(1%s)", covered);
    nninfer_define(macros, "COMBINED", "(%s)", combination(node));
    nninfer_define_int(macros, "CAPACITY", size_at(node, DATA, along));
    nninfer_define_size(macros, "LIMIT", node->inputs[DATA], along);
    nninfer_define_size(macros, "UPDATES", node->inputs[UPDATES], along);
    nninfer_define_inside(macros, "COUNTS", node->inputs[INDICES]);
}

static const nninfer_value *drop_idle(nninfer_graph *graph, const nninfer_node *node) {
    return node->type == &scatter_type && !node->inputs[UPDATES]->count ? node->inputs[DATA] : NULL;
}

/* The indices repeat, and with some widths are shared by a line. */
static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    int64_t width = nninfer_width(x), across = width % 11 ? width % 8 ? 1 : 8 : 11;
    int64_t size = x->count / across;
    nninfer_shape shape = {2, {7, across - (width == 8)}}, picks = {2, {7, width == 8 ? 7 : 1}};
    void *data = NULL;
    const nninfer_value *indices = nninfer_add_blank(graph, NNINFER_INT64, &picks, &data);
    for (int64_t i = 0; indices && i < indices->count; i++)
        ((int64_t *)data)[i] = i % 5 * 53 % (2 * size) - size;
    x = add_reshape(graph, x, &(nninfer_shape){2, {size, across}});
    return nninfer_add_node(graph, "scatter",
                            NNINFER_INPUTS(x, indices, nninfer_add_random(graph, &shape, 1, -2, 2)),
                            NNINFER_SETTINGS({"reduction", (double)(width % 5)}));
}

const nninfer_layer_type scatter_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "scatter",
    .help = "The input, with each update put at its index along an axis",
    .operands =
        (const nninfer_operand[]){
            {"x", 0, "the input"},
            {"indices", 0,
             "int64 or int32, broadcast to the updates; negative ones count from the end"},
            {"updates", 0, "of the input's rank; each keeps its place on the other axes"},
            {0},
        },
    .attributes =
        (const nninfer_attribute[]){
            {"axis", NNINFER_ATTRIBUTE_INT, "the axis that the indices refer to",
             .min = -NNINFER_MAX_RANK, .max = NNINFER_MAX_RANK - 1},
            {"reduction", NNINFER_ATTRIBUTE_CHOICE,
             "how an update joins what is there; with none, the last one stays",
             .choices = (const char *const[]){"none", "add", "mul", "max", "min", NULL}},
            {0},
        },
    TAKES_UINT64,
    .infer = infer,
    .stages =
        (const nninfer_stage *const[]){&(const nninfer_stage){.name = "scatter",
                                                              .source = scatter_cl,
                                                              .knobs = {"LANES", "SPAN"},
                                                              .plan = plan,
                                                              .define = define,
                                                              .fault = "an index is out of range"},
                                       NULL},
    .reference = reference,
    .rewrites = NNINFER_REWRITES(
        {"drop_scatter", drop_idle, NNINFER_PHASE_SIMPLIFY, NNINFER_REWRITE_REQUIRED}),
    .sample = sample,
    .onnx = scatter_onnx,
    .pass_axis = pass_axis,
    .bounds_axis = bounds_axis,
    .infer_sizes = infer_sizes,
};
