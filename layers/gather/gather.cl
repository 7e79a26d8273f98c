// Output element i is input element AROUND(i) + STRIDE * index, where the index is element
// INDEX_AT(i) of the indices, and counts from the end of an axis of LIMIT when negative. LANES
// neighbours go together where they share an index, or with BY_LANES where each has its own, which
// is known to be in range. An index COUNTS unless it is padding.

#define PIECES CEIL_DIV(OUT_WIDTH, LANES)
#define LANE(n, s) line[picks[n]]
#define LAST_LANE(n, s) (n < OUT_WIDTH % LANES ? LANE(n, s) : 0)

STAGE {
    FOR_EACH_ELEMENT (row, used, USED_LINES * PIECES) {
        const int piece = SKIP_PADDING(used, PIECES);
        const int column = piece % PIECES * LANES, i = piece / PIECES * OUT_WIDTH + column;
        const int lanes = LANES_LEFT(OUT_WIDTH, column);
#if BY_LANES
        IN0_SPACE const IN0_TYPE *line = IN(0, row) + AROUND(i);
        IN1_SPACE const IN1_TYPE *picks = IN(1, row) + INDEX_AT(i);
        if (lanes >= LANES)
            STORE_VECTOR(row, i, (floatv)(EACH_LANE(LANE)), LANES);
        else
            STORE_VECTOR(row, i, (floatv)(EACH_LANE(LAST_LANE)), OUT_WIDTH % LANES);
#else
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
        STORE_VECTOR(row, i, LOAD_VECTOR(0, row, from, lanes), lanes);
#else
        STORE(row, i, REAL(0, IN(0, row)[from]));
#endif
#endif
    }
}

#undef PIECES
#undef LANE
#undef LAST_LANE
