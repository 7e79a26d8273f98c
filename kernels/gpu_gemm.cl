// A matrix product for a group of items. The group takes blocks of BLOCK_LINES lines by one panel,
// and each item sums ITEM_LINES by ITEM_VECTORS vectors of it in registers. Inputs go by in chunks:
// while one chunk is used from local memory, the next is on its way from global memory.

#define ACROSS (PANEL / 4 / ITEM_VECTORS)
#define DOWN (ITEMS / ACROSS)
#define BLOCK_LINES (DOWN * ITEM_LINES)
#define BLOCKS (CEIL_DIV(TILE_ROWS * LINES, BLOCK_LINES) * PANELS)
#define CHUNKS (DEPTH / CHUNK)
#define X_STRIDE (CHUNK / 4 + 1) // an odd number of vectors keeps lines in different banks
#define X_VECTORS (COPY_X * BLOCK_LINES * CHUNK / 4)
#define W_VECTORS (COPY_W * CHUNK * PANEL / 4)
#define X_LOADS CEIL_DIV(X_VECTORS, ITEMS)
#define W_LOADS CEIL_DIV(W_VECTORS, ITEMS)
#define BUFFER_VECTORS (W_VECTORS + COPY_X * BLOCK_LINES * X_STRIDE)
#define IN_RANGE(i, count) ((count) % ITEMS == 0 || (i)*ITEMS + ITEM < (count))
#define X_LINE(i) ((int)((uint)ITEM / (CHUNK / 4)) + (i) * ITEMS / (CHUNK / 4))
#define X_QUAD(i) ((int)((uint)ITEM % (CHUNK / 4)) + (i) * ITEMS % (CHUNK / 4))
#define INPUTS_LEFT(k) (INPUTS % CHUNK ? INPUTS - (k) : 4)

// Addresses are a base for the item plus a constant, which a GPU adds for free.
INLINE void OWN(fetch)(PARAMETERS, int first_line, global const float4 *w, int chunk,
                       float4 *next_x, float4 *next_w) {
    UNROLLED (i, X_LOADS)
        if (IN_RANGE(i, X_VECTORS)) {
            const uint line = min(first_line + X_LINE(i), ROWS * LINES - 1);
            const int k = chunk * CHUNK + X_QUAD(i) * 4;
            next_x[i] = LOAD_VECTOR(0, line / LINES, (int)(line % LINES) * INPUTS + k, INPUTS_LEFT(k));
        }
    UNROLLED (i, W_LOADS)
        if (IN_RANGE(i, W_VECTORS))
            next_w[i] = (w + ITEM + chunk * W_VECTORS)[i * ITEMS];
}

INLINE void OWN(share)(local float4 *buffer, const float4 *next_x, const float4 *next_w) {
    UNROLLED (i, X_LOADS)
        if (IN_RANGE(i, X_VECTORS))
            buffer[W_VECTORS + X_LINE(i) * X_STRIDE + X_QUAD(i)] = next_x[i];
    UNROLLED (i, W_LOADS)
        if (IN_RANGE(i, W_VECTORS))
            (buffer + ITEM)[i * ITEMS] = next_w[i];
}

STAGE {
    // Pairs of items share their weights and alternate items their lines, which lets local memory
    // serve a vector to each in half the time.
    const int column = DOWN > 1 ? (uint)ITEM / 2 % ACROSS : ITEM;
    const int line = DOWN > 1 ? (uint)ITEM / (2 * ACROSS) * 2 + (ITEM & 1) : 0;
    int turn = 0;
#pragma unroll 1
    for (int round = 0; round < BLOCKS / PARTS; round++) {
        const uint block = round * PARTS + PART;
        const int panel = block % PANELS, first_line = block / PANELS * BLOCK_LINES;
        global const float4 *w = (global const float4 *)IN(1, 0) + panel * (DEPTH * PANEL / 4);
        float4 next_x[X_LOADS + 1], next_w[W_LOADS + 1], sums[ITEM_LINES][ITEM_VECTORS];
        OWN(fetch)(ARGUMENTS, first_line, w, 0, next_x, next_w);
#if AHEAD
        float4 coming[4][ITEM_VECTORS];
        UNROLLED (k, 4)
            UNROLLED (v, ITEM_VECTORS)
                coming[k][v] = (w + column)[k * (PANEL / 4) + v * ACROSS];
#endif
        UNROLLED (v, ITEM_VECTORS) {
            float4 bias = 0;
#if HAS_IN2
            bias = ((global const float4 *)IN(2, 0) + panel * (PANEL / 4) + column)[v * ACROSS];
#endif
            UNROLLED (m, ITEM_LINES)
                sums[m][v] = bias;
        }

#pragma unroll 1
        for (int chunk = 0; chunk < CHUNKS; chunk++, turn ^= 1) {
            local float4 *buffer = (local float4 *)SCRATCH + turn * BUFFER_VECTORS;
#if COPY_X || COPY_W
            OWN(share)(buffer, next_x, next_w);
            if (chunk + 1 < CHUNKS) // before the barrier, so that the compiler cannot put it off
                OWN(fetch)(ARGUMENTS, first_line, w, chunk + 1, next_x, next_w);
            SYNC();
#endif
#if COPY_W
            local const float4 *own_w = buffer + column;
#else
            global const float4 *own_w = w + column + chunk * (CHUNK * PANEL / 4);
#endif
            UNROLLED (quad, CHUNK / 4) {
                float x[ITEM_LINES][4];
                UNROLLED (m, ITEM_LINES) {
#if COPY_X
                    const float4 four = (buffer + line * X_STRIDE)[W_VECTORS + m * DOWN * X_STRIDE + quad];
#else
                    const int k = chunk * CHUNK + quad * 4, row = first_line + m * DOWN + line;
                    const float4 four = LOAD_VECTOR(
                        0, TILE_ROWS % BLOCK_LINES ? min(row, TILE_ROWS - 1) : row, k, INPUTS_LEFT(k));
#endif
                    x[m][0] = four.x, x[m][1] = four.y, x[m][2] = four.z, x[m][3] = four.w;
                }
                UNROLLED (k, 4)
                    UNROLLED (v, ITEM_VECTORS) {
                        const int at = (quad * 4 + k) * (PANEL / 4) + v * ACROSS;
#if AHEAD
                        const float4 weights4 = coming[k][v];
                        if (quad + 1 < CHUNK / 4 || chunk + 1 < CHUNKS)
                            coming[k][v] = own_w[at + PANEL];
#else
                        const float4 weights4 = own_w[at];
#endif
                        UNROLLED (m, ITEM_LINES)
                            sums[m][v] += x[m][k] * weights4;
                    }
            }
        }

#if IN_PLACE
        SYNC();
#endif
        UNROLLED (m, ITEM_LINES)
            UNROLLED (v, ITEM_VECTORS) {
                const int at = first_line + m * DOWN + line;
                const int unit = panel * PANEL + (v * ACROSS + column) * 4;
                const bool any_row = OUT_ON_CHIP && TILE_ROWS * LINES % BLOCK_LINES == 0;
                if ((any_row || at < ROWS * LINES) && (UNITS % PANEL == 0 || unit < UNITS))
                    STORE_VECTOR(at / LINES, at % LINES * UNITS + unit, sums[m][v], LANES_LEFT(UNITS, unit));
            }
    }
}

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
#undef INPUTS_LEFT
