/* Planning and packing a GEMM for Hopper's tensor cores. */
#include "layers/gemm/gemm.h"

#include "layers/common/costs.h"
#include "layers/gemm/gpu_warpgroup.cl.h"
#include "layers/gemm/operand.cl.h"

#include <math.h>
#include <string.h>

enum { WARPGROUP_SLABS = GEMM_KNOBS, WARPGROUP_CHUNK, WARPGROUP_STAGES, WARPGROUP_KEPT };
enum { WARPGROUP_ITEMS = 128, SLAB_LINES = 64, STEP = 16, PASS_WORDS = 8 };
enum { MAX_SUMS = 128, MAX_WORDS = 64 }; /* of one item, in registers */

/* The factors are instruction slots, of which a cycle has 128. */
static void cost_warpgroup(const gemm_sizes *sizes, const nninfer_tile *tile, double blocks,
                           nninfer_stage_plan *plan) {
    const int64_t *knobs = plan->knobs;
    double steps = (double)knobs[GEMM_DEPTH] / STEP,
           chunks = steps / (double)knobs[WARPGROUP_CHUNK];
    double panel = (double)knobs[GEMM_PANEL],
           lines = (double)knobs[WARPGROUP_SLABS] * tile->items / 2;
    double passes = knobs[GEMM_HALF] ? steps : 2 * steps, w_bytes = passes * panel * 32;
    double x_bytes = lines * (double)sizes->k * (tile->input_half ? 2 : 4);
    double products = passes * lines * (panel + 8 * fmod(panel, 64) / 16);
    double copied = !knobs[WARPGROUP_KEPT] * w_bytes,
           moves = products / 2 + copied + (chunks > 1) * 2 * x_bytes;
    plan->operations = blocks * (fmax(products, moves) + fmin(products, moves) / 4 + lines * panel);
    if (sizes->gathers && sizes->segment % 4) /* its inputs are read one by one */
        plan->operations += blocks * lines * (double)knobs[GEMM_DEPTH] * 30;
    /* A group's warpgroups keep in step, so all multiply at once and then all do the rest. */
    plan->operations *= knobs[WARPGROUP_KEPT] && tile->items > WARPGROUP_ITEMS ? 1.1 : 1;
    plan->bytes = 2 * blocks * (copied + !tile->input_on_chip * x_bytes);
    double fetches = knobs[WARPGROUP_KEPT] && tile->input_on_chip ? 0.3 : 2;
    /* Nothing is multiplied while the buffers first fill, or the last one empties. */
    if (chunks > 1)
        fetches += 16;
    double in_flight = fmax(1, (double)knobs[WARPGROUP_STAGES] - 2);
    plan->waits = blocks * (fetches + (chunks - 1) / in_flight);
    plan->barriers = blocks * !knobs[WARPGROUP_KEPT] * 2 * chunks;
}

/* The same for two stages whose items have the same elements of a tile. */
static int64_t register_layout(int64_t slabs, int64_t width) { return width << 8 | slabs; }

static const char *plan_warpgroup(const nninfer_node *node, const nninfer_tile *tile, int variant,
                                  nninfer_stage_plan *plan) {
    gemm_sizes sizes = gemm_sizes_of(node);
    if (!gemm_sums_suit(&sizes, 8))
        return GEMM_TOO_LONG;
    int64_t lines = tile->rows * sizes.m, warpgroups = tile->items / WARPGROUP_ITEMS;
    if (warpgroups == 0 || (warpgroups > 1 && (warpgroups - 1) * SLAB_LINES >= lines))
        return "its warpgroups do not suit the tile";
    int64_t widest = 64 << gemm_digit(&variant, 3);
    if (widest > 64 && sizes.n <= widest / 2)
        return "its panel is wider than the layer";
    int64_t panels = nninfer_ceil_div(sizes.n, widest);
    int64_t panel = nninfer_round_up(nninfer_ceil_div(sizes.n, panels), panels > 1 ? 64 : STEP);
    int64_t slabs =
        nninfer_min(nninfer_ceil_div(lines, warpgroups * SLAB_LINES), MAX_SUMS / (widest / 2));
    int64_t block_lines = warpgroups * slabs * SLAB_LINES, steps = nninfer_ceil_div(sizes.k, STEP);
    int64_t passes = tile->target->precision == NNINFER_PRECISION_F16 ? 1 : 2;
    int64_t x_size = tile->input_half ? 2 : 4;

    int route = gemm_digit(&variant, 4); /* one chunk, or chunks of 2, 4 or 8 steps */
    int64_t chunk = route ? 1 << route : steps, chunks = nninfer_ceil_div(steps, chunk);
    int64_t stages = route ? 3 + gemm_digit(&variant, 3) : 1;
    if (!route && variant)
        return "one chunk needs one buffer";
    if (stages > chunks)
        return "it has more buffers than chunks";
    if (route && (tile->input_on_chip || sizes.segment * x_size % 16))
        return "its lines cannot be copied in whole vectors";
    int64_t words = 4 * slabs * chunk * passes;
    plan->registers = (int)(slabs * panel / 2 + (route ? 2 * words + 8 : words));
    const char *refusal =
        words > MAX_WORDS ? "its chunk is too long" : gemm_refuse_groups(&sizes, tile, panel);
    if (refusal || (refusal = gemm_refuse_registers(plan, tile)))
        return refusal;

    sizes.storage = (nninfer_storage){0}; /* tensor cores have formats of their own */
    gemm_plan_panels(&sizes, tile, panel, chunks * chunk * STEP, panel, plan);
    plan->knobs[WARPGROUP_SLABS] = slabs;
    plan->knobs[WARPGROUP_CHUNK] = chunk;
    plan->knobs[WARPGROUP_STAGES] = stages;
    plan->knobs[WARPGROUP_KEPT] = plan->holds_scratch =
        !route && panels == 1 && (!tile->alone || lines <= block_lines) &&
        tile->tiles > 16 * (int64_t)tile->target->compute_units;
    if (plan->holds_scratch && slabs > 2)
        return "it would have no registers left for its biases";
    if (plan->holds_scratch) /* the compiler then keeps every layer's biases from tile to tile */
        plan->registers = (int)nninfer_min(plan->registers + 2 * panel,
                                           nninfer_free_registers(tile->target, tile->items));
    int64_t blocks = nninfer_ceil_div(lines, block_lines) * panels;
    plan->fetches = true;
    plan->parts = tile->alone ? blocks : 1;
    if (!tile->alone && lines <= block_lines) {
        plan->input_registers = route || sizes.gathers ? 0 : register_layout(slabs, sizes.k);
        plan->output_registers = panels > 1 ? 0 : register_layout(slabs, sizes.n);
    }
    int64_t x_bytes = route ? block_lines * (chunk | 1) * STEP * x_size : 0;
    plan->scratch_floats =
        stages * (chunk * passes * panel * PASS_WORDS + x_bytes / 4 + (route ? 2 : 0));
    cost_warpgroup(&sizes, tile, (double)(tile->alone ? 1 : blocks), plan);
    scale_costs(tile, (cost_factors){0.6, 1.05, 0.7, 1}, plan);
    return NULL;
}

/* The order within 16 that gives each lane four neighbours: see gpu_warpgroup.cl. */
static int64_t column_of(int64_t unit) {
    return unit / STEP * STEP + unit / 2 % 2 * 8 + unit % STEP / 4 * 2 + unit % 2;
}

void gemm_pack_for_warpgroups(const nninfer_node *node, const nninfer_stage_plan *plan,
                              size_t input, bool interleaved, void *packed) {
    if (input != GEMM_WEIGHT) {
        gemm_pack(node, plan, input, packed);
        return;
    }
    gemm_sizes sizes = gemm_sizes_of(node);
    int64_t panel = plan->knobs[GEMM_PANEL], steps = plan->knobs[GEMM_DEPTH] / STEP;
    int64_t passes = plan->knobs[GEMM_HALF] ? 1 : 2, pass_words = panel * PASS_WORDS;
    memset(packed, 0, (size_t)plan->packed_bytes[input]);
    for (int64_t unit = 0; unit < sizes.n; unit++)
        for (int64_t step = 0; step < steps; step++) {
            uint32_t words[STEP];
            gemm_round_weights(&sizes, unit, step * STEP, STEP, passes == 1, words);
            int64_t column = column_of(unit % panel);
            uint32_t *own = (uint32_t *)packed +
                            (unit / panel * steps + step) * passes * pass_words +
                            column / 8 * 8 * PASS_WORDS + column % 8 * 4;
            for (int64_t i = 0; i < passes * PASS_WORDS; i++)
                own[interleaved ? i / 2 % passes * pass_words + i % 2 * 32 + i / (2 * passes)
                                : i / PASS_WORDS * pass_words + i / 4 % 2 * 32 + i % 4] = words[i];
        }
}

static void pack_warpgroup(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
                           void *packed) {
    gemm_pack_for_warpgroups(node, plan, input, true, packed);
}

const nninfer_stage gemm_gpu_warpgroup = {
    .name = "warpgroup",
    .source = gpu_warpgroup_cl,
    .library = operand_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "SLABS", "CHUNK", "STAGES", "KEPT"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .variants = 3 * 4 * 3,
    .plan = plan_warpgroup,
    .define = gemm_define,
    .pack = pack_warpgroup,
    .units = NNINFER_UNIT_WARPGROUP,
};
