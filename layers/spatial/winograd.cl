// A 3 by 3 convolution for one item, by Winograd's F(2 x 2, 3 x 3). A patch of 4 by 4 pixels
// becomes 16 terms, each with a GEMM of its own, whose results add up to 2 by 2 outputs: 16
// products in place of 36. A job is JOB_PATCHES patches by JOB_PANELS panels, and takes four terms
// at a time.

#define PANEL_VECTORS (PANEL / VECTOR)
#define ACROSS CEIL_DIV(LINE_OUTPUTS, 2)
#define DOWN CEIL_DIV(IMAGE_LINES, 2)
#define PATCHES (M / (LINE_OUTPUTS * IMAGE_LINES) * DOWN * ACROSS)
#define PATCH_JOBS CEIL_DIV(TILE_ROWS *PATCHES, JOB_PATCHES)
#define JOBS (PATCH_JOBS * CEIL_DIV(PANELS, JOB_PANELS))
#define OUTPUTS(patch, corner) \
    ((local floatv *)SCRATCH + ((patch)*4 + (corner)) * JOB_PANELS * PANEL_VECTORS)
#define SUMS(column, patch) \
    (OUTPUTS(JOB_PATCHES, 0) + ((column)*JOB_PATCHES + (patch)) * PANEL_VECTORS)
#define TERMS(column, patch) \
    ((local float *)SUMS(4, 0) + ((column)*JOB_PATCHES + (patch)) * X_STRIDE)
#define WEIGHTS_AT(panel, term) \
    ((global const floatv *)IN(1, 0) + ((size_t)(panel)*16 + (term)) * SEGMENT * PANEL_VECTORS)
#define FETCH_STEP CEIL_DIV(4 * PANEL * (int)sizeof(float), JOB_PATCHES / BLOCK_LINES)

// A patch's first output is at line `y` and column `x` of an image, which is `line` of the row.
#define LOCATE(patch) \
    const uint row = TILE_ROWS == 1 ? 0 : (patch) / PATCHES, within = (patch) % PATCHES; \
    const uint y = within / ACROSS % DOWN * 2, x = within % ACROSS * 2; \
    const uint line = (within / (ACROSS * DOWN) * IMAGE_LINES + y) * LINE_OUTPUTS + x
#define HAS_PIXEL(down, across) \
    (((uint)(LINE_Y(line) + (down)) < Y_SIZE) & ((uint)(LINE_X(line) + (across)) < X_SIZE))

// Row `term_row` of the terms is made from two rows of the patch.
INLINE void OWN(transform)(PARAMETERS, uint patch, int term_row, local float *to) {
    LOCATE(patch);
    const int first = term_row == 0 ? 0 : term_row == 2 ? 2 : 1;
    const int second = term_row == 3 ? 3 : term_row == 2 ? 1 : 2;
    const float sign = term_row == 1 ? 1 : -1;
#define PIXEL(down, across) \
    (HAS_PIXEL(down, across) ? LOAD_VECTOR(0, row, TAP_AT(line, 0) + PIXEL_AT(down, across) + k, \
                                           LANES_LEFT(SEGMENT, k)) \
                             : (floatv)0)
#pragma unroll 1
    for (int k = 0; k < SEGMENT; k += VECTOR) {
        floatv d[4];
        UNROLLED (j, 4)
            d[j] = PIXEL(first, j) + sign * PIXEL(second, j);
        const floatv terms[4] = {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
        UNROLLED (j, 4)
            *(local floatv *)(to + j * JOB_PATCHES * X_STRIDE + k) = terms[j];
    }
#undef PIXEL
}

INLINE void OWN(block)(local floatv *kept, local const float *x, global const floatv *w,
                       global const char *next) {
    floatv sums[BLOCK_LINES][PANEL_VECTORS];
    UNROLLED (m, BLOCK_LINES)
        UNROLLED (v, PANEL_VECTORS)
            sums[m][v] = 0;
    ADD_PRODUCTS(sums, x, w, SEGMENT, next);
    UNROLLED (m, BLOCK_LINES)
        UNROLLED (v, PANEL_VECTORS)
            kept[m * PANEL_VECTORS + v] = sums[m][v];
}

// The upper outputs are the sum of rows 0 to 2, and the lower ones are row 1 less rows 2 and 3.
INLINE void OWN(combine)(PARAMETERS, int patches, int panel, int term_row) {
#pragma unroll 1
    for (int m = 0; m < patches; m++)
        UNROLLED (v, PANEL_VECTORS) {
            const floatv middle[2] = {SUMS(1, m)[v], SUMS(2, m)[v]};
            const floatv pair[2] = {SUMS(0, m)[v] + middle[0] + middle[1],
                                    middle[0] - middle[1] - SUMS(3, m)[v]};
            UNROLLED (j, 2) {
                local floatv *upper = OUTPUTS(m, j) + panel * PANEL_VECTORS + v;
                local floatv *lower = OUTPUTS(m, 2 + j) + panel * PANEL_VECTORS + v;
                if (term_row < 3)
                    *upper = term_row == 0 ? pair[j] : *upper + pair[j];
                if (term_row > 0)
                    *lower = term_row == 1 ? pair[j] : *lower - pair[j];
            }
        }
}

// The plain sum, for where terms overflow or infinities cancel. Along each axis, the taps' weights
// are term 0, term 1 less term 2, and term 3.
INLINE floatv OWN(plain)(PARAMETERS, uint row, uint line, int unit) {
    floatv sum = 0;
#pragma unroll 1
    for (uint tap = 0; tap < TAPS; tap++) {
        const int down = tap / 3, across = tap % 3;
        global const floatv *w =
            WEIGHTS_AT(unit / PANEL, down * 3 / 2 * 4 + across * 3 / 2) + unit % PANEL / VECTOR;
#define TERM(next) w[((next)*SEGMENT + k) * PANEL_VECTORS]
#define TAP_OF_ROW(next) (across == 1 ? TERM(next) - TERM((next) + 1) : TERM(next))
#pragma unroll 1
        for (int k = 0; k < SEGMENT && TAP_INSIDE(line, tap); k++)
            sum += REAL(0, IN(0, row)[TAP_AT(line, tap) + k]) *
                   (down == 1 ? TAP_OF_ROW(0) - TAP_OF_ROW(4) : TAP_OF_ROW(0));
#undef TERM
#undef TAP_OF_ROW
    }
    return sum;
}

INLINE void OWN(store)(PARAMETERS, uint row, uint line, local floatv *sums, int first_unit,
                       int vectors) {
    intv finite = -1;
    for (int v = 0; v < vectors; v++)
        finite &= (sums[v] < INFINITY) & (sums[v] > -INFINITY);
    if (!all(finite))
#pragma unroll 1
        for (int v = 0; v < vectors; v++)
            sums[v] = OWN(plain)(ARGUMENTS, row, line, first_unit + v * VECTOR);
#pragma unroll 1
    for (int v = 0, unit = first_unit; v < vectors; v++, unit += VECTOR) {
        floatv sum = sums[v];
#if HAS_IN2
        sum += *(global const floatv *)(IN(2, 0) + unit);
#endif
        STORE_VECTOR(row, line * N + unit, sum, LANES_LEFT(N, unit));
    }
}

INLINE void OWN(job)(PARAMETERS, int first_patch, int first_panel) {
    const int patches = min(JOB_PATCHES, ROWS * PATCHES - first_patch);
    const int panels = min(JOB_PANELS, PANELS - first_panel);
#pragma unroll 1
    for (int term_row = 0; term_row < 4; term_row++) {
#pragma unroll 1
        for (int m = 0; m < CEIL_DIV(patches, BLOCK_LINES) * BLOCK_LINES; m++) {
            OWN(transform)(ARGUMENTS, first_patch + min(m, patches - 1), term_row, TERMS(0, m));
        }
#pragma unroll 1
        for (int panel = 0; panel < panels; panel++) {
#pragma unroll 1
            for (int column = 0; column < 4; column++) {
                const int term = term_row * 4 + column;
                global const floatv *w = WEIGHTS_AT(first_panel + panel, term);
                global const char *next =
                    (global const char *)(column < 3 ? w + SEGMENT * PANEL_VECTORS
                                          : panel + 1 < panels
                                              ? WEIGHTS_AT(first_panel + panel + 1, term - 3)
                                              : WEIGHTS_AT(first_panel, term + 1));
#pragma unroll 1
                for (int m = 0; m < patches; m += BLOCK_LINES, next += SEGMENT / 4 * FETCH_STEP) {
                    OWN(block)(SUMS(column, m), TERMS(column, m), w, next);
                }
            }
            OWN(combine)(ARGUMENTS, patches, panel, term_row);
        }
    }
    const int first_unit = first_panel * PANEL;
    const int vectors = min(panels * PANEL_VECTORS, CEIL_DIV(N - first_unit, VECTOR));
#pragma unroll 1
    for (int m = 0; m < patches; m++) {
        LOCATE((uint)(first_patch + m));
#pragma unroll 1
        for (int corner = 0; corner < 4; corner++)
            if (y + corner / 2 < IMAGE_LINES && x + corner % 2 < LINE_OUTPUTS) {
                const uint at = line + corner / 2 * LINE_OUTPUTS + corner % 2;
                OWN(store)(ARGUMENTS, row, at, OUTPUTS(m, corner), first_unit, vectors);
            }
    }
}

STAGE {
#pragma unroll 1
    for (int job = PART; job < JOBS; job += PARTS)
        if (job % PATCH_JOBS * JOB_PATCHES < ROWS * PATCHES)
            OWN(job)(ARGUMENTS, job % PATCH_JOBS * JOB_PATCHES, job / PATCH_JOBS * JOB_PANELS);
}

#undef PANEL_VECTORS
#undef ACROSS
#undef DOWN
#undef PATCHES
#undef PATCH_JOBS
#undef JOBS
#undef OUTPUTS
#undef SUMS
#undef TERMS
#undef WEIGHTS_AT
#undef FETCH_STEP
#undef LOCATE
#undef HAS_PIXEL
