// A depthwise convolution for one item. STRIP neighbouring outputs share each vector of inputs, and
// each weight. The last vector of channels ends with them, and so overlaps the one before.
// Groups of a few channels are taken alike: each channel of a group in turn fills all its lanes.

#define STRIPS CEIL_DIV(LINE_OUTPUTS, STRIP)
#define REACH ((STRIP - 1) * STRIDE + (LINE_TAPS - 1) * DILATION + 1)
#define OVERLAP (PANEL - N)
#define OF_GROUP(n, s) ((const float *)&pixel)[n / SEGMENT * SEGMENT + member]
#define LANE(n, s) ((const float *)&sum)[(n + OVERLAP) % VECTOR]

INLINE void OWN(strip)(PARAMETERS, int row, uint line, int channel, floatv *results) {
    global const float *filter = (global const float *)IN(1, 0) + channel;
    floatv sums[STRIP];
    UNROLLED (p, STRIP)
#if HAS_IN2
        sums[p] = PASTE(vload, VECTOR)(0, IN(2, 0) + channel);
#else
        sums[p] = 0;
#endif
#pragma unroll 1
    for (uint tap = 0; tap < TAPS; tap += LINE_TAPS) {
        if (!LINE_INSIDE(line, tap))
            continue;
        const int first = TAP_AT(line, tap) + channel;
        UNROLLED (member, SEGMENT) {
            floatv w[LINE_TAPS];
            UNROLLED (k, LINE_TAPS)
                w[k] = PASTE(vload, VECTOR)(0, filter + ((tap + k) * SEGMENT + member) * PANEL);
            UNROLLED (j, REACH) {
                const floatv pixel =
                    REACHES(line, j) ? PASTE(vload, VECTOR)(0, IN(0, row) + first + j * N) : 0;
                const floatv x = SEGMENT == 1 ? pixel : (floatv)(EACH_LANE(OF_GROUP));
                UNROLLED (k, LINE_TAPS) {
                    const int from = j - k * DILATION;
                    if (from >= 0 && from % STRIDE == 0 && from / STRIDE < STRIP)
                        sums[from / STRIDE] += x * w[k];
                }
            }
        }
    }
    UNROLLED (p, STRIP)
        results[p] = sums[p];
}

STAGE {
    FOR_EACH_ELEMENT (row, job, M / LINE_OUTPUTS * STRIPS) {
        const int column = (uint)job % STRIPS * STRIP;
        const uint line = (uint)job / STRIPS * LINE_OUTPUTS + column;
        const int count = LINE_OUTPUTS % STRIP ? min(STRIP, LINE_OUTPUTS - column) : STRIP;
#pragma unroll 1
        for (int unit = 0; unit < N; unit += VECTOR) {
            floatv results[STRIP];
            OWN(strip)(ARGUMENTS, row, line, min(unit, N - VECTOR), results);
            UNROLLED (p, STRIP)
                if (p < count) {
                    const floatv sum = results[p];
                    if (!OVERLAP || unit + VECTOR <= N)
                        STORE_VECTOR(row, (line + p) * N + unit, sum, VECTOR);
                    else
                        STORE_VECTOR(row, (line + p) * N + unit, (floatv)(EACH_LANE(LANE)),
                                     N % VECTOR);
                }
        }
    }
}

#undef STRIPS
#undef REACH
#undef OVERLAP
#undef OF_GROUP
#undef LANE
