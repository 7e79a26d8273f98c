/* Quantising and dequantising as ONNX does, for this family's mappings. All pass NULL through. */
#ifndef NN_LAYERS_QUANTIZED_LINEAR_H
#define NN_LAYERS_QUANTIZED_LINEAR_H

#include "layers/cast/quantize.h"
#include "layers/common/sizes.h"

#define MICROSOFT .domain = "com.microsoft"

/* How whole numbers stand for reals: by one scale, or along `axis` by one for each position, or for
 * each `block` of positions. Either value may be NULL, for 1 and 0. */
typedef struct {
    const nninfer_value *scale, *zero_point;
    int64_t axis, block;
} quantization;

/* The scale at input `first` of the node, and the zero point after it. */
quantization quantization_at(const nninfer_onnx_node *node, size_t first, int64_t axis);

const nninfer_value *dequantized(nninfer_graph *graph, const nninfer_value *x, quantization how);

/* In the zero point's type, or without one in `type`. */
const nninfer_value *quantized(nninfer_onnx_node *node, const nninfer_value *x, quantization how,
                               nninfer_type type);

/* As uint8 over its own range, with the scale and zero point that this takes. */
const nninfer_value *quantized_dynamically(nninfer_graph *graph, const nninfer_value *x,
                                           quantization *how);

/* Maps the node as the standard operator `name`, with its own attributes but these inputs. */
const nninfer_value *map_on(nninfer_onnx_node *node, const char *name,
                            const nninfer_value *const *inputs, size_t count);

#endif
