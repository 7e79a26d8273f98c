// A convolution of up to four channels on tensor cores, in half. The group takes BAND by SPAN
// outputs of one image. It first puts the pixels under them in local memory, each as four halves,
// so that a tap is one read. A warp then keeps a panel's weights in registers, and takes 16 lines
// at a time.
//
// Lane 4g + t gives tap t of every four for line g, and sums units 4g to 4g + 3 of lines 2t and
// 2t + 1.

#define STEPS (DEPTH / 16)
#define BANDS CEIL_DIV(OUT_ROWS, BAND)
#define SPANS CEIL_DIV(OUT_COLUMNS, SPAN)
#define G (ITEM >> 2 & 7)
#define T (ITEM & 3)

INLINE void OWN(copy_patch)(PARAMETERS, int row, uint corner) {
#pragma unroll 8
    for (uint first = 0; first < PATCH_PIXELS; first += ITEMS) {
        const uint i = min(first + ITEM, (uint)PATCH_PIXELS - 1);
        const int y = i / PATCH_WIDTH, x = i % PATCH_WIDTH;
        const bool inside =
            ((uint)(LINE_Y(corner) + y) < Y_SIZE) & ((uint)(LINE_X(corner) + x) < X_SIZE);
        const int at = inside ? TAP_AT(corner, 0) + PIXEL_AT(y, x) : 0;
#define CHANNEL(c) (c < SEGMENT ? REAL(0, IN(0, row)[at + c]) : 0)
        const uint2 pixel =
            as_uint2(narrow((float4)(CHANNEL(0), CHANNEL(1), CHANNEL(2), CHANNEL(3))));
        if (first + ITEM < PATCH_PIXELS)
            ((local uint2 *)SCRATCH)[i] = pixel & (inside ? ~0U : 0U);
    }
}

INLINE void OWN(multiply)(PARAMETERS, uint first, matrix_weights factors[STEPS][2], float4 bias,
                          float4 sums[2][2]) {
    UNROLLED (set, 2) {
        const uint line = min(first + 8 * set + G, (uint)BAND * SPAN - 1);
        const uint window = 8 * (line / SPAN * (Y_STRIDE * PATCH_WIDTH) + line % SPAN * X_STRIDE);
        sums[set][0] = bias.xxyy, sums[set][1] = bias.zzww;
        UNROLLED (step, STEPS) {
#define PLACE(t) (ulong)(8 * (TAP_Y(4 * step + t) * PATCH_WIDTH + TAP_X(4 * step + t))) << 16 * t
            const uint place = (ushort)((PLACE(0) | PLACE(1) | PLACE(2) | PLACE(3)) >> 16 * T);
            const uint2 pixel = *(local const uint2 *)((local uchar *)SCRATCH + (window + place));
            const matrix_lines lines = MATRIX_LINES(4 * step + T < TAPS ? pixel : (uint2)0);
            UNROLLED (i, 2)
                sums[set][i] = matrix_multiply_add(factors[step][i], lines, sums[set][i]);
        }
    }
}

STAGE {
    const uint block = PART, image = block / (BANDS * SPANS);
    const int row = image / IMAGES, top = block / SPANS % BANDS * BAND, left = block % SPANS * SPAN;
    const uint corner = (image % IMAGES * OUT_ROWS + top) * OUT_COLUMNS + left;
    if (row >= ROWS)
        return;
    OWN(copy_patch)(ARGUMENTS, row, corner);
    SYNC();
#pragma unroll 1
    for (int panel = 0; panel < PANELS; panel++) {
        const int unit = panel * PANEL + 4 * G;
        matrix_weights factors[STEPS][2];
        UNROLLED (i, 2 * STEPS)
            factors[i / 2][i % 2] =
                matrix_read_weights((global const uint4 *)IN(1, 0) + (panel * 2 * STEPS + i) * 32);
#if HAS_IN2
        const float4 bias = *(global const float4 *)(IN(2, 0) + unit);
#else
        const float4 bias = 0;
#endif
#pragma unroll 1
        for (uint done = 0; done < BAND * SPAN; done += ITEMS / 2) {
            const uint first = done + (uint)ITEM / 32 * 16;
            float4 sums[2][2];
            OWN(multiply)(ARGUMENTS, first, factors, bias, sums);
            UNROLLED (i, 4) {
                const uint line = first + i / 2 * 8 + 2 * T + i % 2;
                const int y = line / SPAN, x = line % SPAN;
                const float8 both = (float8)(sums[i / 2][0], sums[i / 2][1]);
                if (y < min(BAND, OUT_ROWS - top) &&
                    (OUT_COLUMNS % SPAN == 0 || left + x < OUT_COLUMNS) &&
                    (N % PANEL == 0 || unit < N))
                    STORE_VECTOR(row, ((int)corner + y * OUT_COLUMNS + x) * N + unit,
                                 i % 2 ? both.odd : both.even, LANES_LEFT(N, unit));
            }
            REJOIN();
        }
    }
}

#undef STEPS
#undef BANDS
#undef SPANS
#undef G
#undef T
#undef CHANNEL
#undef PLACE
