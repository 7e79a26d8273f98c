/* Layers that keep some elements, so that their results' sizes depend on the data. */
#ifndef NN_LAYERS_SELECT_SELECT_H
#define NN_LAYERS_SELECT_SELECT_H

#include "layers/common/onnx.h"
#include "layers/shape/reshape.h"

extern const nninfer_layer_type compact_type, distinct_type, suppress_type, nms_type;

/* Applies "compact" with just the length that `mask` needs. `last` may be NULL. */
const nninfer_value *select_add_true(nninfer_graph *graph, const nninfer_value *mask,
                                     const nninfer_value *last);

/* For a stage in which a whole group takes each of `lines` in a row. Returns how many a group takes
 * in all. */
static inline double select_plan_lines(const nninfer_tile *tile, int64_t lines,
                                       nninfer_stage_plan *plan) {
    int64_t wanted = nninfer_ceil_div(4 * (int64_t)tile->target->compute_units, tile->tiles);
    plan->parts = tile->alone ? nninfer_min(lines, wanted) : 1;
    return (double)(tile->rows * nninfer_ceil_div(lines, plan->parts));
}

#endif
