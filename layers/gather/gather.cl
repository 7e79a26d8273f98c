// Output element i is input element AROUND(i) + STRIDE * index, where the index is element
// INDEX_AT(i) of the indices, and counts from the end of an axis of LIMIT when negative. LANES
// neighbours go together where they share an index. An index COUNTS unless it is padding.

#define PIECES CEIL_DIV(OUT_WIDTH, LANES)

STAGE {
    FOR_EACH_ELEMENT (row, used, USED_LINES * PIECES) {
        const int piece = SKIP_PADDING(used, PIECES);
        const int column = piece % PIECES * LANES, i = piece / PIECES * OUT_WIDTH + column;
        IN1_TYPE index = IN(1, row)[INDEX_AT(i)];
        if (index < 0)
            index += LIMIT;
        if (index < 0 || index >= LIMIT) {
            if (COUNTS(INDEX_AT(i)))
                FAULT();
            index = 0;
        }
        const int from = AROUND(i) + STRIDE * (int)index;
#if LANES > 1
        const int lanes = LANES_LEFT(OUT_WIDTH, column);
        STORE_VECTOR(row, i, LOAD_VECTOR(0, row, from, lanes), lanes);
#else
        STORE(row, i, REAL(0, IN(0, row)[from]));
#endif
    }
}

#undef PIECES
