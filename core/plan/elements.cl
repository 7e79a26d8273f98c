// Visits every vector of the output, for maps that have no producer to fold into.

#define LINE_VECTORS CEIL_DIV(OUT_WIDTH, VECTOR)

STAGE {
    FOR_EACH_ELEMENT (row, used, USED_LINES * LINE_VECTORS) {
        const int index = SKIP_PADDING(used, LINE_VECTORS), column = index % LINE_VECTORS * VECTOR;
        STORE_VECTOR(row, index / LINE_VECTORS * OUT_WIDTH + column, 0,
                     LANES_LEFT(OUT_WIDTH, column));
    }
}

#undef LINE_VECTORS
