/* Transpose, slice and expand: each copies its input, walking it with strides of its own. */
#include "layers/strided/strided.h"

#include "layers/strided/slice.h"

#include <string.h>

/* ---- Transpose ---- */

static int transposed_axis(const nninfer_node *node, size_t input, int axis) {
    for (int to = 0; to < node->inputs[0]->shape.rank; to++)
        if (strided_source_axis(node, to) == axis)
            return to;
    return -1;
}

static nninfer_status infer_transpose(const nninfer_node *node, nninfer_type *type,
                                      nninfer_shape *shape) {
    const nninfer_shape *from = &node->inputs[0]->shape;
    size_t length = node->settings[0].length;
    bool valid = length == 0 || length == (size_t)from->rank;
    for (int axis = 0; axis < from->rank; axis++)
        valid &= transposed_axis(node, 0, axis) >= 0;
    if (!valid)
        return nninfer_fail(NNINFER_ERROR_MODEL, "perm must list each axis of the shape %s once",
                            nninfer_shape_text(from).text);
    for (int axis = 0; axis < from->rank; axis++)
        shape->dims[axis] = from->dims[strided_source_axis(node, axis)];
    return NNINFER_OK;
}

/* ---- Expand ---- */

static nninfer_status infer_expand(const nninfer_node *node, nninfer_type *type,
                                   nninfer_shape *shape) {
    const nninfer_setting *sizes = &node->settings[0];
    if (sizes->length > NNINFER_MAX_RANK)
        return nninfer_fail(NNINFER_ERROR_MODEL, "a shape has at most %d axes", NNINFER_MAX_RANK);
    nninfer_shape wanted = {.rank = (int)sizes->length};
    for (int axis = 0; axis < wanted.rank; axis++)
        wanted.dims[axis] = sizes->list[axis];
    if (!nninfer_shape_broadcast(shape, &wanted))
        return nninfer_fail(NNINFER_ERROR_MODEL, "the shape %s cannot expand to %s",
                            nninfer_shape_text(shape).text, nninfer_shape_text(&wanted).text);
    return NNINFER_OK;
}

static int expanded_axis(const nninfer_node *node, size_t input, int axis) {
    return axis + node->output->shape.rank - node->inputs[0]->shape.rank;
}

static bool expand_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    const nninfer_setting *wanted = &node->settings[0];
    const nninfer_shape *from = &node->inputs[0]->shape;
    for (int back = 1; (size_t)back <= wanted->length; back++) {
        nninfer_size size = nninfer_size_in(wanted, wanted->length - (size_t)back);
        nninfer_size *own = &sizes[node->output->shape.rank - back];
        if (back > from->rank || from->dims[from->rank - back] == 1)
            *own = size;
        else if (size.value == 1 || wanted->sizes) /* plain numbers describe the capacity */
            nninfer_size_equal(size, size.value == 1 ? NUMBER(1) : *own);
    }
    return true;
}

/* ---- The copy ---- */

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    const nninfer_value *y = node->output;
    strided_walk path = strided_walk_of(node);
    int64_t size = (int64_t)nninfer_type_size(y->type), width = nninfer_width(y);
    int64_t step = y->shape.rank ? path.strides[y->shape.rank - 1] : 0;
    for (int64_t line = 0; line < y->count; line += width) {
        int64_t first = path.first + nninfer_offset(&y->shape, path.strides, line);
        for (int64_t i = 0; i < width; i++)
            memcpy((char *)output + (line + i) * size,
                   (const char *)inputs[0] + (first + i * step) * size, (size_t)size);
    }
    return NNINFER_OK;
}

/* ---- Descriptors ---- */

static bool bounds_any_axis(const nninfer_node *node, size_t input, int axis) { return true; }

static const nninfer_value *three_rows_of(nninfer_graph *graph, const nninfer_value *x) {
    return nninfer_add_node(
        graph, "expand", NNINFER_INPUTS(x),
        NNINFER_SETTINGS({.name = "shape", .list = (const int64_t[]){3, 1}, .length = 2}));
}

/* Some widths repeat along the last axis, which reads the input as a transpose does. */
static const nninfer_value *sample_expand(nninfer_graph *graph, const nninfer_value *x) {
    if (nninfer_width(x) % 4 != 1)
        return three_rows_of(graph, x);
    const int64_t three[] = {3};
    x = add_reshape(graph, x, &(nninfer_shape){2, {x->count, 1}});
    return nninfer_add_node(graph, "expand", &x, 1,
                            NNINFER_SETTINGS({.name = "shape", .list = three, .length = 1}));
}

static const nninfer_value *sample_transpose(nninfer_graph *graph, const nninfer_value *x) {
    return nninfer_add_node(graph, "transpose", NNINFER_INPUTS(three_rows_of(graph, x)), NULL);
}

static const nninfer_value *sample_slice(nninfer_graph *graph, const nninfer_value *x) {
    int64_t start = x->shape.dims[0] / 3;
    return nninfer_add_node(graph, "slice", NNINFER_INPUTS(x),
                            NNINFER_SETTINGS({.name = "starts", .list = &start, .length = 1}));
}

static const nninfer_layer_type transpose_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "transpose",
    .help = "Reorders the axes",
    .attributes =
        (const nninfer_attribute[]){
            {"perm", NNINFER_ATTRIBUTE_INTS,
             "for each axis of the output, the input's; by default they are reversed",
             .max = NNINFER_MAX_RANK - 1},
            {0},
        },
    .infer = infer_transpose,
    .stages = strided_stages,
    .takes_half = true,
    .reference = reference,
    .only_moves = true,
    .sample = sample_transpose,
    .onnx = transpose_onnx,
    .pass_axis = transposed_axis,
    .copied_inputs = 1,
};

#define POSITIONS(name, help, open) \
    { \
        name, NNINFER_ATTRIBUTE_INTS, help, .min = -STRIDED_OPEN_END, .max = STRIDED_OPEN_END, \
                                            .takes_sizes = (open) \
    }

static const nninfer_layer_type slice_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "slice",
    .help = "A part of each axis, as start:end:step in Python; axes past a list's end stay whole",
    .attributes =
        (const nninfer_attribute[]){
            POSITIONS("starts", "the first position on each axis", 1),
            POSITIONS("ends", "the position on each axis to stop before", 1),
            POSITIONS("steps", "the step on each axis", 0),
            {0},
        },
    .infer = slice_infer,
    .stages = strided_stages,
    .takes_half = true,
    .reference = reference,
    .sample = sample_slice,
    .onnx = slice_onnx,
    .pass_axis = slice_pass_axis,
    .bounds_axis = bounds_any_axis,
    .infer_sizes = slice_sizes,
    .copied_inputs = 1,
};

static const nninfer_layer_type expand_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "expand",
    .help = "Repeats the input along new axes, and along those of size 1",
    .attributes =
        (const nninfer_attribute[]){
            {"shape", NNINFER_ATTRIBUTE_INTS, "the shape to broadcast with", .required = true,
             .max = 1 << 30, .takes_sizes = 1},
            {0},
        },
    .infer = infer_expand,
    .stages = strided_stages,
    .takes_half = true,
    .reference = reference,
    .sample = sample_expand,
    .onnx = expand_onnx,
    .pass_axis = expanded_axis,
    .infer_sizes = expand_sizes,
    .copied_inputs = 1,
};

static nninfer_status infer_walk(const nninfer_node *node, nninfer_type *type,
                                 nninfer_shape *shape) {
    const nninfer_setting *sizes = &node->settings[0], *strides = &node->settings[1];
    if (sizes->length > NNINFER_MAX_RANK || strides->length != sizes->length)
        return nninfer_fail(NNINFER_ERROR_MODEL,
                            "as_strided takes up to %d sizes, and a stride for each",
                            NNINFER_MAX_RANK);
    double ends[2] = {node->settings[2].number, node->settings[2].number};
    *shape = (nninfer_shape){.rank = (int)sizes->length};
    for (int axis = 0; axis < shape->rank; axis++) {
        shape->dims[axis] = sizes->list[axis];
        ends[strides->list[axis] > 0] += (double)((sizes->list[axis] - 1) * strides->list[axis]);
    }
    return ends[0] >= 0 && ends[1] < (double)node->inputs[0]->count
               ? NNINFER_OK
               : nninfer_fail(NNINFER_ERROR_MODEL, "the strides leave the input %s",
                              nninfer_shape_text(&node->inputs[0]->shape).text);
}

/* The first of each pair of elements, backwards, and then the second. */
static const nninfer_value *sample_walk(nninfer_graph *graph, const nninfer_value *x) {
    const int64_t shape[] = {2, nninfer_max(x->count / 2, 1)}, strides[] = {x->count > 1, -2};
    return nninfer_add_node(graph, "as_strided", &x, 1,
                            NNINFER_SETTINGS({"shape", .list = shape, .length = 2},
                                             {"strides", .list = strides, .length = 2},
                                             {"offset", (double)nninfer_max(x->count - 2, 0)}));
}

static const nninfer_layer_type as_strided_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "as_strided",
    .help = "For each place, the input's element at offset + the place's positions times strides",
    .attributes =
        (const nninfer_attribute[]){
            {"shape", NNINFER_ATTRIBUTE_INTS, "the output's", .min = 1, .max = INT32_MAX},
            POSITIONS("strides", "in elements, for each axis of the output", 0),
            {"offset", NNINFER_ATTRIBUTE_INT, "of the first element", .max = INT32_MAX},
            {0},
        },
    .infer = infer_walk,
    .stages = strided_stages,
    .takes_half = true,
    .reference = reference,
    .sample = sample_walk,
    .copied_inputs = 1,
};

static const nninfer_layer_type rules = {
    .size = sizeof(nninfer_layer_type),
    .name = "strided",
    .rewrites = NNINFER_REWRITES({"cancel_moves", strided_cancel, NNINFER_PHASE_SIMPLIFY},
                                 {"slice_first", slice_first},
                                 {"merge_moves", strided_merge, NNINFER_PHASE_FOLD}),
};

const nninfer_layer_type *const strided_layers[] = {&transpose_type,  &slice_type, &expand_type,
                                                    &as_strided_type, &rules,      NULL};
