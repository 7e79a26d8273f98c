// Output element i is input element FIRST + OFFSET(i).
STAGE {
#if LINE_VECTORS
    FOR_EACH_ELEMENT (row, v, OUT_SIZE / OUT_WIDTH * LINE_VECTORS) {
        const int line = v / LINE_VECTORS * OUT_WIDTH, column = v % LINE_VECTORS * VECTOR;
        const int lanes = LANES_LEFT(OUT_WIDTH, column);
        IN0_SPACE const float *from = IN(0, row) + FIRST + OFFSET(line) + column;
        const floatv x = LOAD_UNALIGNED(IN0_SPACE, float, from, lanes);
        STORE_VECTOR(row, line + column, x, lanes);
    }
#else
    FOR_EACH_ELEMENT (row, i, OUT_SIZE) {
        STORE(row, i, IN(0, row)[FIRST + OFFSET(i)]);
    }
#endif
}
