// A GEMM on tensor cores for too few lines to fill the device, where waiting for memory is the
// cost. A group takes one block. SPLIT warps share each sum, taking chunks of two steps in turn,
// and add their shares in local memory. Both operands go straight to registers, AHEAD turns before
// their use: a lane takes 16 neighbouring bytes of a line, and the weights are packed to suit.

#define PIECE (HALF ? 8 : 4)
#define CHUNKS (DEPTH / (4 * PIECE))
#define ROUNDS CEIL_DIV(CHUNKS, SPLIT *AHEAD)
#define WARP ((int)((uint)ITEM / 32))
#define SHARE (WARP % SPLIT)
#define BLOCK_LINES (ITEMS / 32 / SPLIT / ACROSS * WARP_LINES)
#define BLOCK_UNITS (ACROSS * STRIPS * 16)
#define BLOCKS_ACROSS CEIL_DIV(N, BLOCK_UNITS)
#define FIRST_LINE FIRST_OWN_LINE(BLOCKS_ACROSS)
#define FIRST_UNIT ((int)((uint)PART % BLOCKS_ACROSS) * BLOCK_UNITS)
#define WARP_LINE (WARP / SPLIT / ACROSS * WARP_LINES)
#define WARP_UNIT (WARP / SPLIT % ACROSS * STRIPS * 16)
// Four more keep neighbouring lines in different banks.
#define SUMS(share, line) (SCRATCH + ((share)*BLOCK_LINES + (line)) * (BLOCK_UNITS + 4))
#define VECTORS (BLOCK_LINES * BLOCK_UNITS / 4)
#define OWN_VECTORS CEIL_DIV(VECTORS, ITEMS)
#define LINE_IN_BLOCK(i) ((int)((uint)(ITEM + (i)*ITEMS) / (BLOCK_UNITS / 4)))
#define UNIT_IN_BLOCK(i) ((int)((uint)(ITEM + (i)*ITEMS) % (BLOCK_UNITS / 4)) * 4)

#ifdef TAKE
// A prologue's lines lie after the sums. An odd number of chunks keeps them in different banks.
#define TAKEN(line) ((local uint4 *)SUMS(SPLIT, 0) + (line) * (CHUNKS | 1) * 4)
TAKE {
#if HALF
    ((local ushort4 *)TAKEN(line))[(uint)column / 4] = narrow(value);
#else
    ((local float4 *)TAKEN(line))[(uint)column / 4] = value;
#endif
}

typedef uint4 OWN(piece);
#define WORDS_OF(piece) (piece)
// A piece is converted only as it is used, so that nothing waits for it sooner.
#elif IN0_HALF == HALF && ALIGNED_RUN % PIECE == 0
typedef uint4 OWN(piece);
#define READ_PIECE(line, k) \
    ((!GATHERS && CHUNKS == ROUNDS * SPLIT * AHEAD && DEPTH == K) || OPERAND_HAS(line, k) \
         ? *(global const uint4 *)(IN(0, (line) / M) + (GATHERS ? OPERAND_AT(line, k, FIRST_UNIT) \
                                                                : (line) % M * K + (k))) \
         : (uint4)0)
#define WORDS_OF(piece) (piece)
#else
#define READ_FOUR(line, k) \
    (CHUNKS == ROUNDS * SPLIT * AHEAD || (k) < DEPTH ? OPERAND_VECTOR(line, k, FIRST_UNIT) \
                                                     : (float4)0)
#if HALF
typedef float8 OWN(piece);
#define READ_PIECE(line, k) (float8)(READ_FOUR(line, k), READ_FOUR(line, (k) + 4))
#define WORDS_OF(piece) (uint4)(as_uint2(narrow((piece).lo)), as_uint2(narrow((piece).hi)))
#else
typedef float4 OWN(piece);
#define READ_PIECE(line, k) READ_FOUR(line, k)
#define WORDS_OF(piece) as_uint4(piece)
#endif
#endif

INLINE void OWN(read_weights)(PARAMETERS, int turn, float4 *w) {
    const int chunk = turn * SPLIT + SHARE;
    UNROLLED (i, 2 * STRIPS) {
        const int strip = min((FIRST_UNIT + WARP_UNIT) / 16 + i / 2, PANELS - 1);
        global const float4 *own =
            (global const float4 *)IN(1, 0) + strip * (CHUNKS * 64) + (ITEM & 31);
        w[i] = CHUNKS == ROUNDS * SPLIT * AHEAD || chunk < CHUNKS ? own[chunk * 64 + i % 2 * 32]
                                                                  : (float4)0;
    }
}

INLINE void OWN(read_lines)(PARAMETERS, int turn, OWN(piece) * x) {
    const int k = ((turn * SPLIT + SHARE) * 4 + (ITEM & 3)) * PIECE;
    UNROLLED (m, WARP_LINES / 8) {
        const int own = WARP_LINE + 8 * m + (ITEM >> 2 & 7);
#ifdef TAKE
        const bool inside = (CHUNKS == ROUNDS * SPLIT * AHEAD && DEPTH == K) || k < K;
        x[m] = inside ? TAKEN(own)[(uint)k / PIECE] : (uint4)0;
#else
        const uint line = min(FIRST_LINE + own, ROWS * M - 1);
        x[m] = READ_PIECE(line, k);
#endif
    }
}

INLINE void OWN(multiply)(PARAMETERS, const float4 *w, const OWN(piece) * x,
                          float4 sums[STRIPS][WARP_LINES / 8]) {
    UNROLLED (step, 2) {
        matrix_weights weights[STRIPS];
        UNROLLED (s, STRIPS)
            weights[s] = MATRIX_WEIGHTS(as_uint4(w[2 * s + step]));
        UNROLLED (m, WARP_LINES / 8) {
            const uint4 words = WORDS_OF(x[m]);
            const matrix_lines lines = MATRIX_LINES(step ? words.hi : words.lo);
            UNROLLED (s, STRIPS)
                sums[s][m] = matrix_multiply_add(weights[s], lines, sums[s][m]);
        }
    }
}

HOLD {
    UNROLLED (turn, AHEAD)
        OWN(read_weights)(ARGUMENTS, turn, HELD + turn * 2 * STRIPS);
}

STAGE {
    if (ONLY_PADDING(BLOCKS_ACROSS))
        return;
    float4 w[AHEAD][2 * STRIPS], sums[STRIPS][WARP_LINES / 8];
    OWN(piece) x[AHEAD][WARP_LINES / 8];
    UNROLLED (turn, AHEAD) {
        OWN(read_lines)(ARGUMENTS, turn, x[turn]);
        UNROLLED (i, 2 * STRIPS)
            w[turn][i] = HELD[turn * 2 * STRIPS + i];
    }
    UNROLLED (i, STRIPS * WARP_LINES / 8)
        sums[i % STRIPS][i / STRIPS] = 0;
#pragma unroll 1
    for (int round = 1; round < ROUNDS; round++)
        UNROLLED (turn, AHEAD) {
            OWN(multiply)(ARGUMENTS, w[turn], x[turn], sums);
            OWN(read_weights)(ARGUMENTS, round * AHEAD + turn, w[turn]);
            OWN(read_lines)(ARGUMENTS, round * AHEAD + turn, x[turn]);
        }
    REJOIN();

    FETCHED fetched[OWN_VECTORS];
    float4 biases[OWN_VECTORS];
    UNROLLED (turn, AHEAD) {
        OWN(multiply)(ARGUMENTS, w[turn], x[turn], sums);
        UNROLLED (i, OWN_VECTORS)
            if (turn == 0) { // into the registers that have come free
                const int line = min(FIRST_LINE + LINE_IN_BLOCK(i), ROWS * M - 1);
                const int unit = min(FIRST_UNIT + UNIT_IN_BLOCK(i), (N - 1) / 4 * 4);
                FETCH_FOR((uint)line / M, (uint)line % M * N + unit, LANES_LEFT(N, unit),
                          fetched + i);
#if HAS_IN2
                biases[i] = *(global const float4 *)(IN(2, 0) + unit);
#else
                biases[i] = 0;
#endif
            }
    }
    UNROLLED (s, STRIPS)
        UNROLLED (m, WARP_LINES / 4)
            ((local float2 *)(SUMS(SHARE, WARP_LINE + m / 2 * 8 + (ITEM & 3) * 2 + m % 2) +
                              WARP_UNIT + 16 * s))[ITEM >> 2 & 7] =
                m % 2 ? sums[s][m / 2].odd : sums[s][m / 2].even;
    SYNC();
    UNROLLED (i, OWN_VECTORS) {
        const int line = FIRST_LINE + LINE_IN_BLOCK(i), unit = FIRST_UNIT + UNIT_IN_BLOCK(i);
        if ((VECTORS % ITEMS == 0 || ITEM + i * ITEMS < VECTORS) && line < ROWS * M &&
            (N % BLOCK_UNITS == 0 || unit < N)) {
            float4 sum = biases[i];
            UNROLLED (share, SPLIT)
                sum += *(local const float4 *)(SUMS(share, LINE_IN_BLOCK(i)) + UNIT_IN_BLOCK(i));
            STORE_FETCHED((uint)line / M, (uint)line % M * N + unit, sum, LANES_LEFT(N, unit),
                          fetched + i);
        }
    }
}

#undef PIECE
#undef CHUNKS
#undef ROUNDS
#undef WARP
#undef SHARE
#undef BLOCK_LINES
#undef BLOCK_UNITS
#undef BLOCKS_ACROSS
#undef FIRST_LINE
#undef FIRST_UNIT
#undef WARP_LINE
#undef WARP_UNIT
#undef SUMS
#undef VECTORS
#undef OWN_VECTORS
#undef LINE_IN_BLOCK
#undef UNIT_IN_BLOCK
#undef TAKEN
#undef READ_PIECE
#undef WORDS_OF
#undef READ_FOUR
