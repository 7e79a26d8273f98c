// Output element i is input element FIRST + OFFSET(i). Padding is not copied: where a slice's start
// moves, it would lie outside the input.

#if IN0_HALF
#define READ(p) widen_one(*(p))
#define WIDENED widen
#else
#define READ(p) NN_LOAD_APART(IN0_SPACE, p)
#define WIDENED
#endif
#define WHOLE_LANE(n, s) READ(from + n * STEP)
#define LANE(n, s) (n < lanes ? WHOLE_LANE(n, s) : 0)
#define RUN_LANE(n, s) (i + n < RUN ? READ(from + OFFSET(i + n)) : 0)

STAGE {
#if RUN // short lines are taken together, so that they fill vectors
    FOR_EACH_ELEMENT (row, run, OUT_SIZE / RUN) {
        IN0_SPACE const IN0_TYPE *from = IN(0, row) + FIRST + OFFSET(run * RUN);
#pragma unroll
        for (int i = 0; i < RUN; i += VECTOR)
            STORE_VECTOR(row, run * RUN + i, (floatv)(EACH_LANE(RUN_LANE)), RUN - i);
    }
#elif LINE_VECTORS
    FOR_EACH_ELEMENT (row, used, USED_LINES * LINE_VECTORS) {
        const int v = SKIP_PADDING(used, LINE_VECTORS);
        const int line = v / LINE_VECTORS * OUT_WIDTH, column = v % LINE_VECTORS * VECTOR;
        const int lanes = LANES_LEFT(OUT_WIDTH, column);
        IN0_SPACE const IN0_TYPE *from = IN(0, row) + FIRST + OFFSET(line) + column * STEP;
#if STEP == 1
        const floatv x = WIDENED(LOAD_UNALIGNED(
            IN0_SPACE, IN0_TYPE, from, USED_WIDTH < OUT_WIDTH ? USED_WIDTH - column : lanes));
#else
        const floatv x = !COOPERATIVE && lanes >= VECTOR ? (floatv)(EACH_LANE(WHOLE_LANE))
                                                         : (floatv)(EACH_LANE(LANE));
#endif
        STORE_VECTOR(row, line + column, x, lanes);
    }
#else
    FOR_EACH_ELEMENT (row, used, USED_LINES * OUT_WIDTH) {
        const int i = SKIP_PADDING(used, OUT_WIDTH);
        if (USED_WIDTH == OUT_WIDTH || i % OUT_WIDTH < USED_WIDTH)
            STORE(row, i, REAL(0, IN(0, row)[FIRST + OFFSET(i)]));
    }
#endif
}

#undef READ
#undef WIDENED
#undef WHOLE_LANE
#undef LANE
#undef RUN_LANE
