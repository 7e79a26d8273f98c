/* IEEE half precision, for which C11 has no type. */
#ifndef NN_BASE_HALF_H
#define NN_BASE_HALF_H

#include <stdint.h>

typedef union {
    float real;
    uint32_t bits;
} nn_float_bits;

enum { NN_HALF_REBIAS = (127 - 15) << 23 };

static inline float nn_float_from_half(uint16_t half) {
    uint32_t magnitude = half & 0x7FFFU;
    nn_float_bits value = {.real = (float)magnitude * 0x1p-24F};
    if (magnitude >= 0x400)
        value.bits = (magnitude << 13) + (magnitude < 0x7C00 ? 1 : 2) * (uint32_t)NN_HALF_REBIAS;
    value.bits |= (half & 0x8000U) << 16;
    return value.real;
}

/* Rounds to the nearest, ties to even. */
static inline uint16_t nn_half_from_float(float real) {
    uint32_t bits = (nn_float_bits){.real = real}.bits, magnitude = bits & 0x7FFFFFFF;
    /* Beside 0.5, a float's last place is that of a subnormal half. */
    nn_float_bits subnormal = {.real = (nn_float_bits){.bits = magnitude}.real + 0.5F};
    uint32_t half = (magnitude - NN_HALF_REBIAS + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    if (magnitude < NN_HALF_REBIAS + (1U << 23))
        half = subnormal.bits & 0x7FF;
    else if (half > 0x7C00)
        half = magnitude > 0x7F800000 ? 0x7E00 : 0x7C00;
    return (uint16_t)(half | (bits >> 16 & 0x8000));
}

/* A bfloat16 is the upper half of a float. */
static inline float nn_float_from_bfloat(uint16_t bits) {
    return (nn_float_bits){.bits = (uint32_t)bits << 16}.real;
}

static inline uint16_t nn_bfloat_from_float(float real) {
    uint32_t bits = (nn_float_bits){.real = real}.bits;
    return (bits & 0x7FFFFFFF) > 0x7F800000 ? 0x7FC0
                                            : (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

#endif
