/* The ONNX operators that are strided copies. */
#include "layers/strided/strided.h"

typedef struct {
    int64_t starts[NNINFER_MAX_RANK], ends[NNINFER_MAX_RANK], steps[NNINFER_MAX_RANK];
} window;

static window whole_window(void) {
    window result = {0};
    for (int axis = 0; axis < NNINFER_MAX_RANK; axis++) {
        result.ends[axis] = STRIDED_OPEN_END;
        result.steps[axis] = 1;
    }
    return result;
}

static int64_t bounded(int64_t position) {
    return nninfer_max(-STRIDED_OPEN_END, nninfer_min(STRIDED_OPEN_END, position));
}

static const nninfer_value *add_slice(nninfer_onnx_node *node, window part) {
    const nninfer_value *x = node->inputs[0];
    size_t rank = (size_t)x->shape.rank;
    for (size_t axis = 0; axis < rank; axis++)
        if (part.steps[axis] > 0 && part.ends[axis] == x->shape.dims[axis])
            part.ends[axis] = STRIDED_OPEN_END; /* so that it reads the same for any batch size */
    return nninfer_add_node(
        node->graph, "slice", NNINFER_INPUTS(x),
        NNINFER_SETTINGS({.name = "starts", .list = part.starts, .length = rank},
                         {.name = "ends", .list = part.ends, .length = rank},
                         {.name = "steps", .list = part.steps, .length = rank}));
}

static const nninfer_value *map_slice(nninfer_onnx_node *node) {
    nninfer_onnx_list starts = nninfer_onnx_ints(node, "starts", 1);
    nninfer_onnx_list ends = nninfer_onnx_ints(node, "ends", 2);
    nninfer_onnx_list axes = nninfer_onnx_ints(node, "axes", 3);
    nninfer_onnx_list steps = nninfer_onnx_ints(node, NULL, 4);
    if (!starts.items || ends.length != starts.length ||
        (axes.items && axes.length != starts.length) ||
        (steps.items && steps.length != starts.length))
        return nninfer_graph_fail(node->graph, "its starts, ends, axes and steps do not pair up");
    window part = whole_window();
    for (size_t i = 0; i < starts.length; i++) {
        int axis = nninfer_onnx_axis(node, node->inputs[0]->shape.rank,
                                     axes.items ? axes.items[i] : (int64_t)i);
        part.starts[axis] = bounded(starts.items[i]);
        part.ends[axis] = bounded(ends.items[i]);
        part.steps[axis] = steps.items ? bounded(steps.items[i]) : 1;
    }
    return add_slice(node, part);
}

static const nninfer_value *map_split(nninfer_onnx_node *node) {
    const nninfer_shape *shape = &node->inputs[0]->shape;
    int axis = nninfer_onnx_axis(node, shape->rank, nninfer_onnx_int(node, "axis", 0));
    nninfer_onnx_list sizes = nninfer_onnx_ints(node, "split", 1);
    int64_t parts = (int64_t)node->output_count, size = shape->dims[axis];
    if (nninfer_onnx_int(node, "num_outputs", parts) != parts ||
        (sizes.length && sizes.length != node->output_count))
        return nninfer_graph_fail(node->graph, "it has not as many outputs as parts");
    window part = whole_window();
    const nninfer_value *first = NULL;
    for (size_t i = 0; i < node->output_count; i++) {
        int64_t left = size - part.starts[axis];
        int64_t length =
            sizes.length ? sizes.items[i] : nninfer_min(left, nninfer_ceil_div(size, parts));
        if (length < 0 || length > left || (i + 1 == node->output_count && length != left))
            return nninfer_graph_fail(node->graph, "its parts do not add up to axis %d of %s", axis,
                                      nninfer_shape_text(shape).text);
        part.ends[axis] = part.starts[axis] + length;
        if (i == 0)
            first = add_slice(node, part);
        else if (nninfer_onnx_needs(node, i))
            nninfer_onnx_set_output(node, i, add_slice(node, part));
        part.starts[axis] += length;
    }
    return first;
}

static const nninfer_value *add_expand(nninfer_graph *graph, const nninfer_value *x,
                                       const nninfer_shape *shape) {
    return nninfer_add_node(
        graph, "expand", NNINFER_INPUTS(x),
        NNINFER_SETTINGS({.name = "shape", .list = shape->dims, .length = (size_t)shape->rank}));
}

static const nninfer_value *map_expand(nninfer_onnx_node *node) {
    nninfer_shape shape = nninfer_onnx_shape(node, 1), whole = shape;
    /* With the output's own shape as the setting, the node reads the same for any batch size. */
    bool fits = nninfer_shape_broadcast(&whole, &node->inputs[0]->shape);
    return add_expand(node->graph, node->inputs[0], fits ? &whole : &shape);
}

static const nninfer_value *map_tile(nninfer_onnx_node *node) {
    const nninfer_value *x = node->inputs[0];
    nninfer_shape repeats = nninfer_onnx_shape(node, 1);
    if (repeats.rank != x->shape.rank)
        return nninfer_graph_fail(node->graph, "it needs a count for each axis of %s",
                                  nninfer_shape_text(&x->shape).text);
    for (int axis = 0; x && axis < repeats.rank; axis++) {
        int64_t count = repeats.dims[axis];
        if (count == 1)
            continue;
        nninfer_shape shape = x->shape;
        nninfer_shape split = {
            3,
            {nninfer_shape_span(&shape, 0, axis), 1, nninfer_shape_span(&shape, axis, shape.rank)}};
        x = add_reshape(node->graph, x, &split);
        split.dims[1] = count;
        x = add_expand(node->graph, x, &split);
        shape.dims[axis] *= x ? count : 1;
        x = add_reshape(node->graph, x, &shape);
    }
    return x;
}

const nninfer_onnx_operator transpose_onnx[] = {{"Transpose", .since = 1}, {0}};

const nninfer_onnx_operator slice_onnx[] = {{"Slice", map_slice}, {"Split", map_split}, {0}};

const nninfer_onnx_operator expand_onnx[] = {
    {"Expand", map_expand, .inputs = 2}, {"Tile", map_tile, .inputs = 2}, {0}};
