// A GEMM of many lines for one item. Each panel is decoded once, into scratch, and blocks of
// BLOCK_LINES lines then pass it with their sums in registers.

#define VECTORS (PANEL / VECTOR)
#define DECODED ((local floatv *)SCRATCH)

INLINE void OWN(decode)(PARAMETERS, int panel) {
#pragma unroll 1
    for (int word = 0; word < BLOCKS * BLOCK_WORDS; word++)
        UNROLLED (v, VECTORS) {
            const intv codes = NN_BITS(CODES(panel, word, v));
            const floatv scale = OF_BLOCK(2, panel, word / BLOCK_WORDS, v);
            const floatv zero_point = ZERO_POINTS(panel, word / BLOCK_WORDS, v);
            UNROLLED (j, WORD_INPUTS)
                DECODED[(word * WORD_INPUTS + j) * VECTORS + v] =
                    (PASTE(convert_float, VECTOR)(codes >> j * ATTR_BITS & CODE_MASK) -
                     zero_point) *
                    scale;
        }
}

INLINE void OWN(block)(PARAMETERS, int first_line, int panel) {
    IN0_SPACE const float *x[BLOCK_LINES];
    floatv sums[BLOCK_LINES][VECTORS];
    UNROLLED (m, BLOCK_LINES) {
        const int line = min(first_line + m, ALL_LINES - 1);
        x[m] = IN(0, ROW_OF(line)) + LINE_OF(line) * K;
        UNROLLED (v, VECTORS)
            sums[m][v] = 0;
    }
#pragma unroll 4
    for (size_t k = 0; k < K; k++)
        UNROLLED (m, BLOCK_LINES)
            UNROLLED (v, VECTORS)
                sums[m][v] += x[m][k] * DECODED[k * VECTORS + v];
    UNROLLED (m, BLOCK_LINES)
        UNROLLED (v, VECTORS) {
            const int line = first_line + m, unit = panel * PANEL + v * VECTOR;
            if (line < ALL_LINES && unit < N)
                STORE_VECTOR(ROW_OF(line), LINE_OF(line) * N + unit, sums[m][v] + BIASES(unit),
                             LANES_LEFT(N, unit));
        }
}

STAGE {
#pragma unroll 1
    for (int panel = PART * PANELS / PARTS; panel < (PART + 1) * PANELS / PARTS; panel++) {
        OWN(decode)(ARGUMENTS, panel);
#pragma unroll 1
        for (int line = 0; line < ALL_LINES; line += BLOCK_LINES)
            OWN(block)(ARGUMENTS, line, panel);
    }
}

#undef VECTORS
#undef DECODED
