// FOR_EACH_AXIS gives each resized axis's number, its capacity and stride in the output, and its
// stride in the input. Axis a goes from SIZEa to COUNTa positions, at a scale of UPa / DOWNa. The
// other axes put element i at AROUND(i). RUN pieces of a line, of LANES each, share their taps.

// Output x lies at OVER / UNDER in the input.
#if ATTR_COORDINATES == 6 // tf_crop_and_resize
INLINE long OWN(cropped)(float start, float end, int size, int count, int x, bool *inside) {
#pragma OPENCL FP_CONTRACT OFF
    const float last = size - 1, span = (end - start) * last;
    const float place =
        start * last +
        (count > 1 ? nn_divide((floatv)(x * span), (floatv)(count - 1.0f)).s0 : 0.5f * span);
    *inside &= place >= 0 && place <= last;
    return *inside ? (long)(place * CROP_UNIT) : 0;
}
#define OVER(a, x) OWN(cropped)(IN(1, row)[a], IN(1, row)[RANK + a], SIZE##a, COUNT##a, x, &inside)
#define UNDER(a) CROP_UNIT
#elif ATTR_COORDINATES == 3 // align_corners
#define OVER(a, x) ((x) * (SIZE##a - 1))
#define UNDER(a) max(COUNT##a - 1, 1)
#elif ATTR_COORDINATES == 4 // asymmetric
#define OVER(a, x) ((x)*DOWN##a)
#define UNDER(a) UP##a
#else
#define OVER(a, x) \
    (ATTR_COORDINATES == 2 && COUNT##a == 1 \
         ? 0 \
         : (2 * (x) + 1) * DOWN##a - (ATTR_COORDINATES == 5 ? 0 : UP##a) + \
               (ATTR_COORDINATES == 1 ? (WHOLE)SIZE##a * UP##a - (WHOLE)COUNT##a * DOWN##a : 0))
#define UNDER(a) (2 * (WHOLE)UP##a)
#endif

#define PLACE(a, capacity, out_stride, stride) \
    const WHOLE over##a = OVER(a, (WHOLE)((uint)first / (out_stride) % (capacity))); \
    const WHOLE under##a = UNDER(a); \
    const int base##a = over##a / under##a - (over##a % under##a < 0); \
    const WHOLE rest##a = over##a - base##a * under##a;
#define KEPT(a, at) clamp(at, 0, SIZE##a - 1)

#define NEAREST(a, capacity, out_stride, stride) \
    from += \
        (stride)*KEPT(a, base##a + (ATTR_ROUNDING == 0   ? 2 * rest##a > under##a \
                                    : ATTR_ROUNDING == 1 ? 2 * rest##a >= under##a \
                                                         : ATTR_ROUNDING == 3 && rest##a > 0));

#define WIDENS(a) (ATTR_ANTIALIAS && DOWN##a > UP##a)
#define REACH(a) (WIDENS(a) ? (int)CEIL_DIV(ATTR_MODE * (WHOLE)DOWN##a, UP##a) : ATTR_MODE)
#if ATTR_ANTIALIAS
#define EACH_TAP(a, capacity, out_stride, stride) \
    for (int tap##a = 1 - REACH(a); tap##a <= REACH(a); tap##a++)
#else
#define EACH_TAP(a, capacity, out_stride, stride) \
    _Pragma("unroll") for (int tap##a = 1 - ATTR_MODE; tap##a <= ATTR_MODE; tap##a++)
#endif
#define WEIGH(a, capacity, out_stride, stride) \
    at += (stride)*KEPT(a, base##a + tap##a); \
    weight *= ATTR_EXCLUDE_OUTSIDE && (uint)(base##a + tap##a) >= SIZE##a \
                  ? 0 \
                  : nn_filter(ATTR_MODE, ATTR_CUBIC_A, \
                              fabs(tap##a - (float)rest##a / under##a) * \
                                  (WIDENS(a) ? (float)UP##a / DOWN##a : 1));

#if LANES > 1
#define PIECE floatv
#define READ(at) LOAD_VECTOR(0, row, (at) + k * LANES, lanes)
#else
#define PIECE OUT_TYPE
#define READ(at) IN(0, row)[at]
#endif
#define LINE_RUNS CEIL_DIV(OUT_WIDTH, LANES *RUN)

STAGE {
    FOR_EACH_ELEMENT (row, used, USED_LINES * LINE_RUNS) {
        const int index = SKIP_PADDING(used, LINE_RUNS), column = index % LINE_RUNS * LANES;
        const int first = index / LINE_RUNS * OUT_WIDTH + column;
        bool inside = true;
        int from = AROUND(first);
        FOR_EACH_AXIS(PLACE)
#if ATTR_MODE == 0
        FOR_EACH_AXIS(NEAREST)
#endif
        for (int k = 0; k < RUN; k++) {
            const int lanes = LANES > 1 ? LANES_LEFT(OUT_WIDTH, column + k * LANES) : 1;
#if ATTR_MODE == 0
            const PIECE y = READ(from);
#else
            PIECE y = 0;
            float total = 0;
            FOR_EACH_AXIS(EACH_TAP) {
                int at = from;
                float weight = 1;
                FOR_EACH_AXIS(WEIGH)
                y += weight * READ(at);
                total += weight;
            }
            if (ATTR_ANTIALIAS || ATTR_EXCLUDE_OUTSIDE)
                y *= 1 / total;
#endif
            STORE_VECTOR(row, first + k * LANES, inside ? y : (PIECE)(ATTR_FILL), lanes);
        }
    }
}

#undef OVER
#undef UNDER
#undef PLACE
#undef KEPT
#undef NEAREST
#undef WIDENS
#undef REACH
#undef EACH_TAP
#undef WEIGH
#undef PIECE
#undef READ
#undef LINE_RUNS
