/* GEMM with a constant weight: Y = X W + bias, where X is M by K and W is K by N. This is the
 * planning, packing and kernels of every layer type that is one, such as dense and convolution.
 *
 * A "row" is always one of the batch, so a row of X or Y is a "line". A column of W is a "unit".
 * Stored tuning results name knobs, such as BLOCK_LINES, by those words. */
#ifndef NN_LAYERS_GEMM_H
#define NN_LAYERS_GEMM_H

#include "layers/gemm/formats.h"

enum { GEMM_X, GEMM_WEIGHT, GEMM_BIAS };

/* For one row of the batch. A line's K inputs come in segments, each a run in memory. */
typedef struct {
    int64_t m, n, k;
    int64_t segment;
    int64_t run; /* the inputs of segments that follow each other in memory, where all are there */
    /* Inputs that always follow each other in memory, from a multiple of their number: the run
     * where windows tile an image without padding, and else a segment. */
    int64_t aligned_run;
    int64_t group_units; /* neighbouring units that have the same inputs */
    bool gathers;        /* false if the lines simply follow each other in the input */
    const float *weight, *bias;
    int64_t input_stride, unit_stride; /* in the weight, whose segments are 1 apart */
    nninfer_storage storage;           /* of the weight; gemm_sizes_of fills it in */
} gemm_sizes;

typedef struct {
    nninfer_layer_type layer; /* first, so that a node's type leads here */
    gemm_sizes (*sizes)(const nninfer_node *node);
    /* For a type that gathers. Defines, for an unsigned line of a row and segment of it:
     *   X_HAS(line, segment)       0 if the segment is all zeros, and has no place in memory;
     *   X_AT(line, segment, unit)  where in the row it starts, for the group of `unit`. */
    void (*define_operand)(const nninfer_node *node, nninfer_macros *macros);
} gemm_type;

static inline gemm_sizes gemm_sizes_of(const nninfer_node *node) {
    gemm_sizes sizes = ((const gemm_type *)node->type)->sizes(node);
    sizes.storage = nninfer_storage_of(node->inputs[GEMM_WEIGHT]);
    return sizes;
}

static inline int64_t gemm_input_at(const gemm_sizes *sizes, int64_t input) {
    return input % sizes->segment * sizes->input_stride + input / sizes->segment;
}

/* For `infer`: checks the weight's type, and the bias. */
nninfer_status gemm_check_operands(const nninfer_node *node, int64_t units);

/* fold.c: a rewrite that folds arithmetic with constants into nodes of this type, whose units
 * must be their last axis by then. */
const nninfer_value *gemm_fold(nninfer_graph *graph, const nninfer_node *node,
                               const gemm_type *type);

/* factor.c: part of that rewrite, which takes the scales out of a quantised weight. */
const nninfer_value *gemm_factor(nninfer_graph *graph, const nninfer_node *node);

/* For a `sample`, so that `pairs` is checked: at these widths, both operands are to be bytes. */
static inline bool gemm_samples_integers(int64_t width) { return width == 257 || width == 102; }
void gemm_quantize_sample(nninfer_graph *graph, const nninfer_value **x,
                          const nninfer_value **weight);

/* ---- Stages ---- */

/* These take any GEMM. */
extern const nninfer_stage gemm_cpu_blocks, gemm_cpu_indirect, gemm_cpu_pairs, gemm_cpu_sparse,
    gemm_gpu_gemm, gemm_gpu_split, gemm_gpu_local_split, gemm_gpu_tensor, gemm_gpu_tensor_split,
    gemm_gpu_warpgroup, gemm_gpu_pipeline, gemm_gpu_stationary;
/* These are for types that do not gather. */
extern const nninfer_stage gemm_cpu_tiles, gemm_cpu_stream, gemm_gpu_matvec, gemm_gpu_subgroup,
    gemm_gpu_held;

/* Every stage but `held` reads its weights as panels: PANEL units side by side, for each of DEPTH
 * inputs in turn, padded with zeros. These are its first knobs, and then HALF: the halvings of the
 * weights' format. The last panel is only as wide as it must be, in multiples of `granule` units.
 */
enum { GEMM_PANEL, GEMM_DEPTH, GEMM_HALF, GEMM_KNOBS };
enum { GEMM_LAYOUT_KNOBS = (1 << GEMM_KNOBS) - 1 };

void gemm_plan_panels(const gemm_sizes *sizes, const nninfer_tile *tile, int64_t panel,
                      int64_t depth, int64_t granule, nninfer_stage_plan *plan);
void gemm_pack(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
               void *packed);

/* Defines the sizes in capitals (M, N, K and so on), PANELS and LONG_SUMS; X_HAS and X_AT, which
 * layers/gemm/operand.cl builds on; `weightv`, a stored vector of weights; and WEIGHTS(v), the
 * `floatv` that it stands for. A tile has ALL_LINES without its padding, and one of those is line
 * LINE_OF(line) of row ROW_OF(line). */
void gemm_define(const nninfer_node *node, const nninfer_stage_plan *plan, nninfer_macros *macros);

/* NULL if every run of `units` has the same inputs, and these start on a vector. Else the reason.
 */
const char *gemm_refuse_groups(const gemm_sizes *sizes, const nninfer_tile *tile, int64_t units);

/* For a stage without LONG_SUMS, which adds each sum in about so many pieces. */
bool gemm_sums_suit(const gemm_sizes *sizes, int64_t pieces);
#define GEMM_TOO_LONG "its sums would be too long to be accurate"

/* gpu.c: NULL if the plan's registers are there for every item of a group. Else the reason. */
const char *gemm_refuse_registers(const nninfer_stage_plan *plan, const nninfer_tile *tile);

/* gpu.c: after a prologue, notes that a part takes so many lines from it. NULL, or why it cannot.
 */
const char *gemm_take_lines(const gemm_sizes *sizes, const nninfer_tile *tile, int64_t lines,
                            nninfer_stage_plan *plan);

/* gpu.c: few weights that many groups read stay in the cache beside local memory. */
bool gemm_weights_stay_cached(const nninfer_stage_plan *plan, const nninfer_tile *tile);

/* gpu_tensor.c: up to 16 of a unit's weights from `first`, as halves or tf32; zeros past the last.
 */
void gemm_round_weights(const gemm_sizes *sizes, int64_t unit, int64_t first, int64_t count,
                        bool half, uint32_t *words);

/* gpu_warpgroup.c: a step's inputs are `interleaved` for lines that come from registers. */
void gemm_pack_for_warpgroups(const nninfer_node *node, const nninfer_stage_plan *plan,
                              size_t input, bool interleaved, void *packed);

/* An input that is zero adds nothing, so its weights need not be read. That pays after a layer
 * such as ReLU, and is exact unless a weight is infinite or NaN. */
#define GEMM_KEPT 0.55 /* the share of inputs that is then expected to count */
bool gemm_input_often_zero(const nninfer_node *node);

/* gemm_define, and SKIP_ZEROS. */
void gemm_define_skipping(const nninfer_node *node, const nninfer_stage_plan *plan,
                          nninfer_macros *macros);

/* Takes the next digit, of `base` values, from a variant's number. */
static inline int gemm_digit(int *variant, int base) {
    int digit = *variant % base;
    *variant /= base;
    return digit;
}

#endif
