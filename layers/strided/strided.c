/* Transpose, slice and expand: each copies its input, walking it with strides of its own. */
#include "layers/strided/strided.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const nninfer_layer_type transpose_type, slice_type;

static int64_t stride_of(const nninfer_shape *shape, int axis) {
    return nninfer_shape_span(shape, axis + 1, shape->rank);
}

static int64_t item_or(const nninfer_setting *setting, int index, int64_t preset) {
    return (size_t)index < setting->length ? setting->list[index] : preset;
}

/* ---- Transpose ---- */

static int source_axis(const nninfer_node *node, int axis) {
    return (int)item_or(&node->settings[0], axis, node->inputs[0]->shape.rank - 1 - axis);
}

static int transposed_axis(const nninfer_node *node, size_t input, int axis) {
    for (int to = 0; to < node->inputs[0]->shape.rank; to++)
        if (source_axis(node, to) == axis)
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
        shape->dims[axis] = from->dims[source_axis(node, axis)];
    return NNINFER_OK;
}

/* ---- Slice ---- */

enum { STARTS, ENDS, STEPS };

typedef struct {
    int64_t start, step, length;
} range;

static int64_t clamp_position(int64_t position, int64_t size, int64_t low, int64_t high) {
    return nninfer_min(high, nninfer_max(low, position < 0 ? position + size : position));
}

static range range_of(const nninfer_node *node, int axis) {
    int64_t size = node->inputs[0]->shape.dims[axis];
    int64_t step = item_or(&node->settings[STEPS], axis, 1), sign = step > 0 ? 1 : -1;
    int64_t start = item_or(&node->settings[STARTS], axis, step > 0 ? 0 : -1);
    int64_t end = item_or(&node->settings[ENDS], axis, sign * STRIDED_OPEN_END);
    start = clamp_position(start, size, 0, step > 0 ? size : size - 1);
    end = clamp_position(end, size, step > 0 ? 0 : -1, step > 0 ? size : size - 1);
    int64_t length = nninfer_ceil_div(nninfer_max(0, sign * (end - start)), sign * step);
    return (range){start, length > 1 ? step : 1, length};
}

static nninfer_status infer_slice(const nninfer_node *node, nninfer_type *type,
                                  nninfer_shape *shape) {
    for (int i = STARTS; i <= STEPS; i++)
        if (node->settings[i].length > (size_t)shape->rank)
            return nninfer_fail(NNINFER_ERROR_MODEL, "%s has more items than the shape %s has axes",
                                node->settings[i].name, nninfer_shape_text(shape).text);
    for (int axis = 0; axis < shape->rank; axis++) {
        if (item_or(&node->settings[STEPS], axis, 1) == 0)
            return nninfer_fail(NNINFER_ERROR_MODEL, "a slice's step cannot be 0");
        shape->dims[axis] = range_of(node, axis).length;
    }
    return NNINFER_OK;
}

/* Only an open end keeps the whole axis whatever its size. */
static int sliced_axis(const nninfer_node *node, size_t input, int axis) {
    bool whole = item_or(&node->settings[STARTS], axis, 0) == 0 &&
                 item_or(&node->settings[ENDS], axis, STRIDED_OPEN_END) == STRIDED_OPEN_END &&
                 item_or(&node->settings[STEPS], axis, 1) == 1;
    return whole ? axis : -1;
}

static bool slices_forwards(const nninfer_node *node, size_t input, int axis) {
    return item_or(&node->settings[STEPS], axis, 1) > 0;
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

/* ---- The copy ---- */

strided_walk strided_walk_of(const nninfer_node *node) {
    const nninfer_shape *from = &node->inputs[0]->shape;
    strided_walk result = {.shape = node->output->shape};
    if (node->type == &transpose_type) {
        for (int axis = 0; axis < from->rank; axis++)
            result.strides[axis] = stride_of(from, source_axis(node, axis));
    } else if (node->type == &slice_type) {
        for (int axis = 0; axis < from->rank; axis++) {
            range taken = range_of(node, axis);
            result.first += taken.start * stride_of(from, axis);
            result.strides[axis] = taken.step * stride_of(from, axis);
        }
    } else {
        nninfer_broadcast_strides(from, &node->output->shape, result.strides);
    }
    return result;
}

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

void strided_define_first(const nninfer_node *node, nninfer_macros *macros) {
    const nninfer_shape *from = &node->inputs[0]->shape;
    char moves[96 * NNINFER_MAX_RANK] = "", size[16];
    for (int axis = 0, used = 0; node->type == &slice_type && axis < from->rank; axis++) {
        int64_t start = item_or(&node->settings[STARTS], axis, 0);
        (void)snprintf(size, sizeof size, "SIZE%d", axis);
        if (start < 0 && slices_forwards(node, 0, axis) &&
            nninfer_define_size(macros, size, node->inputs[0], axis))
            used += snprintf(moves + used, sizeof moves - (size_t)used,
                             " + (max(%s - %" PRId64 ", 0) - %" PRId64 ") * %" PRId64, size, -start,
                             range_of(node, axis).start, stride_of(from, axis));
    }
    nninfer_define(macros, "FIRST", "(%" PRId64 "%s)", strided_walk_of(node).first, moves);
}

/* ---- Descriptors ---- */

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
    .reference = reference,
    .only_moves = true,
    .sample = sample_transpose,
    .onnx = transpose_onnx,
    .pass_axis = transposed_axis,
};

#define POSITIONS(name, help) \
    { name, NNINFER_ATTRIBUTE_INTS, help, .min = -STRIDED_OPEN_END, .max = STRIDED_OPEN_END }

static const nninfer_layer_type slice_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "slice",
    .help = "A part of each axis, as start:end:step in Python; axes past a list's end stay whole",
    .attributes =
        (const nninfer_attribute[]){
            POSITIONS("starts", "the first position on each axis"),
            POSITIONS("ends", "the position on each axis to stop before"),
            POSITIONS("steps", "the step on each axis"),
            {0},
        },
    .infer = infer_slice,
    .stages = strided_stages,
    .reference = reference,
    .sample = sample_slice,
    .onnx = slice_onnx,
    .pass_axis = sliced_axis,
    .bounds_axis = slices_forwards,
};

static const nninfer_layer_type expand_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "expand",
    .help = "Repeats the input along new axes, and along those of size 1",
    .attributes =
        (const nninfer_attribute[]){
            {"shape", NNINFER_ATTRIBUTE_INTS, "the shape to broadcast with", .required = true,
             .max = 1 << 30},
            {0},
        },
    .infer = infer_expand,
    .stages = strided_stages,
    .reference = reference,
    .sample = sample_expand,
    .onnx = expand_onnx,
    .pass_axis = expanded_axis,
};

static const nninfer_layer_type rules = {
    .size = sizeof(nninfer_layer_type),
    .name = "strided",
    .rewrites = NNINFER_REWRITES({"cancel_moves", strided_cancel, NNINFER_PHASE_SIMPLIFY}),
};

const nninfer_layer_type *const strided_layers[] = {&transpose_type, &slice_type, &expand_type,
                                                    &rules, NULL};
