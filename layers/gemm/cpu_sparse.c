/* The stage `sparse`: a GEMM on a CPU that adds only the weights of nonzero inputs. */
#include "layers/gemm/cpu.h"

#include "layers/gemm/cpu_jobs.h"
#include "layers/gemm/cpu_sparse.cl.h"
#include "layers/gemm/lane_bits.cl.h"

#include <math.h>

enum { CHUNK = GEMM_KNOBS, JOB_LINES, PANEL_JOBS };
enum { MAX_CHUNK = 64 }; /* a bit for each in a ulong */

static const int64_t PANEL_VECTORS[] = {8, 12, 4, 6};
enum { SHAPES = sizeof PANEL_VECTORS / sizeof *PANEL_VECTORS };

static int64_t chunks_of(const gemm_sizes *sizes, const nninfer_stage_plan *plan) {
    return sizes->k / sizes->segment * nninfer_ceil_div(sizes->segment, plan->knobs[CHUNK]);
}

/* Every panel rereads a job's inputs, so they stay in the second-level cache with its scratch. Long
 * lines do not, or too few of them would share the weights. */
static void plan_jobs(const gemm_sizes *sizes, const nninfer_tile *tile, bool cuts_lines,
                      nninfer_stage_plan *plan) {
    enum { MOST_KEPT = 400 };
    int64_t *knobs = plan->knobs, lines = tile->rows * sizes->m, chunks = chunks_of(sizes, plan);
    int64_t scratch = (chunks > 1 ? knobs[GEMM_PANEL] : 0) + 2 * chunks + 1;
    int64_t floats = scratch + nninfer_min(tile->alone ? sizes->run : 0, MOST_KEPT);
    knobs[JOB_LINES] = cuts_lines ? gemm_cut_jobs(tile, lines, floats, 1, 1, CUT_LINES).blocks
                                  : gemm_even_piece(lines, gemm_job_room(tile) / floats);
    knobs[PANEL_JOBS] =
        cuts_lines ? 1 : parts_for(tile, nninfer_ceil_div(sizes->n, knobs[GEMM_PANEL]));
    plan->parts = cuts_lines ? nninfer_ceil_div(lines, knobs[JOB_LINES]) : knobs[PANEL_JOBS];
    plan->scratch_floats = knobs[JOB_LINES] * scratch;
}

/* For one input of one line. Each weight is a load, and a few sums wait for each other. */
static double input_operations(const nninfer_target *target, int64_t vectors) {
    /* Four sums fill Zen 4's one unit for the widest vectors, and half of two units elsewhere. */
    return 0.7 + (double)nninfer_max(vectors, target->vector == 16 ? CHAINS / 2 : CHAINS);
}

static void cost(const nninfer_node *node, const nninfer_tile *tile, nninfer_stage_plan *plan) {
    const nninfer_target *target = tile->target;
    gemm_sizes sizes = gemm_sizes_of(node);
    const int64_t *knobs = plan->knobs;
    int64_t vectors = knobs[GEMM_PANEL] / target->vector;
    int64_t all_vectors = nninfer_ceil_div(sizes.n, target->vector);
    int64_t panels = nninfer_ceil_div(all_vectors, vectors);
    double share = (double)nninfer_ceil_div(panels, knobs[PANEL_JOBS]) / (double)panels;
    double lines =
        plan->parts > knobs[PANEL_JOBS] ? (double)knobs[JOB_LINES] : (double)(tile->rows * sizes.m);
    double kept = gemm_input_often_zero(node) ? GEMM_KEPT : 1, inputs = (double)sizes.k;
    double per_input = (double)(panels - 1) * input_operations(target, vectors) +
                       input_operations(target, all_vectors - (panels - 1) * vectors);
    double per_chunk = share * (double)(2 * all_vectors + 34 * panels) + 16;
    plan->operations =
        lines * (share * kept * inputs * per_input + (double)chunks_of(&sizes, plan) * per_chunk);
    plan->bytes = share * (double)plan->packed_bytes[GEMM_WEIGHT] *
                      (lines > 1 ? ceil(lines / (double)knobs[JOB_LINES]) : kept) +
                  (tile->input_on_chip ? 0 : lines * inputs * sizeof(float));
}

static const char *plan_sparse(const nninfer_node *node, const nninfer_tile *tile, int variant,
                               nninfer_stage_plan *plan) {
    const nninfer_target *target = tile->target;
    gemm_sizes sizes = gemm_sizes_of(node);
    int64_t vectors = PANEL_VECTORS[gemm_digit(&variant, SHAPES)];
    if (target->emitted)
        return NOT_EMITTED;
    if (!gemm_sums_suit(&sizes, 1))
        return GEMM_TOO_LONG;
    if (variant && !tile->alone)
        return "only a dispatch of its own is cut for other units";
    if (sizes.group_units < sizes.n ||
        (sizes.gathers && !nninfer_is_finite(node->inputs[GEMM_WEIGHT])))
        return "it takes one group, and skips padding, which needs finite weights";
    int64_t panel =
        nninfer_min(vectors * target->vector, nninfer_round_up(sizes.n, target->vector));
    gemm_plan_panels(&sizes, tile, panel, sizes.k, target->vector, plan);
    plan->knobs[CHUNK] = panel * MAX_CHUNK * (int64_t)sizeof(float) > FIRST_CACHE_BYTES * 3 / 4
                             ? MAX_CHUNK / 2
                             : MAX_CHUNK;
    plan_jobs(&sizes, tile, variant, plan);
    cost(node, tile, plan);
    return NULL;
}

const nninfer_stage gemm_cpu_sparse = {
    .name = "sparse",
    .source = cpu_sparse_cl,
    .library = lane_bits_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "CHUNK", "JOB_LINES", "PANEL_JOBS"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .variants = 2 * SHAPES,
    .groups = NNINFER_GROUPS_SINGLE,
    .plan = plan_sparse,
    .define = gemm_define_skipping,
    .pack = gemm_pack,
};
