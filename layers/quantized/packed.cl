// A GEMM that decodes its weights in registers. ACROSS items take a panel's vectors, and on a GPU
// SHARERS of such runs split the blocks, and add their shares in local memory.
// A code is masked where it lies in its half of a word, and the input is scaled down to match.
// The zero point and the scale are applied once, to the sum of a block.

#define VECTORS (PANEL / VECTOR / ACROSS)
#define SHARERS (ITEMS / ACROSS)
#define JOBS (PANELS * CEIL_DIV(ALL_LINES, BLOCK_LINES))
#define MOST_JOBS (PANELS * CEIL_DIV(TILE_ROWS * (OUT_SIZE / N), BLOCK_LINES))
#define FOR_EACH_SUM(m, v) \
    UNROLLED (m, BLOCK_LINES) \
        UNROLLED (v, VECTORS)

INLINE void OWN(add_block)(PARAMETERS, IN0_SPACE const float *const *x, int panel, int block,
                           int column, floatv sums[BLOCK_LINES][VECTORS]) {
    floatv own[BLOCK_LINES][VECTORS];
    float totals[BLOCK_LINES];
    FOR_EACH_SUM(m, v) own[m][v] = totals[m] = 0;
#if COOPERATIVE
#pragma unroll 4
#else
#pragma unroll 1
#endif
    for (int turn = 0; turn < BLOCK_WORDS; turn++) {
        const int word = block * BLOCK_WORDS + turn;
        uintv codes[VECTORS];
        float word_totals[BLOCK_LINES];
        UNROLLED (v, VECTORS)
            codes[v] = CODES(panel, word, column + v);
        UNROLLED (i, CEIL_DIV(PANEL, 16))
            PREFETCH(&CODES(panel, word + 16, i * 16 / VECTOR));
        UNROLLED (j, WORD_INPUTS) {
            const int k = word * WORD_INPUTS + j, shift = j * ATTR_BITS % 16;
            if (j == WORD_INPUTS / 2)
                UNROLLED (v, VECTORS)
                    codes[v] >>= 16;
            UNROLLED (m, BLOCK_LINES) {
                const float input = K % ATTR_BLOCK_SIZE == 0 || k < K ? x[m][k] : 0;
                word_totals[m] = j ? word_totals[m] + input : input;
                UNROLLED (v, VECTORS)
                    own[m][v] +=
                        (floatv)(input) * (1.0f / (1 << shift)) *
                        PASTE(convert_float, VECTOR)(NN_BITS(codes[v]) & CODE_MASK << shift);
            }
        }
        UNROLLED (m, BLOCK_LINES)
            totals[m] += word_totals[m];
    }
    FOR_EACH_SUM(m, v)
    sums[m][v] += (own[m][v] - totals[m] * ZERO_POINTS(panel, block, column + v)) *
                  OF_BLOCK(2, panel, block, column + v);
}

STAGE {
    const int sharer = (uint)ITEM / ACROSS, column = (uint)ITEM % ACROSS * VECTORS;
#pragma unroll 1
    for (int round = 0; round < CEIL_DIV(MOST_JOBS, PARTS); round++) {
        const int job = round * PARTS + PART;
        const int panel = job % PANELS, first_line = job / PANELS * BLOCK_LINES;
        const int blocks = job < JOBS ? BLOCKS : 0;
        IN0_SPACE const float *x[BLOCK_LINES];
        floatv sums[BLOCK_LINES][VECTORS];
        FOR_EACH_SUM(m, v) sums[m][v] = 0;
        UNROLLED (m, BLOCK_LINES) {
            const int line = blocks ? min(first_line + m, ALL_LINES - 1) : 0;
            x[m] = blocks ? IN(0, ROW_OF(line)) + LINE_OF(line) * K : IN(0, 0);
        }
#pragma unroll 1
        for (int block = sharer; block < blocks; block += SHARERS)
            OWN(add_block)(ARGUMENTS, x, panel, block, column, sums);
#if SHARERS > 1
        local floatv *shares = (local floatv *)SCRATCH + ITEM;
        SYNC(); // the last round's shares have been read
        FOR_EACH_SUM(m, v) shares[(m * VECTORS + v) * ITEMS] = sums[m][v];
        SYNC();
        for (int other = 1; other < (sharer == 0 ? min(SHARERS, BLOCKS) : 0); other++)
            FOR_EACH_SUM(m, v) sums[m][v] += shares[(m * VECTORS + v) * ITEMS + other * ACROSS];
#endif
        FOR_EACH_SUM(m, v) {
            const int line = first_line + m, unit = panel * PANEL + (column + v) * VECTOR;
            if (sharer == 0 && line < ALL_LINES && unit < N)
                STORE_VECTOR(ROW_OF(line), LINE_OF(line) * N + unit, sums[m][v] + BIASES(unit),
                             LANES_LEFT(N, unit));
        }
        REJOIN();
    }
}

#undef VECTORS
#undef SHARERS
#undef JOBS
#undef MOST_JOBS
#undef FOR_EACH_SUM
