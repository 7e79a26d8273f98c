// A GEMM for one item, in pieces that fit its caches. A job is JOB_LINES lines by
// JOB_PANELS panels. For each chunk of the inputs it gathers its lines' share into scratch; a
// panel's chunk then stays in the first-level cache while blocks of those lines pass it.

#define PANEL_VECTORS (PANEL / VECTOR)
#define LINE_JOBS CEIL_DIV(TILE_ROWS *M, JOB_LINES)
#define JOBS (LINE_JOBS * CEIL_DIV(PANELS, JOB_PANELS))
// Where padding is skipped, the jobs share what is left evenly.
#define SHARE (SKIPS_LINES ? CEIL_DIV(ALL_LINES, LINE_JOBS * BLOCK_LINES) * BLOCK_LINES : JOB_LINES)
#define SUMS(panel, line) ((local floatv *)SCRATCH + ((panel)*JOB_LINES + (line)) * PANEL_VECTORS)
#define GATHERED(line) ((local float *)SUMS(JOB_PANELS, 0) + (line)*X_STRIDE)
#define WEIGHTS_AT(panel, k) \
    ((global const weightv *)IN(1, 0) + ((size_t)(panel)*DEPTH + (k)) * PANEL_VECTORS)
#define PUT(to, value) PASTE(vstore, VECTOR)(value, 0, to)
// The bytes of the next chunk of weights that are asked for with every four inputs.
#define FETCH_STEP CEIL_DIV(4 * PANEL_VECTORS * (int)sizeof(weightv), JOB_LINES / BLOCK_LINES)

// The last vector spills into what is gathered next, or into the gap between lines.
INLINE void OWN(copy)(PARAMETERS, local float *to, int row, int from, int count) {
    for (int i = 0; i + VECTOR <= count; i += VECTOR)
        PUT(to + i, LOAD_VECTOR(0, row, from + i, VECTOR));
    const int whole = count / VECTOR * VECTOR;
    if (SEGMENT % VECTOR && whole < count)
        PUT(to + whole, LOAD_VECTOR(0, row, from + whole, count - whole));
}

INLINE void OWN(gather)(PARAMETERS, local float *to, uint tile_line, int first, int end, int unit) {
    const uint row = ROW_OF(tile_line), line = LINE_OF(tile_line);
#pragma unroll 1
    for (uint k = first, count; k < end; k += count, to += count) {
        const uint segment = k / SEGMENT, start = CHUNK % SEGMENT ? k % SEGMENT : 0;
        const int from = X_AT(line, segment, unit) + start;
#if RUN > SEGMENT && CHUNK % RUN == 0
        if (k % RUN == 0 && X_HAS(line, segment) && X_HAS(line, segment + RUN / SEGMENT - 1)) {
            count = RUN;
            OWN(copy)(ARGUMENTS, to, row, from, RUN);
            continue;
        }
#endif
        count = CHUNK % SEGMENT ? min(SEGMENT - start, end - k) : SEGMENT;
        if (X_HAS(line, segment))
            OWN(copy)(ARGUMENTS, to, row, from, count);
        else
            for (int i = 0; i < count; i += VECTOR)
                PUT(to + i, (floatv)0);
    }
}

INLINE void OWN(block)(local floatv *kept, bool resumes, local const float *x,
                       global const weightv *w, int count, global const char *next) {
    floatv sums[BLOCK_LINES][PANEL_VECTORS];
    UNROLLED (m, BLOCK_LINES)
        UNROLLED (v, PANEL_VECTORS)
            sums[m][v] = 0;
    ADD_PRODUCTS(sums, x, w, CHUNK % 4 || K % 4 ? count : count / 4 * 4, next);
    if (resumes)
        UNROLLED (m, BLOCK_LINES)
            UNROLLED (v, PANEL_VECTORS)
                sums[m][v] += kept[m * PANEL_VECTORS + v];
    UNROLLED (m, BLOCK_LINES)
        UNROLLED (v, PANEL_VECTORS)
            kept[m * PANEL_VECTORS + v] = sums[m][v];
}

INLINE void OWN(store)(PARAMETERS, int first_line, int lines, int first_panel, int panels) {
#pragma unroll 1
    for (int m = 0; m < lines; m++)
#pragma unroll 1
        for (int panel = 0; panel < panels; panel++)
            UNROLLED (v, PANEL_VECTORS) {
                const uint line = first_line + m;
                const int unit = (first_panel + panel) * PANEL + v * VECTOR;
                floatv sum = SUMS(panel, m)[v];
#if HAS_IN2
                sum += *(global const floatv *)(IN(2, 0) + unit);
#endif
                if (N % PANEL == 0 || unit < N)
                    STORE_VECTOR(ROW_OF(line), LINE_OF(line) * N + unit, sum, LANES_LEFT(N, unit));
            }
}

INLINE void OWN(job)(PARAMETERS, int first_line, int first_panel) {
    const int lines = min(SHARE, ALL_LINES - first_line);
    const int panels = min(JOB_PANELS, PANELS - first_panel);
#pragma unroll 1
    for (int first = 0; first < K; first += CHUNK) {
        const int count = K % CHUNK ? min(CHUNK, K - first) : CHUNK;
#pragma unroll 1
        for (int m = 0; m < CEIL_DIV(lines, BLOCK_LINES) * BLOCK_LINES; m++)
            OWN(gather)
        (ARGUMENTS, GATHERED(m), first_line + min(m, lines - 1), first, first + count,
         first_panel * PANEL);
#pragma unroll 1
        for (int panel = 0; panel < panels; panel++) {
            global const char *next =
                (global const char *)(panel + 1 < panels
                                          ? WEIGHTS_AT(first_panel + panel + 1, first)
                                          : WEIGHTS_AT(first_panel, first + count));
#pragma unroll 1
            for (int m = 0; m < lines; m += BLOCK_LINES, next += CHUNK / 4 * FETCH_STEP)
                OWN(block)
            (SUMS(panel, m), first > 0, GATHERED(m), WEIGHTS_AT(first_panel + panel, first), count,
             next);
        }
    }
    OWN(store)(ARGUMENTS, first_line, lines, first_panel, panels);
}

STAGE {
#pragma unroll 1
    for (int job = PART; job < JOBS; job += PARTS)
        if (job % LINE_JOBS * SHARE < ALL_LINES)
            OWN(job)(ARGUMENTS, job % LINE_JOBS * SHARE, job / LINE_JOBS * JOB_PANELS);
}

#undef PANEL_VECTORS
#undef LINE_JOBS
#undef JOBS
#undef SHARE
#undef SUMS
#undef GATHERED
#undef WEIGHTS_AT
#undef PUT
#undef FETCH_STEP
