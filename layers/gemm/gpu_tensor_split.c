/* The stage `tensor_split`: planning and packing a GEMM of few lines for tensor cores. */
#include "layers/gemm/gemm.h"

#include "layers/common/costs.h"
#include "layers/gemm/gpu_tensor_split.cl.h"
#include "layers/gemm/operand.cl.h"

#include <math.h>
#include <string.h>

enum { WARP_LINES = GEMM_KNOBS, STRIPS, ACROSS, SPLIT, AHEAD };
enum { WARP = 32, STRIP_UNITS = 16, CHUNK_WORDS = 16, MAX_AHEAD = 12, MAX_OWN_VECTORS = 8 };
enum { LINE_CHOICES = 6, STRIP_CHOICES = 4, ACROSS_CHOICES = 3, SPLIT_CHOICES = 5 };

static int64_t chunk_inputs(bool half) { return half ? 2 * CHUNK_WORDS : CHUNK_WORDS; }

/* Operations are instruction slots, of which a cycle has 128. */
static void cost(const gemm_sizes *sizes, const nninfer_tile *tile, int64_t rounds, double loads,
                 nninfer_stage_plan *plan) {
    const int64_t *knobs = plan->knobs;
    double warps = (double)tile->items / WARP, split = (double)knobs[SPLIT];
    double strips = (double)knobs[STRIPS], sets = (double)knobs[WARP_LINES] / 8;
    double turns = (double)(rounds * knobs[AHEAD]),
           units = (double)knobs[ACROSS] * strips * STRIP_UNITS;
    double lines = warps / split / (double)knobs[ACROSS] * 8 * sets;
    double held = tile->chained ? 1 / (double)rounds : 0;
    plan->operations =
        warps * turns * (2 * 256 * strips * sets + 1024 * (strips * (1 - held) + sets * loads)) +
        lines * units * (8 * split + 8);
    /* The taps of a window meet each other's inputs in the cache beside local memory. */
    double inputs = sqrt((double)sizes->k * (double)sizes->segment);
    plan->bytes = (double)sizes->k * units * (knobs[GEMM_HALF] ? 2 : 4) * (1 - held / 2) +
                  !tile->after_prologue * lines * inputs * (tile->input_half ? 2 : 4);
    plan->waits = (double)rounds + !tile->chained - tile->after_prologue;
    plan->barriers = 1;
    scale_costs(tile, (cost_factors){0.45, 1.15, 0.8, 1}, plan);
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    static const int64_t heights[LINE_CHOICES] = {8, 16, 24, 32, 48, 64};
    int64_t warp_lines = heights[gemm_digit(&variant, LINE_CHOICES)];
    int64_t strips = 1 + gemm_digit(&variant, STRIP_CHOICES);
    int64_t across = 1 << gemm_digit(&variant, ACROSS_CHOICES);
    int64_t split = 1 << gemm_digit(&variant, SPLIT_CHOICES);
    int64_t down = tile->items / WARP / split / across;
    int64_t block_lines = down * warp_lines, block_units = across * strips * STRIP_UNITS;
    int64_t own_vectors = nninfer_ceil_div(block_lines * block_units / 4, tile->items);
    if (!tile->alone || (tile->input_on_chip && !tile->after_prologue))
        return "it needs a dispatch of its own";
    if (down == 0 || own_vectors > MAX_OWN_VECTORS)
        return "its block does not suit the group";
    gemm_sizes sizes = gemm_sizes_of(node);
    bool half = tile->target->precision == NNINFER_PRECISION_F16;
    int64_t lines = tile->rows * sizes.m, chunks = nninfer_ceil_div(sizes.k, chunk_inputs(half));
    if (block_lines >= 2 * nninfer_max(lines, 8) ||
        block_units >= 2 * nninfer_max(sizes.n, STRIP_UNITS) ||
        (split > chunks && down * across > 1))
        return "its block does not suit the tile";
    if (!gemm_sums_suit(&sizes, 8))
        return GEMM_TOO_LONG;

    int64_t piece = chunk_inputs(half) / 4;
    bool as_stored =
        tile->after_prologue || (tile->input_half == half && sizes.aligned_run % piece == 0);
    int64_t x_registers = warp_lines / 8 * (as_stored ? 4 : piece);
    int64_t fixed =
        strips * warp_lines / 2 + warp_lines / (sizes.gathers ? 2 : 4) + 16 +
        nninfer_max(0, own_vectors * 4 * (1 + tile->map_loads) - x_registers - 8 * strips);
    int64_t room =
        (nninfer_free_registers(tile->target, tile->items) - fixed) / (x_registers + 8 * strips);
    int64_t turns = nninfer_ceil_div(chunks, split), most = nninfer_min(room, MAX_AHEAD);
    if (variant && (most = nninfer_min(most, turns) / 2) == 0)
        return "it is the same as another variant";
    if (most < 1)
        return "it needs more registers than the device has";
    const char *refusal = gemm_refuse_groups(&sizes, tile, block_units);
    if (refusal || (refusal = gemm_take_lines(&sizes, tile, block_lines, plan)))
        return refusal;
    int64_t rounds = nninfer_ceil_div(turns, most), ahead = nninfer_ceil_div(turns, rounds);

    sizes.storage = (nninfer_storage){0}; /* tensor cores have formats of their own */
    gemm_plan_panels(&sizes, tile, STRIP_UNITS, chunks * chunk_inputs(half), STRIP_UNITS, plan);
    plan->knobs[WARP_LINES] = warp_lines;
    plan->knobs[STRIPS] = strips;
    plan->knobs[ACROSS] = across;
    plan->knobs[SPLIT] = split;
    plan->knobs[AHEAD] = ahead;
    plan->parts = nninfer_ceil_div(lines, block_lines) * nninfer_ceil_div(sizes.n, block_units);
    plan->scratch_floats =
        split * block_lines * (block_units + 4) + plan->taken_lines * (chunks | 1) * CHUNK_WORDS;
    plan->registers = (int)(fixed + ahead * x_registers);
    plan->held_vectors = ahead * 2 * strips;
    plan->fetches = true;
    cost(&sizes, tile, rounds,
         as_stored           ? 1
         : sizes.segment % 4 ? (double)piece
                             : (double)piece / 4,
         plan);
    return NULL;
}

/* Lane 4g + t has units 2g and 2g + 1 of a strip, and words 4t to 4t + 3 of a chunk: two of them
 * for each step. */
static void pack(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
                 void *packed) {
    if (input != GEMM_WEIGHT) {
        gemm_pack(node, plan, input, packed);
        return;
    }
    gemm_sizes sizes = gemm_sizes_of(node);
    bool half = plan->knobs[GEMM_HALF];
    int64_t step = chunk_inputs(half) / 2, chunks = plan->knobs[GEMM_DEPTH] / (2 * step);
    memset(packed, 0, (size_t)plan->packed_bytes[input]);
    for (int64_t unit = 0; unit < sizes.n; unit++)
        for (int64_t chunk = 0; chunk < chunks; chunk++) {
            uint32_t words[CHUNK_WORDS];
            gemm_round_weights(&sizes, unit, 2 * chunk * step, step, half, words);
            gemm_round_weights(&sizes, unit, (2 * chunk + 1) * step, step, half, words + 8);
            uint32_t *own = (uint32_t *)packed +
                            (unit / STRIP_UNITS * chunks + chunk) * STRIP_UNITS * CHUNK_WORDS +
                            unit % STRIP_UNITS / 2 * 16 + unit % 2;
            for (int i = 0; i < CHUNK_WORDS; i++)
                own[i / 2 % 2 * 4 * WARP + i / 4 * 4 + i % 2 * 2] = words[i];
        }
}

const nninfer_stage gemm_gpu_tensor_split = {
    .name = "tensor_split",
    .source = gpu_tensor_split_cl,
    .library = operand_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "WARP_LINES", "STRIPS", "ACROSS", "SPLIT", "AHEAD"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .variants = LINE_CHOICES * STRIP_CHOICES * ACROSS_CHOICES * SPLIT_CHOICES * 2,
    .plan = plan,
    .define = gemm_define,
    .pack = pack,
    .units = NNINFER_UNIT_MATRIX,
    .size = sizeof(nninfer_stage),
    .can_take_prologue = true,
};
