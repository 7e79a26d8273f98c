// The coordinates of a mask's true elements, in order. Each item takes one run of the mask. On a
// GPU it counts them first, and the counts of the items before it say where its own go.
#define RUN CEIL_DIV(IN0_SIZE, ITEMS)
#define IS_TRUE(i) (IN(0, row)[i] && INSIDE(i))

STAGE {
    for (int row = 0; row < ROWS; row++) {
        const int first = ITEM * RUN, end = min(first + RUN, IN0_SIZE);
        int at = 0, total = 0;
#if ITEMS > 1
        int own = 0;
        for (int i = first; i < end; i++)
            own += IS_TRUE(i);
        SCRATCH[ITEM] = as_float(own);
        SYNC();
        for (int item = 0; item < ITEMS; item++) {
            at += item < ITEM ? as_int(SCRATCH[item]) : 0;
            total += as_int(SCRATCH[item]);
        }
        SYNC();
#endif
        for (int i = first; i < end && at < OUT_WIDTH; i++) {
            if (!IS_TRUE(i))
                continue;
            UNROLLED (axis, RANK) {
                long coordinate = COORDINATE(axis, i);
#if HAS_IN1
                coordinate = axis == RANK - 1 ? IN(1, row)[i] : coordinate;
#endif
                STORE(row, axis * OUT_WIDTH + at, coordinate);
            }
            at++;
        }
        for (int rest = (ITEMS > 1 ? total : at) + ITEM; rest < OUT_WIDTH; rest += ITEMS)
            for (int axis = 0; axis < RANK; axis++)
                STORE(row, axis * OUT_WIDTH + rest, 0);
        REJOIN();
    }
}

#undef RUN
#undef IS_TRUE
