// Convolution one vector of output channels at a time, for groups too narrow to be a product of
// their own, as in a depthwise layer. A panel of the weights is one vector wide.

#define FIRST_CHANNEL(unit) (min(unit, UNITS - 1) / GROUP_UNITS * SEGMENT)
#define LANE_INPUT(n, s) REAL(0, IN(0, row)[at + FIRST_CHANNEL(unit + n)])

INLINE floatv OWN(inputs)(PARAMETERS, int row, int at, int unit) {
#if SEGMENT == 1 && GROUP_UNITS == 1
    return LOAD_VECTOR(0, row, at + unit, LANES_LEFT(UNITS, unit));
#elif GROUP_UNITS == UNITS || GROUP_UNITS % VECTOR == 0
    return LANE_INPUT(0, s0);
#else
    return (floatv)(EACH_LANE(LANE_INPUT));
#endif
}

STAGE {
    FOR_EACH_ELEMENT (row, index, LINES * PANELS) {
        const uint line = (uint)index / PANELS, panel = (uint)index % PANELS;
        const int unit = panel * VECTOR;
        global const weightv *w = (global const weightv *)IN(1, 0) + panel * DEPTH;
        floatv sum = 0;
#if HAS_IN2
        sum = ((global const floatv *)IN(2, 0))[panel];
#endif
#if SEGMENT == 1 && TAPS <= 25
#pragma unroll
#endif
        for (uint tap = 0; tap < TAPS; tap++)
            for (int channel = 0; channel < SEGMENT; channel++, w++) {
                const floatv x = TAP_INSIDE(line, tap)
                                     ? OWN(inputs)(ARGUMENTS, row, TAP_AT(line, tap) + channel, unit)
                                     : (floatv)0;
                sum += x * WEIGHTS(*w);
            }
        STORE_VECTOR(row, line * UNITS + unit, sum, LANES_LEFT(UNITS, unit));
    }
}

#undef FIRST_CHANNEL
#undef LANE_INPUT
