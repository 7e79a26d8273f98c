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

/* The same for tuples that are joined from open ramps, which are never negative. Else NULL. */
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

/* Turns constant tuples of indices into positions among the first axes of `shape`, flattened. */
static const nninfer_value *flatten_indices(nninfer_onnx_node *node, const nninfer_shape *shape,
                                            const nninfer_shape *result_shape) {
    const nninfer_value *tuples = node->inputs[1], *in_order = flatten_ramps(node, result_shape);
    int64_t length = nninfer_width(tuples);
    if (!tuples->data)
        return nninfer_onnx_unsupported(node, "tuples of indices that depend on the data");
    if (in_order)
        return in_order;
    nninfer_fix_constant(tuples);
    nninfer_size_fix(open_span(node->inputs[0], 0, (int)length));
    void *data = NULL;
    const nninfer_value *result =
        nninfer_add_blank(node->graph, NNINFER_INT64, result_shape, &data);
    for (int64_t i = 0; result && i < tuples->count; i++) {
        int64_t index = nninfer_get_integer(tuples->type, tuples->data, i);
        int64_t size = shape->dims[i % length], *flat = (int64_t *)data + i / length;
        if (index < -size || index >= size)
            return nninfer_graph_fail(node->graph, "an index is out of range");
        *flat = *flat * size + (index < 0 ? index + size : index);
    }
    return result;
}

static const nninfer_value *map_gather_nd(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0], *tuples = node->inputs[1];
    int64_t length = nninfer_width(tuples);
    if (nninfer_onnx_int(node, "batch_dims", 0))
        return nninfer_onnx_unsupported(node, "batch_dims");
    if (tuples->shape.rank == 0 || length < 1 || length > x->shape.rank)
        return nninfer_graph_fail(graph, "its indices do not suit the shape %s",
                                  nninfer_shape_text(&x->shape).text);
    nninfer_shape outer = tuples->shape,
                  merged = {1, {nninfer_shape_span(&x->shape, 0, (int)length)}};
    outer.rank--;
    for (int64_t axis = length; axis < x->shape.rank; axis++)
        merged.dims[merged.rank++] = x->shape.dims[axis];
    const nninfer_value *indices =
        length == 1 ? add_reshape(graph, tuples, &outer) : flatten_indices(node, &x->shape, &outer);
    return add_gather(graph, add_reshape(graph, x, &merged), indices, 0);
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
    const nninfer_value *depth = node->inputs[1], *values = node->inputs[2];
    int64_t axis = nninfer_onnx_int(node, "axis", -1);
    if (!depth->data)
        return nninfer_onnx_unsupported(node, "a depth that depends on the data");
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
    {"GatherND", map_gather_nd, .inputs = 2,
     .note = "no batch_dims; indices for several axes at once must be constant"},
    {"OneHot", map_one_hot, .inputs = 3},
    {"ArrayFeatureExtractor", map_array_feature_extractor, .inputs = 2, .domain = NNINFER_ONNX_ML},
    {"OneHotEncoder", map_one_hot_encoder, .domain = NNINFER_ONNX_ML,
     .note = "integer categories; with zeros = 0, an unknown one is an index out of range"},
    {0},
};
