// A column is the elements along the axis, which has LIMIT of its CAPACITY in use. Column i starts
// at DATA_AT(i), INDEX_AT(i) and UPDATE_AT(i). An item keeps SPAN positions of LANES neighbouring
// columns in a share of the scratch that no other item touches.

#if LANES > 1
#define PIECE floatv
#define READ(n, at) LOAD_VECTOR(n, row, at, lanes)
#define LINE OUT_WIDTH
#else
#define PIECE OUT_TYPE
#define READ(n, at) IN(n, row)[at]
#define LINE 1
#endif
#define PIECES CEIL_DIV(LINE, LANES)
#define COLUMN_PIECES (OUT_SIZE / CAPACITY / LINE * PIECES)
#define KEPT(k) ((local PIECE *)SCRATCH)[(k)*ITEMS + ITEM]

STAGE {
    FOR_EACH_ELEMENT (row, job, COLUMN_PIECES * CEIL_DIV(CAPACITY, SPAN)) {
        const int piece = job % COLUMN_PIECES, first = job / COLUMN_PIECES * SPAN;
        const int i = piece / PIECES * LINE + piece % PIECES * LANES;
        const int lanes = LANES > 1 ? LANES_LEFT(LINE, piece % PIECES * LANES) : 1;
        const int count = min(SPAN, LIMIT - first), start = DATA_AT(i) + first * DATA_STEP;
        for (int k = 0; k < count; k++)
            KEPT(k) = READ(0, start + k * DATA_STEP);
        for (int k = 0; k < (HAS_UPDATES(i) ? UPDATES : 0); k++) {
            const int at = INDEX_AT(i) + k * INDEX_STEP;
            IN1_TYPE index = IN(1, row)[at];
            index += index < 0 ? LIMIT : 0;
            if (index >= first && index < first + count) {
                const PIECE a = KEPT(index - first), b = READ(2, UPDATE_AT(i) + k * UPDATE_STEP);
                KEPT(index - first) = COMBINED;
            } else if ((index < 0 || index >= LIMIT) && first == 0 && COUNTS(at)) {
                FAULT();
            }
        }
        for (int k = 0; k < count; k++)
            STORE_VECTOR(row, start + k * DATA_STEP, KEPT(k), lanes);
    }
}

#undef PIECE
#undef READ
#undef LINE
#undef PIECES
#undef COLUMN_PIECES
#undef KEPT
