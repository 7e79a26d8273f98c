/* From numbers as files store them to the types that models use. */
#include "core/base/error.h"
#include "core/base/half.h"
#include "nninfer/tensor.h"

#include <math.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "nninfer reads and writes files as a little-endian host"
#endif

nninfer_array nninfer_array_of(nninfer_type type, const nninfer_shape *shape) {
    const nninfer_type_info *info = nninfer_type_info_of(type);
    return info ? (nninfer_array){info->kind, info->size, .shape = *shape}
                : (nninfer_array){.shape = *shape};
}

bool nninfer_array_is_native(const nninfer_array *array, nninfer_type type) {
    nninfer_array native = nninfer_array_of(type, &array->shape);
    /* A type of fewer bits than its byte must have its values checked. */
    return native.item_bytes && nninfer_type_info_of(type)->bits >= 8 &&
           array->kind == native.kind && array->item_bytes == native.item_bytes &&
           !array->big_endian && !array->fortran_order;
}

static uint64_t load_bits(const nninfer_array *array, const unsigned char *item) {
    uint64_t bits = 0;
    if (array->item_bytes == 8 && !array->big_endian) {
        memcpy(&bits, item, 8);
        return bits;
    }
    if (array->item_bytes == 4 && !array->big_endian) {
        memcpy(&bits, item, 4);
        return bits;
    }
    for (size_t i = 0; i < array->item_bytes; i++)
        bits = bits << 8 | item[array->big_endian ? i : array->item_bytes - 1 - i];
    return bits;
}

static float float_from_bits(uint64_t bits) { return (nn_float_bits){.bits = (uint32_t)bits}.real; }

static int64_t extend_sign(uint64_t bits, size_t bytes) {
    uint64_t sign = bytes ? (uint64_t)1 << (8 * bytes - 1) : 0;
    return (int64_t)((bits ^ sign) - sign);
}

static double real_from_bits(const nninfer_array *array, uint64_t bits) {
    double value = 0;
    switch (array->kind) {
    case NNINFER_NUMBER_SIGNED:
        return (double)extend_sign(bits, array->item_bytes);
    case NNINFER_NUMBER_UNSIGNED:
        return (double)bits;
    case NNINFER_NUMBER_BOOL:
        return bits != 0;
    case NNINFER_NUMBER_BFLOAT:
        return float_from_bits(bits << 16);
    default:
        memcpy(&value, &bits, sizeof value);
        return array->item_bytes == 8   ? value
               : array->item_bytes == 4 ? float_from_bits(bits)
                                        : nn_float_from_half((uint16_t)bits);
    }
}

static bool integer_from_bits(const nninfer_array *array, uint64_t bits, int64_t *integer) {
    if (array->kind == NNINFER_NUMBER_SIGNED || array->kind == NNINFER_NUMBER_UNSIGNED) {
        bool is_signed = array->kind == NNINFER_NUMBER_SIGNED;
        *integer = is_signed ? extend_sign(bits, array->item_bytes) : (int64_t)bits;
        return is_signed || *integer >= 0;
    }
    double real = real_from_bits(array, bits);
    if (!(real >= -0x1p63 && real < 0x1p63) || real != floor(real))
        return false;
    *integer = (int64_t)real;
    return true;
}

static bool store(const nninfer_array *array, uint64_t bits, nninfer_type type, void *result,
                  size_t index) {
    if (type == NNINFER_FLOAT32) {
        double real = real_from_bits(array, bits);
        float rounded = (float)real;
        ((float *)result)[index] = rounded;
        return !isinf(rounded) || isinf(real);
    }
    if (nninfer_type_is_real(type)) {
        double real = real_from_bits(array, bits);
        nninfer_set_real(type, result, (int64_t)index, real);
        return !isinf(nninfer_get_real(type, result, (int64_t)index)) || isinf(real);
    }
    if (type == NNINFER_UINT64) {
        double real = real_from_bits(array, bits);
        nninfer_set_real(type, result, (int64_t)index, real);
        if (array->kind != NNINFER_NUMBER_SIGNED && array->kind != NNINFER_NUMBER_UNSIGNED)
            return real >= 0 && real < 0x1p64 && real == floor(real);
        ((uint64_t *)result)[index] = bits;
        return real >= 0;
    }
    int64_t integer = 0;
    if (!integer_from_bits(array, bits, &integer))
        return false;
    nninfer_set_integer(type, result, (int64_t)index, integer);
    return nninfer_get_integer(type, result, (int64_t)index) == integer;
}

nninfer_status nninfer_array_read(const nninfer_array *array, const void *data, size_t first,
                                  size_t count, nninfer_type type, void *result) {
    const unsigned char *items = data;
    if (nninfer_array_is_native(array, type)) {
        memcpy(result, items + first * array->item_bytes, count * array->item_bytes);
        return NNINFER_OK;
    }
    int64_t strides[NNINFER_MAX_RANK] = {0};
    for (int axis = 0; axis < array->shape.rank; axis++)
        strides[axis] = nninfer_shape_span(&array->shape, 0, axis);
    /* In Fortran order, the next element of a line is a whole stride away. */
    int last = array->shape.rank - 1;
    bool strided = array->fortran_order && last > 0;
    size_t place = first, step = strided ? (size_t)strides[last] : 1, left = strided ? 0 : count;
    for (size_t i = 0; i < count; i++, left--, place += step) {
        if (left == 0) {
            size_t line = (size_t)array->shape.dims[last];
            place = (size_t)nninfer_offset(&array->shape, strides, (int64_t)(first + i));
            left = line - (first + i) % line;
        }
        uint64_t bits = load_bits(array, items + place * array->item_bytes);
        if (!store(array, bits, type, result, i))
            return NN_FAIL(NNINFER_ERROR_INPUT, "%s cannot hold the value %.17g",
                           nninfer_type_name(type), real_from_bits(array, bits));
    }
    return NNINFER_OK;
}
