/* Planning a GEMM that a CPU takes in pieces which fit its caches. */
#include "layers/gemm/gemm.h"

#include "layers/gemm/cpu_blocks.cl.h"

#include <math.h>

enum { BLOCK_LINES = GEMM_KNOBS, CHUNK, X_STRIDE, JOB_LINES, JOB_PANELS };

/* A panel's chunk takes about half of the first-level cache, and a job half of the second. */
enum { CHUNK_BYTES = 20 << 10, JOB_BYTES = 320 << 10, MAX_JOB_UNITS = 512, CACHE_LINE_FLOATS = 16 };

static const int64_t SHAPES[][2] = {{6, 2}, {5, 2}, {4, 3}, {12, 1}, {6, 4}, {7, 3}, {12, 2}};
enum { SHAPE_COUNT = sizeof SHAPES / sizeof *SHAPES };
enum { CUT_LINES, CUT_PANELS, CUT_BOTH, CUT_COUNT };

/* The size of the fewest equal pieces of `count` that are at most `most`. */
static int64_t even_piece(int64_t count, int64_t most) {
    return nninfer_ceil_div(count, nninfer_ceil_div(count, nninfer_max(most, 1)));
}

/* Whole runs or segments if they are short, and else whole vectors. */
static int64_t chunk_of(const gemm_sizes *sizes, int64_t most) {
    int64_t piece = sizes->run <= most ? sizes->run : sizes->segment;
    if (piece <= most)
        return piece * even_piece(sizes->k / piece, most / piece);
    return nninfer_round_up(even_piece(piece, most), CACHE_LINE_FLOATS);
}

/* How many pieces, from `pieces` up, make the dispatch's groups a multiple of the compute units. */
static int64_t spread(const nninfer_tile *tile, int64_t pieces, int64_t other_pieces) {
    int64_t units = tile->target->compute_units, others = other_pieces * tile->tiles;
    while (tile->alone && pieces * others % units && pieces * others < 16 * units)
        pieces++;
    return pieces;
}

static void plan_jobs(const gemm_sizes *sizes, const nninfer_tile *tile, int cut,
                      nninfer_stage_plan *plan) {
    int64_t *knobs = plan->knobs, panel = knobs[GEMM_PANEL];
    int64_t room = nninfer_min(JOB_BYTES, tile->target->local_bytes / (tile->alone ? 1 : 4)) / 4;
    int64_t panels = nninfer_ceil_div(sizes->group_units, panel);
    int64_t blocks = nninfer_ceil_div(tile->rows * sizes->m, knobs[BLOCK_LINES]);
    int64_t groups = sizes->n / sizes->group_units;
    int64_t job_panels = even_piece(panels, nninfer_min(MAX_JOB_UNITS, room / 64) / panel);
    int64_t block_floats = knobs[BLOCK_LINES] * (knobs[X_STRIDE] + job_panels * panel);
    int64_t line_jobs = nninfer_ceil_div(blocks, nninfer_max(room / block_floats, 1));
    int64_t panel_jobs = nninfer_ceil_div(panels, job_panels);
    if (cut == CUT_LINES)
        line_jobs = spread(tile, line_jobs, panel_jobs * groups);
    else if (cut == CUT_BOTH)
        line_jobs = nninfer_max(2 * line_jobs, (int64_t)sqrt(tile->target->compute_units));
    if (cut != CUT_LINES)
        panel_jobs = spread(tile, panel_jobs, line_jobs * groups);
    job_panels = nninfer_ceil_div(panels, panel_jobs);
    while (groups > 1 && panels % job_panels)
        job_panels--;
    knobs[JOB_PANELS] = job_panels;
    knobs[JOB_LINES] = nninfer_ceil_div(blocks, line_jobs) * knobs[BLOCK_LINES];
}

static void cost_job(const gemm_sizes *sizes, const nninfer_tile *tile, nninfer_stage_plan *plan) {
    const int64_t *knobs = plan->knobs;
    double vector = tile->target->vector, inputs = (double)sizes->k;
    double block_lines = (double)knobs[BLOCK_LINES], vectors = (double)knobs[GEMM_PANEL] / vector;
    double lines = (double)knobs[JOB_LINES], panels = (double)knobs[JOB_PANELS];
    double sums = block_lines * vectors, loads = block_lines + vectors;
    double chunks = ceil(inputs / (double)knobs[CHUNK]);
    double block = inputs * (fmax(fmax(sums, loads), 9.6) + loads / 16) + chunks * (2 * sums + 30);
    double gather = 4 * inputs / vector + 20 * inputs / (double)sizes->run + 20 * chunks;
    plan->operations = lines * (panels * (block / block_lines + 4 * vectors) + gather);
    plan->bytes = 4 * inputs * (panels * vectors * vector / (1 << knobs[GEMM_HALF]) + lines);
}

static const char *plan_blocks(const nninfer_node *node, const nninfer_tile *tile, int variant,
                               nninfer_stage_plan *plan) {
    const nninfer_target *target = tile->target;
    gemm_sizes sizes = gemm_sizes_of(node);
    const int64_t *shape = SHAPES[gemm_digit(&variant, SHAPE_COUNT)];
    int64_t all_lines = tile->rows * sizes.m, lines = nninfer_min(shape[0], all_lines);
    int64_t vectors = nninfer_min(shape[1], nninfer_ceil_div(sizes.group_units, target->vector));
    int64_t panel = vectors * target->vector;
    if (lines * vectors + vectors + 1 > target->vector_registers)
        return "it needs more registers than the device has";
    if (!gemm_sums_suit(&sizes, 8))
        return GEMM_TOO_LONG;
    if (variant != CUT_LINES && !tile->alone)
        return "only a dispatch of its own is cut for other units";
    int64_t *knobs = plan->knobs;
    gemm_plan_panels(&sizes, tile, panel, sizes.k, panel, plan);
    knobs[BLOCK_LINES] = lines;
    knobs[CHUNK] =
        chunk_of(&sizes, nninfer_min(CHUNK_BYTES / 4 / panel, target->local_bytes / 256));
    knobs[X_STRIDE] = nninfer_round_up(knobs[CHUNK], CACHE_LINE_FLOATS) + CACHE_LINE_FLOATS;
    plan_jobs(&sizes, tile, variant, plan);
    int64_t job_units = knobs[JOB_PANELS] * panel;
    int64_t jobs =
        nninfer_ceil_div(all_lines, knobs[JOB_LINES]) * nninfer_ceil_div(sizes.n, job_units);
    plan->parts = tile->alone ? jobs : 1;
    plan->scratch_floats = knobs[JOB_LINES] * (knobs[X_STRIDE] + job_units);
    cost_job(&sizes, tile, plan);
    plan->operations *= (double)jobs / (double)plan->parts;
    plan->bytes *= (double)jobs / (double)plan->parts;
    return gemm_refuse_groups(&sizes, tile, job_units);
}

const nninfer_stage gemm_cpu_blocks = {
    .name = "blocks",
    .source = cpu_blocks_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "BLOCK_LINES", "CHUNK", "X_STRIDE", "JOB_LINES",
              "JOB_PANELS"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .variants = SHAPE_COUNT * CUT_COUNT,
    .groups = NNINFER_GROUPS_SINGLE,
    .plan = plan_blocks,
    .define = gemm_define,
    .pack = gemm_pack,
};
