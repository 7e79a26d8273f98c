/* Planning the dense layer for a GPU, whose vectors have four lanes. */
#include "layers/dense/stages.h"

#include "kernels/gpu_gemm.cl.h"
#include "kernels/gpu_matvec.cl.h"

static const char TOO_MANY_REGISTERS[] = "it needs more registers than the device has";

/* An item has at most 255, a group 65,536, and addresses take some. */
static bool registers_suffice(const nninfer_stage_plan *plan, const nninfer_tile *tile) {
    return plan->registers + 24 <= nninfer_min(255, 65536 / tile->items);
}

enum { GEMM_ITEM_LINES = DENSE_DEPTH + 1, GEMM_ITEM_VECTORS, GEMM_CHUNK, GEMM_COPY_X, GEMM_COPY_W, GEMM_AHEAD };
enum { COLUMN_CHOICES = 8 };

static const char *plan_gemm(const nninfer_node *node, const nninfer_tile *tile, int variant,
                             nninfer_stage_plan *plan) {
    if (!tile->target->cooperative)
        return "it is shaped for a GPU";
    int64_t across = (int64_t)1 << dense_digit(&variant, COLUMN_CHOICES);
    int64_t item_vectors = 1 + dense_digit(&variant, 2), chunk = 8 << dense_digit(&variant, 3);
    int route = dense_digit(&variant, 3);
    bool copy_w = route == 1, ahead = route == 2;
    dense_sizes sizes = dense_sizes_of(node);
    int64_t lines = tile->rows * sizes.lines, down = tile->items / across;
    int64_t panel = 4 * across * item_vectors;
    if (down == 0 || down > lines || (panel >= 2 * sizes.units && panel > 4))
        return "its block does not suit the tile";
    if (chunk >= 2 * sizes.inputs && chunk > 8)
        return "its chunk is longer than the input";
    int64_t item_lines = nninfer_min(nninfer_ceil_div(lines, down), sizes.lines == 1 ? 16 : 8);
    int64_t block_lines = item_lines * down, chunks = nninfer_ceil_div(sizes.inputs, chunk);
    int64_t blocks = nninfer_ceil_div(lines, block_lines) * nninfer_ceil_div(sizes.units, panel);
    bool copy_x = !tile->input_on_chip || sizes.lines > 1;
    int64_t x_loads = copy_x ? nninfer_ceil_div(block_lines * chunk / 4, tile->items) : 0;
    int64_t w_loads = copy_w ? nninfer_ceil_div(panel * chunk / 4, tile->items) : 0;
    plan->registers =
        (int)(4 * (item_lines * (item_vectors + 1) + item_vectors * (ahead ? 5 : 1) + x_loads + w_loads));
    if (!registers_suffice(plan, tile))
        return TOO_MANY_REGISTERS;

    dense_plan_panels(&sizes, panel, chunks * chunk, panel, plan);
    plan->knobs[GEMM_ITEM_LINES] = item_lines;
    plan->knobs[GEMM_ITEM_VECTORS] = item_vectors;
    plan->knobs[GEMM_CHUNK] = chunk;
    plan->knobs[GEMM_COPY_X] = copy_x;
    plan->knobs[GEMM_COPY_W] = copy_w;
    plan->knobs[GEMM_AHEAD] = ahead;
    plan->parts = tile->alone ? blocks : 1;
    plan->in_place = blocks == 1 && !tile->alone;
    plan->scratch_floats = 2 * (copy_x * block_lines * (chunk + 4) + copy_w * chunk * panel);

    double steps = (double)(chunks * (tile->alone ? 1 : blocks));
    double sums = (double)(4 * item_lines * item_vectors);
    double reads = (double)item_lines / 4 + (double)item_vectors * (copy_w ? 1 : 2);
    double step = (double)chunk * (sums + 3 * reads) + 12 * (double)(x_loads + w_loads) + 8;
    plan->operations = tile->items * steps * (step + 3 * sums / (double)chunks);
    plan->bytes =
        steps * (double)(chunk * (panel + !tile->input_on_chip * block_lines)) * sizeof(float);
    plan->waits = steps * (copy_w || ahead ? 0.5 : (double)chunk / 8) + steps / (double)chunks;
    plan->barriers = copy_x || copy_w ? steps : 1;
    return NULL;
}

const nninfer_stage dense_gpu_gemm = {
    .name = "gemm",
    .source = gpu_gemm_cl,
    .knobs = {"PANEL", "DEPTH", "ITEM_LINES", "ITEM_VECTORS", "CHUNK", "COPY_X", "COPY_W", "AHEAD"},
    .layout_knobs = DENSE_LAYOUT_KNOBS,
    .variants = COLUMN_CHOICES * 2 * 3 * 3,
    .plan = plan_gemm,
    .define = dense_define,
    .pack = dense_pack,
};

enum { MATVEC_BLOCK_LINES = DENSE_DEPTH + 1, MATVEC_HELPERS, MATVEC_COPY_X, MATVEC_BATCH };
enum { MATVEC_PANEL_CHOICES = 9 };

static const char *plan_matvec(const nninfer_node *node, const nninfer_tile *tile, int variant,
                               nninfer_stage_plan *plan) {
    if (!tile->target->cooperative)
        return "it is shaped for a GPU";
    dense_sizes sizes = dense_sizes_of(node);
    int64_t across = (int64_t)1 << dense_digit(&variant, MATVEC_PANEL_CHOICES), panel = 4 * across, split = tile->items / across;
    if (split == 0 || (panel >= 2 * sizes.units && panel > 4))
        return "its panel does not suit the group";
    int64_t lines = tile->rows * sizes.lines;
    int64_t block_lines = nninfer_min(lines, 8), turns = nninfer_ceil_div(sizes.inputs, split);
    int64_t blocks = nninfer_ceil_div(lines, block_lines) * nninfer_ceil_div(sizes.units, panel);
    int64_t longest = 4 << dense_digit(&variant, 3);
    int64_t batch = nninfer_ceil_div(turns, nninfer_ceil_div(turns, longest));
    if (longest > 4 && turns <= longest / 2)
        return "its batch is longer than the input";
    plan->registers = (int)(4 * (block_lines + (turns > batch ? 2 : 1) * batch));
    if (!registers_suffice(plan, tile))
        return TOO_MANY_REGISTERS;
    int64_t sharers = nninfer_min(split, sizes.inputs), helpers = 1;
    while (sharers > 16 && helpers * helpers < sharers &&
           helpers * block_lines * panel < tile->items)
        helpers *= 2;
    int64_t sum_floats = 4 * block_lines * tile->items, x_floats = block_lines * sizes.inputs;
    bool copy_x =
        !tile->input_on_chip && lines == block_lines && across > 1 &&
        (sum_floats + x_floats) * (int64_t)sizeof(float) < tile->target->local_bytes * 3 / 4;

    dense_plan_panels(&sizes, panel, sizes.inputs, panel, plan);
    plan->knobs[MATVEC_BLOCK_LINES] = block_lines;
    plan->knobs[MATVEC_HELPERS] = helpers;
    plan->knobs[MATVEC_COPY_X] = copy_x;
    plan->knobs[MATVEC_BATCH] = batch;
    plan->parts = tile->alone ? blocks : 1;
    plan->scratch_floats = sum_floats + copy_x * x_floats;

    double rounds = tile->alone ? 1 : (double)blocks;
    double adding = (double)nninfer_ceil_div(block_lines * panel * helpers, tile->items) *
                    (4 * (double)sharers / (double)helpers + 2 * (double)helpers);
    plan->operations = rounds * tile->items *
                       ((double)(turns * (8 * block_lines + 4) + 4 * block_lines) + adding + 20);
    plan->bytes =
        (rounds * (double)(panel * sizes.inputs) + !tile->input_on_chip * (double)x_floats) *
        sizeof(float);
    plan->waits = rounds * (double)nninfer_ceil_div(turns, batch) + copy_x;
    plan->barriers = rounds * (helpers > 1 ? 3 : 2) + copy_x;
    return NULL;
}

const nninfer_stage dense_gpu_matvec = {
    .name = "matvec",
    .source = gpu_matvec_cl,
    .knobs = {"PANEL", "DEPTH", "BLOCK_LINES", "HELPERS", "COPY_X", "BATCH"},
    .layout_knobs = DENSE_LAYOUT_KNOBS,
    .variants = MATVEC_PANEL_CHOICES * 3,
    .plan = plan_matvec,
    .define = dense_define,
    .pack = dense_pack,
};
