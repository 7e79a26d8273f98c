/* What the files of the strided copies share. */
#ifndef NN_LAYERS_STRIDED_H
#define NN_LAYERS_STRIDED_H

#include "layers/shape/reshape.h"
#include "nninfer/layer.h"

/* As an end of a slice, past every axis; negated, before it. */
#define STRIDED_OPEN_END INT32_MAX

extern const nninfer_onnx_operator transpose_onnx[], slice_onnx[], expand_onnx[];

#endif
