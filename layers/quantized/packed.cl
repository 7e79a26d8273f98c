// A GEMM that decodes its weights in registers. ACROSS items take a panel's vectors, and on a GPU
// SHARERS of such runs split the blocks, and add their shares in local memory.
// A code is masked where it lies in its half of a word, and the input is scaled down to match.
// The zero point and the scale are applied once, to the sum of a block. With STAGED, one item first
// puts its lines in scratch, scaled and with each block's sum, so that panels share that work.

#define VECTORS (PANEL / VECTOR / ACROSS)
#define SHARERS (ITEMS / ACROSS)
#define JOBS (PANELS * CEIL_DIV(ALL_LINES, BLOCK_LINES))
#define MOST_JOBS (PANELS * CEIL_DIV(TILE_ROWS * (OUT_SIZE / N), BLOCK_LINES))
#define FOR_EACH_SUM(m, v) \
    UNROLLED (m, BLOCK_LINES) \
        UNROLLED (v, VECTORS)

#define SHIFT(j) ((j)*ATTR_BITS % 16)
#define INPUT(m, k) (K % ATTR_BLOCK_SIZE == 0 || (k) < K ? x[m][k] : 0)
#define SCALED(m) (SCRATCH + (m)*BLOCKS * (ATTR_BLOCK_SIZE + 1))
#define TOTALS(m) (SCALED(m) + BLOCKS * ATTR_BLOCK_SIZE)
// One line has too few sums to hide the FMA's latency, so it keeps two of each.
#define SPLIT (STAGED && BLOCK_LINES == 1 ? 2 : 1)

INLINE void OWN(take_lines)(PARAMETERS, IN0_SPACE const float *const *x) {
    UNROLLED (m, BLOCK_LINES)
        for (int block = 0; block < BLOCKS; block++) {
            float total = 0;
            for (int k = block * ATTR_BLOCK_SIZE; k < (block + 1) * ATTR_BLOCK_SIZE; k += 16)
                UNROLLED (j, 16) {
                    total += INPUT(m, k + j);
                    SCALED(m)[k + j] = INPUT(m, k + j) * (1.0f / (1 << SHIFT(j)));
                }
            TOTALS(m)[block] = total;
        }
}

INLINE void OWN(add_block)(PARAMETERS, IN0_SPACE const float *const *x, int panel, int block,
                           int column, floatv sums[BLOCK_LINES][VECTORS]) {
    floatv own[SPLIT][BLOCK_LINES][VECTORS];
    float totals[BLOCK_LINES];
    FOR_EACH_SUM(m, v) own[0][m][v] = own[SPLIT - 1][m][v] = totals[m] = 0;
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
            const int k = word * WORD_INPUTS + j;
            if (j == WORD_INPUTS / 2)
                UNROLLED (v, VECTORS)
                    codes[v] >>= 16;
            UNROLLED (m, BLOCK_LINES) {
                word_totals[m] = j ? word_totals[m] + INPUT(m, k) : INPUT(m, k);
                const floatv input = STAGED ? (floatv)(SCALED(m)[k])
                                            : (floatv)(INPUT(m, k)) * (1.0f / (1 << SHIFT(j)));
                UNROLLED (v, VECTORS)
                    own[j % SPLIT][m][v] += input * PASTE(convert_float, VECTOR)(
                                                        NN_BITS(codes[v]) & CODE_MASK << SHIFT(j));
            }
        }
        UNROLLED (m, BLOCK_LINES)
            totals[m] += word_totals[m];
    }
    FOR_EACH_SUM(m, v) {
        const floatv sum = SPLIT > 1 ? own[0][m][v] + own[SPLIT - 1][m][v] : own[0][m][v];
        const float total = STAGED ? TOTALS(m)[block] : totals[m];
        sums[m][v] += (sum - total * ZERO_POINTS(panel, block, column + v)) *
                      OF_BLOCK(2, panel, block, column + v);
    }
}

STAGE {
    const int sharer = (uint)ITEM / ACROSS, column = (uint)ITEM % ACROSS * VECTORS;
    int staged_line = -1;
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
        if (STAGED && blocks && staged_line != first_line) {
            OWN(take_lines)(ARGUMENTS, x);
            staged_line = first_line;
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
#undef SHIFT
#undef INPUT
#undef SCALED
#undef TOTALS
#undef SPLIT
