/* Picking along an axis by indices: whole slices (gather), or one element each. */
#include "layers/common/halving.h"
#include "layers/common/nodes.h"
#include "layers/gather/gather.cl.h"
#include "layers/gather/onnx.h"
#include "layers/gather/scatter.h"
#include "layers/strided/strided.h"

#include <inttypes.h>
#include <string.h>

enum { DATA, INDICES };

/* Strides for each axis of the output. The data's leave out the indexed axis. */
typedef struct {
    int64_t data[NNINFER_MAX_RANK], indices[NNINFER_MAX_RANK];
    int64_t limit, stride; /* of the indexed axis */
} lookup;

static const nninfer_layer_type gather_elements_type, embedding_type;

static int given_axis(const nninfer_node *node) {
    return node->type == &embedding_type ? 0 : (int)node->settings[0].number;
}

static int axis_of(const nninfer_node *node) {
    int axis = given_axis(node);
    return axis < 0 ? axis + node->inputs[DATA]->shape.rank : axis;
}

/* Where an input's axis lies in the output; -1 for the indexed one. */
static int output_axis(const nninfer_node *node, size_t input, int axis) {
    int indexed = axis_of(node);
    if (input == DATA && axis == indexed)
        return -1;
    if (node->type == &gather_elements_type)
        return axis;
    if (input == INDICES)
        return indexed + axis;
    return axis < indexed ? axis : axis + node->inputs[INDICES]->shape.rank - 1;
}

static lookup lookup_of(const nninfer_node *node) {
    const nninfer_shape *data = &node->inputs[DATA]->shape;
    const nninfer_shape *indices = &node->inputs[INDICES]->shape;
    lookup result = {.limit = data->dims[axis_of(node)],
                     .stride = nninfer_shape_span(data, axis_of(node) + 1, data->rank)};
    for (int axis = 0; axis < data->rank; axis++)
        if (axis != axis_of(node))
            result.data[output_axis(node, DATA, axis)] =
                nninfer_shape_span(data, axis + 1, data->rank);
    for (int axis = 0; axis < indices->rank; axis++)
        result.indices[output_axis(node, INDICES, axis)] =
            nninfer_shape_span(indices, axis + 1, indices->rank);
    return result;
}

static nninfer_status check_range(const nninfer_node *node, const void *indices,
                                  nninfer_status failure) {
    int64_t limit = node->inputs[DATA]->shape.dims[axis_of(node)];
    for (int64_t i = 0; i < node->inputs[INDICES]->count; i++) {
        int64_t index = nninfer_get_integer(node->inputs[INDICES]->type, indices, i);
        if (index < -limit || index >= limit)
            return nninfer_fail(failure,
                                "an index is out of range: %" PRId64 " on an axis of %" PRId64,
                                index, limit);
    }
    return NNINFER_OK;
}

static nninfer_status check_inputs(const nninfer_node *node) {
    const nninfer_value *data = node->inputs[DATA], *indices = node->inputs[INDICES];
    int axis = 0;
    if (nninfer_resolve_axis(&data->shape, given_axis(node), &axis))
        return NNINFER_ERROR_MODEL;
    if (indices->type != NNINFER_INT64 && indices->type != NNINFER_INT32)
        return nninfer_fail(NNINFER_ERROR_MODEL, "indices are int64 or int32, not %s",
                            nninfer_type_name(indices->type));
    if (data->shape.dims[axis] == 0 && indices->count)
        return nninfer_fail(NNINFER_ERROR_MODEL, "there is nothing to pick from");
    return indices->data ? check_range(node, indices->data, NNINFER_ERROR_MODEL) : NNINFER_OK;
}

static nninfer_status infer_slices(const nninfer_node *node, nninfer_type *type,
                                   nninfer_shape *shape) {
    if (check_inputs(node))
        return NNINFER_ERROR_MODEL;
    shape->rank += node->inputs[INDICES]->shape.rank - 1;
    if (shape->rank > NNINFER_MAX_RANK)
        return nninfer_fail(NNINFER_ERROR_MODEL, "a shape has at most %d axes", NNINFER_MAX_RANK);
    for (size_t input = DATA; input <= INDICES; input++)
        for (int axis = 0; axis < node->inputs[input]->shape.rank; axis++)
            if (output_axis(node, input, axis) >= 0)
                shape->dims[output_axis(node, input, axis)] = node->inputs[input]->shape.dims[axis];
    return NNINFER_OK;
}

static nninfer_status infer_elements(const nninfer_node *node, nninfer_type *type,
                                     nninfer_shape *shape) {
    if (check_inputs(node))
        return NNINFER_ERROR_MODEL;
    const nninfer_shape *indices = &node->inputs[INDICES]->shape;
    bool fits = indices->rank == shape->rank;
    for (int axis = 0; fits && axis < shape->rank; axis++)
        fits = axis == axis_of(node) || indices->dims[axis] <= shape->dims[axis];
    if (!fits)
        return nninfer_fail(NNINFER_ERROR_MODEL, "indices of the shape %s do not fit %s",
                            nninfer_shape_text(indices).text, nninfer_shape_text(shape).text);
    *shape = *indices;
    return NNINFER_OK;
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    if (check_range(node, inputs[INDICES], NNINFER_ERROR_INPUT))
        return NNINFER_ERROR_INPUT;
    const nninfer_value *y = node->output;
    lookup strides = lookup_of(node);
    size_t size = nninfer_type_size(y->type);
    for (int64_t i = 0; i < y->count; i++) {
        int64_t index = nninfer_get_integer(node->inputs[INDICES]->type, inputs[INDICES],
                                            nninfer_offset(&y->shape, strides.indices, i));
        int64_t at = nninfer_offset(&y->shape, strides.data, i) +
                     strides.stride * (index < 0 ? index + strides.limit : index);
        memcpy((char *)output + i * size, (const char *)inputs[DATA] + at * size, size);
    }
    return NNINFER_OK;
}

enum { LANES, BY_LANES };

/* Whether a short, constant list picks along the last axis, and needs no check. */
static bool picks_columns(const nninfer_node *node) {
    const nninfer_value *x = node->inputs[DATA], *indices = node->inputs[INDICES];
    bool picks = node->type != &gather_elements_type && x->type == NNINFER_FLOAT32 &&
                 axis_of(node) == x->shape.rank - 1 && indices->data && indices->shape.rank &&
                 indices->count <= 4096 && !nninfer_is_open(indices) && !nninfer_is_open(x);
    for (int64_t i = 0; picks && i < indices->count; i++) {
        int64_t index = nninfer_get_integer(indices->type, indices->data, i);
        picks = index >= 0 && index < nninfer_width(x);
    }
    return picks;
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    const nninfer_value *y = node->output;
    int64_t width = nninfer_width(y), vector = tile->target->vector;
    bool whole_lines = node->type != &gather_elements_type &&
                       (y->type == NNINFER_FLOAT32 || y->type == NNINFER_FLOAT16) &&
                       axis_of(node) < node->inputs[DATA]->shape.rank - 1;
    if (variant && (tile->target->cooperative || !picks_columns(node)))
        return "only a CPU fills vectors lane by lane, from constant indices";
    int64_t lanes = plan->knobs[LANES] = whole_lines || variant ? vector : 1;
    plan->knobs[BY_LANES] = variant;
    nninfer_plan_elements(tile, y->count / width * nninfer_ceil_div(width, lanes),
                          6.0 + y->shape.rank + 2.0 * (double)(variant * lanes), 1 + (double)lanes,
                          plan);
    /* Of a table, a row needs only what it picks. */
    if (node->inputs[DATA]->data)
        plan->skipped_bytes = (double)nninfer_max(0, node->inputs[DATA]->count -
                                                         y->count * tile->rows * tile->tiles) *
                              (double)nninfer_type_size(y->type);
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    lookup strides = lookup_of(node);
    nninfer_define_size(macros, "LIMIT", node->inputs[DATA], axis_of(node));
    nninfer_define_inside(macros, "COUNTS", node->inputs[INDICES]);
    nninfer_define_lines(macros, node->output, nninfer_width(node->output));
    nninfer_define_int(macros, "STRIDE", strides.stride);
    nninfer_define_offset(macros, "AROUND", &node->output->shape, strides.data);
    nninfer_define_offset(macros, "INDEX_AT", &node->output->shape, strides.indices);
}

static const nninfer_stage *const stages[] = {
    &(const nninfer_stage){.name = "gather",
                           .source = gather_cl,
                           .knobs = {"LANES", "BY_LANES"},
                           .variants = 2,
                           .plan = plan,
                           .define = define,
                           .fault = "an index is out of range"},
    NULL,
};

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) {
    return input == DATA && axis == axis_of(node);
}

/* Constant indices are checked once, and so the axis must keep them in range. */
static bool infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    const nninfer_value *indices = node->inputs[INDICES];
    int64_t reach = -1;
    for (int64_t i = 0; indices->data && !nninfer_is_open(indices) && i < indices->count; i++) {
        int64_t index = nninfer_get_integer(indices->type, indices->data, i);
        reach = nninfer_max(reach, index < 0 ? -1 - index : index);
    }
    nninfer_size_less(NUMBER(reach), nninfer_size_of(node->inputs[DATA], axis_of(node)));
    return false;
}

/* One constant index is a slice, which other rewrites can see through. */
static const nninfer_value *slice_instead(nninfer_graph *graph, const nninfer_node *node) {
    double index = 0;
    if (!is_a(node, "gather") || !is_scalar(node->inputs[INDICES], &index))
        return NULL;
    int64_t starts[NNINFER_MAX_RANK] = {0}, ends[NNINFER_MAX_RANK];
    int axis = axis_of(node);
    for (int i = 0; i < axis; i++)
        ends[i] = STRIDED_OPEN_END;
    starts[axis] = (int64_t)index;
    ends[axis] = index == -1 ? STRIDED_OPEN_END : starts[axis] + 1;
    const nninfer_value *slice =
        nninfer_add_node(graph, "slice", node->inputs, 1,
                         NNINFER_SETTINGS({"starts", .list = starts, .length = (size_t)axis + 1},
                                          {"ends", .list = ends, .length = (size_t)axis + 1}));
    return add_reshape(graph, slice, &node->output->shape);
}

/* A map of one value, whose other operands are numbers. */
static bool maps_one(const nninfer_node *node) {
    bool is = node && !node->type->stages && !node->type->view && is_a(node, node->type->name) &&
              node->input_count <= 3 &&
              nninfer_shape_equal(&node->inputs[0]->shape, &node->output->shape);
    for (size_t i = 1; is && i < node->input_count; i++)
        is = is_scalar(node->inputs[i], &(double){0});
    return is;
}

/* Slices that share out picked columns, as after a shuffle of channels, each pick their own. */
static const nninfer_value *pick_slice(nninfer_graph *graph, const nninfer_node *node) {
    if (!is_a(node, "slice") || nninfer_is_open(node->inputs[0]) || nninfer_is_open(node->output))
        return NULL;
    const nninfer_value *x = node->inputs[0];
    const nninfer_node *map = maps_one(x->producer) ? x->producer : NULL;
    const nninfer_node *gather = made_by(map ? map->inputs[0] : x, "gather");
    if (!gather || !picks_columns(gather) || gather->inputs[INDICES]->shape.rank != 1 ||
        (map && gather->output->uses > 1))
        return NULL;
    strided_walk walk = strided_walk_of(node), whole = strided_dense(&x->shape);
    int last = x->shape.rank - 1;
    int64_t width = nninfer_width(node->output);
    for (int axis = 0; axis < last; axis++)
        if (walk.shape.dims[axis] != x->shape.dims[axis] ||
            walk.strides[axis] != whole.strides[axis])
            return NULL;
    if ((int64_t)x->uses * width > nninfer_width(x))
        return NULL;
    const nninfer_value *indices =
        nninfer_add_node(graph, "as_strided", &gather->inputs[INDICES], 1,
                         NNINFER_SETTINGS({"shape", .list = &width, .length = 1},
                                          {"strides", .list = &walk.strides[last], .length = 1},
                                          {"offset", (double)walk.first}));
    const nninfer_value *inputs[3] = {nninfer_add_node(
        graph, "gather", NNINFER_INPUTS(gather->inputs[DATA], indices), gather->settings)};
    for (size_t i = 1; map && i < map->input_count; i++)
        inputs[i] = map->inputs[i];
    return map ? nninfer_add_node(graph, map->type->name, inputs, map->input_count, map->settings)
               : inputs[0];
}

/* A table is cut across its entries, so that each half still knows which indices are valid. */
static const nninfer_value *split(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_value *table = node->inputs[DATA], *halves[2];
    int axis = table->shape.rank - 1;
    while (axis >= 0 && (axis == axis_of(node) || table->shape.dims[axis] == 1))
        axis--;
    if (!table->data || axis < 0)
        return NULL;
    for (int half = 0; half < 2; half++) {
        const nninfer_value *inputs[] = {add_half(graph, table, axis, half), node->inputs[INDICES]};
        halves[half] = nninfer_add_node(graph, node->type->name, inputs, 2, node->settings);
    }
    return add_joined(graph, halves, output_axis(node, DATA, axis));
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x, const char *type) {
    void *data = NULL;
    nninfer_shape shape = x->shape;
    shape.dims[x->shape.rank - 1] = x->shape.rank > 1 ? nninfer_min(nninfer_width(x), 5) : x->count;
    const nninfer_value *indices = nninfer_add_blank(graph, NNINFER_INT64, &shape, &data);
    int64_t back = x->count % 3 == 1 ? 0 : x->shape.dims[0]; /* most count from the end too */
    for (int64_t i = 0; indices && i < indices->count; i++)
        ((int64_t *)data)[i] = i * 7 % (back + x->shape.dims[0]) - back;
    return nninfer_add_node(graph, type, NNINFER_INPUTS(x, indices), NULL);
}

static const nninfer_value *sample_slices(nninfer_graph *graph, const nninfer_value *x) {
    return sample(graph, x, "gather");
}

static const nninfer_value *sample_elements(nninfer_graph *graph, const nninfer_value *x) {
    return sample(graph, x, "gather_elements");
}

static const nninfer_value *sample_embedding(nninfer_graph *graph, const nninfer_value *x) {
    const nninfer_value *table = nninfer_add_random(graph, &(nninfer_shape){2, {2, 11}}, 1, -1, 1);
    const nninfer_value *positive = add_binary(graph, "greater", x, nninfer_add_scalar(graph, 0));
    return add_binary(graph, "embedding", table, add_cast(graph, positive, NNINFER_INT32));
}

static const nninfer_operand operands[] = {
    {"x", 0, "what to pick from"},
    {"indices", 0, "int64 or int32; negative ones count from the end"},
    {0},
};

static const nninfer_attribute attributes[] = {
    {"axis", NNINFER_ATTRIBUTE_INT, "the axis that the indices refer to", .min = -NNINFER_MAX_RANK,
     .max = NNINFER_MAX_RANK - 1},
    {0},
};

static const nninfer_layer_type gather_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "gather",
    .help = "A slice of the input for each index",
    .operands = operands,
    .attributes = attributes,
    .infer = infer_slices,
    .stages = stages,
    .reference = reference,
    .rewrites = NNINFER_REWRITES({"gather_to_slice", slice_instead, NNINFER_PHASE_SIMPLIFY},
                                 {"gather_slices", pick_slice, NNINFER_PHASE_FOLD}),
    .split = split,
    .sample = sample_slices,
    .takes_types = NNINFER_ALL_TYPES, /* so that a table stays as narrow as it is stored */
    .infer_sizes = infer_sizes,
    .copied_inputs = 1,
    .pass_axis = output_axis,
    .bounds_axis = bounds_axis,
};

static const nninfer_layer_type gather_elements_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "gather_elements",
    .help = "An element of the input for each index, from the index's own place on the other axes",
    .operands = operands,
    .attributes = attributes,
    .infer = infer_elements,
    .stages = stages,
    .reference = reference,
    .sample = sample_elements,
    .infer_sizes = infer_sizes,
    .copied_inputs = 1,
    .onnx = NNINFER_ONNX({"GatherElements"}),
    .pass_axis = output_axis,
    .bounds_axis = bounds_axis,
};

static const nninfer_layer_type embedding_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "embedding",
    .help = "A line of a table for each index",
    .operands = (const nninfer_operand[]){{"weight", NNINFER_OPERAND_WEIGHT, "[entries, features]"},
                                          {"x", 0, "the indices: int64 or int32"},
                                          {0}},
    .infer = infer_slices,
    .stages = stages,
    .reference = reference,
    .split = split,
    .sample = sample_embedding,
    .pass_axis = output_axis,
};

static const nninfer_layer_type rules = {
    .size = sizeof(nninfer_layer_type), .name = "gather", .onnx = gather_onnx};

const nninfer_layer_type *const gather_layers[] = {
    &gather_type,  &gather_elements_type, &embedding_type,
    &scatter_type, &slice_scatter_type,   &rules,
    NULL};
