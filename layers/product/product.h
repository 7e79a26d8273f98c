/* The product of lines of inputs and a constant weight, plus a bias: planning, packing and kernels
 * for every layer type that is one, such as dense and convolution. */
#ifndef NN_LAYERS_PRODUCT_H
#define NN_LAYERS_PRODUCT_H

#include "nninfer/layer.h"

enum { PRODUCT_X, PRODUCT_WEIGHT, PRODUCT_BIAS };

/* The output is `lines` of `units`. A line's inputs come in segments, each a run in memory. */
typedef struct {
    int64_t lines, inputs, units;
    int64_t segment;
    int64_t run; /* the inputs of segments that follow each other in memory, where all are there */
    int64_t group_units; /* neighbouring units that have the same inputs */
    bool gathers;        /* false if the lines simply follow each other in the input */
    const float *weight, *bias;
    int64_t input_stride, unit_stride; /* in the weight, whose segments are 1 apart */
} product_sizes;

typedef struct {
    nninfer_layer_type layer; /* first, so that a node's type leads here */
    product_sizes (*sizes)(const nninfer_node *node);
    /* For a type that gathers. Defines, for an unsigned line of a row and segment of it:
     *   X_HAS(line, segment)       0 if the segment is all zeros, and has no place in memory;
     *   X_AT(line, segment, unit)  where in the row it starts, for the group of `unit`. */
    void (*define_operand)(const nninfer_node *node, nninfer_macros *macros);
} product_type;

static inline product_sizes product_sizes_of(const nninfer_node *node) {
    return ((const product_type *)node->type)->sizes(node);
}

static inline int64_t product_input_at(const product_sizes *sizes, int64_t input) {
    return input % sizes->segment * sizes->input_stride + input / sizes->segment;
}

/* For `infer`: checks the weight's type, and the bias. */
nninfer_status product_check_operands(const nninfer_node *node, int64_t units);

/* fold.c: a rewrite that folds arithmetic with constants into nodes of this type, whose units
 * must be their last axis by then. */
const nninfer_value *product_fold(nninfer_graph *graph, const nninfer_node *node,
                                  const product_type *type);

/* ---- Stages ---- */

/* These take any product. */
extern const nninfer_stage product_cpu_blocks, product_gpu_gemm, product_gpu_split,
    product_gpu_tensor, product_gpu_warpgroup;
/* These are for types that do not gather. */
extern const nninfer_stage product_cpu_tiles, product_cpu_stream, product_cpu_sparse,
    product_gpu_matvec, product_gpu_held;

/* Every stage but `held` reads its weights as panels: PANEL units side by side, for each of DEPTH
 * inputs in turn, padded with zeros. These are its first knobs, and then HALF, for weights stored
 * so. The last panel is only as wide as it must be, in multiples of `granule` units. */
enum { PRODUCT_PANEL, PRODUCT_DEPTH, PRODUCT_HALF, PRODUCT_KNOBS };
enum { PRODUCT_LAYOUT_KNOBS = (1 << PRODUCT_KNOBS) - 1 };

void product_plan_panels(const product_sizes *sizes, const nninfer_tile *tile, int64_t panel,
                         int64_t depth, int64_t granule, nninfer_stage_plan *plan);
void product_pack(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
                  void *packed);

/* Defines the sizes, in capitals, PANELS and LONG_SUMS; X_HAS and X_AT, which kernels/operand.cl
 * builds on; `weightv`, a stored vector of weights; and WEIGHTS(v), the `floatv` that it stands
 * for. */
void product_define(const nninfer_node *node, const nninfer_stage_plan *plan,
                    nninfer_macros *macros);

/* NULL if every run of `units` has the same inputs, and these start on a vector. Else the reason.
 */
const char *product_refuse_groups(const product_sizes *sizes, const nninfer_tile *tile,
                                  int64_t units);

/* For a stage without LONG_SUMS, which adds each sum in about so many pieces. */
bool product_sums_suit(const product_sizes *sizes, int64_t pieces);
#define PRODUCT_TOO_LONG "its sums would be too long to be accurate"

/* gpu.c: NULL if the plan's registers are there for every item of a group. Else the reason. */
const char *product_refuse_registers(const nninfer_stage_plan *plan, const nninfer_tile *tile);

/* gpu.c: few weights that many groups read stay in the cache beside local memory. */
bool product_weights_stay_cached(const nninfer_stage_plan *plan, const nninfer_tile *tile);

/* tensor.c: up to 16 of a unit's weights from `first`, as halves or tf32; zeros past the last. */
void product_round_weights(const product_sizes *sizes, int64_t unit, int64_t first, int64_t count,
                           bool half, uint32_t *words);

/* An input that is zero adds nothing, so its weights need not be read. That pays after a layer
 * such as ReLU, and is exact unless a weight is infinite or NaN. */
#define PRODUCT_KEPT 0.55 /* the share of inputs that is then expected to count */
bool product_input_often_zero(const nninfer_node *node);

/* Takes the next digit, of `base` values, from a variant's number. */
static inline int product_digit(int *variant, int base) {
    int digit = *variant % base;
    *variant /= base;
    return digit;
}

#endif
