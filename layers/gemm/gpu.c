/* What the planners of the stages for a GPU share. Its vectors have four lanes. */
#include "layers/gemm/gemm.h"

const char *gemm_refuse_registers(const nninfer_stage_plan *plan, const nninfer_tile *tile) {
    return plan->registers > nninfer_free_registers(tile->target, tile->items)
               ? "it needs more registers than the device has"
               : NULL;
}

const char *gemm_take_lines(const gemm_sizes *sizes, const nninfer_tile *tile, int64_t lines,
                            nninfer_stage_plan *plan) {
    if (!tile->after_prologue)
        return NULL;
    plan->taken_lines = lines;
    plan->taken_width = sizes->k;
    return sizes->gathers || sizes->k % 8 ? "it takes whole lines, in whole vectors" : NULL;
}

bool gemm_weights_stay_cached(const nninfer_stage_plan *plan, const nninfer_tile *tile) {
    return plan->packed_bytes[GEMM_WEIGHT] < tile->target->local_bytes / 2 &&
           tile->tiles > 8 * (int64_t)tile->target->compute_units;
}
