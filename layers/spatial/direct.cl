// Convolution one panel of output channels at a time, for groups too narrow to be a GEMM of
// their own, as in a depthwise layer.

#define PANEL_VECTORS (PANEL / VECTOR)
#define FIRST_CHANNEL(unit) (min(unit, N - 1) / GROUP_UNITS * SEGMENT)
#define LANE_INPUT(n, s) REAL(0, IN(0, row)[at + FIRST_CHANNEL(unit + n)])

INLINE floatv OWN(inputs)(PARAMETERS, int row, int at, int unit) {
#if SEGMENT == 1 && GROUP_UNITS == 1
    return LOAD_VECTOR(0, row, at + unit, LANES_LEFT(N, unit));
#elif GROUP_UNITS == N || GROUP_UNITS % VECTOR == 0
    return LANE_INPUT(0, s0);
#else
    return (floatv)(EACH_LANE(LANE_INPUT));
#endif
}

STAGE {
    FOR_EACH_ELEMENT (row, index, USED_LINES * PANELS) {
        const uint line = SKIP_PADDING((uint)index / PANELS, 1);
        const int panel = (uint)index % PANELS;
        global const weightv *w = (global const weightv *)IN(1, 0) + panel * DEPTH * PANEL_VECTORS;
        floatv sums[PANEL_VECTORS], carried[PANEL_VECTORS] = {0};
        UNROLLED (v, PANEL_VECTORS)
#if HAS_IN2
            sums[v] = ((global const floatv *)IN(2, 0))[panel * PANEL_VECTORS + v];
#else
            sums[v] = 0;
#endif
#if SEGMENT == 1 && TAPS <= 25
#pragma unroll
#endif
        for (uint tap = 0; tap < TAPS; tap++)
            for (int channel = 0; channel < SEGMENT; channel++, w += PANEL_VECTORS) {
                floatv x[PANEL_VECTORS] = {0};
                if (TAP_INSIDE(line, tap))
                    UNROLLED (v, PANEL_VECTORS)
                        x[v] = OWN(inputs)(ARGUMENTS, row, TAP_AT(line, tap) + channel,
                                           panel * PANEL + v * VECTOR);
                UNROLLED (v, PANEL_VECTORS)
                    sums[v] += x[v] * WEIGHTS(w[v]);
                if (LONG_SUMS && (tap * SEGMENT + channel) % 128 == 127)
                    UNROLLED (v, PANEL_VECTORS)
                        NN_CARRY(floatv, carried[v], sums[v]);
            }
        UNROLLED (v, PANEL_VECTORS) {
            const int unit = panel * PANEL + v * VECTOR;
            STORE_VECTOR(row, line * N + unit, LONG_SUMS ? carried[v] + sums[v] : sums[v],
                         LANES_LEFT(N, unit));
        }
    }
}

#undef PANEL_VECTORS
#undef FIRST_CHANNEL
#undef LANE_INPUT
