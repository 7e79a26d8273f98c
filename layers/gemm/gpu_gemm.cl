// A GEMM for a group of items. The group takes blocks of BLOCK_LINES lines by one panel,
// and each item sums ITEM_LINES by ITEM_VECTORS vectors of it in registers. Inputs go by in chunks:
// while one chunk is used from local memory, the next is on its way from global memory.

#define ACROSS (PANEL / 4 / ITEM_VECTORS)
#define DOWN (ITEMS / ACROSS)
#define BLOCK_LINES (DOWN * ITEM_LINES)
#define BLOCKS (CEIL_DIV(TILE_ROWS * M, BLOCK_LINES) * PANELS)
#define CHUNKS (DEPTH / CHUNK)
// Where it can, local memory holds x by input and not by line: an item then reads four of its lines
// as one vector, which needs fewer registers and runs a tenth faster.
#define BY_INPUT (COPY_X ? ITEM_LINES % 4 == 0 : IN0_TRANSPOSED)
#define ITEM_LINE(m) (BY_INPUT ? ((m) / 4 * DOWN + line) * 4 + (m) % 4 : (m)*DOWN + line)
// In vectors, and odd, which keeps neighbours in different banks.
#define X_STRIDE (BY_INPUT ? BLOCK_LINES / 4 + 1 : CHUNK / 4 + 1)
#define X_VECTORS (COPY_X * BLOCK_LINES * CHUNK / 4)
#define W_VECTORS (COPY_W * CHUNK * PANEL / 4)
#define X_LOADS CEIL_DIV(X_VECTORS, ITEMS)
#define W_LOADS CEIL_DIV(W_VECTORS, ITEMS)
#define BUFFER_VECTORS (W_VECTORS + COPY_X * (BY_INPUT ? CHUNK : BLOCK_LINES) * X_STRIDE)
#define IN_RANGE(i, count) ((count) % ITEMS == 0 || (i)*ITEMS + ITEM < (count))
#define X_LINE(i) ((int)((uint)ITEM / (CHUNK / 4)) + (i)*ITEMS / (CHUNK / 4))
#define X_QUAD(i) ((int)((uint)ITEM % (CHUNK / 4)) + (i)*ITEMS % (CHUNK / 4))
#define K_LEFT(k) (K % CHUNK ? K - (k) : 4)

// Addresses are a base for the item plus a constant, which a GPU adds for free.
INLINE void OWN(fetch)(PARAMETERS, int first_line, int panel, global const weightv *w, int chunk,
                       float4 *next_x, weightv *next_w) {
    UNROLLED (i, X_LOADS)
        if (IN_RANGE(i, X_VECTORS)) {
            const uint line = min(first_line + X_LINE(i), ROWS * M - 1);
            next_x[i] = OPERAND_VECTOR(line, chunk * CHUNK + X_QUAD(i) * 4, panel * PANEL);
        }
    UNROLLED (i, W_LOADS)
        if (IN_RANGE(i, W_VECTORS))
            next_w[i] = (w + ITEM + chunk * W_VECTORS)[i * ITEMS];
}

INLINE void OWN(share)(local float4 *buffer, const float4 *next_x, const weightv *next_w) {
    UNROLLED (i, X_LOADS)
        if (IN_RANGE(i, X_VECTORS)) {
#if BY_INPUT
            local float *x =
                (local float *)(buffer + W_VECTORS + X_QUAD(i) * 4 * X_STRIDE) + X_LINE(i);
            x[0] = next_x[i].s0, x[4 * X_STRIDE] = next_x[i].s1;
            x[8 * X_STRIDE] = next_x[i].s2, x[12 * X_STRIDE] = next_x[i].s3;
#else
            buffer[W_VECTORS + X_LINE(i) * X_STRIDE + X_QUAD(i)] = next_x[i];
#endif
        }
    UNROLLED (i, W_LOADS)
        if (IN_RANGE(i, W_VECTORS))
            (buffer + ITEM)[i * ITEMS] = WEIGHTS(next_w[i]);
}

// Reads inputs `4 * quad` to `4 * quad + 3` of a chunk, for each of the item's lines.
INLINE void OWN(read_x)(PARAMETERS, local const float4 *buffer, int first_line, int line, int chunk,
                        int quad, float x[ITEM_LINES][4]) {
    const int first = chunk * CHUNK + quad * 4;
#if BY_INPUT
    UNROLLED (k, 4)
        UNROLLED (m, ITEM_LINES / 4) {
#if COPY_X
            const float4 four = (buffer + line)[W_VECTORS + (quad * 4 + k) * X_STRIDE + m * DOWN];
#else
            const float4 four =
                K_LEFT(first) <= k
                    ? 0
                    : ((local const float4 *)(IN0_COLUMN(first + k) + first_line) + line)[m * DOWN];
#endif
            x[4 * m][k] = four.s0, x[4 * m + 1][k] = four.s1;
            x[4 * m + 2][k] = four.s2, x[4 * m + 3][k] = four.s3;
        }
#else
    UNROLLED (m, ITEM_LINES) {
#if COPY_X
        const float4 four = (buffer + line * X_STRIDE)[W_VECTORS + m * DOWN * X_STRIDE + quad];
#else
        const int row = first_line + ITEM_LINE(m);
        const float4 four = LOAD_VECTOR(0, TILE_ROWS % BLOCK_LINES ? min(row, TILE_ROWS - 1) : row,
                                        first, K_LEFT(first));
#endif
        x[m][0] = four.s0, x[m][1] = four.s1, x[m][2] = four.s2, x[m][3] = four.s3;
    }
#endif
}

#ifdef OUT_COLUMN
// Four units of four of an item's lines. A compiler joins such stores itself only if no others lie
// between them.
INLINE void OWN(store_columns)(PARAMETERS, int line, int unit, float16 all) {
    const float4 columns[] = {all.s048c, all.s159d, all.s26ae, all.s37bf};
    UNROLLED (i, 4)
        if (BY_INPUT)
            *(local float4 *)(OUT_COLUMN(unit + i) + line) = columns[i];
        else
            STORE_STRIDED(OUT_COLUMN(unit + i) + line, 0, DOWN, columns[i], 4);
}
#endif

STAGE {
    // Pairs of items share their weights and alternate items their lines, which lets local memory
    // serve a vector to each in half the time.
    const int column = DOWN > 1 ? (uint)ITEM / 2 % ACROSS : ITEM;
    const int line = DOWN > 1 ? (uint)ITEM / (2 * ACROSS) * 2 + (ITEM & 1) : 0;
    int turn = 0;
    if (BLOCKS == PARTS && ONLY_PADDING(PANELS))
        return;
#pragma unroll 1
    for (int done = 0; done < BLOCKS; done += PARTS) {
        const uint block = done + PART;
        const int panel = block % PANELS, first_line = block / PANELS * BLOCK_LINES;
        global const weightv *w = (global const weightv *)IN(1, 0) + panel * (DEPTH * PANEL / 4);
        float4 next_x[X_LOADS + 1], sums[ITEM_LINES][ITEM_VECTORS];
        weightv next_w[W_LOADS + 1];
        OWN(fetch)(ARGUMENTS, first_line, panel, w, 0, next_x, next_w);
#if AHEAD
        weightv coming[4][ITEM_VECTORS];
        UNROLLED (k, 4)
            UNROLLED (v, ITEM_VECTORS)
                coming[k][v] = (w + column)[k * (PANEL / 4) + v * ACROSS];
#endif
        UNROLLED (m, ITEM_LINES)
            UNROLLED (v, ITEM_VECTORS)
                sums[m][v] = 0;
#if LONG_SUMS
        float4 carried[ITEM_LINES][ITEM_VECTORS];
        UNROLLED (m, ITEM_LINES)
            UNROLLED (v, ITEM_VECTORS)
                carried[m][v] = 0;
#endif

#pragma unroll UNROLL
        for (int chunk = 0; chunk < CHUNKS; chunk++, turn ^= 1) {
            local float4 *buffer = (local float4 *)SCRATCH + turn * BUFFER_VECTORS;
#if COPY_X || COPY_W
            OWN(share)(buffer, next_x, next_w);
            if (chunk + 1 < CHUNKS) // before the barrier, so that the compiler cannot put it off
                OWN(fetch)(ARGUMENTS, first_line, panel, w, chunk + 1, next_x, next_w);
            SYNC();
#endif
#if COPY_W
            local const float4 *own_w = buffer + column;
#else
            global const weightv *own_w = w + column + chunk * (CHUNK * PANEL / 4);
#endif
            UNROLLED (quad, CHUNK / 4) {
                float x[ITEM_LINES][4];
                OWN(read_x)(ARGUMENTS, buffer, first_line, line, chunk, quad, x);
                UNROLLED (k, CHUNKS == 1 && K - 4 * quad < 4 ? K - 4 * quad : 4) {
                    float4 factors[ITEM_VECTORS];
                    UNROLLED (v, ITEM_VECTORS) {
                        const int at = (quad * 4 + k) * (PANEL / 4) + v * ACROSS;
#if AHEAD
                        factors[v] = WEIGHTS(coming[k][v]);
                        if (quad + 1 < CHUNK / 4 || chunk + 1 < CHUNKS)
                            coming[k][v] = own_w[at + PANEL];
#elif COPY_W
                        factors[v] = own_w[at];
#else
                        factors[v] = WEIGHTS(own_w[at]);
#endif
                    }
                    UNROLLED (m, ITEM_LINES)
                        UNROLLED (v, ITEM_VECTORS)
                            sums[m][v] += x[m][k] * factors[v];
                }
            }
#if LONG_SUMS
            if (chunk % (128 / CHUNK) == 0)
                UNROLLED (m, ITEM_LINES)
                    UNROLLED (v, ITEM_VECTORS)
                        NN_CARRY(float4, carried[m][v], sums[m][v]);
#endif
        }
#if LONG_SUMS
        UNROLLED (m, ITEM_LINES)
            UNROLLED (v, ITEM_VECTORS)
                sums[m][v] += carried[m][v];
#endif

#if HAS_IN2
        global const float4 *bias = (global const float4 *)IN(2, 0) + panel * (PANEL / 4) + column;
        UNROLLED (m, ITEM_LINES)
            UNROLLED (v, ITEM_VECTORS)
                sums[m][v] += bias[v * ACROSS];
#endif
#if IN_PLACE
        SYNC();
#else
        REJOIN();
#endif
        UNROLLED (v, ITEM_VECTORS) {
            const int unit = panel * PANEL + (v * ACROSS + column) * 4;
            UNROLLED (m, ITEM_LINES) {
                const int at = first_line + ITEM_LINE(m);
                const bool any_row = OUT_ON_CHIP && TILE_ROWS * M % BLOCK_LINES == 0;
                if ((any_row || at < ROWS * M) && (N % PANEL == 0 || unit < N))
                    sums[m][v] =
                        STORE_VECTOR(at / M, at % M * N + unit, sums[m][v], LANES_LEFT(N, unit));
#ifdef OUT_COLUMN
                if (m % 4 == 3 && (N % PANEL == 0 || unit < N))
                    OWN(store_columns)
                (ARGUMENTS, first_line + ITEM_LINE(m - 3), unit,
                 (float16)(sums[m & ~3][v], sums[m & ~2][v], sums[m & ~1][v], sums[m][v]));
#endif
            }
        }
        REJOIN();
    }
}

#undef BY_INPUT
#undef ITEM_LINE
#undef X_LINE
#undef X_QUAD
#undef ACROSS
#undef DOWN
#undef BLOCK_LINES
#undef BLOCKS
#undef CHUNKS
#undef X_STRIDE
#undef X_VECTORS
#undef W_VECTORS
#undef X_LOADS
#undef W_LOADS
#undef BUFFER_VECTORS
#undef IN_RANGE
#undef K_LEFT
