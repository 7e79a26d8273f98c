/* What the files of the reductions share. */
#ifndef NN_LAYERS_REDUCE_H
#define NN_LAYERS_REDUCE_H

#include "layers/common/sizes.h"
#include "layers/common/unsigned.h"

/* The first two attributes of every reduction. The first is `axes`, or else one `axis`. */
enum { REDUCE_AXES, REDUCE_KEEPDIMS };

/* Output element i comes from the input elements at `kept`'s offset i plus each of `summed`'s. */
typedef struct {
    nninfer_shape shape;
    int64_t strides[NNINFER_MAX_RANK];
} reduce_walk;

typedef struct {
    reduce_walk kept, summed;
    int64_t terms;
} reduce_layout;

reduce_layout reduce_layout_of(const nninfer_node *node);
nninfer_status reduce_infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape);
bool reduce_bounds_axis(const nninfer_node *node, size_t input, int axis);
int reduce_pass_axis(const nninfer_node *node, size_t input, int axis);

/* Defines TERMS, FIRST_AT(i) and TERM_AT(k). */
void reduce_define_layout(const nninfer_node *node, nninfer_macros *macros);

static inline int64_t reduce_offset(const reduce_walk *walk, int64_t index) {
    return nninfer_offset(&walk->shape, walk->strides, index);
}

extern const nninfer_layer_type argmax_type, argmin_type, cumsum_type, top_k_type;

const nninfer_value *reduce_map(nninfer_onnx_node *node);
/* Integers are computed as float32, and truncated. */
const nninfer_value *reduce_map_real(nninfer_onnx_node *node);
const nninfer_value *reduce_map_arg(nninfer_onnx_node *node);
const nninfer_value *reduce_map_normalizer(nninfer_onnx_node *node);
const nninfer_value *reduce_map_lp_normalization(nninfer_onnx_node *node);

#endif
