/* The table of element types, and access to elements of any of them. */
#include "core/base/half.h"
#include "core/ir/graph.h"

#include <math.h>
#include <string.h>

#define REAL NNINFER_NUMBER_FLOAT
#define SIGNED NNINFER_NUMBER_SIGNED
#define UNSIGNED NNINFER_NUMBER_UNSIGNED

const nninfer_type_info nn_types[NN_TYPE_COUNT] = {
    [NNINFER_FLOAT32] = {"float32", REAL, 32, 4, NNINFER_FLOAT32, 1, "float"},
    [NNINFER_INT64] = {"int64", SIGNED, 64, 8, NNINFER_INT64, 7, "long"},
    [NNINFER_INT32] = {"int32", SIGNED, 32, 4, NNINFER_INT32, 6, "int"},
    [NNINFER_BOOL] = {"bool", NNINFER_NUMBER_BOOL, 1, 1, NNINFER_BOOL, 9, "uchar"},
    [NNINFER_FLOAT16] = {"float16", REAL, 16, 2, NNINFER_FLOAT32, 10, "ushort"},
    [NNINFER_BFLOAT16] = {"bfloat16", NNINFER_NUMBER_BFLOAT, 16, 2, NNINFER_FLOAT32, 16, "ushort"},
    [NNINFER_FLOAT64] = {"float64", REAL, 64, 8, NNINFER_FLOAT32, 11, "long"},
    [NNINFER_INT8] = {"int8", SIGNED, 8, 1, NNINFER_INT32, 3, "char"},
    [NNINFER_UINT8] = {"uint8", UNSIGNED, 8, 1, NNINFER_INT32, 2, "uchar"},
    [NNINFER_INT16] = {"int16", SIGNED, 16, 2, NNINFER_INT32, 5, "short"},
    [NNINFER_UINT16] = {"uint16", UNSIGNED, 16, 2, NNINFER_INT32, 4, "ushort"},
    [NNINFER_UINT32] = {"uint32", UNSIGNED, 32, 4, NNINFER_INT64, 12, "uint"},
    [NNINFER_UINT64] = {"uint64", UNSIGNED, 64, 8, NNINFER_INT64, 13, "ulong"},
    [NNINFER_INT4] = {"int4", SIGNED, 4, 1, NNINFER_INT32, 22, "char"},
    [NNINFER_UINT4] = {"uint4", UNSIGNED, 4, 1, NNINFER_INT32, 21, "uchar"},
    [NNINFER_INT2] = {"int2", SIGNED, 2, 1, NNINFER_INT32, 26, "char"},
    [NNINFER_UINT2] = {"uint2", UNSIGNED, 2, 1, NNINFER_INT32, 25, "uchar"},
};

const nninfer_type_info *nninfer_type_info_of(nninfer_type type) {
    return (size_t)type < NN_TYPE_COUNT ? &nn_types[type] : NULL;
}

size_t nninfer_type_size(nninfer_type type) {
    return (size_t)type < NN_TYPE_COUNT ? nn_types[type].size : 0;
}

const char *nninfer_type_name(nninfer_type type) {
    return (size_t)type < NN_TYPE_COUNT ? nn_types[type].name : "unknown";
}

static int64_t saturate(double value, int64_t low, int64_t high) {
    if (isnan(value))
        return 0;
    if (value <= (double)low)
        return low;
    return value >= (double)high ? high : (int64_t)value;
}

static double load_real(nninfer_type type, const void *data, int64_t index) {
    switch (type) {
    case NNINFER_FLOAT16:
        return nn_float_from_half(((const uint16_t *)data)[index]);
    case NNINFER_BFLOAT16:
        return nn_float_from_bfloat(((const uint16_t *)data)[index]);
    case NNINFER_FLOAT64:
        return ((const double *)data)[index];
    default:
        return ((const float *)data)[index];
    }
}

static void store_real(nninfer_type type, void *data, int64_t index, double value) {
    if (type == NNINFER_FLOAT32)
        ((float *)data)[index] = (float)value;
    else if (type == NNINFER_FLOAT64)
        ((double *)data)[index] = value;
    else
        ((uint16_t *)data)[index] = type == NNINFER_FLOAT16 ? nn_half_from_float((float)value)
                                                            : nn_bfloat_from_float((float)value);
}

int64_t nninfer_get_integer(nninfer_type type, const void *data, int64_t index) {
    if (nn_is_real(type))
        return saturate(load_real(type, data, index), INT64_MIN, INT64_MAX);
    bool is_signed = nn_types[type].kind == SIGNED;
    switch (nn_types[type].size) {
    case 8:
        return ((const int64_t *)data)[index];
    case 4:
        return is_signed ? ((const int32_t *)data)[index]
                         : (int64_t)((const uint32_t *)data)[index];
    case 2:
        return is_signed ? ((const int16_t *)data)[index] : ((const uint16_t *)data)[index];
    default:
        return type == NNINFER_BOOL ? ((const uint8_t *)data)[index] != 0
               : is_signed          ? ((const int8_t *)data)[index]
                                    : ((const uint8_t *)data)[index];
    }
}

double nninfer_get_real(nninfer_type type, const void *data, int64_t index) {
    if (nn_is_real(type))
        return load_real(type, data, index);
    int64_t whole = nninfer_get_integer(type, data, index);
    return type == NNINFER_UINT64 ? (double)(uint64_t)whole : (double)whole;
}

void nninfer_set_integer(nninfer_type type, void *data, int64_t index, int64_t value) {
    const nninfer_type_info *info = &nn_types[type];
    if (nn_is_real(type)) {
        store_real(type, data, index, (float)value);
    } else if (info->size == 8) {
        ((int64_t *)data)[index] = value;
    } else if (info->size == 4) {
        ((uint32_t *)data)[index] = (uint32_t)value;
    } else if (info->size == 2) {
        ((uint16_t *)data)[index] = (uint16_t)value;
    } else {
        unsigned sign = info->kind == SIGNED ? 1U << (info->bits - 1) : 0;
        unsigned bits = type == NNINFER_BOOL ? value != 0 : (unsigned)value % (1U << info->bits);
        ((uint8_t *)data)[index] = (uint8_t)((bits ^ sign) - sign);
    }
}

void nninfer_set_real(nninfer_type type, void *data, int64_t index, double value) {
    if (nn_is_real(type))
        store_real(type, data, index, value);
    else if (type == NNINFER_BOOL)
        ((uint8_t *)data)[index] = value != 0;
    else if (type == NNINFER_UINT64 && value >= 0x1p63)
        ((uint64_t *)data)[index] = value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
    else
        nninfer_set_integer(type, data, index,
                            nn_types[type].computed == NNINFER_INT32
                                ? saturate(value, INT32_MIN, INT32_MAX)
                                : saturate(value, INT64_MIN, INT64_MAX));
}

void nninfer_to_halves(const float *values, size_t count, uint16_t *halves) {
    for (size_t i = 0; i < count; i++)
        halves[i] = nn_half_from_float(values[i]);
}
