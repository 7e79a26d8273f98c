/* The ONNX operators that are strided copies. */
#include "layers/strided/strided.h"

typedef struct {
    nninfer_size starts[NNINFER_MAX_RANK], ends[NNINFER_MAX_RANK];
    int64_t steps[NNINFER_MAX_RANK];
} window;

static window whole_window(void) {
    window result = {0};
    for (int axis = 0; axis < NNINFER_MAX_RANK; axis++) {
        result.ends[axis] = NUMBER(STRIDED_OPEN_END);
        result.steps[axis] = 1;
    }
    return result;
}

static int64_t bounded(int64_t position) {
    return nninfer_max(-STRIDED_OPEN_END, nninfer_min(STRIDED_OPEN_END, position));
}

static nninfer_size bounded_size(nninfer_size position) {
    return bounded(position.value) == position.value ? position
                                                     : NUMBER(bounded(nninfer_size_fix(position)));
}

static const nninfer_value *add_slice(nninfer_onnx_node *node, window part) {
    const nninfer_value *x = node->inputs[0];
    size_t rank = (size_t)x->shape.rank;
    for (size_t axis = 0; axis < rank; axis++)
        if (part.steps[axis] > 0 && same_size(part.ends[axis], nninfer_size_of(x, (int)axis)))
            part.ends[axis] = NUMBER(STRIDED_OPEN_END); /* so that no setting counts the rows */
    return nninfer_add_node(
        node->graph, "slice", NNINFER_INPUTS(x),
        NNINFER_SETTINGS({.name = "starts", .length = rank, .sizes = part.starts},
                         {.name = "ends", .length = rank, .sizes = part.ends},
                         {.name = "steps", .list = part.steps, .length = rank}));
}

static const nninfer_value *map_slice(nninfer_onnx_node *node) {
    nninfer_onnx_size_list starts = nninfer_onnx_sizes(node, "starts", 1);
    nninfer_onnx_size_list ends = nninfer_onnx_sizes(node, "ends", 2);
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
        part.starts[axis] = bounded_size(starts.items[i]);
        part.ends[axis] = bounded_size(ends.items[i]);
        part.steps[axis] = steps.items ? bounded(steps.items[i]) : 1;
    }
    return add_slice(node, part);
}

static const nninfer_value *map_split(nninfer_onnx_node *node) {
    const nninfer_shape *shape = &node->inputs[0]->shape;
    int axis = nninfer_onnx_axis(node, shape->rank, nninfer_onnx_int(node, "axis", 0));
    nninfer_onnx_size_list sizes = nninfer_onnx_sizes(node, "split", 1);
    int64_t parts = (int64_t)node->output_count;
    nninfer_size size = nninfer_size_of(node->inputs[0], axis);
    if (nninfer_onnx_int(node, "num_outputs", parts) != parts ||
        (sizes.length && sizes.length != node->output_count))
        return nninfer_graph_fail(node->graph, "it has not as many outputs as parts");
    window part = whole_window();
    const nninfer_value *first = NULL;
    for (size_t i = 0; i < node->output_count; i++) {
        nninfer_size left = nninfer_size_sub(size, part.starts[axis]);
        nninfer_size length = sizes.length ? sizes.items[i]
                              : i + 1 == node->output_count
                                  ? left
                                  : nninfer_size_min(left, size_ceil_div(size, parts));
        if (nninfer_size_less(length, NUMBER(0)) || nninfer_size_less(left, length) ||
            (i + 1 == node->output_count && !nninfer_size_equal(length, left)))
            return nninfer_graph_fail(node->graph, "its parts do not add up to axis %d of %s", axis,
                                      nninfer_shape_text(shape).text);
        part.ends[axis] = nninfer_size_add(part.starts[axis], length);
        if (i == 0)
            first = add_slice(node, part);
        else if (nninfer_onnx_needs(node, i))
            nninfer_onnx_set_output(node, i, add_slice(node, part));
        part.starts[axis] = part.ends[axis];
    }
    return first;
}

static const nninfer_value *map_expand(nninfer_onnx_node *node) {
    open_shape shape = onnx_open_shape(node, 1);
    return add_shaped(node->graph, "expand", node->inputs[0], &shape);
}

static const nninfer_value *map_tile(nninfer_onnx_node *node) {
    const nninfer_value *x = node->inputs[0];
    open_shape repeats = onnx_open_shape(node, 1);
    if (repeats.rank != x->shape.rank)
        return nninfer_graph_fail(node->graph, "it needs a count for each axis of %s",
                                  nninfer_shape_text(&x->shape).text);
    for (int axis = 0; x && axis < repeats.rank; axis++) {
        nninfer_size count = repeats.of[axis];
        if (same_size(count, NUMBER(1)))
            continue;
        nninfer_shape shape = x->shape;
        nninfer_shape split = {
            3,
            {nninfer_shape_span(&shape, 0, axis), 1, nninfer_shape_span(&shape, axis, shape.rank)}};
        x = add_reshape(node->graph, x, &split);
        x = add_shaped(node->graph, "expand", x, &(open_shape){2, {count, {1}}});
        shape.dims[axis] *= x ? count.value : 1;
        x = add_reshape(node->graph, x, &shape);
    }
    return x;
}

const nninfer_onnx_operator transpose_onnx[] = {{"Transpose", .since = 1}, {0}};

const nninfer_onnx_operator slice_onnx[] = {{"Slice", map_slice}, {"Split", map_split}, {0}};

const nninfer_onnx_operator expand_onnx[] = {
    {"Expand", map_expand, .inputs = 2}, {"Tile", map_tile, .inputs = 2}, {0}};
