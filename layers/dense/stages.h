/* The dense layer's implementations. */
#ifndef NN_LAYERS_DENSE_STAGES_H
#define NN_LAYERS_DENSE_STAGES_H

#include "layers/dense/dense.h"

extern const nninfer_stage dense_cpu_tiles, dense_cpu_stream, dense_cpu_sparse, dense_gpu_gemm,
    dense_gpu_matvec, dense_gpu_tensor;

/* Every stage reads its weights as panels: PANEL units side by side, for each of DEPTH inputs in
 * turn, padded with zeros. These are its first knobs, and then HALF, for weights stored so. The
 * last panel is only as wide as it must be, in multiples of `granule` units. */
enum { DENSE_PANEL, DENSE_DEPTH, DENSE_HALF, DENSE_KNOBS };
enum { DENSE_LAYOUT_KNOBS = (1 << DENSE_KNOBS) - 1 };

void dense_plan_panels(const dense_sizes *sizes, const nninfer_tile *tile, int64_t panel,
                       int64_t depth, int64_t granule, nninfer_stage_plan *plan);
void dense_pack(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
                void *packed);

/* Defines INPUTS, UNITS, LINES and PANELS; `weightv`, a stored vector of weights; and WEIGHTS(v),
 * the `floatv` that it stands for. */
void dense_define(const nninfer_node *node, const nninfer_stage_plan *plan, nninfer_macros *macros);

/* An input that is zero adds nothing, so its weights need not be read. That pays after a layer
 * such as ReLU, and is exact unless a weight is infinite or NaN. */
#define DENSE_KEPT 0.55 /* the share of inputs that is then expected to count */
bool dense_input_often_zero(const nninfer_node *node);

/* On a GPU an item has at most 255, a group 65,536, and addresses take some. */
static inline bool dense_registers_suffice(const nninfer_stage_plan *plan,
                                           const nninfer_tile *tile) {
    return plan->registers + 24 <= nninfer_min(255, 65536 / tile->items);
}

/* Takes the next digit, of `base` values, from a variant's number. */
static inline int dense_digit(int *variant, int base) {
    int digit = *variant % base;
    *variant /= base;
    return digit;
}

#endif
