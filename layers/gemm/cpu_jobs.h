/* For stages built on products.cl: the block of sums in registers, and jobs that fit the caches. */
#ifndef NN_LAYERS_GEMM_CPU_JOBS_H
#define NN_LAYERS_GEMM_CPU_JOBS_H

#include "nninfer/layer.h"

/* A variant is a shape of block, and then one of these. */
enum { CUT_LINES, CUT_PANELS, CUT_BOTH, CUT_COUNT };
enum { BLOCK_SHAPES = 7, CACHE_LINE_FLOATS = 16 };

/* Takes the shape from `variant`, and leaves the cut. Returns NULL, or why it cannot be had. */
const char *gemm_choose_block(const nninfer_tile *tile, int64_t all_lines, int64_t units,
                              int *variant, int64_t *lines, int64_t *panel);

double gemm_block_operations(double lines, double vectors, double inputs, double chunks);

/* The floats that a job may keep. */
int64_t gemm_job_room(const nninfer_tile *tile);

typedef struct {
    int64_t blocks;     /* of lines, in a job */
    int64_t panel_jobs; /* that share those lines, in each group of units */
} gemm_cut;

/* Cuts `blocks` to fit that room, and both them and `panel_jobs` to keep every core busy. */
gemm_cut gemm_cut_jobs(const nninfer_tile *tile, int64_t blocks, int64_t block_floats,
                       int64_t panel_jobs, int64_t groups, int cut);

/* The size of the fewest equal pieces of `count` that are at most `most`. */
static inline int64_t gemm_even_piece(int64_t count, int64_t most) {
    return nninfer_ceil_div(count, nninfer_ceil_div(count, nninfer_max(most, 1)));
}

/* With a gap, so that a block's lines fall in different sets of the cache. */
static inline int64_t gemm_line_stride(int64_t inputs) {
    return nninfer_round_up(inputs, CACHE_LINE_FLOATS) + CACHE_LINE_FLOATS;
}

#endif
