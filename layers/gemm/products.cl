// The inner loop of a GEMM on a CPU. It adds `count` inputs to `sums`, which is BLOCK_LINES lines
// by PANEL_VECTORS vectors. The lines' inputs are X_STRIDE apart from `x`, and the panel is at `w`.
// With every four inputs it asks for FETCH_STEP bytes from `next`. All three pointers move on.
#define ADD_PRODUCTS(sums, x, w, count, next) \
    _Pragma("unroll 1") for (int left = (count) / 4; left > 0; left--) { \
        PREFETCH(next); \
        UNROLLED (k, 4) \
            ADD_PRODUCT(sums, x, w, k); \
        x += 4, w += 4 * PANEL_VECTORS, next += FETCH_STEP; \
    } \
    _Pragma("unroll 1") for (int left = (count) % 4; left > 0; left--, x++, w += PANEL_VECTORS) \
        ADD_PRODUCT(sums, x, w, 0)

#define ADD_PRODUCT(sums, x, w, k) \
    UNROLLED (m, BLOCK_LINES) \
        UNROLLED (v, PANEL_VECTORS) \
    sums[m][v] += x[m * X_STRIDE + (k)] * WEIGHTS(w[(k)*PANEL_VECTORS + v])
