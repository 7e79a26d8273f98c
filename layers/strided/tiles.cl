// A copy whose output has the input's neighbours along another axis than its last: one of HEIGHT,
// whose lines are PITCH apart. A tile of SIDE by SIDE turns round in local memory, so that both the
// reads and the writes are in runs. Matrix m starts at FROM(m) in the input, and TO(m) in the
// output.

#define DOWN CEIL_DIV(HEIGHT, SIDE)
#define ACROSS CEIL_DIV(OUT_WIDTH, SIDE)
#define TILES (OUT_SIZE / (HEIGHT * OUT_WIDTH) * DOWN * ACROSS)
#define LANE(index, lane) NN_LOAD_APART(local, SCRATCH + (x + index) * (SIDE + 1) + y)

STAGE {
    for (int job = PART; job < ROWS * TILES; job += PARTS) {
        const int row = job / TILES, matrix = job % TILES / (DOWN * ACROSS);
        const int top = job / ACROSS % DOWN * SIDE, left = job % ACROSS * SIDE;
        IN0_SPACE const IN0_TYPE *from = IN(0, row) + FIRST + FROM(matrix);
        for (int piece = ITEM; piece < SIDE * SIDE / VECTOR; piece += ITEMS) {
            const int x = piece / (SIDE / VECTOR), y = piece % (SIDE / VECTOR) * VECTOR;
            const int lanes = left + x < OUT_WIDTH ? HEIGHT - top - y : 0;
            const PASTE(IN0_TYPE, v) run =
                LOAD_UNALIGNED(IN0_SPACE, IN0_TYPE, from + (left + x) * STEP + top + y, lanes);
#if IN0_HALF
            PASTE(vstore, VECTOR)(widen(run), 0, SCRATCH + x * (SIDE + 1) + y);
#else
            PASTE(vstore, VECTOR)(run, 0, SCRATCH + x * (SIDE + 1) + y);
#endif
        }
        SYNC();
        for (int piece = ITEM; piece < SIDE * SIDE / VECTOR; piece += ITEMS) {
            const int y = piece / (SIDE / VECTOR), x = piece % (SIDE / VECTOR) * VECTOR;
            if (top + y < HEIGHT && left + x < OUT_WIDTH)
                STORE_VECTOR(row, TO(matrix) + (top + y) * PITCH + left + x,
                             (floatv)(EACH_LANE(LANE)), LANES_LEFT(OUT_WIDTH, left + x));
        }
        SYNC();
    }
}

#undef DOWN
#undef ACROSS
#undef TILES
#undef LANE
