// Adding 1.5 * 2^23 leaves no place for a fraction, so it rounds to even. NaN becomes `low`.
INLINE floatv nn_quantize(floatv x, floatv scale, floatv zero_point, float low, float high) {
    const floatv q = (nn_divide(x, scale) + 0x1.8p23f) + zero_point - 0x1.8p23f;
    return q > low ? (q < high ? q : (floatv)(high)) : (floatv)(low);
}
