/* Planning the products for a GPU, whose vectors have four lanes. */
#include "layers/common/nodes.h"
#include "layers/product/product.h"

#include "kernels/gpu_gemm.cl.h"
#include "kernels/gpu_matvec.cl.h"
#include "kernels/operand.cl.h"

#include <math.h>

/* An item has at most 255, a group 65,536, and addresses take some. */
const char *product_refuse_registers(const nninfer_stage_plan *plan, const nninfer_tile *tile) {
    return plan->registers + 24 > nninfer_min(255, 65536 / tile->items)
               ? "it needs more registers than the device has"
               : NULL;
}

bool product_weights_stay_cached(const nninfer_stage_plan *plan, const nninfer_tile *tile) {
    return plan->packed_bytes[PRODUCT_WEIGHT] < tile->target->local_bytes / 2 &&
           tile->tiles > 8 * (int64_t)tile->target->compute_units;
}

enum {
    GEMM_ITEM_LINES = PRODUCT_KNOBS,
    GEMM_ITEM_VECTORS,
    GEMM_CHUNK,
    GEMM_COPY_X,
    GEMM_COPY_W,
    GEMM_AHEAD
};
enum { COLUMN_CHOICES = 8 };

/* The factors here and in cost_matvec are instruction slots, fitted to timings of many shapes. */
static void cost_gemm(const product_sizes *sizes, const nninfer_tile *tile, double blocks,
                      double x_loads, double w_loads, nninfer_stage_plan *plan) {
    const int64_t *knobs = plan->knobs;
    double chunk = (double)knobs[GEMM_CHUNK], chunks = (double)knobs[PRODUCT_DEPTH] / chunk;
    double lines = (double)knobs[GEMM_ITEM_LINES], vectors = (double)knobs[GEMM_ITEM_VECTORS];
    double sums = 4 * lines * vectors;
    bool cached = product_weights_stay_cached(plan, tile);
    double arithmetic = chunk * sums * (knobs[GEMM_ITEM_LINES] % 4 ? 1 : 0.92);
    double loads = chunk * (lines / 4 + vectors * (knobs[GEMM_COPY_W] || cached ? 5.6 : 21)) +
                   x_loads * ((sizes->segment % 4 ? 130 : 20) + 10 * sizes->gathers) + w_loads * 20;
    plan->operations = tile->items * blocks *
                       (chunks * (fmax(arithmetic, loads) + fmin(arithmetic, loads) / 2 +
                                  (x_loads + w_loads > 0 ? 33 : 8)) +
                        18 * sums);
    plan->bytes =
        blocks * chunks * sizeof(float) *
        (chunk * (double)knobs[PRODUCT_PANEL] + !tile->input_on_chip * x_loads * 4 * tile->items);
    double uncached_waits = knobs[GEMM_AHEAD] ? 0.1 : 0.22; /* for each input */
    double waits = knobs[GEMM_COPY_W] ? 0.2 : chunk * (cached ? 0.01 : uncached_waits);
    plan->waits = blocks * (1 + chunks * waits);
    plan->barriers = x_loads + w_loads > 0 ? blocks * chunks : 1;
}

static const char *plan_gemm(const nninfer_node *node, const nninfer_tile *tile, int variant,
                             nninfer_stage_plan *plan) {
    int64_t across = (int64_t)1 << product_digit(&variant, COLUMN_CHOICES);
    int64_t item_vectors = 1 + product_digit(&variant, 2), chunk = 8 << product_digit(&variant, 3);
    int route = product_digit(&variant, 3);
    bool copy_w = route == 1, ahead = route == 2;
    product_sizes sizes = product_sizes_of(node);
    int64_t lines = tile->rows * sizes.lines, down = tile->items / across;
    int64_t panel = 4 * across * item_vectors;
    if (down == 0 || down > lines || (panel >= 2 * sizes.units && panel > 4))
        return "its block does not suit the tile";
    bool copy_x = !tile->input_on_chip || sizes.lines > 1 || sizes.gathers;
    if (ahead && down > 4)
        return "too many items would each fetch the same weights";
    if (chunk > 8 && (chunk >= 2 * sizes.inputs || !(copy_x || copy_w || ahead)))
        return "a longer chunk would gain nothing";
    int64_t item_lines =
        nninfer_min(nninfer_ceil_div(lines, down), down == 1 ? 16 / item_vectors : 8);
    int64_t block_lines = item_lines * down, chunks = nninfer_ceil_div(sizes.inputs, chunk);
    int64_t blocks = nninfer_ceil_div(lines, block_lines) * nninfer_ceil_div(sizes.units, panel);
    int64_t x_loads = copy_x ? nninfer_ceil_div(block_lines * chunk / 4, tile->items) : 0;
    int64_t w_loads = copy_w ? nninfer_ceil_div(panel * chunk / 4, tile->items) : 0;
    bool by_input = item_lines % 4 == 0;
    int64_t operands = (by_input ? item_lines / 4 : item_lines) + item_vectors * (ahead ? 5 : 1);
    /* In a long chunk the compiler reads further ahead, and keeps more. */
    plan->registers = (int)(4 * (item_lines * item_vectors + operands + x_loads + w_loads) + chunk);
    plan->registers += sizes.gathers ? 3 * (int)x_loads : 0;
    plan->registers += is_long_sum(sizes.inputs) ? (int)(4 * item_lines * item_vectors) : 0;
    const char *refusal = product_refuse_groups(&sizes, tile, panel);
    refusal = refusal ? refusal : product_refuse_registers(plan, tile);
    if (refusal)
        return refusal;

    product_plan_panels(&sizes, tile, panel, chunks * chunk, panel, plan);
    plan->knobs[GEMM_ITEM_LINES] = item_lines;
    plan->knobs[GEMM_ITEM_VECTORS] = item_vectors;
    plan->knobs[GEMM_CHUNK] = chunk;
    plan->knobs[GEMM_COPY_X] = copy_x;
    plan->knobs[GEMM_COPY_W] = copy_w;
    plan->knobs[GEMM_AHEAD] = ahead;
    plan->parts = tile->alone ? blocks : 1;
    plan->in_place = blocks == 1 && !tile->alone;
    plan->prefers_transposed = by_input && !copy_x && lines % block_lines == 0;
    int64_t x_floats = by_input ? chunk * (block_lines + 4) : block_lines * (chunk + 4);
    plan->scratch_floats = 2 * (copy_x * x_floats + copy_w * chunk * panel);

    cost_gemm(&sizes, tile, (double)(tile->alone ? 1 : blocks), (double)x_loads, (double)w_loads,
              plan);
    return NULL;
}

const nninfer_stage product_gpu_gemm = {
    .name = "gemm",
    .source = gpu_gemm_cl,
    .library = operand_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "ITEM_LINES", "ITEM_VECTORS", "CHUNK", "COPY_X", "COPY_W",
              "AHEAD"},
    .layout_knobs = PRODUCT_LAYOUT_KNOBS,
    .variants = COLUMN_CHOICES * 2 * 3 * 3,
    .groups = NNINFER_GROUPS_COOPERATIVE,
    .plan = plan_gemm,
    .define = product_define,
    .pack = product_pack,
};

enum {
    MATVEC_BLOCK_LINES = PRODUCT_KNOBS,
    MATVEC_HELPERS,
    MATVEC_COPY_X,
    MATVEC_BATCH,
    MATVEC_SKIP
};
enum { MATVEC_PANEL_CHOICES = 9 };

static void cost_matvec(const product_sizes *sizes, const nninfer_tile *tile, double blocks,
                        double batches, double sharers, nninfer_stage_plan *plan) {
    const int64_t *knobs = plan->knobs;
    double lines = (double)knobs[MATVEC_BLOCK_LINES], helpers = (double)knobs[MATVEC_HELPERS];
    double batch = (double)knobs[MATVEC_BATCH], copies = (double)knobs[MATVEC_COPY_X];
    double sums = lines * (double)knobs[PRODUCT_PANEL] / tile->items;
    double additions = ceil(sums * helpers) * sharers / helpers + ceil(sums) * helpers;
    plan->operations =
        tile->items * blocks * (batches * batch * (11.4 * lines + 5.5) + 9 * additions + 15);
    plan->bytes = (double)sizes->inputs * sizeof(float) *
                  (blocks * (double)(knobs[PRODUCT_PANEL] >> knobs[PRODUCT_HALF]) +
                   !tile->input_on_chip * lines);
    /* In a large group, some items compute while others wait. */
    plan->waits = blocks * batches * 1.2 * fmin(1, 256.0 / tile->items) + copies;
    if (knobs[MATVEC_SKIP]) {
        plan->operations *= 1.2;
        plan->waits += 1;
        plan->skipped_bytes = (1 - PRODUCT_KEPT) * (double)plan->packed_bytes[PRODUCT_WEIGHT];
        plan->bytes *= PRODUCT_KEPT;
    }
    plan->barriers = blocks * (helpers > 1 ? 3 : 2) + copies;
}

static const char *plan_matvec(const nninfer_node *node, const nninfer_tile *tile, int variant,
                               nninfer_stage_plan *plan) {
    product_sizes sizes = product_sizes_of(node);
    int64_t across = (int64_t)1 << product_digit(&variant, MATVEC_PANEL_CHOICES),
            panel = 4 * across, split = tile->items / across;
    if (split == 0 || (panel >= 2 * sizes.units && panel > 4))
        return "its panel does not suit the group";
    int64_t lines = tile->rows * sizes.lines;
    int64_t block_lines = nninfer_min(lines, 8), turns = nninfer_ceil_div(sizes.inputs, split);
    int64_t blocks = nninfer_ceil_div(lines, block_lines) * nninfer_ceil_div(sizes.units, panel);
    int64_t longest = 4 << product_digit(&variant, 3);
    int64_t batch = nninfer_ceil_div(turns, nninfer_ceil_div(turns, longest));
    bool skip = product_digit(&variant, 2);
    if (skip && (!tile->alone || lines > 1 || panel < 16 || !product_input_often_zero(node)))
        return "there are no whole runs of weights to skip";
    if (longest > 4 && turns <= longest / 2)
        return "its batch is longer than the input";
    plan->registers = (int)(4 * (block_lines + (turns > batch ? 2 : 1) * batch));
    const char *refusal = product_refuse_registers(plan, tile);
    if (refusal)
        return refusal;
    int64_t sharers = nninfer_min(split, sizes.inputs), helpers = 1;
    while (sharers > 16 && helpers * helpers < sharers &&
           helpers * block_lines * panel < tile->items)
        helpers *= 2;
    int64_t sum_floats = 4 * block_lines * tile->items, x_floats = block_lines * sizes.inputs;
    bool copy_x =
        !tile->input_on_chip && lines == block_lines && across > 1 &&
        (sum_floats + x_floats) * (int64_t)sizeof(float) < tile->target->local_bytes * 3 / 4;

    product_plan_panels(&sizes, tile, panel, sizes.inputs, panel, plan);
    plan->knobs[MATVEC_BLOCK_LINES] = block_lines;
    plan->knobs[MATVEC_HELPERS] = helpers;
    plan->knobs[MATVEC_COPY_X] = copy_x;
    plan->knobs[MATVEC_BATCH] = batch;
    plan->knobs[MATVEC_SKIP] = skip;
    plan->parts = tile->alone ? blocks : 1;
    plan->scratch_floats = sum_floats + copy_x * x_floats;

    cost_matvec(&sizes, tile, (double)(tile->alone ? 1 : blocks),
                (double)nninfer_ceil_div(turns, batch), (double)sharers, plan);
    return NULL;
}

static void define_matvec(const nninfer_node *node, const nninfer_stage_plan *plan,
                          nninfer_macros *macros) {
    product_define(node, plan, macros);
    nninfer_define_int(macros, "SKIP_ZEROS",
                       plan->knobs[MATVEC_SKIP] && nninfer_is_finite(node->inputs[PRODUCT_WEIGHT]));
}

const nninfer_stage product_gpu_matvec = {
    .name = "matvec",
    .source = gpu_matvec_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "BLOCK_LINES", "HELPERS", "COPY_X", "BATCH", "SKIP"},
    .layout_knobs = PRODUCT_LAYOUT_KNOBS,
    .variants = MATVEC_PANEL_CHOICES * 3 * 2,
    .groups = NNINFER_GROUPS_COOPERATIVE,
    .plan = plan_matvec,
    .define = define_matvec,
    .pack = product_pack,
};
