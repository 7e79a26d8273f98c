/* A GEMM's weights: their checks, their packed form, and the macros that describe it. */
#include "layers/gemm/gemm.h"

#include "layers/common/nodes.h"

#include <inttypes.h>
#include <string.h>

nninfer_status gemm_check_operands(const nninfer_node *node, int64_t units) {
    const nninfer_value *bias = node->inputs[GEMM_BIAS];
    if (node->inputs[GEMM_WEIGHT]->type != NNINFER_FLOAT32 ||
        (bias && bias->type != NNINFER_FLOAT32))
        return nninfer_fail(NNINFER_ERROR_MODEL, "%s takes float32 weights, not integers",
                            node->type->name);
    if (bias && (bias->count != units || nninfer_width(bias) != units))
        return nninfer_fail(NNINFER_ERROR_MODEL,
                            "the bias is %s, but the layer has %" PRId64 " units",
                            nninfer_shape_text(&bias->shape).text, units);
    return NNINFER_OK;
}

const char *gemm_refuse_groups(const gemm_sizes *sizes, const nninfer_tile *tile, int64_t units) {
    return sizes->group_units < sizes->n &&
                   (sizes->group_units % units || sizes->segment % tile->target->vector)
               ? "its blocks do not suit the groups of units"
               : NULL;
}

bool gemm_sums_suit(const gemm_sizes *sizes, int64_t pieces) {
    return !is_long_sum(sizes->k / pieces);
}

void gemm_plan_panels(const gemm_sizes *sizes, const nninfer_tile *tile, int64_t panel,
                      int64_t depth, int64_t granule, nninfer_stage_plan *plan) {
    int64_t row_bytes = nninfer_round_up(sizes->n, granule) * (int64_t)sizeof(float);
    plan->products = (double)sizes->m * (double)sizes->n * (double)sizes->k;
    plan->knobs[GEMM_PANEL] = panel;
    plan->knobs[GEMM_DEPTH] = depth;
    plan->knobs[GEMM_HALF] = gemm_format_for(sizes->storage, tile->target->precision)->halvings;
    plan->packed_bytes[GEMM_WEIGHT] = depth * row_bytes >> plan->knobs[GEMM_HALF];
    plan->packed_bytes[GEMM_BIAS] = sizes->bias ? row_bytes : 0;
}

/* Works in blocks, so that reading across the source's rows stays in cache. */
static void pack_panel(const gemm_sizes *sizes, int64_t first, int64_t width,
                       const gemm_format *format, char *panel) {
    enum { BLOCK = 16 };
    int64_t units = nninfer_min(width, sizes->n - first);
    for (int64_t start = 0; start < units; start += BLOCK)
        for (int64_t input = 0; input < sizes->k; input++) {
            const float *weights = sizes->weight + gemm_input_at(sizes, input);
            float block[BLOCK];
            size_t count = (size_t)nninfer_min(BLOCK, units - start);
            for (size_t i = 0; i < count; i++)
                block[i] = weights[(first + start + (int64_t)i) * sizes->unit_stride];
            gemm_encode(format, sizes->storage, block, count, panel, input * width + start);
        }
}

void gemm_pack(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
               void *packed) {
    gemm_sizes sizes = gemm_sizes_of(node);
    if (input == GEMM_BIAS) {
        memset(packed, 0, (size_t)plan->packed_bytes[input]);
        memcpy(packed, node->inputs[input]->data, (size_t)sizes.n * sizeof(float));
        return;
    }
    int64_t panel = plan->knobs[GEMM_PANEL], depth = plan->knobs[GEMM_DEPTH];
    const gemm_format *format = gemm_format_of(sizes.storage, plan->knobs[GEMM_HALF]);
    gemm_encode_zeros(format, sizes.storage, packed, plan->packed_bytes[input]);
    int64_t unit_bytes = depth * (int64_t)sizeof(float) >> format->halvings,
            padded = plan->packed_bytes[input] / unit_bytes;
    for (int64_t first = 0; first < sizes.n; first += panel)
        pack_panel(&sizes, first, nninfer_min(panel, padded - first), format,
                   (char *)packed + first * unit_bytes);
}

void gemm_define(const nninfer_node *node, const nninfer_stage_plan *plan, nninfer_macros *macros) {
    gemm_sizes sizes = gemm_sizes_of(node);
    nninfer_define_int(macros, "K", sizes.k);
    nninfer_define_int(macros, "LONG_SUMS", is_long_sum(sizes.k));
    nninfer_define_int(macros, "N", sizes.n);
    nninfer_define_int(macros, "SEGMENT", sizes.segment);
    nninfer_define_int(macros, "RUN", sizes.run);
    nninfer_define_int(macros, "ALIGNED_RUN", sizes.aligned_run);
    nninfer_define_int(macros, "GROUP_UNITS", sizes.group_units);
    nninfer_define_int(macros, "GATHERS", sizes.gathers);
    nninfer_define_int(macros, "M", sizes.m);
    nninfer_define_int(macros, "SKIPS_LINES", nninfer_define_lines(macros, node->output, sizes.n));
    nninfer_define(macros, "ALL_LINES", "(ROWS * USED_LINES)");
    nninfer_define(macros, "ROW_OF(line)", "(TILE_ROWS == 1 ? 0 : (line) / USED_LINES)");
    nninfer_define(
        macros, "LINE_OF(line)",
        "SKIP_PADDING(TILE_ROWS == 1 && SKIPS_LINES ? (line) : (line) %% USED_LINES, 1)");
    nninfer_define_int(macros, "PANELS", nninfer_ceil_div(sizes.n, plan->knobs[GEMM_PANEL]));
    gemm_define_format(gemm_format_of(sizes.storage, plan->knobs[GEMM_HALF]), sizes.storage,
                       macros);
    if (((const gemm_type *)node->type)->define_operand) {
        ((const gemm_type *)node->type)->define_operand(node, macros);
        return;
    }
    nninfer_define(macros, "X_HAS(line, segment)", "1");
    nninfer_define(macros, "X_AT(line, segment, unit)", "((int)(line) * K)");
}
