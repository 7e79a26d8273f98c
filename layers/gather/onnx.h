/* The ONNX operators that look values up. */
#ifndef NN_LAYERS_GATHER_ONNX_H
#define NN_LAYERS_GATHER_ONNX_H

#include "layers/shape/reshape.h"
#include "nninfer/layer.h"

extern const nninfer_onnx_operator gather_onnx[];

/* Turns tuples of indices for the axes of `x` from `first` into positions along those axes taken as
 * one. A tuple with an index out of range is itself out of range. The last axis becomes 1. */
const nninfer_value *gather_flatten_tuples(nninfer_graph *graph, const nninfer_value *x, int first,
                                           const nninfer_value *tuples);

#endif
