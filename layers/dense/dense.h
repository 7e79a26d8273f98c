/* What the files of the dense layer share. */
#ifndef NN_LAYERS_DENSE_H
#define NN_LAYERS_DENSE_H

#include "nninfer/layer.h"

enum { DENSE_X, DENSE_WEIGHT, DENSE_BIAS };
enum { DENSE_UNITS, DENSE_WEIGHT_ORDER };
enum { DENSE_UNITS_BY_INPUTS, DENSE_INPUTS_BY_UNITS };

extern const nninfer_layer_type dense_type;
extern const nninfer_onnx_operator dense_onnx[];

/* fold.c */
const nninfer_value *dense_fold(nninfer_graph *graph, const nninfer_node *node);

typedef struct {
    int64_t inputs, units;
    int64_t lines; /* products in one row: the input's size over its last axis */
    const float *weight, *bias;
    int64_t input_stride, unit_stride;
} dense_sizes;

static inline dense_sizes dense_sizes_of(const nninfer_node *node) {
    int64_t inputs = nninfer_width(node->inputs[DENSE_X]);
    int64_t units = (int64_t)node->settings[DENSE_UNITS].number;
    bool by_units = node->settings[DENSE_WEIGHT_ORDER].number == DENSE_UNITS_BY_INPUTS;
    const nninfer_value *bias = node->inputs[DENSE_BIAS];
    return (dense_sizes){.inputs = inputs,
                         .units = units,
                         .lines = node->inputs[DENSE_X]->count / inputs,
                         .weight = node->inputs[DENSE_WEIGHT]->data,
                         .bias = bias ? bias->data : NULL,
                         .input_stride = by_units ? 1 : units,
                         .unit_stride = by_units ? inputs : 1};
}

static inline float dense_weight(const dense_sizes *sizes, int64_t unit, int64_t input) {
    return sizes->weight[unit * sizes->unit_stride + input * sizes->input_stride];
}

#endif
