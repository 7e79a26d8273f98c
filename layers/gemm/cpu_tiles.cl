// A GEMM for one item with wide vectors. A block of BLOCK_LINES lines by one panel of
// units is summed in registers, and a panel stays in cache while all of the tile's lines pass it.
// Where a block has too few sums to hide the FMA's latency, it keeps SPLIT copies of each.

#define PANEL_VECTORS (PANEL / VECTOR)
#define LAST_VECTORS CEIL_DIV(N % PANEL, VECTOR)

INLINE void OWN(block)(PARAMETERS, int first_line, int panel, const int vectors) {
    global const weightv *w = (global const weightv *)IN(1, 0) + panel * DEPTH * PANEL_VECTORS;
    IN0_SPACE const IN0_TYPE *x[BLOCK_LINES];
    floatv sums[SPLIT][BLOCK_LINES][PANEL_VECTORS];
    UNROLLED (m, BLOCK_LINES) {
        const int line = min(first_line + m, ALL_LINES - 1);
        x[m] = IN(0, ROW_OF(line)) + LINE_OF(line) * K;
        UNROLLED (s, SPLIT)
            UNROLLED (v, PANEL_VECTORS)
                sums[s][m][v] = 0;
#if HAS_IN2
        UNROLLED (v, PANEL_VECTORS)
            if (v < vectors)
                sums[0][m][v] = ((global const floatv *)IN(2, 0))[panel * PANEL_VECTORS + v];
#endif
    }

#define ADD_INPUT(s, k) \
    UNROLLED (m, BLOCK_LINES) \
        UNROLLED (v, PANEL_VECTORS) \
            if (v < vectors) \
    sums[s][m][v] += REAL(0, x[m][k]) * WEIGHTS(w[(k)*vectors + v])
#define FOR_EACH_SUM(s, m, v) \
    UNROLLED (s, SPLIT) \
        UNROLLED (m, BLOCK_LINES) \
            UNROLLED (v, PANEL_VECTORS)
#if LONG_SUMS
    floatv carried[SPLIT][BLOCK_LINES][PANEL_VECTORS];
    FOR_EACH_SUM(s, m, v) carried[s][m][v] = 0;
#endif
#pragma unroll 4
    for (size_t k = 0; k < K / SPLIT * SPLIT; k += SPLIT) {
        UNROLLED (s, SPLIT)
            ADD_INPUT(s, k + s);
#if LONG_SUMS
        if (k / SPLIT % 128 == 127)
            FOR_EACH_SUM(s, m, v) NN_CARRY(floatv, carried[s][m][v], sums[s][m][v]);
#endif
    }
#if LONG_SUMS
    FOR_EACH_SUM(s, m, v) sums[s][m][v] += carried[s][m][v];
#endif
#undef FOR_EACH_SUM
    UNROLLED (s, K % SPLIT)
        ADD_INPUT(s, K / SPLIT * SPLIT + s);
#undef ADD_INPUT

    UNROLLED (m, BLOCK_LINES) {
        const int line = first_line + m;
        UNROLLED (v, PANEL_VECTORS)
            if (v < vectors && line < ALL_LINES) {
                UNROLLED (s, SPLIT - 1)
                    sums[0][m][v] += sums[s + 1][m][v];
                const int unit = panel * PANEL + v * VECTOR;
                STORE_VECTOR(ROW_OF(line), LINE_OF(line) * N + unit, sums[0][m][v],
                             panel < N / PANEL ? VECTOR : N % PANEL - v * VECTOR);
            }
    }
}

STAGE {
    const int first = PART * PANELS / PARTS, end = (PART + 1) * PANELS / PARTS;
#pragma unroll 1
    for (int panel = first; panel < min(end, N / PANEL); panel++)
#pragma unroll 1
        for (int line = 0; line < ALL_LINES; line += BLOCK_LINES)
            OWN(block)(ARGUMENTS, line, panel, PANEL_VECTORS);
    if (LAST_VECTORS && end == PANELS)
#pragma unroll 1
        for (int line = 0; line < ALL_LINES; line += BLOCK_LINES)
            OWN(block)(ARGUMENTS, line, N / PANEL, LAST_VECTORS);
}

#undef PANEL_VECTORS
#undef LAST_VECTORS
