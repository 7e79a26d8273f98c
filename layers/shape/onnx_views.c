/* ONNX operators that pass their input on, at most under another shape. */
#include "layers/shape/onnx.h"

#include "layers/common/onnx.h"

static const nninfer_value *map_identity(nninfer_onnx_node *node) { return node->inputs[0]; }

static const nninfer_value *map_dropout(nninfer_onnx_node *node) {
    const nninfer_value *training = nninfer_onnx_input(node, 2);
    (void)nninfer_onnx_has(node, "ratio");
    (void)nninfer_onnx_has(node, "seed");
    if (training && (!training->data || training->count != 1 ||
                     nninfer_get_integer(training->type, nninfer_fix_constant(training), 0)))
        return nninfer_onnx_unsupported(node, "training mode");
    open_shape shape = open_shape_of(node->inputs[0]);
    if (node->opset >= 12 && nninfer_onnx_needs(node, 1))
        nninfer_onnx_set_output(node, 1, add_trues(node->graph, &shape));
    return node->inputs[0];
}

static const nninfer_value *map_zip_map(nninfer_onnx_node *node) {
    size_t labels = nninfer_onnx_labels(node, "classlabels_strings") +
                    nninfer_onnx_labels(node, "classlabels_int64s");
    if ((int64_t)labels != nninfer_width(node->inputs[0]))
        return nninfer_graph_fail(node->graph, "%zu labels do not suit the shape %s", labels,
                                  nninfer_shape_text(&node->inputs[0]->shape).text);
    return node->inputs[0];
}

static const nninfer_value *map_reshape(nninfer_onnx_node *node) {
    const nninfer_value *x = node->inputs[0];
    bool zero_copies = !nninfer_onnx_int(node, "allowzero", 0);
    open_shape shape = onnx_open_shape(node, 1);
    for (int axis = 0; axis < shape.rank && axis < x->shape.rank; axis++)
        if (zero_copies && nninfer_size_equal(shape.of[axis], NUMBER(0)))
            shape.of[axis] = nninfer_size_of(x, axis);
    return add_shaped(node->graph, "reshape", x, &shape);
}

static const nninfer_value *map_flatten(nninfer_onnx_node *node) {
    const nninfer_shape *from = &node->inputs[0]->shape;
    int64_t given = nninfer_onnx_int(node, "axis", 1);
    int axis = given == from->rank ? from->rank : nninfer_onnx_axis(node, from->rank, given);
    nninfer_shape shape = {
        2, {nninfer_shape_span(from, 0, axis), nninfer_shape_span(from, axis, from->rank)}};
    return add_reshape(node->graph, node->inputs[0], &shape);
}

static const nninfer_value *map_squeeze(nninfer_onnx_node *node) {
    const nninfer_shape *from = &node->inputs[0]->shape;
    nninfer_onnx_list axes = nninfer_onnx_ints(node, "axes", 1);
    bool listed[NNINFER_MAX_RANK] = {0};
    for (size_t i = 0; i < axes.length; i++)
        listed[nninfer_onnx_axis(node, from->rank, axes.items[i])] = true;
    bool given = axes.length || nninfer_onnx_input(node, 1); /* an empty input lists no axis */
    nninfer_shape shape = {0};
    for (int axis = 0; axis < from->rank; axis++)
        if (given ? !listed[axis]
                  : !nninfer_size_equal(nninfer_size_of(node->inputs[0], axis), NUMBER(1)))
            shape.dims[shape.rank++] = from->dims[axis];
    return add_reshape(node->graph, node->inputs[0], &shape);
}

static const nninfer_value *map_unsqueeze(nninfer_onnx_node *node) {
    const nninfer_shape *from = &node->inputs[0]->shape;
    nninfer_onnx_list axes = nninfer_onnx_ints(node, "axes", 1);
    if (!axes.items)
        return nninfer_graph_fail(node->graph, "it has no axes");
    if (from->rank + axes.length > NNINFER_MAX_RANK)
        return nninfer_onnx_unsupported(node, "more than %d axes", NNINFER_MAX_RANK);
    nninfer_shape shape = {.rank = from->rank + (int)axes.length};
    for (size_t i = 0; i < axes.length; i++)
        if (shape.dims[nninfer_onnx_axis(node, shape.rank, axes.items[i])]++)
            return nninfer_graph_fail(node->graph, "it lists an axis twice");
    for (int axis = 0, next = 0; axis < shape.rank; axis++)
        if (!shape.dims[axis])
            shape.dims[axis] = from->dims[next++];
    return add_reshape(node->graph, node->inputs[0], &shape);
}

const nninfer_onnx_operator shape_onnx_views[] = {
    {"Identity", map_identity, .since = 1},
    {"Dropout", map_dropout, .note = "not in training mode; its mask from opset 12"},
    {"Reshape", map_reshape, .inputs = 2, .since = 5},
    {"Flatten", map_flatten, .since = 1},
    {"Squeeze", map_squeeze, .since = 1},
    {"Unsqueeze", map_unsqueeze, .since = 1},
    {"ZipMap", map_zip_map, .domain = NNINFER_ONNX_ML,
     .note = "gives a matrix; its keys become the model's labels"},
    {0},
};
