/* Arithmetic on shapes, and access to elements, for layer types. */
#ifndef NNINFER_TENSOR_H
#define NNINFER_TENSOR_H

#include "nninfer/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A shape as "[2, 3]", for messages: nninfer_shape_text(&shape).text */
typedef struct nninfer_short_text {
    char text[24 * NNINFER_MAX_RANK];
} nninfer_short_text;
NNINFER_API nninfer_short_text nninfer_shape_text(const nninfer_shape *shape);

NNINFER_API bool nninfer_shape_equal(const nninfer_shape *a, const nninfer_shape *b);

/* The product of the sizes of axes `from` up to, but not including, `to`. */
NNINFER_API int64_t nninfer_shape_span(const nninfer_shape *shape, int from, int to);

/* Widens `shape` to hold `other` too, by NumPy's rules. False if they clash. */
NNINFER_API bool nninfer_shape_broadcast(nninfer_shape *shape, const nninfer_shape *other);

/* For each axis of `whole`, the stride of `part` once broadcast to it: 0 where it repeats. */
NNINFER_API void nninfer_broadcast_strides(const nninfer_shape *part, const nninfer_shape *whole,
                                           int64_t *strides);

/* What a macro from nninfer_define_offset computes. */
NNINFER_API int64_t nninfer_offset(const nninfer_shape *shape, const int64_t *strides,
                                   int64_t element);

/* Resolves an axis, which counts from the end when negative, or fails with a message. */
NNINFER_API nninfer_status nninfer_resolve_axis(const nninfer_shape *shape, int64_t axis,
                                                int *resolved);

/* Element access for any type. A real becomes an integer by truncating and saturating, NaN as 0. */
NNINFER_API double nninfer_get_real(nninfer_type type, const void *data, int64_t index);
NNINFER_API int64_t nninfer_get_integer(nninfer_type type, const void *data, int64_t index);
NNINFER_API void nninfer_set_real(nninfer_type type, void *data, int64_t index, double value);
NNINFER_API void nninfer_set_integer(nninfer_type type, void *data, int64_t index, int64_t value);

/* The bits of the nearest half for each value, ties to even. */
NNINFER_API void nninfer_to_halves(const float *values, size_t count, uint16_t *halves);

/* Whether a float32 constant has no infinity or NaN. Only the first call reads it. */
NNINFER_API bool nninfer_is_finite(const nninfer_value *constant);

static inline int64_t nninfer_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t nninfer_round_up(int64_t a, int64_t b) { return nninfer_ceil_div(a, b) * b; }
static inline int64_t nninfer_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t nninfer_max(int64_t a, int64_t b) { return a > b ? a : b; }

/* The size of the last axis; 1 for a scalar. */
static inline int64_t nninfer_width(const nninfer_value *value) {
    return value->shape.rank ? value->shape.dims[value->shape.rank - 1] : 1;
}

#ifdef __cplusplus
}
#endif

#endif
