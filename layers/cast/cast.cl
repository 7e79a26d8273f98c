// Conversions that need no extension. A bfloat16 or a float64 is held as its bits.
// Drivers differ on what a saturating conversion makes of NaN and of the limits themselves.

INLINE int nn_to_int(float x, int nan_is_least) {
    return x != x         ? nan_is_least * INT_MIN
           : x >= 0x1p31f ? INT_MAX
           : x < -0x1p31f ? INT_MIN
                          : (int)x;
}

INLINE floatv nn_round_to_half(floatv x) {
    ushortv bits;
    PASTE(PASTE(vstore_half, VECTOR), _rte)(x, 0, (half *)&bits);
    return widen(bits);
}

INLINE float nn_from_bfloat(ushort bits) { return as_float((uint)bits << 16); }

INLINE ushort nn_to_bfloat(float x) {
    const uint bits = as_uint(x);
    return x != x ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

#if !defined(__EMBEDDED_PROFILE__) || defined(cles_khr_int64)
INLINE long nn_to_long(float x, int nan_is_least) {
    return x != x         ? nan_is_least * LONG_MIN
           : x >= 0x1p63f ? LONG_MAX
           : x < -0x1p63f ? LONG_MIN
                          : (long)x;
}

INLINE ulong nn_to_ulong(float x, int nan_is_least) {
    return x >= 0x1p64f ? ULONG_MAX : x >= 0x1p63f ? (ulong)x : nn_to_long(x, nan_is_least);
}

// Rounds to the nearest, ties to even. The carry of that runs into the exponent.
INLINE float nn_from_double(long bits) {
    const long magnitude = bits & LONG_MAX;
    const int exponent = (int)(magnitude >> 52) - 1023 + 127, shift = clamp(30 - exponent, 29, 62);
    const long digits = (magnitude & 0xFFFFFFFFFFFFFL) | 1L << 52;
    const long rounded = (digits + (1L << (shift - 1)) - 1 + (digits >> shift & 1)) >> shift;
    const uint finite = ((uint)max(exponent - 1, 0) << 23) + (uint)rounded;
    const uint result = magnitude > 0x7FF0000000000000L ? 0x7FC00000
                        : exponent >= 255               ? 0x7F800000
                                                        : finite;
    return as_float(result | (bits < 0 ? 0x80000000 : 0));
}

INLINE long nn_to_double(float x) {
    const uint magnitude = as_uint(x) & INT_MAX;
    const int shift = max((int)clz(magnitude) - 8, 0); // which makes a subnormal number normal
    const long bias = magnitude >= 0x7F800000 ? 2047 - 255 : 1023 - 127 - shift;
    const long result = magnitude ? ((long)magnitude << (29 + shift)) + (bias << 52) : 0;
    return result | (as_int(x) < 0 ? LONG_MIN : 0);
}
#endif
