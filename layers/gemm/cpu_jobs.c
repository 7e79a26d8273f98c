#include "layers/gemm/cpu_jobs.h"

#include "layers/gemm/gemm.h"

#include <math.h>

enum { JOB_BYTES = 320 << 10 }; /* about half of the second-level cache */

const char *gemm_choose_block(const nninfer_tile *tile, int64_t all_lines, int64_t units,
                              int *variant, int64_t *lines, int64_t *panel) {
    static const int64_t SHAPES[BLOCK_SHAPES][2] = {{6, 2}, {5, 2}, {4, 3}, {12, 1},
                                                    {6, 4}, {7, 3}, {12, 2}};
    const nninfer_target *target = tile->target;
    const int64_t *shape = SHAPES[gemm_digit(variant, BLOCK_SHAPES)];
    int64_t vectors = nninfer_min(shape[1], nninfer_ceil_div(units, target->vector));
    *lines = nninfer_min(shape[0], all_lines);
    *panel = vectors * target->vector;
    if (*lines * vectors + vectors + 1 > target->vector_registers)
        return "it needs more registers than the device has";
    return *variant != CUT_LINES && !tile->alone
               ? "only a dispatch of its own is cut for other units"
               : NULL;
}

double gemm_block_operations(double lines, double vectors, double inputs, double chunks) {
    double sums = lines * vectors, loads = lines + vectors;
    return inputs * (fmax(fmax(sums, loads), 9.6) + loads / 16) + chunks * (2 * sums + 30);
}

int64_t gemm_job_room(const nninfer_tile *tile) {
    return nninfer_min(JOB_BYTES, tile->target->local_bytes / (tile->alone ? 1 : 4)) / 4;
}

/* How many pieces, from `pieces` up, make the dispatch's groups a multiple of the compute units. */
static int64_t spread(const nninfer_tile *tile, int64_t pieces, int64_t other_pieces) {
    int64_t units = tile->target->compute_units, others = other_pieces * tile->tiles;
    while (tile->alone && pieces * others % units && pieces * others < 16 * units)
        pieces++;
    return pieces;
}

gemm_cut gemm_cut_jobs(const nninfer_tile *tile, int64_t blocks, int64_t block_floats,
                       int64_t panel_jobs, int64_t groups, int cut) {
    int64_t line_jobs =
        nninfer_ceil_div(blocks, nninfer_max(gemm_job_room(tile) / block_floats, 1));
    if (cut == CUT_LINES)
        line_jobs = spread(tile, line_jobs, panel_jobs * groups);
    else if (cut == CUT_BOTH)
        line_jobs = nninfer_max(2 * line_jobs, (int64_t)sqrt(tile->target->compute_units));
    if (cut != CUT_LINES)
        panel_jobs = spread(tile, panel_jobs, line_jobs * groups);
    return (gemm_cut){nninfer_ceil_div(blocks, line_jobs), panel_jobs};
}
