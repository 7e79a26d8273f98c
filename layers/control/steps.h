/* For mappings that add nodes once for each step of a sequence. */
#ifndef NN_LAYERS_CONTROL_STEPS_H
#define NN_LAYERS_CONTROL_STEPS_H

#include "layers/common/sizes.h"
#include "layers/strided/strided.h"

enum { MAX_ITERATIONS = 10000 };

/* One position of an axis, which stays with size 1. A slice would have the position in its kernel's
 * source. Picked twice, it is data instead, and all steps share their programs. */
static inline const nninfer_value *add_step_of(nninfer_graph *graph, const nninfer_value *x,
                                               int axis, int64_t position) {
    int64_t ends[NNINFER_MAX_RANK];
    for (int i = 0; i <= axis; i++)
        ends[i] = i == axis ? 1 : STRIDED_OPEN_END;
    const nninfer_value *twice = nninfer_add_constant(
        graph, NNINFER_INT64, &(nninfer_shape){1, {2}}, (int64_t[]){position, position});
    x = nninfer_add_node(graph, "gather", NNINFER_INPUTS(x, twice),
                         NNINFER_SETTINGS({"axis", axis}));
    return nninfer_add_node(graph, "slice", &x, 1,
                            NNINFER_SETTINGS({"ends", .list = ends, .length = (size_t)axis + 1}));
}

/* Joins in rounds of equal parts, which share a program. It overwrites `items`. */
static inline const nninfer_value *
add_steps_joined(nninfer_graph *graph, const nninfer_value **items, size_t count, int axis) {
    enum { AT_ONCE = 16 };
    for (; count > 1; count = (count + AT_ONCE - 1) / AT_ONCE)
        for (size_t i = 0; i < count; i += AT_ONCE)
            items[i / AT_ONCE] = nninfer_add_node(graph, "concat", items + i,
                                                  count - i < AT_ONCE ? count - i : AT_ONCE,
                                                  NNINFER_SETTINGS({"axis", axis}));
    return items[0];
}

#endif
