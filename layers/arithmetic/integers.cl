/* Integer arithmetic that never traps: dividing by 0 gives 0, and overflow wraps. */

static inline long nn_quotient(long a, long b) {
    return b == 0 ? 0 : b == -1 ? (long)-(ulong)a : a / b;
}

static inline long nn_remainder(long a, long b) { return b == 0 || b == -1 ? 0 : a % b; }

/* With the sign of b. */
static inline long nn_modulo(long a, long b) {
    long r = nn_remainder(a, b);
    return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}

// One of those for a and b, or the operator itself if their type is unsigned.
#define NN_DIVISION(with_signs, OP) \
    (a * 0 - 1 > 0 ? (b ? (ulong)a OP(ulong) b : 0) : with_signs(a, b))

static inline long nn_integer_power(long a, long b) {
    if (b < 0)
        return a == 1 || a == -1 ? (b & 1 ? a : 1) : 0;
    ulong result = 1;
    for (ulong square = a; b; b >>= 1, square *= square)
        result *= b & 1 ? square : 1;
    return (long)result;
}

/* The odd exponents above 2^24 are lost in a float, so the sign is found apart. */
static inline float nn_real_to_integer_power(float a, long b) {
    float magnitude = pow(fabs(a), (float)b);
    return b & 1 ? copysign(magnitude, a) : magnitude;
}

/* Truncated and saturated. pow may fall an ulp short of a whole result, which truncating would
 * turn into an error of 1, so whole exponents are multiplied out and near misses rounded. */
static inline long nn_integer_to_real_power(long a, float b) {
    float y = pow((float)a, b), whole = rint(y);
    if (b == rint(b) && fabs(b) < 64 && fabs(y) < 0x1p62f && a != 0)
        return nn_integer_power(a, (long)b);
    if (y != y)
        return 0;
    if (fabs(y) >= 0x1p63f)
        return y < 0 ? LONG_MIN : LONG_MAX;
    return (long)(fabs(y - whole) <= fabs(y) * 0x1p-22f ? whole : y);
}
