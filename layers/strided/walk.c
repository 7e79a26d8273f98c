/* How a transpose, slice or expand walks its input. */
#include "layers/strided/slice.h"
#include "layers/strided/strided.h"

#include <inttypes.h>
#include <stdio.h>

static int64_t stride_of(const nninfer_shape *shape, int axis) {
    return nninfer_shape_span(shape, axis + 1, shape->rank);
}

strided_walk strided_dense(const nninfer_shape *shape) {
    strided_walk walk = {*shape};
    for (int axis = 0; axis < shape->rank; axis++)
        walk.strides[axis] = nninfer_shape_span(shape, axis + 1, shape->rank);
    return walk;
}

int strided_source_axis(const nninfer_node *node, int axis) {
    return (int)item_or(&node->settings[0], axis, node->inputs[0]->shape.rank - 1 - axis);
}

strided_walk strided_walk_of(const nninfer_node *node) {
    const nninfer_shape *from = &node->inputs[0]->shape;
    strided_walk result = {.shape = node->output->shape};
    if (!strcmp(node->type->name, "transpose")) {
        for (int axis = 0; axis < from->rank; axis++)
            result.strides[axis] = stride_of(from, strided_source_axis(node, axis));
    } else if (is_slice(node)) {
        for (int axis = 0; axis < from->rank; axis++) {
            slice_range taken = slice_range_of(node, axis);
            result.first += taken.start * stride_of(from, axis);
            result.strides[axis] = taken.step * stride_of(from, axis);
        }
    } else if (!strcmp(node->type->name, "as_strided")) {
        for (int axis = 0; axis < result.shape.rank; axis++)
            result.strides[axis] = node->settings[1].list[axis];
        result.first = (int64_t)node->settings[2].number;
    } else {
        nninfer_broadcast_strides(from, &node->output->shape, result.strides);
    }
    return result;
}

void strided_define_first(const nninfer_node *node, nninfer_macros *macros) {
    const nninfer_shape *from = &node->inputs[0]->shape;
    char moves[96 * NNINFER_MAX_RANK] = "", size[24], start[24];
    for (int axis = 0, used = 0; is_slice(node) && axis < from->rank; axis++) {
        if (!slice_axis_start_moves(node, axis))
            continue;
        (void)snprintf(size, sizeof size, "SIZE%d", axis);
        (void)snprintf(start, sizeof start, "START%d", axis);
        nninfer_define_size(macros, size, node->inputs[0], axis);
        nninfer_define_open(macros, start, slice_given_start(node, axis));
        used += snprintf(moves + used, sizeof moves - (size_t)used,
                         " + (POSITION(%s, %s) - %" PRId64 ") * %" PRId64, start, size,
                         slice_range_of(node, axis).start, stride_of(from, axis));
    }
    nninfer_define(macros, "POSITION(at, size)", "clamp(at < 0 ? at + size : at, 0, size - 1)");
    nninfer_define(macros, "FIRST", "(%" PRId64 "%s)", strided_walk_of(node).first, moves);
}
