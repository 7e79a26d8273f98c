#include "layers/strided/slice.h"

#include "layers/strided/strided.h"

#include <stdlib.h>

enum { STARTS, ENDS, STEPS };

static nninfer_size size_or(const nninfer_setting *setting, int index, int64_t preset) {
    return (size_t)index < setting->length ? nninfer_size_in(setting, (size_t)index)
                                           : NUMBER(preset);
}

static int64_t step_of(const nninfer_node *node, int axis) {
    return item_or(&node->settings[STEPS], axis, 1);
}

nninfer_size slice_given_start(const nninfer_node *node, int axis) {
    return size_or(&node->settings[STARTS], axis, step_of(node, axis) > 0 ? 0 : -1);
}

static nninfer_size given_end(const nninfer_node *node, int axis) {
    return size_or(&node->settings[ENDS], axis,
                   step_of(node, axis) > 0 ? STRIDED_OPEN_END : -STRIDED_OPEN_END);
}

static nninfer_size clamp_position(nninfer_size position, nninfer_size size, int64_t low,
                                   nninfer_size high) {
    if (nninfer_size_less(position, NUMBER(0)))
        position =
            position.value == -STRIDED_OPEN_END ? NUMBER(low) : nninfer_size_add(position, size);
    return nninfer_size_min(high, nninfer_size_max(NUMBER(low), position));
}

slice_range slice_range_of(const nninfer_node *node, int axis) {
    nninfer_size size = nninfer_size_of(node->inputs[0], axis);
    int64_t step = step_of(node, axis);
    nninfer_size last = step > 0 ? size : size_plus(size, -1);
    nninfer_size start = clamp_position(slice_given_start(node, axis), size, 0, last);
    nninfer_size end = clamp_position(given_end(node, axis), size, step > 0 ? 0 : -1, last);
    nninfer_size distance = step > 0 ? nninfer_size_sub(end, start) : nninfer_size_sub(start, end);
    nninfer_size length = size_ceil_div(nninfer_size_max(NUMBER(0), distance), llabs(step));
    return (slice_range){start.value, length.value > 1 ? step : 1, length};
}

nninfer_status slice_infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    for (int i = STARTS; i <= STEPS; i++)
        if (node->settings[i].length > (size_t)shape->rank)
            return nninfer_fail(NNINFER_ERROR_MODEL, "%s has more items than the shape %s has axes",
                                node->settings[i].name, nninfer_shape_text(shape).text);
    for (int axis = 0; axis < shape->rank; axis++) {
        if (step_of(node, axis) == 0)
            return nninfer_fail(NNINFER_ERROR_MODEL, "a slice's step cannot be 0");
        shape->dims[axis] = slice_range_of(node, axis).length.value;
    }
    return NNINFER_OK;
}

/* An axis passes if it stays whole whatever its size. */
int slice_pass_axis(const nninfer_node *node, size_t input, int axis) {
    nninfer_size end = given_end(node, axis);
    bool whole = same_size(slice_given_start(node, axis), NUMBER(0)) && step_of(node, axis) == 1 &&
                 (same_size(end, NUMBER(STRIDED_OPEN_END)) ||
                  same_size(end, nninfer_size_of(node->inputs[0], axis)));
    return whole ? axis : -1;
}

bool slice_axis_start_moves(const nninfer_node *node, int axis) {
    nninfer_size start = slice_given_start(node, axis);
    return start.formula ||
           (has_open_axis(node->inputs[0], axis) && (start.value < 0 || step_of(node, axis) < 0));
}

bool slice_start_moves(const nninfer_node *node) {
    for (int axis = 0; is_slice(node) && axis < node->output->shape.rank; axis++)
        if (slice_axis_start_moves(node, axis))
            return true;
    return false;
}

bool slice_is_open(const nninfer_node *node) {
    for (int axis = 0; is_slice(node) && axis < node->output->shape.rank; axis++)
        if (slice_pass_axis(node, 0, axis) < 0 &&
            (has_open_axis(node->inputs[0], axis) || has_open_axis(node->output, axis)))
            return true;
    return slice_start_moves(node);
}

bool slice_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    for (int axis = 0; axis < node->output->shape.rank; axis++)
        if (slice_pass_axis(node, 0, axis) < 0)
            sizes[axis] = slice_range_of(node, axis).length;
    return !slice_start_moves(node);
}
