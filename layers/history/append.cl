// Puts the lines of input 1 after the first PAST of input 0, which a history has there already.

#define PIECES CEIL_DIV(OUT_WIDTH, LANES)

STAGE {
    const int first = IN0_KEPT ? PAST : 0;
    FOR_EACH_ELEMENT (row, piece, (PAST + ADDED - first) * PIECES) {
        const int line = first + piece / PIECES, column = piece % PIECES * LANES;
        const int to = line * OUT_WIDTH + column, from = to - PAST * OUT_WIDTH;
#if LANES > 1
        const int lanes = LANES_LEFT(OUT_WIDTH, column);
        STORE_VECTOR(row, to,
                     from < 0 ? LOAD_VECTOR(0, row, to, lanes) : LOAD_VECTOR(1, row, from, lanes),
                     lanes);
#else
        STORE(row, to, from < 0 ? IN(0, row)[to] : IN(1, row)[from]);
#endif
    }
}

#undef PIECES
