// Output element i is input element FIRST + OFFSET(i). Padding is not copied: where a slice's start
// moves, it would lie outside the input.

#define LANE(n, s) (n < lanes ? from[n * STEP] : 0)

STAGE {
#if LINE_VECTORS
    FOR_EACH_ELEMENT (row, used, USED_LINES * LINE_VECTORS) {
        const int v = SKIP_PADDING(used, LINE_VECTORS);
        const int line = v / LINE_VECTORS * OUT_WIDTH, column = v % LINE_VECTORS * VECTOR;
        const int lanes = LANES_LEFT(OUT_WIDTH, column);
        IN0_SPACE const float *from = IN(0, row) + FIRST + OFFSET(line) + column * STEP;
#if STEP == 1
        const floatv x = LOAD_UNALIGNED(IN0_SPACE, float, from,
                                        USED_WIDTH < OUT_WIDTH ? USED_WIDTH - column : lanes);
#else
        const floatv x = (floatv)(EACH_LANE(LANE));
#endif
        STORE_VECTOR(row, line + column, x, lanes);
    }
#else
    FOR_EACH_ELEMENT (row, used, USED_LINES * OUT_WIDTH) {
        const int i = SKIP_PADDING(used, OUT_WIDTH);
        if (USED_WIDTH == OUT_WIDTH || i % OUT_WIDTH < USED_WIDTH)
            STORE(row, i, IN(0, row)[FIRST + OFFSET(i)]);
    }
#endif
}

#undef LANE
