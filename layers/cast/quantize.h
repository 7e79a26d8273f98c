/* The maps between real numbers and the whole numbers that stand for them. */
#ifndef NN_LAYERS_CAST_QUANTIZE_H
#define NN_LAYERS_CAST_QUANTIZE_H

#include "nninfer/layer.h"

enum { QUANTIZE_X, QUANTIZE_SCALE, QUANTIZE_ZERO_POINT };
enum { QUANTIZE_LOW, QUANTIZE_HIGH };

extern const nninfer_layer_type quantize_type, dequantize_type;

/* Whole numbers from `low` to `high`, as float32. */
static inline const nninfer_value *add_quantize(nninfer_graph *graph, const nninfer_value *x,
                                                const nninfer_value *scale,
                                                const nninfer_value *zero_point, double low,
                                                double high) {
    return nninfer_add_node(graph, "quantize", NNINFER_INPUTS(x, scale, zero_point),
                            NNINFER_SETTINGS({"low", low}, {"high", high}));
}

/* For whole numbers that the type holds. Rewrites may leave them as float32. */
static inline const nninfer_value *as_integers(nninfer_graph *graph, const nninfer_value *x,
                                               nninfer_type type) {
    return nninfer_add_node(graph, "cast", &x, 1, NNINFER_SETTINGS({"to", type}, {"exact", true}));
}

/* To an integer type of at most 16 bits, over all its range. */
static inline const nninfer_value *add_quantize_to(nninfer_graph *graph, const nninfer_value *x,
                                                   const nninfer_value *scale,
                                                   const nninfer_value *zero_point,
                                                   nninfer_type type) {
    const nninfer_type_info *info = nninfer_type_info_of(type);
    double low = info->kind == NNINFER_NUMBER_SIGNED ? -(1 << (info->bits - 1)) : 0;
    return as_integers(
        graph, add_quantize(graph, x, scale, zero_point, low, low + (1 << info->bits) - 1), type);
}

static inline const nninfer_value *add_dequantize(nninfer_graph *graph, const nninfer_value *x,
                                                  const nninfer_value *scale,
                                                  const nninfer_value *zero_point) {
    return nninfer_add_node(graph, "dequantize", NNINFER_INPUTS(x, scale, zero_point), NULL);
}

#endif
