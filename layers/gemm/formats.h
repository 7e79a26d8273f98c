/* The ways in which a GEMM's weights are stored on a device. */
#ifndef NN_LAYERS_GEMM_FORMATS_H
#define NN_LAYERS_GEMM_FORMATS_H

#include "nninfer/layer.h"

typedef struct {
    nninfer_type type;
    int halvings;        /* of float32's width */
    const char *vector;  /* the OpenCL type of VECTOR weights */
    const char *decoder; /* the `floatv` that such a vector `v` stands for, without the offset */
} gemm_format;

/* The weight's own narrow format, or half under f16. */
const gemm_format *gemm_format_for(nninfer_storage storage, nninfer_precision precision);

/* The one that was chosen so, and has this many halvings. */
const gemm_format *gemm_format_of(nninfer_storage storage, int64_t halvings);

/* Stores `count` weights from element `at` of `packed`. */
void gemm_encode(const gemm_format *format, nninfer_storage storage, const float *weights,
                 size_t count, void *packed, int64_t at);

/* Fills `bytes` with weights of 0. */
void gemm_encode_zeros(const gemm_format *format, nninfer_storage storage, void *packed,
                       int64_t bytes);

/* Defines `weightv` and WEIGHTS(v). */
void gemm_define_format(const gemm_format *format, nninfer_storage storage, nninfer_macros *macros);

#endif
