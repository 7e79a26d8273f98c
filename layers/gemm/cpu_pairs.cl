// A GEMM of small integers for one item. RUN_LINES lines at a time become pairs of 16-bit integers
// in scratch, and one instruction multiplies a pair by the pairs of eight units and adds each two
// products. A weight is its byte plus OFFSET, which adds that times the line's sum.

#define PAIRS (DEPTH / 2)
#define OCTETS (PANEL / 8)
#define LINE_PAIRS(m) (SCRATCH + (m) * (PAIRS + 1)) // and after them the line's sum

INLINE int8 OWN(dot)(short16 a, short16 b) {
#if defined(__clang__) && defined(__AVX2__)
    return __builtin_ia32_pmaddwd256(a, b);
#else
    return convert_int8(a.even) * convert_int8(b.even) + convert_int8(a.odd) * convert_int8(b.odd);
#endif
}

INLINE void OWN(take_line)(IN0_SPACE const IN0_TYPE *x, local float *pairs) {
    int sum = 0;
    for (int p = 0; p < PAIRS; p++) {
        const int even = (int)REAL(0, x[2 * p]);
        const int odd = K % 2 == 0 || p < K / 2 ? (int)REAL(0, x[2 * p + 1]) : 0;
        pairs[p] = as_float((even & 0xFFFF) | (uint)odd << 16);
        sum = (uint)sum + even + odd;
    }
    pairs[PAIRS] = as_float(sum);
}

INLINE void OWN(block)(PARAMETERS, local const float *x, int first_line, int panel) {
    global const char16 *w = (global const char16 *)IN(1, 0) + panel * PAIRS * OCTETS;
    int8 sums[BLOCK_LINES][OCTETS];
    UNROLLED (m, BLOCK_LINES)
        UNROLLED (v, OCTETS)
            sums[m][v] = as_int(x[m * (PAIRS + 1) + PAIRS]) * OFFSET;
#pragma unroll 2
    for (size_t p = 0; p < PAIRS; p++)
        UNROLLED (m, BLOCK_LINES)
            UNROLLED (v, OCTETS)
                sums[m][v] += OWN(dot)(as_short16((float8)(x[m * (PAIRS + 1) + p])),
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
#pragma unroll 1
    for (int first = 0; first < ALL_LINES; first += RUN_LINES) {
        const int count = min(RUN_LINES, CEIL_DIV(ALL_LINES - first, BLOCK_LINES) * BLOCK_LINES);
#pragma unroll 1
        for (int m = 0; m < count; m++) {
            const int line = min(first + m, ALL_LINES - 1);
            OWN(take_line)(IN(0, ROW_OF(line)) + LINE_OF(line) * K, LINE_PAIRS(m));
        }
#pragma unroll 1
        for (int panel = PART * PANELS / PARTS; panel < (PART + 1) * PANELS / PARTS; panel++)
#pragma unroll 1
            for (int m = 0; m < count; m += BLOCK_LINES)
                OWN(block)(ARGUMENTS, LINE_PAIRS(m), first + m, panel);
    }
}

#undef PAIRS
#undef OCTETS
#undef LINE_PAIRS
