/* The packed form of a dense layer's weights. */
#include "layers/dense/stages.h"

#include <string.h>

void dense_plan_panels(const dense_sizes *sizes, int64_t panel, int64_t depth, int64_t granule,
                       nninfer_stage_plan *plan) {
    int64_t row_bytes = nninfer_round_up(sizes->units, granule) * (int64_t)sizeof(float);
    plan->knobs[DENSE_PANEL] = panel;
    plan->knobs[DENSE_DEPTH] = depth;
    plan->packed_bytes[DENSE_WEIGHT] = depth * row_bytes;
    plan->packed_bytes[DENSE_BIAS] = sizes->bias ? row_bytes : 0;
}

/* Works in blocks, so that reading across the source's rows stays in cache. */
static void pack_panel(const dense_sizes *sizes, int64_t first, int64_t width, float *panel) {
    enum { BLOCK = 16 };
    int64_t units = nninfer_min(width, sizes->units - first);
    for (int64_t start = 0; start < units; start += BLOCK)
        for (int64_t input = 0; input < sizes->inputs; input++)
            for (int64_t unit = start; unit < nninfer_min(start + BLOCK, units); unit++)
                panel[input * width + unit] = dense_weight(sizes, first + unit, input);
}

void dense_pack(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
                void *packed) {
    dense_sizes sizes = dense_sizes_of(node);
    memset(packed, 0, (size_t)plan->packed_bytes[input]);
    if (input == DENSE_BIAS) {
        memcpy(packed, node->inputs[input]->data, (size_t)sizes.units * sizeof(float));
        return;
    }
    int64_t panel = plan->knobs[DENSE_PANEL], depth = plan->knobs[DENSE_DEPTH];
    int64_t padded = plan->packed_bytes[input] / (int64_t)sizeof(float) / depth;
    for (int64_t first = 0; first < sizes.units; first += panel)
        pack_panel(&sizes, first, nninfer_min(panel, padded - first),
                   (float *)packed + first * depth);
}

void dense_define(const nninfer_node *node, const nninfer_stage_plan *plan,
                  nninfer_macros *macros) {
    dense_sizes sizes = dense_sizes_of(node);
    nninfer_define_int(macros, "INPUTS", sizes.inputs);
    nninfer_define_int(macros, "UNITS", sizes.units);
    nninfer_define_int(macros, "LINES", sizes.lines);
    nninfer_define_int(macros, "PANELS", nninfer_ceil_div(sizes.units, plan->knobs[DENSE_PANEL]));
}
