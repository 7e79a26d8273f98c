/* Recognises a state that a concat lengthens: a cache, or with a slice of the end a window. */
#include "layers/history/history.h"

/* A shorter window is quicker to copy, within the kernel that reads it. */
enum { LEAST_WINDOW_ELEMENTS = 1024, LEAST_WINDOW_STEPS = 2 };

static bool is_window(const nninfer_node *slice, const nninfer_node *concat, int axis) {
    const nninfer_value *state = concat->inputs[0];
    if (!slice || nninfer_is_open(state) || state->count < LEAST_WINDOW_ELEMENTS ||
        slice->inputs[0] != concat->output ||
        !nninfer_shape_equal(&slice->output->shape, &state->shape))
        return false;
    nninfer_size added = nninfer_size_of(concat->inputs[1], axis);
    nninfer_size start = slice_given_start(slice, axis);
    for (int other = 0; other < state->shape.rank; other++)
        if (slice_range_of(slice, other).step != 1 || has_open_axis(slice->output, other))
            return false;
    return (same_size(start, NUMBER(-state->shape.dims[axis])) ||
            nninfer_size_equal(start, added)) &&
           !nninfer_size_less(NUMBER(state->shape.dims[axis] / LEAST_WINDOW_STEPS), added);
}

/* Puts axis `from` in the place `to`. */
static const nninfer_value *add_moved(nninfer_graph *graph, const nninfer_value *x, int from,
                                      int to) {
    int64_t perm[NNINFER_MAX_RANK];
    if (!x || from == to)
        return x;
    for (int i = 0; i < x->shape.rank; i++) {
        int rest = i - (i > to);
        perm[i] = i == to ? from : rest + (rest >= from);
    }
    return nninfer_add_node(
        graph, "transpose", &x, 1,
        NNINFER_SETTINGS({"perm", .list = perm, .length = (size_t)x->shape.rank}));
}

const nninfer_value *history_find(nninfer_graph *graph, const nninfer_node *node) {
    if (!is_a(node, "concat") || node->input_count != 2 || node->inputs[0]->uses != 1 ||
        !node->inputs[1]->count)
        return NULL;
    const nninfer_value *next = nninfer_next_state(graph, node->inputs[0]);
    while (next && next->producer && next->producer->type->view)
        next = next->producer->inputs[0];
    int rank = node->output->shape.rank;
    int axis = ((int)node->settings[0].number + rank) % rank;
    if (!next || (next != node->output && !is_window(made_by(next, "slice"), node, axis)))
        return NULL;
    const nninfer_value *history = nninfer_begin_history(graph, node->inputs[0], axis);
    const nninfer_value *whole = add_moved(graph, node->inputs[1], axis, 0);
    if (!history || !whole)
        return NULL;
    if (history->count) {
        open_shape shape = open_shape_of(history);
        shape.of[0] = nninfer_size_of(node->output, axis);
        whole = add_binary(graph, "append", add_merged(graph, history, 1, rank),
                           add_merged(graph, whole, 1, rank));
        whole = add_shaped(graph, "reshape", whole, &shape);
    }
    nninfer_end_history(graph, history, whole);
    return add_moved(graph, whole, 0, axis);
}
