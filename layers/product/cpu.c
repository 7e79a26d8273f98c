/* Planning the products for a CPU. */
#include "layers/product/product.h"

#include "kernels/cpu_sparse.cl.h"
#include "kernels/cpu_stream.cl.h"
#include "kernels/cpu_tiles.cl.h"

#include <math.h>

/* Sums that must be in flight to keep two FMA units of four cycles busy. */
enum { CHAINS = 8 };

static int64_t parts_for(const nninfer_tile *tile, int64_t pieces) {
    int64_t units = tile->target->compute_units;
    return tile->alone && tile->tiles % units && tile->tiles < 4 * units
               ? nninfer_min(pieces, units)
               : 1;
}

/* Every panel rereads the input, which costs once that outgrows a core's own cache. */
static double input_traffic(const product_sizes *sizes, const nninfer_tile *tile, double panels) {
    double bytes = (double)(tile->rows * sizes->lines * sizes->inputs) * sizeof(float);
    return bytes *
           (bytes > (double)tile->target->local_bytes / 2 ? panels / 2 : !tile->input_on_chip);
}

enum { TILES_LINES = PRODUCT_KNOBS, TILES_SPLIT };

enum { FIRST_CACHE_BYTES = 32 << 10 };

static double block_operations(const nninfer_tile *tile, int64_t inputs, int64_t lines,
                               int64_t vectors, int64_t split) {
    double sums = (double)(lines * vectors);
    double step = fmax(fmax(sums, (double)(lines + vectors)), 1.2 * CHAINS / (double)split);
    if (tile->rows > 1 && inputs * vectors * tile->target->vector * 4 > FIRST_CACHE_BYTES)
        step = fmax(step, 3.5 * (double)vectors); /* each block fetches the panel again */
    return (double)inputs * (step + (double)(lines + vectors) / 16) + 3 * sums + 20;
}

static const char *plan_tiles(const nninfer_node *node, const nninfer_tile *tile, int variant,
                              nninfer_stage_plan *plan) {
    static const int64_t shapes[][2] = {{1, 8}, {2, 4}, {4, 3}, {6, 2}, {4, 2},
                                        {8, 1}, {4, 4}, {6, 4}, {8, 3}, {12, 2}};
    const nninfer_target *target = tile->target;
    product_sizes sizes = product_sizes_of(node);
    int64_t all_vectors = nninfer_ceil_div(sizes.units, target->vector);
    int64_t all_lines = tile->rows * sizes.lines;
    int64_t lines = shapes[variant][0], vectors = nninfer_min(shapes[variant][1], all_vectors);
    if (lines > all_lines)
        return "the tile has too few rows";
    if (lines * vectors + nninfer_min(lines, vectors) + 1 > target->vector_registers)
        return "it needs more registers than the device has";
    int64_t split = nninfer_max(1, nninfer_min(CHAINS / (lines * vectors), sizes.inputs / 4));
    product_plan_panels(&sizes, tile, vectors * target->vector, sizes.inputs, target->vector, plan);
    plan->knobs[TILES_LINES] = lines;
    plan->knobs[TILES_SPLIT] = split;

    int64_t panels = nninfer_ceil_div(all_vectors, vectors), last = all_vectors % vectors;
    plan->parts = parts_for(tile, panels);
    double share = (double)nninfer_ceil_div(panels, plan->parts) / (double)panels;
    int64_t whole_panels = all_vectors / vectors;
    plan->operations =
        share * (double)nninfer_ceil_div(all_lines, lines) *
        ((double)whole_panels * block_operations(tile, sizes.inputs, lines, vectors, split) +
         (last ? block_operations(tile, sizes.inputs, lines, last, split) : 0));
    plan->bytes = share * (double)plan->packed_bytes[PRODUCT_WEIGHT] +
                  input_traffic(&sizes, tile, share * (double)panels);
    return NULL;
}

const nninfer_stage product_cpu_tiles = {
    .name = "tiles",
    .source = cpu_tiles_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "BLOCK_LINES", "SPLIT"},
    .layout_knobs = PRODUCT_LAYOUT_KNOBS,
    .variants = 10,
    .groups = NNINFER_GROUPS_SINGLE,
    .plan = plan_tiles,
    .define = product_define,
    .pack = product_pack,
};

/* Sums for this many units stay in the first-level cache. */
enum { STREAM_PANEL = 2048 };

static const char *plan_stream(const nninfer_node *node, const nninfer_tile *tile, int variant,
                               nninfer_stage_plan *plan) {
    const nninfer_target *target = tile->target;
    product_sizes sizes = product_sizes_of(node);
    if (!product_sums_suit(&sizes, 1))
        return PRODUCT_TOO_LONG;
    int64_t vectors = nninfer_ceil_div(sizes.units, target->vector);
    plan->parts = parts_for(tile, vectors);
    int64_t panels = nninfer_round_up(nninfer_ceil_div(sizes.units, STREAM_PANEL), plan->parts);
    int64_t panel = nninfer_ceil_div(vectors, panels) * target->vector;
    product_plan_panels(&sizes, tile, panel, sizes.inputs, target->vector, plan);
    plan->scratch_floats = panel + sizes.inputs + 1;

    double lines = (double)(tile->rows * sizes.lines),
           kept = product_input_often_zero(node) ? PRODUCT_KEPT : 1;
    double share = kept / (double)plan->parts;
    plan->operations =
        lines * (double)sizes.inputs * (4 + share * (1.5 * (double)vectors + 6 * (double)panels));
    plan->skipped_bytes = (1 - kept) * (double)plan->packed_bytes[PRODUCT_WEIGHT] / lines;
    plan->bytes = lines * share * (double)plan->packed_bytes[PRODUCT_WEIGHT];
    return NULL;
}

static void define_skipping(const nninfer_node *node, const nninfer_stage_plan *plan,
                            nninfer_macros *macros) {
    product_define(node, plan, macros);
    nninfer_define_int(macros, "SKIP_ZEROS", nninfer_is_finite(node->inputs[PRODUCT_WEIGHT]));
}

const nninfer_stage product_cpu_stream = {
    .name = "stream",
    .source = cpu_stream_cl,
    .knobs = {"PANEL", "DEPTH", "HALF"},
    .layout_knobs = PRODUCT_LAYOUT_KNOBS,
    .groups = NNINFER_GROUPS_SINGLE,
    .plan = plan_stream,
    .define = define_skipping,
    .pack = product_pack,
};

enum { SPARSE_CHUNK = PRODUCT_KNOBS };
enum { SPARSE_MAX_CHUNK = 64 }; /* a bit for each in a ulong */

static const char *plan_sparse(const nninfer_node *node, const nninfer_tile *tile, int variant,
                               nninfer_stage_plan *plan) {
    const nninfer_target *target = tile->target;
    product_sizes sizes = product_sizes_of(node);
    if (!product_sums_suit(&sizes, 1))
        return PRODUCT_TOO_LONG;
    int64_t all_vectors = nninfer_ceil_div(sizes.units, target->vector);
    int64_t vectors = nninfer_min(CHAINS + 4 * variant, all_vectors),
            panel = vectors * target->vector;
    int64_t chunk = panel * SPARSE_MAX_CHUNK * (int64_t)sizeof(float) > FIRST_CACHE_BYTES * 3 / 4
                        ? SPARSE_MAX_CHUNK / 2
                        : SPARSE_MAX_CHUNK;
    int64_t lines = tile->rows * sizes.lines, chunks = nninfer_ceil_div(sizes.inputs, chunk);
    int64_t panels = nninfer_ceil_div(all_vectors, vectors),
            last = all_vectors - (panels - 1) * vectors;
    product_plan_panels(&sizes, tile, panel, sizes.inputs, target->vector, plan);
    plan->knobs[SPARSE_CHUNK] = chunk;
    plan->parts = parts_for(tile, panels);
    plan->scratch_floats = lines * ((chunks > 1 ? panel : 0) + chunks * 2);

    double kept = product_input_often_zero(node) ? PRODUCT_KEPT : 1;
    double share = (double)nninfer_ceil_div(panels, plan->parts) / (double)panels;
    double per_input = (double)((panels - 1) * (vectors + 1) + nninfer_max(last + 1, CHAINS));
    double per_chunk = share * (double)(2 * all_vectors + 20 * panels) + 30;
    plan->operations = (double)lines * (share * kept * (double)sizes.inputs * per_input +
                                        (double)chunks * per_chunk);
    plan->bytes = share * (double)plan->packed_bytes[PRODUCT_WEIGHT] * (lines > 1 ? 1 : kept) +
                  input_traffic(&sizes, tile, share * (double)panels);
    return NULL;
}

const nninfer_stage product_cpu_sparse = {
    .name = "sparse",
    .source = cpu_sparse_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "CHUNK"},
    .layout_knobs = PRODUCT_LAYOUT_KNOBS,
    .variants = 2,
    .groups = NNINFER_GROUPS_SINGLE,
    .plan = plan_sparse,
    .define = define_skipping,
    .pack = product_pack,
};
