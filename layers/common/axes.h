/* Shorthands for mappings that move, merge and cut axes. They keep open sizes open, and take NULL
 * after a failure. A family that uses them depends on layers/shape and layers/strided. */
#ifndef NN_LAYERS_COMMON_AXES_H
#define NN_LAYERS_COMMON_AXES_H

#include "layers/common/sizes.h"

/* `order` has a digit for each axis of the result, which says the input's: "10" transposes. */
static inline const nninfer_value *add_permuted(nninfer_graph *graph, const nninfer_value *x,
                                                const char *order) {
    int64_t perm[NNINFER_MAX_RANK];
    size_t rank = 0;
    for (; order[rank]; rank++)
        perm[rank] = order[rank] - '0';
    return nninfer_add_node(graph, "transpose", &x, 1,
                            NNINFER_SETTINGS({"perm", .list = perm, .length = rank}));
}

/* Positions `start` up to `end` of one axis. */
static inline const nninfer_value *add_open_part(nninfer_graph *graph, const nninfer_value *x,
                                                 int axis, nninfer_size start, nninfer_size end) {
    nninfer_size starts[NNINFER_MAX_RANK] = {{0}}, ends[NNINFER_MAX_RANK];
    for (int i = 0; i < axis; i++)
        ends[i] = NUMBER(INT32_MAX);
    starts[axis] = start;
    ends[axis] = end;
    return nninfer_add_node(
        graph, "slice", &x, 1,
        NNINFER_SETTINGS({"starts", .length = (size_t)axis + 1, .sizes = starts},
                         {"ends", .length = (size_t)axis + 1, .sizes = ends}));
}

static inline const nninfer_value *add_part(nninfer_graph *graph, const nninfer_value *x, int axis,
                                            int64_t start, int64_t end) {
    return add_open_part(graph, x, axis, NUMBER(start), NUMBER(end));
}

/* Makes one axis of those from `from` up to `to`. Of none, that is a new axis of size 1. */
static inline const nninfer_value *add_merged(nninfer_graph *graph, const nninfer_value *x,
                                              int from, int to) {
    if (!x || x->shape.rank + from - to >= NNINFER_MAX_RANK)
        return nninfer_graph_fail(graph, "it needs more than %d axes", NNINFER_MAX_RANK);
    open_shape shape = open_shape_of(x);
    shape.rank = from;
    shape.of[shape.rank++] = open_span(x, from, to);
    for (int axis = to; axis < x->shape.rank; axis++)
        shape.of[shape.rank++] = nninfer_size_of(x, axis);
    return add_shaped(graph, "reshape", x, &shape);
}

/* Makes two axes of one, the first of size `outer`. */
static inline const nninfer_value *add_unmerged(nninfer_graph *graph, const nninfer_value *x,
                                                int axis, int64_t outer) {
    if (!x || x->shape.rank == NNINFER_MAX_RANK || outer < 1)
        return nninfer_graph_fail(graph, "an axis cannot be cut in %lld", (long long)outer);
    open_shape shape = open_shape_of(x);
    for (int i = shape.rank++; i > axis; i--)
        shape.of[i] = shape.of[i - 1];
    shape.of[axis + 1] = nninfer_size_div(shape.of[axis], NUMBER(outer));
    shape.of[axis] = NUMBER(outer);
    return add_shaped(graph, "reshape", x, &shape);
}

#endif
