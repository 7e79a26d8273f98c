// Correctly rounded products, quotients and roots. OpenCL allows its own an error of a few ulp,
// which a floor or a comparison turns into a wrong answer, and its option against that is not
// everywhere.

#define NN_BITS PASTE(as_int, VECTOR)
#define NN_FLOATS PASTE(as_float, VECTOR)

// The nearest float to a / b, from an estimate `q`. The remainder of a good estimate is exact.
INLINE floatv nn_round_quotient(floatv a, floatv b, floatv q) {
    const floatv scale = fabs(a) < 0x1p-64f ? (floatv)(0x1p64f) : (floatv)(1.0f);
    a *= scale, b *= scale;
    const floatv close = q + fma(-b, q, a) / b, left = fma(-b, close, a);
    const floatv other = NN_FLOATS(NN_BITS(close) + ((NN_BITS(left) ^ NN_BITS(a)) >> 31 | 1));
    const floatv best = fabs(fma(-b, other, a)) < fabs(left) ? other : close;
    return (fabs(best) < INFINITY) & (q != 0.0f) ? best : q;
}

// The nearest float to the root of x, from an estimate `s`, by Tuckerman's test.
INLINE floatv nn_round_root(floatv x, floatv s) {
    const floatv scale = x < 0x1p-64f ? (floatv)(0x1p32f) : (floatv)(1.0f);
    const floatv y = x * scale * scale, rough = s * scale;
    floatv close = rough + fma(-rough, rough, y) / (rough + rough);
    const floatv below = NN_FLOATS(NN_BITS(close) - 1), above = NN_FLOATS(NN_BITS(close) + 1);
    close = fma(-close, below, y) <= 0.0f ? below : fma(-close, above, y) > 0.0f ? above : close;
    close *= x < 0x1p-64f ? (floatv)(0x1p-32f) : (floatv)(1.0f);
    return (x > 0.0f) & (x < INFINITY) & (s > 0.0f) ? close : s;
}

// On a CPU, PoCL uses the processor's own instructions.
#if defined(POCL_DEVICE_ADDRESS_BITS) && !COOPERATIVE
INLINE floatv nn_multiply(floatv a, floatv b) { return a * b; }
INLINE floatv nn_divide(floatv a, floatv b) { return a / b; }
INLINE floatv nn_sqrt(floatv x) { return sqrt(x); }
#else
// A compiler would fuse a plain product with a sum that follows, so that a * a - a * a is not 0.
INLINE floatv nn_multiply(floatv a, floatv b) {
    return copysign(fma(a, b, (floatv)(0.0f)), NN_FLOATS(NN_BITS(a) ^ NN_BITS(b)));
}
INLINE floatv nn_divide(floatv a, floatv b) { return nn_round_quotient(a, b, a / b); }
INLINE floatv nn_sqrt(floatv x) { return nn_round_root(x, sqrt(x)); }
#endif
