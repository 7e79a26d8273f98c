// Normalises each line of the last axis: finds its centre, sums a term of each element's distance
// from it, and scales by that sum. TEAM neighbouring items share a line, a vector at a time.
//
//   CENTRE_START, CENTRE_JOIN(a, b), CENTRE_FINISH(a)   the first reduction; without it, 0
//   TERM(distance)                                      what the second reduction sums
//   FACTOR(sum), RESULT(distance, term, factor)         the output, before weight and bias
//
// With KEEP, an item holds its share of the line in private memory, and reads it only once.
// With PADDED, only the first SIZE elements of a line count.

#define LINES (OUT_SIZE / OUT_WIDTH)
#define TEAMS (ITEMS / TEAM)
#define MEMBER (ITEM % TEAM)
#define STEPS CEIL_DIV(OUT_WIDTH, TEAM *VECTOR)
#define COLUMN ((step * TEAM + MEMBER) * VECTOR)
#define SLOT (KEEP ? step : 0)
#define LANES LANES_LEFT(OUT_WIDTH, COLUMN)
#define LOAD_STEP LOAD_VECTOR(0, row, start + COLUMN, LANES)
#define LANE_INDEX(index, lane) index
#define IN_LINE(v, padding) \
    ((intv)(EACH_LANE(LANE_INDEX)) < (PADDED ? SIZE - COLUMN : LANES) ? (v) : (floatv)(padding))
#define SUM(a, b) ((a) + (b))

#if STEPS <= 8
#define FOR_EACH_VECTOR(step) \
    UNROLLED (step, STEPS) \
        if (COLUMN < OUT_WIDTH)
#else
#define FOR_EACH_VECTOR(step) for (int step = 0; COLUMN < OUT_WIDTH; step++)
#endif

// Two rounds through scratch: FAN members each join a share, and then every member joins theirs.
// The two barriers also keep one use of scratch apart from the next.
#if TEAM > 1
#define JOIN_TEAM(total, JOIN) \
    do { \
        local float *const shares = SCRATCH + ITEMS + ITEM / TEAM * FAN; \
        SCRATCH[ITEM] = total; \
        SYNC(); \
        if (MEMBER < FAN) { \
            for (int k = FAN; k < TEAM; k += FAN) \
                total = JOIN(total, SCRATCH[ITEM + k]); \
            shares[MEMBER] = total; \
        } \
        SYNC(); \
        total = shares[0]; \
        for (int k = 1; k < FAN; k++) \
            total = JOIN(total, shares[k]); \
    } while (0)
#else
#define JOIN_TEAM(total, JOIN) (void)0
#endif

// Folds the upper half of the lanes onto the lower, until one is left.
#define JOIN_LANES4(total, v, JOIN) \
    const float2 total##2 = JOIN(v.lo, v.hi); \
    float total = JOIN((total##2).lo, (total##2).hi)
#define JOIN_LANES8(total, v, JOIN) \
    const float4 total##4 = JOIN(v.lo, v.hi); \
    JOIN_LANES4(total, total##4, JOIN)
#define JOIN_LANES16(total, v, JOIN) \
    const float8 total##8 = JOIN(v.lo, v.hi); \
    JOIN_LANES8(total, total##8, JOIN)
#define JOIN_LANES PASTE(JOIN_LANES, VECTOR)

STAGE {
    const int jobs = ROWS * LINES;
    for (int first = PART * TEAMS; first < jobs; first += PARTS * TEAMS) {
        // A team with no line repeats the last one, so that it reaches the barriers.
        const bool busy = first + ITEM / TEAM < jobs;
        const int job = busy ? first + ITEM / TEAM : jobs - 1;
        const int row = job / LINES, start = job % LINES * OUT_WIDTH;
        floatv values[KEEP ? STEPS : 1], terms[KEEP ? STEPS : 1];

#ifdef CENTRE_JOIN
        floatv centres = (floatv)(CENTRE_START);
        FOR_EACH_VECTOR (step) {
            const floatv x = values[SLOT] = LOAD_STEP;
            centres = CENTRE_JOIN(centres, IN_LINE(x, CENTRE_START));
        }
        JOIN_LANES(centre, centres, CENTRE_JOIN);
        JOIN_TEAM(centre, CENTRE_JOIN);
        centre = CENTRE_FINISH(centre);
#else
        const float centre = 0.0f;
        if (KEEP)
            FOR_EACH_VECTOR (step)
                values[SLOT] = LOAD_STEP;
#endif

        floatv sums = (floatv)(0.0f);
        FOR_EACH_VECTOR (step) {
            const floatv distance = (KEEP ? values[SLOT] : LOAD_STEP) - centre;
            const floatv term = terms[SLOT] = TERM(distance);
            sums += IN_LINE(term, 0.0f);
        }
        JOIN_LANES(sum, sums, SUM);
        JOIN_TEAM(sum, SUM);

        const floatv factor = (floatv)(FACTOR(sum));
        FOR_EACH_VECTOR (step) {
            const floatv distance = (KEEP ? values[SLOT] : LOAD_STEP) - centre;
            const floatv term = KEEP ? terms[SLOT] : TERM(distance);
            floatv y = RESULT(distance, term, factor);
#if HAS_IN1
            y *= LOAD_VECTOR(1, row, COLUMN, LANES);
#endif
#if HAS_IN2
            y += LOAD_VECTOR(2, row, COLUMN, LANES);
#endif
            if (busy)
                STORE_VECTOR(row, start + COLUMN, y, LANES);
        }
#if TEAM > 1
        REJOIN();
#endif
    }
}

#undef LINES
#undef TEAMS
#undef MEMBER
#undef STEPS
#undef COLUMN
#undef SLOT
#undef LANES
#undef LOAD_STEP
#undef LANE_INDEX
#undef IN_LINE
#undef SUM
#undef FOR_EACH_VECTOR
#undef JOIN_TEAM
#undef JOIN_LANES4
#undef JOIN_LANES8
#undef JOIN_LANES16
#undef JOIN_LANES
