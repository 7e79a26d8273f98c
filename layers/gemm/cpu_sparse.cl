// A GEMM for one item, whose input is often zero. Each line keeps a bit for each input
// that counts, and adds the weights of those alone. Such lines cannot share a weight in registers,
// so they share a chunk of a panel in the first-level cache instead.

#define PANEL_VECTORS (PANEL / VECTOR)
#define LAST_VECTORS CEIL_DIV(N % PANEL, VECTOR)
#define CHUNKS CEIL_DIV(K, CHUNK)
#define TILE_M (TILE_ROWS * M)
#define LINE_START(line) (IN(0, ROW_OF(line)) + LINE_OF(line) * K)
#define SUMS(line) ((local floatv *)SCRATCH + (line)*PANEL_VECTORS)
#define BITS(chunk, line) ((local float2 *)SUMS(CHUNKS > 1 ? TILE_M : 0))[(chunk)*TILE_M + (line)]
// The bound is a macro because PoCL unrolls before it inlines.
#define FOR_EACH_VECTOR(v) \
    UNROLLED (v, PANEL_VECTORS) \
        if (v < vectors)
#if HAS_IN2
#define BIAS(vector) ((global const floatv *)IN(2, 0))[vector]
#else
#define BIAS(vector) 0
#endif
#define LANE_INDEX(n, s) n

INLINE uint OWN(nonzero_bits)(PARAMETERS, int line, int first) {
    const uintv lanes = (uintv)(EACH_LANE(LANE_INDEX));
    uintv bits = 0;
    UNROLLED (v, 32 / VECTOR) {
        const int k = first + v * VECTOR, left = K % CHUNK ? K - k : VECTOR;
        const floatv x = LOAD_VECTOR(0, ROW_OF(line), LINE_OF(line) * K + k, left);
        const intv counts = SKIP_ZEROS ? x != 0 : PASTE(as_int, VECTOR)(lanes) < left;
        bits |= PASTE(as_uint, VECTOR)(counts) & (uintv)(1U << v * VECTOR) << lanes;
    }
#if VECTOR == 16
    const uint4 four = bits.lo.lo | bits.lo.hi | bits.hi.lo | bits.hi.hi;
#elif VECTOR == 8
    const uint4 four = bits.lo | bits.hi;
#else
    const uint4 four = bits;
#endif
    const uint4 two = four | four.s2301;
    return (two | two.s1032).s0;
}

INLINE void OWN(add_panel)(PARAMETERS, int panel, const int vectors) {
    global const weightv *w = (global const weightv *)IN(1, 0) + panel * DEPTH * PANEL_VECTORS;
#pragma unroll 1
    for (int chunk = 0; chunk < CHUNKS; chunk++, w += CHUNK * vectors)
#pragma unroll 1
        for (int line = 0; line < ALL_LINES; line++) {
            IN0_SPACE const IN0_TYPE *x = LINE_START(line) + chunk * CHUNK;
#if TILE_M >= 32 && CHUNKS > 1
            // Each line asks for its share of the next chunk's weights, and for a later line's x.
            UNROLLED (i, CEIL_DIV(CHUNK * PANEL / (16 << HALF), TILE_M))
                PREFETCH((global const float *)(w + CHUNK * vectors) +
                         (line * CEIL_DIV(CHUNK * PANEL / (16 << HALF), TILE_M) + i) * 16);
            UNROLLED (i, IN0_ON_CHIP ? 0 : CHUNK / 16)
                PREFETCH(x + 4 * K + 16 * i);
#endif
            floatv sums[PANEL_VECTORS];
            FOR_EACH_VECTOR (v)
                sums[v] = chunk > 0 ? SUMS(line)[v] : BIAS(panel * PANEL_VECTORS + v);
#pragma unroll 1
            for (ulong bits = as_ulong(BITS(chunk, line)); bits; bits &= bits - 1) {
                const size_t k = popcount(~bits & (bits - 1));
#if HALF && TILE_M == 1 && DEPTH * N > 1 << 21
                // Widening leaves too few reads in flight for weights that come from memory.
                UNROLLED (i, CEIL_DIV(PANEL, 32))
                    PREFETCH((global const ushort *)(w + k * vectors) + 512 + 32 * i);
#endif
                FOR_EACH_VECTOR (v)
                    sums[v] += REAL(0, x[k]) * WEIGHTS((w + k * vectors)[v]);
            }
            if (chunk + 1 < CHUNKS) {
                FOR_EACH_VECTOR (v)
                    SUMS(line)[v] = sums[v];
                continue;
            }
            FOR_EACH_VECTOR (v)
                STORE_VECTOR(ROW_OF(line), LINE_OF(line) * N + panel * PANEL + v * VECTOR, sums[v],
                             panel < N / PANEL ? VECTOR : N % PANEL - v * VECTOR);
        }
}

STAGE {
#pragma unroll 1
    for (int line = 0; line < ALL_LINES; line++)
#pragma unroll 1
        for (int chunk = 0; chunk < CHUNKS; chunk++) {
            const ulong low = OWN(nonzero_bits)(ARGUMENTS, line, chunk * CHUNK);
            const ulong high =
                CHUNK > 32 ? OWN(nonzero_bits)(ARGUMENTS, line, chunk * CHUNK + 32) : 0;
            BITS(chunk, line) = as_float2(high << 32 | low);
        }
    const int first = PART * PANELS / PARTS, end = (PART + 1) * PANELS / PARTS;
#pragma unroll 1
    for (int panel = first; panel < min(end, N / PANEL); panel++)
        OWN(add_panel)(ARGUMENTS, panel, PANEL_VECTORS);
    if (LAST_VECTORS && end == PANELS)
        OWN(add_panel)(ARGUMENTS, N / PANEL, LAST_VECTORS);
}

#undef PANEL_VECTORS
#undef LAST_VECTORS
#undef CHUNKS
#undef TILE_M
#undef LINE_START
#undef SUMS
#undef BITS
#undef FOR_EACH_VECTOR
#undef BIAS
#undef LANE_INDEX
