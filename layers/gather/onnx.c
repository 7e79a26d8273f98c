#include "layers/gather/onnx.h"

#include "layers/common/onnx.h"
#include "layers/gather/ramp.h"

#include <math.h>

static const nninfer_value *map_array_feature_extractor(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0];
    const nninfer_value *indices = add_reshape(graph, node->inputs[1], &(nninfer_shape){1, {-1}});
    const nninfer_value *picked = nninfer_add_node(graph, "gather", NNINFER_INPUTS(x, indices),
                                                   NNINFER_SETTINGS({"axis", -1}));
    return x->shape.rank == 1 ? add_reshape(graph, picked, &(nninfer_shape){2, {1, -1}}) : picked;
}

/* Picking every position in order is a reshape. Hugging Face's models index their masks so, by row
 * and position, and as a gather that would seem to mix both. */
static const nninfer_value *add_gather(nninfer_graph *graph, const nninfer_value *x,
                                       const nninfer_value *indices, int axis) {
    if (!x || !indices || x->shape.rank + indices->shape.rank > NNINFER_MAX_RANK ||
        !x->shape.rank || !ramp_counts_up(indices, nninfer_size_of(x, axis)))
        return nninfer_add_node(graph, "gather", NNINFER_INPUTS(x, indices),
                                NNINFER_SETTINGS({"axis", axis}));
    open_shape shape = open_shape_of(x);
    shape.rank = axis;
    for (int i = 0; i < indices->shape.rank; i++)
        shape.of[shape.rank++] = nninfer_size_of(indices, i);
    for (int i = axis + 1; i < x->shape.rank; i++)
        shape.of[shape.rank++] = nninfer_size_of(x, i);
    return add_onnx_cast(graph, add_shaped(graph, "reshape", x, &shape), x->type);
}

static const nninfer_value *map_gather(nninfer_onnx_node *node) {
    const nninfer_value *x = node->inputs[0];
    int axis = nninfer_onnx_axis(node, x->shape.rank, nninfer_onnx_int(node, "axis", 0));
    return add_gather(node->graph, x, node->inputs[1], axis);
}

/* Tuples that are joined from open ramps and pick every position in order, flattened. Else NULL. */
static const nninfer_value *flatten_ramps(nninfer_onnx_node *node, const nninfer_shape *shape) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0], *flat = add_int64(graph, 0);
    const nninfer_node *joined = nninfer_origin(node->inputs[1]);
    int length = (int)nninfer_width(node->inputs[1]);
    if (!is_a(joined, "concat") || joined->input_count != (size_t)length)
        return NULL;
    for (int i = 0; i < length; i++) {
        const nninfer_value *part = joined->inputs[i];
        ramp found;
        if (nninfer_width(part) != 1 || !ramp_of(part, &found) || !ramp_is_never_negative(&found))
            return NULL;
        flat = add_binary(graph, "mul", flat, add_size(graph, nninfer_size_of(x, i)));
        flat = add_binary(graph, "add", flat, part);
    }
    flat = add_reshape(graph, flat, shape);
    return flat && ramp_counts_up(flat, open_span(x, 0, length)) ? flat : NULL;
}

const nninfer_value *gather_flatten_tuples(nninfer_graph *graph, const nninfer_value *x, int first,
                                           const nninfer_value *tuples) {
    int length = (int)nninfer_width(tuples);
    if (length == 1)
        return tuples;
    nninfer_size limits[NNINFER_MAX_RANK], strides[NNINFER_MAX_RANK];
    for (int i = 0; i < length; i++) {
        limits[i] = nninfer_size_of(x, first + i);
        strides[i] = open_span(x, first + i + 1, first + length);
    }
    nninfer_shape shape = {1, {length}};
    const nninfer_value *sizes = nninfer_add_sizes(graph, &shape, limits);
    const nninfer_value *zero = add_int64(graph, 0);
    tuples = add_onnx_cast(graph, tuples, NNINFER_INT64);
    const nninfer_value *at =
        nninfer_add_node(graph, "where",
                         NNINFER_INPUTS(add_binary(graph, "less", tuples, zero),
                                        add_binary(graph, "add", tuples, sizes), tuples),
                         NULL);
    const nninfer_value *valid = add_binary(graph, "and", add_binary(graph, "less", at, sizes),
                                            add_binary(graph, "greater_equal", at, zero));
    at = add_binary(graph, "mul", at, nninfer_add_sizes(graph, &shape, strides));
    at = nninfer_add_node(graph, "where", NNINFER_INPUTS(valid, at, add_int64(graph, INT32_MAX)),
                          NULL);
    return nninfer_add_node(graph, "reduce_sum", &at, 1, NNINFER_SETTINGS({"keepdims", 1}));
}

/* Each entry of the first `shared` axes has indices of its own. `x` has its indexed axes merged. */
static const nninfer_value *gather_by_batch(nninfer_graph *graph, const nninfer_value *x,
                                            const nninfer_value *indices, int shared) {
    if (!x || !indices)
        return NULL;
    nninfer_shape lines = x->shape, picks = indices->shape, shape = indices->shape;
    if (shared + 2 > NNINFER_MAX_RANK || shape.rank + lines.rank - shared - 2 > NNINFER_MAX_RANK)
        return nninfer_graph_fail(graph, "a shape has at most %d axes", NNINFER_MAX_RANK);
    shape.rank--;
    for (int axis = shared + 1; axis < x->shape.rank; axis++)
        shape.dims[shape.rank++] = x->shape.dims[axis];
    lines.dims[shared + 1] = nninfer_shape_span(&x->shape, shared + 1, x->shape.rank);
    picks.dims[shared] = nninfer_shape_span(&indices->shape, shared, indices->shape.rank);
    picks.dims[shared + 1] = 1;
    lines.rank = picks.rank = shared + 2;
    nninfer_size width = NUMBER(nninfer_size_fix(open_span(x, shared + 1, x->shape.rank)));
    indices =
        add_shaped(graph, "expand", add_reshape(graph, indices, &picks), &(open_shape){1, {width}});
    x = nninfer_add_node(graph, "gather_elements",
                         NNINFER_INPUTS(add_reshape(graph, x, &lines), indices),
                         NNINFER_SETTINGS({"axis", shared}));
    return add_reshape(graph, x, &shape);
}

static const nninfer_value *map_gather_nd(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0], *tuples = node->inputs[1];
    int64_t length = nninfer_size_fix(open_width(tuples));
    int64_t shared = nninfer_onnx_int(node, "batch_dims", 0);
    bool fits = shared >= 0 && shared < tuples->shape.rank && length >= 1 &&
                length <= x->shape.rank - shared;
    for (int axis = 0; fits && axis < shared; axis++)
        fits = x->shape.dims[axis] == tuples->shape.dims[axis];
    if (!fits)
        return nninfer_graph_fail(graph, "its indices do not suit the shape %s",
                                  nninfer_shape_text(&x->shape).text);
    nninfer_shape outer = tuples->shape, merged = x->shape;
    outer.rank--;
    merged.rank = (int)shared + 1;
    merged.dims[shared] = nninfer_shape_span(&x->shape, (int)shared, (int)(shared + length));
    for (int64_t axis = shared + length; axis < x->shape.rank; axis++)
        merged.dims[merged.rank++] = x->shape.dims[axis];
    const nninfer_value *indices = shared || length == 1 ? NULL : flatten_ramps(node, &outer);
    indices = indices ? indices : gather_flatten_tuples(graph, x, (int)shared, tuples);
    x = add_reshape(graph, x, &merged);
    return shared ? gather_by_batch(graph, x, indices, (int)shared)
                  : add_gather(graph, x, add_reshape(graph, indices, &outer), 0);
}

/* Compares each element with every category, along a new axis. */
static const nninfer_value *add_matches(nninfer_onnx_node *node, const nninfer_value *categories,
                                        int64_t new_axis) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0];
    if (x->shape.rank == NNINFER_MAX_RANK)
        return nninfer_onnx_unsupported(node, "more than %d axes", NNINFER_MAX_RANK);
    nninfer_shape spread = {.rank = x->shape.rank + 1}, across = spread;
    int axis = nninfer_onnx_axis(node, spread.rank, new_axis);
    for (int i = 0; i < spread.rank; i++) {
        spread.dims[i] = i == axis ? 1 : x->shape.dims[i < axis ? i : i - 1];
        across.dims[i] = i == axis ? -1 : 1;
    }
    x = add_onnx_cast(graph, x, NNINFER_INT64);
    x = add_reshape(graph, x, &spread);
    return add_binary(graph, "equal", x, add_reshape(graph, categories, &across));
}

static const nninfer_value *add_count(nninfer_graph *graph, int64_t first, int64_t count) {
    void *data = NULL;
    const nninfer_value *result =
        nninfer_add_blank(graph, NNINFER_INT64, &(nninfer_shape){1, {count}}, &data);
    for (int64_t i = 0; result && i < count; i++)
        ((int64_t *)data)[i] = first + i;
    return result;
}

static const nninfer_value *map_one_hot(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *depth = nninfer_read_back(graph, node->inputs[1], 0);
    const nninfer_value *values = node->inputs[2];
    int64_t axis = nninfer_onnx_int(node, "axis", -1);
    if (!depth)
        return NULL;
    int64_t count =
        depth->count == 1 ? nninfer_get_integer(depth->type, nninfer_fix_constant(depth), 0) : 0;
    if (count < 1 || values->count != 2)
        return nninfer_graph_fail(graph, "it takes a depth above 0 and two values");
    const nninfer_value *hot = add_matches(node, add_count(graph, 0, count), axis);
    if (node->opset >= 11) {
        const nninfer_value *from_end = add_matches(node, add_count(graph, -count, count), axis);
        hot = add_binary(graph, "or", hot, from_end);
    }
    values = add_reshape(graph, values, &(nninfer_shape){1, {2}});
    const nninfer_value *off = add_binary(graph, "gather", values, add_int64(graph, 0));
    const nninfer_value *on = add_binary(graph, "gather", values, add_int64(graph, 1));
    return nninfer_add_node(graph, "where", NNINFER_INPUTS(hot, on, off), NULL);
}

/* Passes `x` on, by way of a lookup that is out of range where no category matched. */
static const nninfer_value *require_match(nninfer_graph *graph, const nninfer_value *x) {
    const nninfer_value *found =
        nninfer_add_node(graph, "reduce_max", NNINFER_INPUTS(x), NNINFER_SETTINGS({"keepdims", 1}));
    const nninfer_value *one = nninfer_add_scalar(graph, 1);
    const nninfer_value *missing = add_binary(graph, "sub", one, found);
    missing = add_cast(graph, missing, NNINFER_INT32);
    const nninfer_value *table = add_reshape(graph, one, &(nninfer_shape){1, {1}});
    const nninfer_value *ones = add_binary(graph, "gather", table, missing);
    return add_binary(graph, "mul", x, ones);
}

static const nninfer_value *map_one_hot_encoder(nninfer_onnx_node *node) {
    const nninfer_value *categories = nninfer_onnx_constant(node, "cats_int64s");
    if (!categories)
        return nninfer_onnx_unsupported(node, "categories that are not integers");
    const nninfer_value *hot =
        add_cast(node->graph, add_matches(node, categories, -1), NNINFER_FLOAT32);
    return nninfer_onnx_int(node, "zeros", 1) ? hot : require_match(node->graph, hot);
}

const nninfer_onnx_operator gather_onnx[] = {
    {"Gather", map_gather, .inputs = 2, .since = 1, .note = "an index out of range fails the run",
     .takes_types = NNINFER_ALL_TYPES},
    {"GatherND", map_gather_nd, .inputs = 2},
    {"OneHot", map_one_hot, .inputs = 3},
    {"ArrayFeatureExtractor", map_array_feature_extractor, .inputs = 2, .domain = NNINFER_ONNX_ML},
    {"OneHotEncoder", map_one_hot_encoder, .domain = NNINFER_ONNX_ML,
     .note = "integer categories; with zeros = 0, an unknown one is an index out of range"},
    {0},
};
