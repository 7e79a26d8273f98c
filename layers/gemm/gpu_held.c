/* A GEMM of one line on a GPU, with its weights in registers. */
#include "layers/gemm/gemm.h"

#include "layers/gemm/gpu_held.cl.h"

enum { HELD_ITEM_UNITS = GEMM_KNOBS, HELD_SPLIT };
enum { PART_CHOICES = 7, ITEM_UNIT_CHOICES = 3, MAX_SPLIT = 32 };

/* Local memory hands a vector to a subgroup in the time of eight multiply-adds. */
static void cost_held(const gemm_sizes *sizes, const nninfer_tile *tile, double turns,
                      nninfer_stage_plan *plan) {
    double units = (double)plan->knobs[HELD_ITEM_UNITS], split = (double)plan->knobs[HELD_SPLIT];
    plan->operations = tile->items * (turns * (4 * units + 5) + 4 * units + 10) +
                       (double)nninfer_min(tile->items, tile->target->lanes) * 3 * split;
    plan->barriers = split > 1;
    if (!tile->input_on_chip) {
        int64_t subgroups = nninfer_ceil_div(plan->knobs[GEMM_PANEL], tile->target->subgroup_size);
        plan->bytes = (double)(sizes->k * subgroups) * sizeof(float);
        plan->waits = 1 + turns / 4;
    }
    if (tile->resident) {
        plan->skipped_bytes = (double)plan->packed_bytes[GEMM_WEIGHT];
    } else {
        plan->bytes += (double)plan->packed_bytes[GEMM_WEIGHT] / (double)plan->parts;
        plan->waits += 0.5; /* all of a kernel's stages wait for theirs together */
    }
}

static const char *plan_held(const nninfer_node *node, const nninfer_tile *tile, int variant,
                             nninfer_stage_plan *plan) {
    gemm_sizes sizes = gemm_sizes_of(node);
    if (tile->rows * tile->tiles * sizes.m > 1)
        return "it takes one line";
    int64_t parts = (int64_t)1 << gemm_digit(&variant, PART_CHOICES);
    int64_t item_units = (int64_t)1 << gemm_digit(&variant, ITEM_UNIT_CHOICES);
    if (parts > 1 && !tile->resident)
        return "a dispatch of its own has no earlier work for its loads to overlap";
    int64_t panel = nninfer_ceil_div(sizes.n, parts);
    int64_t across = nninfer_ceil_div(panel, item_units);
    if (across > tile->items || item_units > panel || parts > sizes.n)
        return "its panel does not suit the group";
    int64_t vectors = nninfer_ceil_div(sizes.k, 4);
    int64_t turns = nninfer_ceil_div(vectors, nninfer_min(tile->items / across, MAX_SPLIT));
    int64_t split = nninfer_ceil_div(vectors, turns);

    plan->knobs[GEMM_PANEL] = panel;
    plan->knobs[GEMM_DEPTH] = 4 * turns * split;
    plan->knobs[GEMM_HALF] = gemm_format_for(sizes.storage, tile->target->precision)->halvings;
    plan->knobs[HELD_ITEM_UNITS] = item_units;
    plan->knobs[HELD_SPLIT] = split;
    plan->parts = nninfer_ceil_div(sizes.n, panel);
    plan->held_vectors = turns * item_units;
    plan->registers = (int)(4 * item_units + 8);
    plan->scratch_floats = split * item_units * across;
    plan->packed_bytes[GEMM_WEIGHT] =
        plan->parts * plan->held_vectors * across * split * 4 * (int64_t)sizeof(float) >>
        plan->knobs[GEMM_HALF];
    cost_held(&sizes, tile, (double)turns, plan);
    return NULL;
}

/* Vectors of four inputs, in the order: part, turn, item's unit, sharer, lane. */
static void pack_held(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
                      void *packed) {
    gemm_sizes sizes = gemm_sizes_of(node);
    int64_t panel = plan->knobs[GEMM_PANEL], split = plan->knobs[HELD_SPLIT];
    int64_t item_units = plan->knobs[HELD_ITEM_UNITS], across = nninfer_ceil_div(panel, item_units);
    const gemm_format *format = gemm_format_of(sizes.storage, plan->knobs[GEMM_HALF]);
    gemm_encode_zeros(format, sizes.storage, packed, plan->packed_bytes[input]);
    for (int64_t unit = 0; unit < sizes.n; unit++)
        for (int64_t k = 0; k < sizes.k; k++) {
            int64_t slot = unit / panel * plan->held_vectors + k / 4 / split * item_units +
                           unit % panel / across;
            int64_t at =
                4 * ((slot * split + k / 4 % split) * across + unit % panel % across) + k % 4;
            float weight = sizes.weight[unit * sizes.unit_stride + gemm_input_at(&sizes, k)];
            gemm_encode(format, sizes.storage, &weight, 1, packed, at);
        }
}

const nninfer_stage gemm_gpu_held = {
    .name = "held",
    .source = gpu_held_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "ITEM_UNITS", "SPLIT"},
    .layout_knobs = GEMM_LAYOUT_KNOBS | 1 << HELD_ITEM_UNITS | 1 << HELD_SPLIT,
    .variants = PART_CHOICES * ITEM_UNIT_CHOICES,
    .groups = NNINFER_GROUPS_COOPERATIVE,
    .plan = plan_held,
    .define = gemm_define,
    .pack = pack_held,
};
