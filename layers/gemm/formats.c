#include "layers/gemm/formats.h"

#include <string.h>

enum { FLOAT, HALF };

/* A new format is a row here, for a type that nninfer_storage_of finds. */
static const gemm_format formats[] = {
    [FLOAT] = {NNINFER_FLOAT32, 0, "floatv", "(v)"},
    [HALF] = {NNINFER_FLOAT16, 1, "ushortv", "widen(v)"},
    {NNINFER_BFLOAT16, 1, "ushortv", "NN_FLOATS(PASTE(convert_uint, VECTOR)(v) << 16)"},
    {NNINFER_INT8, 2, "charv", "PASTE(convert_float, VECTOR)(v)"},
};

const gemm_format *gemm_format_for(nninfer_storage storage, nninfer_precision precision) {
    for (size_t i = HALF; i < sizeof formats / sizeof *formats; i++)
        if (formats[i].type == storage.type)
            return &formats[i];
    return &formats[precision == NNINFER_PRECISION_F16 ? HALF : FLOAT];
}

const gemm_format *gemm_format_of(nninfer_storage storage, int64_t halvings) {
    const gemm_format *own = gemm_format_for(storage, NNINFER_PRECISION_F32);
    return own->halvings == halvings ? own : &formats[halvings ? HALF : FLOAT];
}

static int offset_in(const gemm_format *format, nninfer_storage storage) {
    return format->type == storage.type ? storage.offset : 0;
}

void gemm_encode(const gemm_format *format, nninfer_storage storage, const float *weights,
                 size_t count, void *packed, int64_t at) {
    if (format->type == NNINFER_FLOAT32)
        memcpy((float *)packed + at, weights, count * sizeof(float));
    else if (format->type == NNINFER_FLOAT16)
        nninfer_to_halves(weights, count, (uint16_t *)packed + at);
    else
        for (size_t i = 0; i < count; i++)
            nninfer_set_real(format->type, packed, at + (int64_t)i,
                             (double)weights[i] - offset_in(format, storage));
}

void gemm_encode_zeros(const gemm_format *format, nninfer_storage storage, void *packed,
                       int64_t bytes) {
    memset(packed, (unsigned char)-offset_in(format, storage), (size_t)bytes);
}

void gemm_define_format(const gemm_format *format, nninfer_storage storage,
                        nninfer_macros *macros) {
    nninfer_define(macros, "weightv", "%s", format->vector);
    if (offset_in(format, storage))
        nninfer_define(macros, "WEIGHTS(v)", "(%s + %d.0f)", format->decoder, storage.offset);
    else
        nninfer_define(macros, "WEIGHTS(v)", "%s", format->decoder);
}
