// Copies the inputs in turn. A line of input n starts at COLUMNn of an output line, so it goes as
// a head of single elements, whole vectors, and a tail of single elements. Of each SPANn elements
// that lie together in the output, USEDn are no padding, and the next input starts after those.

#define HEAD(n) MIN((VECTOR - COLUMN##n % VECTOR) % VECTOR, IN##n##_WIDTH)
#define VECTORS(n) (BY_VECTORS * (IN##n##_WIDTH - HEAD(n)) / VECTOR)
#define IS_USED(n, i) (USED##n == SPAN##n || (i) % SPAN##n < USED##n)
#define SINGLES(n) (IN##n##_WIDTH - VECTORS(n) * VECTOR)
#define LINES(n) (IN##n##_SIZE / IN##n##_WIDTH)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define PLACE(n, i) ((i) / SPAN##n * OUT_SPAN + START##n + (i) % SPAN##n)

// Runs `body` for `count` pieces of each line. The compiler must never see a division by 0.
#define FOR_EACH_PIECE(n, count, body) \
    if (count) \
        FOR_EACH_ELEMENT (row, index, LINES(n) * ((count) + !(count))) { \
            const int line = index / ((count) + !(count)) * IN##n##_WIDTH; \
            const int piece = index % ((count) + !(count)); \
            body; \
        }

#define COPY_VECTOR(n) \
    const int column = HEAD(n) + piece * VECTOR; \
    if (IS_USED(n, line + column)) \
    STORE_VECTOR(row, PLACE(n, line) + column, \
                 PASTE(vload, VECTOR)(0, IN(n, row) + line + column), VECTOR)

#define COPY_SINGLE(n) \
    const int column = piece < HEAD(n) ? piece : piece + VECTORS(n) * VECTOR; \
    if (IS_USED(n, line + column)) \
    STORE(row, PLACE(n, line) + column, IN(n, row)[line + column])

#define COPY(n) \
    FOR_EACH_PIECE(n, VECTORS(n), COPY_VECTOR(n)) FOR_EACH_PIECE(n, SINGLES(n), COPY_SINGLE(n))

#if BY_LINES
// A CPU would spend a vector's work on each single element. So there an input also stores the
// vector that it ends in, with what the next inputs put there.
#define FIND(n) \
    if (column < COLUMN##n + IN##n##_WIDTH) \
        return IN(n, row)[line * IN##n##_WIDTH + column - COLUMN##n];
#define LANE(n, s) OWN(element)(ARGUMENTS, row, line, column + n)
#define COPY_LINE(n) \
    for (int i = HEAD(n); i + VECTOR <= IN##n##_WIDTH; i += VECTOR) \
        STORE_VECTOR(row, line *OUT_WIDTH + COLUMN##n + i, \
                     PASTE(vload, VECTOR)(0, IN(n, row) + line * IN##n##_WIDTH + i), VECTOR); \
    if (SINGLES(n) > HEAD(n)) { \
        const int column = COLUMN##n + HEAD(n) + VECTORS(n) * VECTOR; \
        STORE_VECTOR(row, line *OUT_WIDTH + column, (floatv)(EACH_LANE(LANE)), \
                     OUT_WIDTH - column); \
    }

INLINE float OWN(element)(PARAMETERS, int row, int line, const int column) {
    FOR_EACH_INPUT(FIND)
    return 0;
}

STAGE {
    FOR_EACH_ELEMENT (row, line, LINES(0)) {
        FOR_EACH_INPUT(COPY_LINE)
    }
}

#undef FIND
#undef LANE
#undef COPY_LINE
#else
STAGE { FOR_EACH_INPUT(COPY) }
#endif

#undef HEAD
#undef VECTORS
#undef IS_USED
#undef SINGLES
#undef LINES
#undef MIN
#undef PLACE
#undef FOR_EACH_PIECE
#undef COPY_VECTOR
#undef COPY_SINGLE
#undef COPY
