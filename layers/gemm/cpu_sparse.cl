// A GEMM for one item, whose input is often zero. Each line keeps a bit for each input
// that counts, and adds the weights of those alone. Such lines cannot share a weight in registers,
// so the JOB_LINES of a job share a chunk of a panel in the first-level cache instead.

#define PANEL_VECTORS (PANEL / VECTOR)
#define LAST_VECTORS CEIL_DIV(N % PANEL, VECTOR)
#define SEGMENT_CHUNKS CEIL_DIV(SEGMENT, CHUNK)
#define CHUNKS (K / SEGMENT * SEGMENT_CHUNKS)
#define SUMS(m) ((local floatv *)SCRATCH + (m)*PANEL_VECTORS)
#define BITS(chunk, m) ((local float2 *)SUMS(CHUNKS > 1 ? JOB_LINES : 0))[(chunk)*JOB_LINES + (m)]
// Where a line starts, from the start of its row.
#define START(m) ((local float *)&BITS(CHUNKS, 0))[m]
#define FETCHES CEIL_DIV(CHUNK *PANEL / (16 << HALF), JOB_LINES)
// The bound is a macro because PoCL unrolls before it inlines.
#define FOR_EACH_VECTOR(v) \
    UNROLLED (v, PANEL_VECTORS) \
        if (v < vectors)
#if HAS_IN2
#define BIAS(vector) ((global const floatv *)IN(2, 0))[vector]
#else
#define BIAS(vector) 0
#endif

INLINE float2 OWN(nonzero_bits)(PARAMETERS, int row, int first, const int count) {
    ulong bits = 0;
    UNROLLED (v, CHUNK / VECTOR)
        if (v * VECTOR < count)
            bits |= (ulong)NN_LANE_BITS(
                        LOAD_VECTOR(0, row, first + v * VECTOR, count - v * VECTOR) != 0.0f)
                    << v * VECTOR;
    return as_float2(SKIP_ZEROS ? bits : ULONG_MAX >> (64 - count));
}

INLINE void OWN(find_inputs)(PARAMETERS, uint tile_line, int m) {
    const uint row = ROW_OF(tile_line), line = LINE_OF(tile_line);
    START(m) = as_float((int)X_AT(line, 0U, 0));
#pragma unroll 1
    for (uint segment = 0, chunk = 0; segment < K / SEGMENT; segment++) {
        const int first = X_AT(line, segment, 0);
        const bool has = X_HAS(line, segment);
#pragma unroll 1
        for (int k = 0; k + CHUNK <= SEGMENT; k += CHUNK)
            BITS(chunk++, m) = has ? OWN(nonzero_bits)(ARGUMENTS, row, first + k, CHUNK) : 0;
#if SEGMENT % CHUNK
        BITS(chunk++, m) = has ? OWN(nonzero_bits)(ARGUMENTS, row, first + SEGMENT / CHUNK * CHUNK,
                                                   SEGMENT % CHUNK)
                               : 0;
#endif
    }
}

INLINE void OWN(add_panel)(PARAMETERS, uint first_line, int lines, int panel, const int vectors) {
#pragma unroll 1
    for (uint chunk = 0; chunk < CHUNKS; chunk++) {
        const uint segment = chunk / SEGMENT_CHUNKS, first = chunk % SEGMENT_CHUNKS * CHUNK;
        const int offset = X_AT(0U, segment, 0) - X_AT(0U, 0U, 0) + first;
        global const weightv *w = (global const weightv *)IN(1, 0) +
                                  (size_t)panel * DEPTH * PANEL_VECTORS +
                                  (size_t)(segment * SEGMENT + first) * vectors;
#pragma unroll 1
        for (int m = 0; m < lines; m++) {
            const uint line = first_line + m;
            IN0_SPACE const IN0_TYPE *x = IN(0, ROW_OF(line)) + (as_int(START(m)) + offset);
#if JOB_LINES >= 12
            // Each line asks for its share of the next chunk's weights, and for a later line's x.
            UNROLLED (i, FETCHES)
                PREFETCH((global const float *)(w + CHUNK * vectors) + (m * FETCHES + i) * 16);
            UNROLLED (i, CHUNK / 16)
                PREFETCH(x + 2 * (X_AT(1U, 0U, 0) - X_AT(0U, 0U, 0)) + 16 * i);
#endif
            floatv sums[PANEL_VECTORS];
            FOR_EACH_VECTOR (v)
                sums[v] = chunk > 0 ? SUMS(m)[v] : BIAS(panel * PANEL_VECTORS + v);
#pragma unroll 1
            for (ulong bits = as_ulong(BITS(chunk, m)); bits; bits &= bits - 1) {
                const size_t k = popcount(~bits & (bits - 1));
#if HALF && JOB_LINES == 1 && DEPTH * N > 1 << 21
                // Widening leaves too few reads in flight for weights that come from memory.
                UNROLLED (i, CEIL_DIV(PANEL, 32))
                    PREFETCH((global const ushort *)(w + k * vectors) + 512 + 32 * i);
#endif
                FOR_EACH_VECTOR (v)
                    sums[v] += REAL(0, x[k]) * WEIGHTS((w + k * vectors)[v]);
            }
            if (chunk + 1 < CHUNKS) {
                FOR_EACH_VECTOR (v)
                    SUMS(m)[v] = sums[v];
                continue;
            }
            FOR_EACH_VECTOR (v)
                STORE_VECTOR(ROW_OF(line), LINE_OF(line) * N + panel * PANEL + v * VECTOR, sums[v],
                             panel < N / PANEL ? VECTOR : N % PANEL - v * VECTOR);
        }
    }
}

STAGE {
#pragma unroll 1
    for (int job = PART; job / PANEL_JOBS * JOB_LINES < ALL_LINES; job += PARTS) {
        const int first_line = job / PANEL_JOBS * JOB_LINES;
        const int lines = min(JOB_LINES, ALL_LINES - first_line);
        const int end = (job % PANEL_JOBS + 1) * PANELS / PANEL_JOBS;
#pragma unroll 1
        for (int m = 0; m < lines; m++)
            OWN(find_inputs)(ARGUMENTS, first_line + m, m);
#pragma unroll 1
        for (int panel = job % PANEL_JOBS * PANELS / PANEL_JOBS; panel < min(end, N / PANEL);
             panel++)
            OWN(add_panel)(ARGUMENTS, first_line, lines, panel, PANEL_VECTORS);
        if (LAST_VECTORS && end == PANELS)
            OWN(add_panel)(ARGUMENTS, first_line, lines, N / PANEL, LAST_VECTORS);
    }
}

#undef PANEL_VECTORS
#undef LAST_VECTORS
#undef SEGMENT_CHUNKS
#undef CHUNKS
#undef SUMS
#undef BITS
#undef START
#undef FETCHES
#undef FOR_EACH_VECTOR
#undef BIAS
