/* The packed form of a dense layer's weights. */
#include "layers/dense/stages.h"

#include <string.h>

void dense_plan_panels(const dense_sizes *sizes, const nninfer_tile *tile, int64_t panel,
                       int64_t depth, int64_t granule, nninfer_stage_plan *plan) {
    int64_t row_bytes = nninfer_round_up(sizes->units, granule) * (int64_t)sizeof(float);
    plan->knobs[DENSE_PANEL] = panel;
    plan->knobs[DENSE_DEPTH] = depth;
    plan->knobs[DENSE_HALF] = tile->target->precision == NNINFER_PRECISION_F16;
    plan->packed_bytes[DENSE_WEIGHT] = depth * row_bytes >> plan->knobs[DENSE_HALF];
    plan->packed_bytes[DENSE_BIAS] = sizes->bias ? row_bytes : 0;
}

/* Works in blocks, so that reading across the source's rows stays in cache. */
static void pack_panel(const dense_sizes *sizes, int64_t first, int64_t width, bool half,
                       char *panel) {
    enum { BLOCK = 16 };
    int64_t units = nninfer_min(width, sizes->units - first);
    for (int64_t start = 0; start < units; start += BLOCK)
        for (int64_t input = 0; input < sizes->inputs; input++) {
            float block[BLOCK];
            size_t count = (size_t)nninfer_min(BLOCK, units - start);
            for (size_t i = 0; i < count; i++)
                block[i] = dense_weight(sizes, first + start + (int64_t)i, input);
            if (half)
                nninfer_to_halves(block, count, (uint16_t *)panel + input * width + start);
            else
                memcpy((float *)panel + input * width + start, block, count * sizeof(float));
        }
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
    bool half = plan->knobs[DENSE_HALF];
    int64_t unit_bytes = depth * (int64_t)sizeof(float) >> half,
            padded = plan->packed_bytes[input] / unit_bytes;
    for (int64_t first = 0; first < sizes.units; first += panel)
        pack_panel(&sizes, first, nninfer_min(panel, padded - first), half,
                   (char *)packed + first * unit_bytes);
}

void dense_define(const nninfer_node *node, const nninfer_stage_plan *plan,
                  nninfer_macros *macros) {
    dense_sizes sizes = dense_sizes_of(node);
    nninfer_define_int(macros, "INPUTS", sizes.inputs);
    nninfer_define_int(macros, "UNITS", sizes.units);
    nninfer_define_int(macros, "LINES", sizes.lines);
    nninfer_define_int(macros, "PANELS", nninfer_ceil_div(sizes.units, plan->knobs[DENSE_PANEL]));
    nninfer_define(macros, "weightv", plan->knobs[DENSE_HALF] ? "ushortv" : "floatv");
    nninfer_define(macros, "WEIGHTS(v)", plan->knobs[DENSE_HALF] ? "widen(v)" : "(v)");
}
