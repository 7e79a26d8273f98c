/* The stages `pipeline` and `stationary`: large GEMMs on Hopper's tensor cores. */
#include "layers/gemm/gemm.h"

#include "layers/common/costs.h"
#include "layers/gemm/gpu_pipeline.cl.h"
#include "layers/gemm/operand.cl.h"

#include <math.h>

enum { SLABS = GEMM_KNOBS, STAGES, OVERLAP };
enum { WARPGROUP_ITEMS = 128, SLAB_LINES = 64, CHUNK_BYTES = 128, MAX_SUMS = 192 };

/* Of one chunk, in instruction slots, of which a cycle has 128. Products wait for local memory
 * where a panel is narrow. */
static double product_slots(double lines, double panel) {
    return lines * fmax(4 * panel, 2 * (panel + 64) + 128);
}

/* The loads of a piece of 16 bytes, if it cannot simply be copied. */
static int64_t piece_loads(const gemm_sizes *sizes, const nninfer_tile *tile, bool half) {
    int64_t piece = half ? 8 : 4;
    return tile->input_half == half && sizes->aligned_run % piece == 0 ? 0
           : sizes->segment % 4                                        ? piece
                                                                       : piece / 4;
}

/* What both stages share. */
static void plan_blocks(gemm_sizes sizes, const nninfer_tile *tile, int64_t panel, int64_t depth,
                        int64_t slabs, int64_t stages, nninfer_stage_plan *plan) {
    sizes.storage = (nninfer_storage){0}; /* tensor cores have formats of their own */
    gemm_plan_panels(&sizes, tile, panel, depth, panel, plan);
    plan->knobs[SLABS] = slabs;
    plan->knobs[STAGES] = stages;
    plan->fetches = true;
}

static void cost(const nninfer_tile *tile, double lines, double chunks, double loads,
                 nninfer_stage_plan *plan) {
    const int64_t *knobs = plan->knobs;
    double panel = (double)knobs[GEMM_PANEL], lead = (double)(knobs[STAGES] - 1 - knobs[OVERLAP]);
    double products = product_slots(lines, panel);
    plan->operations = chunks * (products + 128 * loads * lines) +
                       lines * panel * (4 + 4 * tile->map_loads) + 300.0 * tile->items;
    plan->bytes = chunks * (lines + panel) * CHUNK_BYTES;
    plan->waits = 1 + chunks / lead * (loads > 0 ? 2 : 1) +
                  (tile->map_loads ? (double)knobs[SLABS] * panel / 64 : 0);
    plan->barriers = chunks * (knobs[OVERLAP] ? 0.25 : 1);
    scale_costs(tile, (cost_factors){0.4, 1.15, 1, 3.2}, plan);
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    int64_t panel = (int64_t)64 * (1 + gemm_digit(&variant, 4)),
            slabs = 1 + gemm_digit(&variant, 2);
    int64_t overlap = gemm_digit(&variant, 2), stages = 2 + variant;
    int64_t block_lines = tile->items / WARPGROUP_ITEMS * slabs * SLAB_LINES;
    bool half = tile->target->precision == NNINFER_PRECISION_F16;
    if (!tile->alone || tile->input_on_chip || block_lines == 0 || slabs * panel / 2 > MAX_SUMS)
        return "it needs a dispatch of its own, with whole warpgroups";
    gemm_sizes sizes = gemm_sizes_of(node);
    int64_t chunk = CHUNK_BYTES / (half ? 2 : 4), chunks = nninfer_ceil_div(sizes.k, chunk),
            lines = tile->rows * sizes.m;
    int64_t loads = piece_loads(&sizes, tile, half);
    if (!gemm_sums_suit(&sizes, 8))
        return GEMM_TOO_LONG;
    if (panel - 64 >= sizes.n || block_lines >= 2 * nninfer_max(lines, SLAB_LINES))
        return "its block does not suit the tile";
    if (stages - overlap < 2 || (loads && stages - overlap > 2) || stages > nninfer_max(chunks, 2))
        return "its buffers do not suit its chunks";
    plan->registers = (int)(slabs * panel / 2 +
                            nninfer_max(slabs * ((sizes.gathers ? 16 : 8) + 32 * (loads > 0)),
                                        tile->map_loads * (int64_t)24) +
                            8);
    const char *refusal = gemm_refuse_registers(plan, tile);
    if (refusal || (refusal = gemm_refuse_groups(&sizes, tile, panel)))
        return refusal;

    plan_blocks(sizes, tile, panel, chunks * chunk, slabs, stages, plan);
    plan->knobs[OVERLAP] = overlap;
    plan->parts = nninfer_ceil_div(lines, block_lines) * nninfer_ceil_div(sizes.n, panel);
    plan->scratch_floats = stages * ((block_lines + panel) * CHUNK_BYTES / 4 + 2);
    cost(tile, (double)block_lines, (double)chunks, (double)loads, plan);
    return NULL;
}

static void pack(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
                 void *packed) {
    gemm_pack_for_warpgroups(node, plan, input, false, packed);
}

const nninfer_stage gemm_gpu_pipeline = {
    .name = "pipeline",
    .source = gpu_pipeline_cl,
    .library = operand_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "SLABS", "STAGES", "OVERLAP"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .variants = 4 * 2 * 2 * 5,
    .plan = plan,
    .define = gemm_define,
    .pack = pack,
    .units = NNINFER_UNIT_WARPGROUP,
};

/* ---- With its lines in local memory throughout ---- */

enum { ACROSS = STAGES + 1 }; /* its last knob */
enum { ACROSS_CHOICES = 8, MAX_CHUNKS = 12 };

static void cost_stationary(const gemm_sizes *sizes, const nninfer_tile *tile, double chunks,
                            double panels, nninfer_stage_plan *plan) {
    const int64_t *knobs = plan->knobs;
    double panel = (double)knobs[GEMM_PANEL], lines = (double)knobs[SLABS] * SLAB_LINES;
    double rounds = ceil(panels * WARPGROUP_ITEMS / tile->items);
    double products =
        chunks * product_slots(lines, panel) * (double)sizes->k / (double)knobs[GEMM_DEPTH];
    double x_bytes = tile->after_prologue ? 0 : chunks * lines * CHUNK_BYTES;
    x_bytes *= (double)(1 + sizes->gathers + piece_loads(sizes, tile, knobs[GEMM_HALF]));
    plan->operations = panels * (products + lines * panel * (1 + 2 * tile->map_loads));
    plan->bytes = chunks * panels * panel * CHUNK_BYTES + 4 * x_bytes;
    /* Nothing is multiplied until all the lines are there, nor while a lone warpgroup stores. */
    plan->waits = x_bytes / 32768 + rounds * (chunks / (double)(knobs[STAGES] - 1) +
                                              lines * panel / 8192 * (1 + 6 * tile->map_loads));
    plan->barriers = rounds * chunks;
    scale_costs(tile,
                tile->after_prologue ? (cost_factors){0.3, 0.6, 0.85, 1.1}
                                     : (cost_factors){0.35, 0.85, 1.1, 1.4},
                plan);
}

static const char *plan_stationary(const nninfer_node *node, const nninfer_tile *tile, int variant,
                                   nninfer_stage_plan *plan) {
    int64_t teams = tile->items / WARPGROUP_ITEMS,
            panel = (int64_t)64 * (1 + gemm_digit(&variant, 4));
    int64_t slabs = 1 + gemm_digit(&variant, 3), block_lines = slabs * SLAB_LINES;
    int64_t across = 1 + gemm_digit(&variant, ACROSS_CHOICES), stages = 2 + variant;
    if (!tile->alone || (tile->input_on_chip && !tile->after_prologue) || teams < 1 || teams > 2 ||
        slabs * panel / 2 > MAX_SUMS)
        return "it needs a dispatch of its own, with one warpgroup or two";
    gemm_sizes sizes = gemm_sizes_of(node);
    bool half = tile->target->precision == NNINFER_PRECISION_F16;
    int64_t chunk = CHUNK_BYTES / (half ? 2 : 4), chunks = nninfer_ceil_div(sizes.k, chunk);
    int64_t lines = tile->rows * sizes.m, panels = nninfer_ceil_div(sizes.n, panel);
    int64_t own = nninfer_ceil_div(panels, across), rounds = nninfer_ceil_div(own, teams);
    if (chunks > MAX_CHUNKS)
        return "its lines are too long to stay in local memory";
    if (panel - 64 >= sizes.n || block_lines >= 2 * nninfer_max(lines, SLAB_LINES) || own < teams ||
        across != nninfer_ceil_div(panels, own) || stages > nninfer_max(rounds * chunks, 2))
        return "its block does not suit the tile";
    plan->registers = (int)(slabs * panel / 2 + nninfer_max(16, tile->map_loads * (int64_t)24) + 8);
    const char *refusal = gemm_refuse_registers(plan, tile);
    if (refusal || (refusal = gemm_refuse_groups(&sizes, tile, sizes.n)) ||
        (refusal = gemm_take_lines(&sizes, tile, block_lines, plan)))
        return refusal;

    plan_blocks(sizes, tile, panel, chunks * chunk, slabs, stages, plan);
    plan->knobs[ACROSS] = across;
    plan->parts = nninfer_ceil_div(lines, block_lines) * across;
    plan->scratch_floats =
        (chunks * block_lines + teams * stages * panel) * CHUNK_BYTES / 4 + 2 * teams * stages;
    plan->holds_scratch = tile->after_prologue;
    cost_stationary(&sizes, tile, (double)chunks, (double)own, plan);
    return NULL;
}

const nninfer_stage gemm_gpu_stationary = {
    .name = "stationary",
    .source = gpu_pipeline_cl,
    .library = operand_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "SLABS", "STAGES", "ACROSS"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .variants = 4 * 3 * ACROSS_CHOICES * 3,
    .plan = plan_stationary,
    .define = gemm_define,
    .pack = pack,
    .units = NNINFER_UNIT_WARPGROUP,
    .size = sizeof(nninfer_stage),
    .can_take_prologue = true,
};
