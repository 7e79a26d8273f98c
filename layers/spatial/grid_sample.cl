// FOR_EACH_AXIS gives each of a point's coordinates and its stride in an image, which has SIZEa
// positions along it and PIXELS in all. RUN vectors of a line share their taps.

// The position that stands for `at`; -1 for a zero.
INLINE int OWN(fold)(int at, int size) {
#if ATTR_PADDING_MODE == 2 // reflection
    const int period = max(2 * (size - ATTR_ALIGN_CORNERS), 1);
    const int phase = (at % period + period) % period;
    return phase < size ? phase : period - !ATTR_ALIGN_CORNERS - phase;
#elif ATTR_PADDING_MODE == 1 // border
    return clamp(at, 0, size - 1);
#else
    return at >= 0 && at < size ? at : -1;
#endif
}

INLINE float OWN(place)(float point, int size) {
#pragma OPENCL FP_CONTRACT OFF
    const float place = ((point + 1) * (size - ATTR_ALIGN_CORNERS) - !ATTR_ALIGN_CORNERS) * 0.5f;
    return fmin(fmax(place, -0x1p29f), 0x1p29f);
}

#define PLACE(a, stride) \
    const float place##a = OWN(place)(IN(1, row)[line * IN1_WIDTH + a], SIZE##a); \
    const float base##a = ATTR_MODE ? floor(place##a) : rint(place##a);
// Each axis takes ATTR_MODE bits of the tap's number.
#define WEIGH(a, stride) \
    step = ATTR_MODE ? (tap >> a * ATTR_MODE) % (1 << ATTR_MODE) + 1 - ATTR_MODE : 0; \
    kept = OWN(fold)((int)base##a + step, SIZE##a); \
    inside &= kept >= 0; \
    at += kept * (stride); \
    weight *= ATTR_MODE ? nn_filter(ATTR_MODE, -0.75f, fabs(step - (place##a - base##a))) : 1;
#define LINE_RUNS CEIL_DIV(OUT_WIDTH, VECTOR *RUN)

STAGE {
    FOR_EACH_ELEMENT (row, used, USED_LINES * LINE_RUNS) {
        const int index = SKIP_PADDING(used, LINE_RUNS), line = index / LINE_RUNS;
        FOR_EACH_AXIS(PLACE)
        for (int k = 0; k < RUN; k++) {
            const int column = (index % LINE_RUNS + k) * VECTOR;
            const int lanes = LANES_LEFT(OUT_WIDTH, column);
            floatv y = 0;
#pragma unroll 8
            for (int tap = 0; tap < TAPS; tap++) {
                int at = line / POINTS * PIXELS * OUT_WIDTH, step, kept;
                bool inside = true;
                float weight = 1;
                FOR_EACH_AXIS(WEIGH)
                if (inside)
                    y += weight * LOAD_VECTOR(0, row, at + column, lanes);
            }
            STORE_VECTOR(row, line * OUT_WIDTH + column, y, lanes);
        }
    }
}

#undef PLACE
#undef WEIGH
#undef LINE_RUNS
