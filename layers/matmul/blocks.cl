// An item sums a block of LINES lines by VECTORS vectors in registers, so that each number it loads
// serves several sums. A matrix of the output has HEIGHT lines. Neighbouring items take
// neighbouring vectors, and a block that overhangs repeats its last line or vector.

#define ACROSS CEIL_DIV(OUT_WIDTH, VECTORS *VECTOR)
#define DOWN CEIL_DIV(HEIGHT, LINES)
#define LINE(m) (block / ACROSS % DOWN * LINES + (m))
#define COLUMN(v) ((block % ACROSS + (v)*ACROSS) * VECTOR)
#define LAST_COLUMN ((OUT_WIDTH - 1) / VECTOR * VECTOR)
#define FOR_BLOCK(m, v) \
    UNROLLED (v, VECTORS) \
        UNROLLED (m, LINES)

// A GPU loads a ragged line by lanes in any case, and so needs no branch at its end.
#define LANE(index, lane) IN(1, row)[line + min(column + index, OUT_WIDTH - 1)]
#if COOPERATIVE && OUT_WIDTH % VECTOR
#define LOAD_B (floatv)(EACH_LANE(LANE))
#else
#define LOAD_B LOAD_VECTOR(1, row, line + column, LANES_LEFT(OUT_WIDTH, column))
#endif

STAGE {
    FOR_EACH_ELEMENT (row, block, OUT_SIZE / (HEIGHT * OUT_WIDTH) * DOWN * ACROSS) {
        const int matrix = block / (DOWN * ACROSS) * HEIGHT * OUT_WIDTH;
        IN0_SPACE const float *a = IN(0, row) + A_AT(matrix);
        floatv sums[LINES][VECTORS], carried[LINES][VECTORS];
        FOR_BLOCK (m, v)
            sums[m][v] = carried[m][v] = 0;
#pragma unroll 4
        for (int k = 0; k < TERMS; k++) {
            UNROLLED (v, VECTORS) {
                const int line = B_AT(matrix) + k * B_STEP, column = min(COLUMN(v), LAST_COLUMN);
                const floatv b = LOAD_B;
                UNROLLED (m, LINES)
                    sums[m][v] += (a + min(LINE(m), HEIGHT - 1) * IN0_WIDTH)[k] * b;
            }
            if (LONG_SUMS && k % 128 == 127)
                FOR_BLOCK (m, v)
                    NN_CARRY(floatv, carried[m][v], sums[m][v]);
        }
        if (LONG_SUMS)
            FOR_BLOCK (m, v)
                sums[m][v] += carried[m][v];
        FOR_BLOCK (m, v)
            if (LINE(m) < HEIGHT && COLUMN(v) < OUT_WIDTH)
                STORE_VECTOR(row, matrix + LINE(m) * OUT_WIDTH + COLUMN(v), sums[m][v],
                             LANES_LEFT(OUT_WIDTH, COLUMN(v)));
    }
}

#undef ACROSS
#undef DOWN
#undef LINE
#undef COLUMN
#undef LAST_COLUMN
#undef FOR_BLOCK
#undef LANE
#undef LOAD_B
