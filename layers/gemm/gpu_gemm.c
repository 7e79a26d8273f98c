/* The stage `gemm`: register tiles on a GPU, fed through local memory. */
#include "layers/common/nodes.h"
#include "layers/gemm/gemm.h"

#include "layers/common/costs.h"
#include "layers/gemm/gpu_gemm.cl.h"
#include "layers/gemm/operand.cl.h"

#include <math.h>

enum {
    GEMM_ITEM_LINES = GEMM_KNOBS,
    GEMM_ITEM_VECTORS,
    GEMM_CHUNK,
    GEMM_COPY_X,
    GEMM_COPY_W,
    GEMM_AHEAD,
    GEMM_UNROLL
};
enum { COLUMN_CHOICES = 8, SHORT_SUM = 64 };

/* The factors are instruction slots, fitted to timings of many shapes. */
static void cost_gemm(const gemm_sizes *sizes, const nninfer_tile *tile, double blocks,
                      double x_loads, double w_loads, nninfer_stage_plan *plan) {
    const int64_t *knobs = plan->knobs;
    double chunk = (double)knobs[GEMM_CHUNK], chunks = (double)knobs[GEMM_DEPTH] / chunk;
    double lines = (double)knobs[GEMM_ITEM_LINES], vectors = (double)knobs[GEMM_ITEM_VECTORS];
    double sums = 4 * lines * vectors;
    bool cached = gemm_weights_stay_cached(plan, tile);
    double arithmetic = chunk * sums * (knobs[GEMM_ITEM_LINES] % 4 ? 1 : 0.92);
    /* Where groups come and go, only the items of one are in step, and share their misses. */
    double sharers = tile->input_on_chip && tile->tiles > 8 * (int64_t)tile->target->compute_units
                         ? 4 * vectors * tile->items / (double)knobs[GEMM_PANEL]
                         : 1;
    double w_load = knobs[GEMM_COPY_W] || cached ? 5.6 : 5.6 + 15.4 / sharers;
    double loads = chunk * (lines / 4 + vectors * w_load) +
                   x_loads * ((sizes->segment % 4 ? 130 : 20) + 10 * sizes->gathers) + w_loads * 20;
    plan->operations = tile->items * blocks *
                       (chunks * (fmax(arithmetic, loads) + fmin(arithmetic, loads) / 2 +
                                  (x_loads + w_loads > 0 ? 33 : 8)) +
                        18 * sums + (blocks > 1 && x_loads > 0 ? 64 : 0));
    plan->bytes =
        blocks * chunks * sizeof(float) *
        (chunk * (double)knobs[GEMM_PANEL] + !tile->input_on_chip * x_loads * 4 * tile->items);
    /* A lone subgroup waits for no other. Short sums lose that gain to reading the weights again.
     */
    if (tile->input_on_chip && tile->items == tile->target->subgroup_size &&
        knobs[GEMM_DEPTH] > SHORT_SUM) {
        plan->operations *= 0.8;
        plan->bytes *= 0.8;
    }
    double uncached_waits = knobs[GEMM_AHEAD] ? 0.1 : 0.22; /* for each input */
    double waits = knobs[GEMM_COPY_W] ? 0.2 : chunk * (cached ? 0.01 : uncached_waits);
    plan->waits = blocks * (1 + chunks * waits);
    plan->barriers = x_loads + w_loads > 0 ? blocks * chunks : 1;
}

static const char *plan_gemm(const nninfer_node *node, const nninfer_tile *tile, int variant,
                             nninfer_stage_plan *plan) {
    int64_t across = (int64_t)1 << gemm_digit(&variant, COLUMN_CHOICES);
    int64_t item_vectors = 1 + gemm_digit(&variant, 2), chunk = 8 << gemm_digit(&variant, 3);
    int route = gemm_digit(&variant, 3);
    bool copy_w = route == 1, ahead = route == 2;
    gemm_sizes sizes = gemm_sizes_of(node);
    int64_t lines = tile->rows * sizes.m, down = tile->items / across;
    int64_t panel = 4 * across * item_vectors;
    if (down == 0 || down > lines || (panel >= 2 * sizes.n && panel > 4))
        return "its block does not suit the tile";
    bool copy_x = !tile->input_on_chip || sizes.m > 1 || sizes.gathers;
    if (ahead && down > 4)
        return "too many items would each fetch the same weights";
    if (ahead && tile->tiles > 32 * (int64_t)tile->target->compute_units)
        return "other groups hide its waits, and its longer code would only slow them";
    if (chunk > 8 && (chunk >= 2 * sizes.k || !(copy_x || copy_w || ahead)))
        return "a longer chunk would gain nothing";
    int64_t item_lines =
        nninfer_min(nninfer_ceil_div(lines, down), down == 1 ? 16 / item_vectors : 8);
    int64_t block_lines = item_lines * down, chunks = nninfer_ceil_div(sizes.k, chunk);
    int64_t blocks = nninfer_ceil_div(lines, block_lines) * nninfer_ceil_div(sizes.n, panel);
    int64_t x_loads = copy_x ? nninfer_ceil_div(block_lines * chunk / 4, tile->items) : 0;
    int64_t w_loads = copy_w ? nninfer_ceil_div(panel * chunk / 4, tile->items) : 0;
    bool by_input = item_lines % 4 == 0;
    int64_t operands = (by_input ? item_lines / 4 : item_lines) + item_vectors * (ahead ? 5 : 1);
    /* In a long chunk the compiler reads further ahead, and keeps more. */
    plan->registers = (int)(4 * (item_lines * item_vectors + operands + x_loads + w_loads) + chunk);
    if (tile->target->hoists_loads && ahead)
        plan->registers += (int)((chunk - 4) * (item_lines + 4 * item_vectors));
    plan->registers += sizes.gathers ? 3 * (int)x_loads : 0;
    plan->registers += is_long_sum(sizes.k) ? (int)(4 * item_lines * item_vectors) : 0;
    const char *refusal = gemm_refuse_groups(&sizes, tile, panel);
    refusal = refusal ? refusal : gemm_refuse_registers(plan, tile);
    if (refusal)
        return refusal;

    gemm_plan_panels(&sizes, tile, panel, chunks * chunk, panel, plan);
    plan->knobs[GEMM_ITEM_LINES] = item_lines;
    plan->knobs[GEMM_ITEM_VECTORS] = item_vectors;
    plan->knobs[GEMM_CHUNK] = chunk;
    plan->knobs[GEMM_COPY_X] = copy_x;
    plan->knobs[GEMM_COPY_W] = copy_w;
    plan->knobs[GEMM_AHEAD] = ahead;
    /* A chunk of so few sums is over before the next one's weights could come. */
    bool brief = item_lines * item_vectors == 1 && !copy_x && route == 0;
    plan->knobs[GEMM_UNROLL] =
        brief && !tile->target->hoists_loads && tile->tiles > tile->target->compute_units ? 4 : 1;
    plan->parts = tile->alone ? blocks : 1;
    plan->in_place = blocks == 1 && !tile->alone;
    plan->prefers_transposed = by_input && !copy_x && lines % block_lines == 0;
    plan->stores_columns = by_input && sizes.m == 1 && lines % block_lines == 0 && sizes.n % 4 == 0;
    int64_t x_floats = by_input ? chunk * (block_lines + 4) : block_lines * (chunk + 4);
    plan->scratch_floats = 2 * (copy_x * x_floats + copy_w * chunk * panel);

    cost_gemm(&sizes, tile, (double)(tile->alone ? 1 : blocks), (double)x_loads, (double)w_loads,
              plan);
    scale_costs(tile, (cost_factors){1, 1, 1, 1}, plan);
    return NULL;
}

const nninfer_stage gemm_gpu_gemm = {
    .name = "gemm",
    .source = gpu_gemm_cl,
    .library = operand_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "ITEM_LINES", "ITEM_VECTORS", "CHUNK", "COPY_X", "COPY_W",
              "AHEAD", "UNROLL"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .variants = COLUMN_CHOICES * 2 * 3 * 3,
    .groups = NNINFER_GROUPS_COOPERATIVE,
    .plan = plan_gemm,
    .define = gemm_define,
    .pack = gemm_pack,
};
