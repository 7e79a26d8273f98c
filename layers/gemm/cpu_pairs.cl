// A GEMM of small integers for one item. RUN_LINES lines at a time become pairs of 16-bit integers
// in scratch, and one instruction multiplies a pair by the pairs of eight units and adds each two
// products. A weight is its byte plus OFFSET, which adds that times the line's sum. Parts share the
// panels, or with BY_LINES the lines.

#define PAIRS (DEPTH / 2)
#define OCTETS (PANEL / 8)
#define PITCH (PAIRS + VECTOR / 2)
#define LINE_PAIRS(m) (SCRATCH + (m)*PITCH) // and after them the line's sum
#if VECTOR == 8
#define PUT_PAIRS(shorts, to) vstore4(as_float4(shorts), 0, to)
#else
#define PUT_PAIRS(shorts, to) vstore8(as_float8(shorts), 0, to)
#endif

INLINE int8 OWN(dot)(short16 a, short16 b) {
#if defined(__clang__) && defined(__AVX2__)
    return __builtin_ia32_pmaddwd256(a, b);
#else
    return convert_int8(a.even) * convert_int8(b.even) + convert_int8(a.odd) * convert_int8(b.odd);
#endif
}

INLINE void OWN(take_line)(PARAMETERS, int row, uint line, local float *pairs) {
    intv sums = 0;
#pragma unroll 1
    for (uint segment = 0; segment < K / SEGMENT; segment++) {
        const bool has = X_HAS(line, segment);
        const int from = X_AT(line, segment, 0);
        local float *to = pairs + segment * (SEGMENT / 2);
// The last vector spills into what is taken next, or into the gap between lines.
#define TAKE(i, lanes) \
    const intv x = has ? PASTE(convert_int, VECTOR)(LOAD_VECTOR(0, row, from + (i), lanes)) : 0; \
    PUT_PAIRS(PASTE(convert_short, VECTOR)(x), to + (i) / 2); \
    sums += x
        for (int i = 0; i + VECTOR <= SEGMENT; i += VECTOR) {
            TAKE(i, VECTOR);
        }
        if (SEGMENT % VECTOR) {
            TAKE(SEGMENT / VECTOR * VECTOR, SEGMENT % VECTOR);
        }
#undef TAKE
    }
    int sum = 0;
    UNROLLED (lane, VECTOR)
        sum += ((const int *)&sums)[lane];
    pairs[PAIRS] = as_float(sum);
}

INLINE void OWN(block)(PARAMETERS, local const float *x, int first_line, int panel) {
    global const char16 *w = (global const char16 *)IN(1, 0) + panel * PAIRS * OCTETS;
    int8 sums[BLOCK_LINES][OCTETS];
    UNROLLED (m, BLOCK_LINES)
        UNROLLED (v, OCTETS)
            sums[m][v] = as_int(x[m * PITCH + PAIRS]) * OFFSET;
#pragma unroll 2
    for (size_t p = 0; p < PAIRS; p++)
        UNROLLED (m, BLOCK_LINES)
            UNROLLED (v, OCTETS)
                sums[m][v] += OWN(dot)(as_short16((float8)(x[m * PITCH + p])),
                                       convert_short16(w[p * OCTETS + v]));

    UNROLLED (m, BLOCK_LINES)
        UNROLLED (v, PANEL / VECTOR) {
            const int line = first_line + m, unit = panel * PANEL + v * VECTOR;
#if VECTOR == 8
            floatv y = convert_float8(sums[m][v]);
#else
            floatv y = convert_float16((int16)(sums[m][2 * v], sums[m][2 * v + 1]));
#endif
#if HAS_IN2
            y += ((global const floatv *)IN(2, 0))[unit / VECTOR];
#endif
            if (line < ALL_LINES && (N % PANEL == 0 || unit < N))
                STORE_VECTOR(ROW_OF(line), LINE_OF(line) * N + unit, y, LANES_LEFT(N, unit));
        }
}

STAGE {
    const int share = CEIL_DIV(ALL_LINES, (BY_LINES ? PARTS : 1) * BLOCK_LINES) * BLOCK_LINES;
    const int start = BY_LINES ? PART * share : 0, end = min(start + share, ALL_LINES);
    const int first_panel = BY_LINES ? 0 : PART * PANELS / PARTS;
    const int end_panel = BY_LINES ? PANELS : (PART + 1) * PANELS / PARTS;
#pragma unroll 1
    for (int first = start; first < end; first += RUN_LINES) {
        const int count = min(RUN_LINES, CEIL_DIV(end - first, BLOCK_LINES) * BLOCK_LINES);
#pragma unroll 1
        for (int m = 0; m < count; m++) {
            const int line = min(first + m, ALL_LINES - 1);
            OWN(take_line)(ARGUMENTS, ROW_OF(line), LINE_OF(line), LINE_PAIRS(m));
        }
#pragma unroll 1
        for (int panel = first_panel; panel < end_panel; panel++)
#pragma unroll 1
            for (int m = 0; m < count; m += BLOCK_LINES)
                OWN(block)(ARGUMENTS, LINE_PAIRS(m), first + m, panel);
    }
}

#undef PAIRS
#undef OCTETS
#undef PITCH
#undef LINE_PAIRS
#undef PUT_PAIRS
