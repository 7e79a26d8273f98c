/* Planning a GEMM for a GPU in which teams of items share each sum. */
#include "layers/gemm/gemm.h"

#include "layers/common/costs.h"
#include "layers/gemm/gpu_split.cl.h"
#include "layers/gemm/operand.cl.h"

#include <math.h>
#include <string.h>

enum { ITEM_LINES = GEMM_KNOBS, ITEM_VECTORS, DOWN, ROUND_LINES, AHEAD, CHUNK };
enum { ACROSS_CHOICES = 4, DOWN_CHOICES = 4, LINE_CHOICES = 4 };
enum { MAX_PANEL = 8 << (ACROSS_CHOICES - 1), INTERLEAVED_INPUTS = 16 };

/* The factors are instruction slots, fitted to timings of many shapes. */
static void cost_split(const gemm_sizes *sizes, const nninfer_tile *tile, int64_t split,
                       nninfer_stage_plan *plan) {
    const int64_t *knobs = plan->knobs;
    double lines = (double)knobs[ITEM_LINES], vectors = (double)knobs[ITEM_VECTORS];
    double turns = (double)nninfer_ceil_div(knobs[GEMM_DEPTH] / 4, split);
    double rounds = ceil(lines / (double)knobs[ROUND_LINES]);
    double arithmetic = 16 * lines * vectors + (sizes->gathers ? 8 * lines + 20 : 8);
    double loads = 16 * (lines * (sizes->segment % 4 ? 4 : 1) + 4 * vectors);
    plan->operations =
        tile->items * (turns * (fmax(arithmetic, loads) + fmin(arithmetic, loads) / 2) +
                       40 * lines * vectors + 20 * lines);
    plan->bytes =
        4 * (double)sizes->k *
        (double)((knobs[GEMM_PANEL] >> knobs[GEMM_HALF]) + knobs[DOWN] * knobs[ITEM_LINES]);
    plan->waits = turns * (knobs[AHEAD] ? 0.5 : 1.5) + rounds * (1 + (double)split / 32);
    plan->barriers = 2 * rounds;
}

typedef struct {
    int64_t across, down, lines, vectors; /* a team's items, and what each of them sums */
} team_shape;

/* What both stages share. The lines are evened out over their blocks. */
static void plan_teams(const gemm_sizes *sizes, const nninfer_tile *tile, team_shape team,
                       int64_t depth, nninfer_stage_plan *plan) {
    int64_t lines = tile->rows * sizes->m, panel = 4 * team.across * team.vectors;
    int64_t line_blocks = nninfer_ceil_div(lines, team.down * team.lines);
    int64_t item_lines = nninfer_ceil_div(lines, line_blocks * team.down);
    int64_t line_floats = 4 * team.vectors * (tile->items + 8);
    int64_t rounds =
        nninfer_ceil_div(item_lines, nninfer_max(1, tile->target->local_bytes / 4 / line_floats));
    gemm_plan_panels(sizes, tile, panel, depth, panel, plan);
    plan->knobs[ITEM_LINES] = item_lines;
    plan->knobs[ITEM_VECTORS] = team.vectors;
    plan->knobs[DOWN] = team.down;
    plan->knobs[ROUND_LINES] = nninfer_ceil_div(item_lines, rounds);
    plan->fetches = true;
    plan->parts = line_blocks * nninfer_ceil_div(sizes->n, panel);
    plan->scratch_floats = plan->knobs[ROUND_LINES] * line_floats;
}

static const char *plan_split(const nninfer_node *node, const nninfer_tile *tile, int variant,
                              nninfer_stage_plan *plan) {
    static const int64_t most_lines[LINE_CHOICES] = {2, 4, 6, 8};
    if (!tile->alone)
        return "it needs a dispatch of its own";
    int64_t across = (int64_t)1 << gemm_digit(&variant, ACROSS_CHOICES);
    int64_t down = (int64_t)1 << gemm_digit(&variant, DOWN_CHOICES);
    int64_t item_lines = most_lines[gemm_digit(&variant, LINE_CHOICES)];
    int64_t vectors = 1 + gemm_digit(&variant, 2), ahead = gemm_digit(&variant, 2);
    int64_t panel = 4 * across * vectors, split = tile->items / (across * down);
    gemm_sizes sizes = gemm_sizes_of(node);
    if (!gemm_sums_suit(&sizes, 8))
        return GEMM_TOO_LONG;
    int64_t lines = tile->rows * sizes.m, quads = nninfer_ceil_div(sizes.k, 4);
    if (split < 2 || split > quads || lines <= down * item_lines / 2 ||
        (panel >= 2 * sizes.n && panel > 4))
        return "its block does not suit the tile";
    plan_teams(&sizes, tile, (team_shape){across, down, item_lines, vectors},
               nninfer_round_up(sizes.k, INTERLEAVED_INPUTS), plan);
    item_lines = plan->knobs[ITEM_LINES];
    plan->knobs[AHEAD] = ahead;
    plan->registers = (int)(4 * (item_lines * vectors + (1 + ahead) * (item_lines + 4 * vectors)) +
                            item_lines * (sizes.gathers ? 3 : 1));
    if (tile->target->hoists_loads && sizes.gathers && sizes.segment % 4)
        plan->registers += (int)(3 * item_lines); /* an address for each element */
    cost_split(&sizes, tile, split, plan);
    scale_costs(tile, (cost_factors){1.15, 1.5, 0.7, 0.6}, plan);
    const char *refusal = gemm_refuse_registers(plan, tile);
    return refusal ? refusal : gemm_refuse_groups(&sizes, tile, panel);
}

/* Of every 16 inputs, the vectors of inputs k, k + 4, k + 8 and k + 12 become neighbours. */
static void pack_split(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
                       void *packed) {
    gemm_pack(node, plan, input, packed);
    size_t vector = 4 * sizeof(float) >> plan->knobs[GEMM_HALF];
    size_t quad = (size_t)plan->knobs[GEMM_PANEL], bytes = 4 * quad * vector;
    for (size_t at = 0; input == GEMM_WEIGHT && at < (size_t)plan->packed_bytes[input];
         at += bytes) {
        char plain[sizeof(float) * INTERLEAVED_INPUTS * MAX_PANEL], *piece = (char *)packed + at;
        memcpy(plain, piece, bytes);
        for (size_t i = 0; i < 4 * quad; i++)
            memcpy(piece + i * vector, plain + (i % 4 * quad + i / 4) * vector, vector);
    }
}

const nninfer_stage gemm_gpu_split = {
    .name = "split",
    .source = gpu_split_cl,
    .library = operand_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "ITEM_LINES", "ITEM_VECTORS", "DOWN", "ROUND_LINES",
              "AHEAD"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .variants = ACROSS_CHOICES * DOWN_CHOICES * LINE_CHOICES * 2 * 2,
    .groups = NNINFER_GROUPS_COOPERATIVE,
    .plan = plan_split,
    .define = gemm_define,
    .pack = pack_split,
};

/* ---- Through local memory ---- */

enum { SIDE_CHOICES = 5, LEAST_LINES = 3, MOST_LINES = 8, MOST_VECTORS = 3, LEAST_TEAM = 16 };

/* In instruction slots. Local memory serves an item a vector in 8, and takes one in 16. */
static void cost_local(const gemm_sizes *sizes, const nninfer_tile *tile, double quads,
                       double copies, nninfer_stage_plan *plan) {
    const int64_t *knobs = plan->knobs;
    double lines = (double)knobs[ITEM_LINES], vectors = (double)knobs[ITEM_VECTORS];
    double chunks = (double)knobs[GEMM_DEPTH] / (double)knobs[CHUNK];
    double rounds = ceil(lines / (double)knobs[ROUND_LINES]), reads = quads * (lines + 4 * vectors);
    double arithmetic = 16 * quads * lines * vectors + reads + 10 +
                        copies * (sizes->segment % 4 ? 60 : 4 + 10 * sizes->gathers);
    double moves = 8 * reads + 32 * copies;
    plan->operations =
        tile->items * (chunks * (fmax(arithmetic, moves) + fmin(arithmetic, moves) / 4) +
                       40 * lines * vectors + 20 * lines);
    plan->bytes =
        4 * (double)sizes->k *
        (double)((knobs[GEMM_PANEL] >> knobs[GEMM_HALF]) + knobs[DOWN] * knobs[ITEM_LINES]);
    plan->waits = 2 + rounds + chunks * fmax(0, 1.5 / (double)knobs[AHEAD] - arithmetic / 300);
    plan->barriers = chunks + 2 * rounds;
}

static const char *plan_local(const nninfer_node *node, const nninfer_tile *tile, int variant,
                              nninfer_stage_plan *plan) {
    if (!tile->alone || tile->items < 64 || tile->items > 256)
        return "it needs a dispatch of its own, with 64 to 256 items";
    team_shape team = {.across = 2 << gemm_digit(&variant, SIDE_CHOICES)};
    team.down = 2 << gemm_digit(&variant, SIDE_CHOICES);
    team.lines = LEAST_LINES + gemm_digit(&variant, MOST_LINES - LEAST_LINES + 1);
    team.vectors = 1 + gemm_digit(&variant, MOST_VECTORS);
    int64_t ahead = 1 + gemm_digit(&variant, 2), split = tile->items / (team.across * team.down);
    int64_t chunk = nninfer_max(4 * split, 16) << variant, panel = 4 * team.across * team.vectors;
    int64_t block_lines = team.down * team.lines;
    int64_t buffers = 2 * (chunk * panel + block_lines * (chunk + 4));
    if (split < 1 || team.across * team.down < LEAST_TEAM || chunk > tile->items ||
        chunk > 16 * split || 4 * buffers > tile->target->local_bytes)
        return "it needs whole teams, and room for two chunks";
    /* This spares the planner most variants of a large layer, which `gemm` suits. */
    if ((double)(tile->tiles * tile->rows) * (double)node->output->count >
        (double)(4 * nninfer_max(tile->target->compute_units, 64) * block_lines * panel))
        return "it is for a few blocks on each unit";
    gemm_sizes sizes = gemm_sizes_of(node);
    if (!gemm_sums_suit(&sizes, split))
        return GEMM_TOO_LONG;
    plan_teams(&sizes, tile, team, nninfer_round_up(sizes.k, 2 * chunk), plan);
    if (plan->knobs[ITEM_LINES] != team.lines || panel >= 2 * sizes.n || chunk >= sizes.k)
        return "its block does not suit the tile";
    plan->knobs[AHEAD] = ahead;
    plan->knobs[CHUNK] = chunk;
    int64_t x_loads = nninfer_ceil_div(block_lines * chunk / 4, tile->items),
            w_loads = nninfer_ceil_div(panel * chunk / 4, tile->items);
    plan->scratch_floats = nninfer_max(plan->scratch_floats, buffers);
    plan->registers = (int)(4 * (team.lines * team.vectors + ahead * (x_loads + w_loads)) +
                            7 * (team.lines + 4 * team.vectors) + x_loads * (2 + sizes.gathers));
    if (tile->target->hoists_loads)
        plan->registers += (int)((chunk / split - 3) * (team.lines + 4 * team.vectors));
    cost_local(&sizes, tile, (double)chunk / 4 / (double)split,
               (double)((block_lines + panel) * chunk) / 4 / tile->items, plan);
    scale_costs(tile, (cost_factors){1.05, 1.35, 0.7, 1}, plan);
    /* The smallest is left to the planner's estimate, so that it can be tested on any GPU. */
    bool smallest = team.lines * team.vectors * ahead == LEAST_LINES;
    const char *refusal = smallest ? NULL : gemm_refuse_registers(plan, tile);
    return refusal ? refusal : gemm_refuse_groups(&sizes, tile, panel);
}

const nninfer_stage gemm_gpu_local_split = {
    .name = "local_split",
    .source = gpu_split_cl,
    .library = operand_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "ITEM_LINES", "ITEM_VECTORS", "DOWN", "ROUND_LINES",
              "AHEAD", "CHUNK"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .variants = SIDE_CHOICES * SIDE_CHOICES * (MOST_LINES - LEAST_LINES + 1) * MOST_VECTORS * 2 * 2,
    .groups = NNINFER_GROUPS_COOPERATIVE,
    .plan = plan_local,
    .define = gemm_define,
    .pack = gemm_pack,
};
