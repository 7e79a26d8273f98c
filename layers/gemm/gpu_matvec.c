/* The stage `matvec`: a GEMV on a GPU, whose items split each sum. */
#include "layers/gemm/gemm.h"

#include "layers/common/costs.h"
#include "layers/gemm/gpu_matvec.cl.h"

#include <math.h>

enum { MATVEC_BLOCK_LINES = GEMM_KNOBS, MATVEC_HELPERS, MATVEC_COPY_X, MATVEC_BATCH, MATVEC_SKIP };
enum { MATVEC_PANEL_CHOICES = 9 };

/* The factors are instruction slots, fitted to timings of many shapes. */
static void cost_matvec(const gemm_sizes *sizes, const nninfer_tile *tile, double blocks,
                        double batches, double sharers, nninfer_stage_plan *plan) {
    const int64_t *knobs = plan->knobs;
    double lines = (double)knobs[MATVEC_BLOCK_LINES], helpers = (double)knobs[MATVEC_HELPERS];
    double batch = (double)knobs[MATVEC_BATCH], copies = (double)knobs[MATVEC_COPY_X];
    double sums = lines * (double)knobs[GEMM_PANEL] / tile->items;
    double additions = ceil(sums * helpers) * sharers / helpers + ceil(sums) * helpers;
    plan->operations =
        tile->items * blocks * (batches * batch * (11.4 * lines + 5.5) + 9 * additions + 15);
    plan->bytes =
        (double)sizes->k * sizeof(float) *
        (blocks * (double)(knobs[GEMM_PANEL] >> knobs[GEMM_HALF]) + !tile->input_on_chip * lines);
    /* In a large group, some items compute while others wait. */
    plan->waits = blocks * batches * 1.2 * fmin(1, 256.0 / tile->items) + copies;
    if (knobs[MATVEC_SKIP]) {
        plan->operations *= 1.2;
        plan->waits += 1;
        plan->skipped_bytes = (1 - GEMM_KEPT) * (double)plan->packed_bytes[GEMM_WEIGHT];
        plan->bytes *= GEMM_KEPT;
    }
    plan->barriers = blocks * (helpers > 1 ? 3 : 2) + copies;
}

static const char *plan_matvec(const nninfer_node *node, const nninfer_tile *tile, int variant,
                               nninfer_stage_plan *plan) {
    gemm_sizes sizes = gemm_sizes_of(node);
    int64_t across = (int64_t)1 << gemm_digit(&variant, MATVEC_PANEL_CHOICES), panel = 4 * across,
            split = tile->items / across;
    if (split == 0 || (panel >= 2 * sizes.n && panel > 4))
        return "its panel does not suit the group";
    int64_t lines = tile->rows * sizes.m;
    int64_t block_lines = nninfer_min(lines, 8), turns = nninfer_ceil_div(sizes.k, split);
    int64_t blocks = nninfer_ceil_div(lines, block_lines) * nninfer_ceil_div(sizes.n, panel);
    int64_t longest = 4 << gemm_digit(&variant, 3);
    int64_t batch = nninfer_ceil_div(turns, nninfer_ceil_div(turns, longest));
    bool skip = gemm_digit(&variant, 2);
    if (skip && (!tile->alone || lines > 1 || panel < 16 || !gemm_input_often_zero(node)))
        return "there are no whole runs of weights to skip";
    if (longest > 4 && turns <= longest / 2)
        return "its batch is longer than the input";
    plan->registers = (int)(4 * (block_lines + (turns > batch ? 2 : 1) * batch));
    const char *refusal = gemm_refuse_registers(plan, tile);
    if (refusal)
        return refusal;
    int64_t sharers = nninfer_min(split, sizes.k), helpers = 1;
    while (sharers > 16 && helpers * helpers < sharers &&
           helpers * block_lines * panel < tile->items)
        helpers *= 2;
    int64_t sum_floats = 4 * block_lines * tile->items, x_floats = block_lines * sizes.k;
    if ((refusal = gemm_take_lines(&sizes, tile, block_lines, plan)))
        return refusal;
    bool copy_x =
        !tile->input_on_chip && lines == block_lines && across > 1 &&
        (sum_floats + x_floats) * (int64_t)sizeof(float) < tile->target->local_bytes * 3 / 4;

    gemm_plan_panels(&sizes, tile, panel, sizes.k, panel, plan);
    plan->knobs[MATVEC_BLOCK_LINES] = block_lines;
    plan->knobs[MATVEC_HELPERS] = helpers;
    plan->knobs[MATVEC_COPY_X] = copy_x;
    plan->knobs[MATVEC_BATCH] = batch;
    plan->knobs[MATVEC_SKIP] = skip;
    plan->parts = tile->alone ? blocks : 1;
    plan->scratch_floats = sum_floats + (copy_x || tile->after_prologue) * x_floats;

    cost_matvec(&sizes, tile, (double)(tile->alone ? 1 : blocks),
                (double)nninfer_ceil_div(turns, batch), (double)sharers, plan);
    scale_costs(tile, (cost_factors){1, 1, 1, 1}, plan);
    return NULL;
}

static void define_matvec(const nninfer_node *node, const nninfer_stage_plan *plan,
                          nninfer_macros *macros) {
    gemm_define(node, plan, macros);
    nninfer_define_int(macros, "SKIP_ZEROS",
                       plan->knobs[MATVEC_SKIP] && nninfer_is_finite(node->inputs[GEMM_WEIGHT]));
}

const nninfer_stage gemm_gpu_matvec = {
    .name = "matvec",
    .source = gpu_matvec_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "BLOCK_LINES", "HELPERS", "COPY_X", "BATCH", "SKIP"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .variants = MATVEC_PANEL_CHOICES * 3 * 2,
    .groups = NNINFER_GROUPS_COOPERATIVE,
    .plan = plan_matvec,
    .define = define_matvec,
    .pack = gemm_pack,
    .size = sizeof(nninfer_stage),
    .can_take_prologue = true,
};
