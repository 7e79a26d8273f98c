/* What the files of the dense layer share. */
#ifndef NN_LAYERS_DENSE_H
#define NN_LAYERS_DENSE_H

#include "layers/gemm/gemm.h"

enum { DENSE_UNITS, DENSE_WEIGHT_ORDER };
enum { DENSE_UNITS_BY_INPUTS, DENSE_INPUTS_BY_UNITS };

extern const nninfer_onnx_operator dense_onnx[];

/* NumPy's product: a dense layer where one side is a weight, and else matmul. */
const nninfer_value *dense_add_product(nninfer_graph *graph, const nninfer_value *a,
                                       const nninfer_value *b);

#endif
