// Normalises each line of the last axis: finds its centre, sums a term of each element's distance
// from it, and scales by that sum. TEAM neighbouring items share a line, a vector at a time.
//
//   CENTRE_START, CENTRE_JOIN(a, b)   the first reduction; without it, 0
//   CENTRE_IS_MEAN                    if that is a sum, to be divided
//   TERM(distance)                    what the second reduction sums
//   SQUARES                           if those are squares, which may leave float's range
//   FACTOR(sum, scale)                where the distances were multiplied by `scale`
//   RESULT(distance, term, factor)    the output, before weight and bias
//
// A mean is taken from the line's first element, so that equal values have a distance of 0 and a
// large offset costs no digits.
// With KEEP, an item holds its share of the line in private memory, and reads it only once.
// With SWAPS, a team is part of a warp, and joins its sums in registers.
// With EARLY, it asks for the weight and bias along with the line, and so waits only once.
// With AHEAD, a prologue asks for the next lines while it works on these.
// With PADDED, only the first SIZE elements of a line count.

#define TEAMS (ITEMS / TEAM)
#define MEMBER (ITEM & (TEAM - 1))
#define STEPS CEIL_DIV(OUT_WIDTH, TEAM *VECTOR)
#define COLUMN ((step * TEAM + MEMBER) * VECTOR)
#define SLOT (KEEP ? step : 0)
#define LANES LANES_LEFT(OUT_WIDTH, COLUMN)
#if AHEAD
#define LOAD_STEP (ahead[step] - origin)
#define FIRST_ELEMENT ahead[STEPS].s0
#else
#define LOAD_STEP (LOAD_VECTOR(0, row, start + COLUMN, LANES) - origin)
#define FIRST_ELEMENT IN(0, row)[start]
#endif
#define CARRIES (STEPS > 256)
#define LANE_INDEX(index, lane) index
#define IN_LINE(v, padding) \
    ((intv)(EACH_LANE(LANE_INDEX)) < (PADDED ? SIZE - COLUMN : LANES) ? (v) : (floatv)(padding))
#define SUM(a, b) ((a) + (b))

// A job is a line.
#ifdef PROLOGUE_LINES
#define FIRST_JOB PROLOGUE_FIRST
#define END_JOB min(ROWS *(OUT_SIZE / OUT_WIDTH), PROLOGUE_FIRST + PROLOGUE_LINES)
#define JOB_STRIDE TEAMS
#define PLACE_OF(job) \
    const int row = job / (OUT_SIZE / OUT_WIDTH), start = job * OUT_WIDTH - row * OUT_SIZE
#define PUT(stored) HAND_OVER(job - PROLOGUE_FIRST, COLUMN, stored)
#else
#define FIRST_JOB (PART * TEAMS)
#define END_JOB (ROWS * USED_LINES)
#define JOB_STRIDE (PARTS * TEAMS)
#define PLACE_OF(job) \
    const int row = job / USED_LINES, start = SKIP_PADDING(job % USED_LINES, 1) * OUT_WIDTH
#define PUT(stored) stored
#endif

#if STEPS <= 8 || (COOPERATIVE && KEEP)
#define FOR_EACH_VECTOR(step) \
    UNROLLED (step, STEPS) \
        if (COLUMN < OUT_WIDTH)
#else
#define FOR_EACH_VECTOR(step) for (int step = 0; COLUMN < OUT_WIDTH; step++)
#endif

#if SWAPS
#define JOIN_TEAM(total, JOIN) \
    _Pragma("unroll") for (int bit = 1; bit < TEAM; bit *= 2) { \
        const float other = MATRIX_SWAP(total, bit); \
        total = JOIN(total, other); \
    }
// Two rounds through scratch: FAN members each join a share, and then every member joins theirs.
// The two barriers also keep one use of scratch apart from the next.
#elif TEAM > 1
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

// For the rare line whose squares overflow or vanish. It has no barrier, so every item sums it all.
INLINE float OWN(scaled_squares)(PARAMETERS, int row, int start, float origin, float centre,
                                 float scale) {
    float sum = 0, carried = 0;
#pragma unroll 1
    for (int i = 0; i < OUT_WIDTH; i++) {
        const float distance = (IN(0, row)[start + i] - origin - centre) * scale;
        sum += distance * distance;
        NN_CARRY(float, carried, sum);
    }
    return carried + sum;
}

#if AHEAD
// An item's share of a line, and then the line's first element.
INLINE void OWN(read_ahead)(PARAMETERS, int job, floatv *ahead) {
    PLACE_OF(job);
    FOR_EACH_VECTOR (step)
        ahead[step] = LOAD_VECTOR(0, row, start + COLUMN, LANES);
    ahead[STEPS] = IN(0, row)[start];
}
#endif

STAGE {
#if AHEAD
    floatv ahead[STEPS + 1];
    OWN(read_ahead)(ARGUMENTS, min(FIRST_JOB + ITEM / TEAM, END_JOB - 1), ahead);
#endif
    for (int first = FIRST_JOB; first < END_JOB; first += JOB_STRIDE) {
        // A team with no line repeats the last one, so that it reaches the barriers.
        const bool busy = first + ITEM / TEAM < END_JOB;
        const int job = busy ? first + ITEM / TEAM : END_JOB - 1;
        PLACE_OF(job);
        floatv values[KEEP ? STEPS : 1], terms[KEEP ? STEPS : 1];
        floatv scales[EARLY ? STEPS : 1], shifts[EARLY ? STEPS : 1];
#if EARLY
        FOR_EACH_VECTOR (step) {
#if HAS_IN1
            scales[step] = LOAD_VECTOR(1, row, COLUMN, LANES);
#endif
#if HAS_IN2
            shifts[step] = LOAD_VECTOR(2, row, COLUMN, LANES);
#endif
        }
#endif
#ifdef CENTRE_IS_MEAN
        const float origin = FIRST_ELEMENT;
#else
        const float origin = 0.0f;
#endif

#ifdef CENTRE_JOIN
        floatv centres = (floatv)(CENTRE_START), carried_centres = 0.0f;
        FOR_EACH_VECTOR (step) {
            const floatv x = values[SLOT] = LOAD_STEP;
            centres = CENTRE_JOIN(centres, IN_LINE(x, CENTRE_START));
#if defined(CENTRE_IS_MEAN) && CARRIES
            if (step % 64 == 63)
                NN_CARRY(floatv, carried_centres, centres);
#endif
        }
        if (CARRIES)
            centres += carried_centres;
        JOIN_LANES(centre, centres, CENTRE_JOIN);
        JOIN_TEAM(centre, CENTRE_JOIN);
#ifdef CENTRE_IS_MEAN
        centre /= OUT_WIDTH;
#endif
#else
        const float centre = 0.0f;
        if (KEEP)
            FOR_EACH_VECTOR (step)
                values[SLOT] = LOAD_STEP;
#endif
#if AHEAD
        if (first + TEAMS < END_JOB)
            OWN(read_ahead)(ARGUMENTS, min(job + TEAMS, END_JOB - 1), ahead);
#endif

        floatv sums = 0.0f, carried = 0.0f;
        FOR_EACH_VECTOR (step) {
            const floatv distance = (KEEP ? values[SLOT] : LOAD_STEP) - centre;
            const floatv term = terms[SLOT] = TERM(distance);
            sums += IN_LINE(term, 0.0f);
            if (CARRIES && step % 64 == 63)
                NN_CARRY(floatv, carried, sums);
        }
        if (CARRIES)
            sums += carried;
        JOIN_LANES(sum, sums, SUM);
        JOIN_TEAM(sum, SUM);

        float scale = 1.0f;
#ifdef SQUARES
        if (sum == INFINITY || (ATTR_EPSILON < 0x1p-80f && sum < 0x1p-80f)) {
            scale = sum == INFINITY ? 0x1p-88f : 0x1p88f;
            sum = OWN(scaled_squares)(ARGUMENTS, row, start, origin, centre, scale);
        }
#endif
        const floatv factor = (floatv)(FACTOR(sum, scale));
        if (busy)
            FOR_EACH_VECTOR (step) {
                const floatv distance = ((KEEP ? values[SLOT] : LOAD_STEP) - centre) * scale;
                const floatv term = KEEP ? terms[SLOT] : TERM(distance);
                floatv y = RESULT(distance, term, factor);
#if HAS_IN1
                y *= EARLY ? scales[EARLY * step] : LOAD_VECTOR(1, row, COLUMN, LANES);
#endif
#if HAS_IN2
                y += EARLY ? shifts[EARLY * step] : LOAD_VECTOR(2, row, COLUMN, LANES);
#endif
                PUT(STORE_VECTOR(row, start + COLUMN, y, LANES));
            }
#if TEAM > 1
        REJOIN();
#endif
    }
}

#undef TEAMS
#undef MEMBER
#undef STEPS
#undef COLUMN
#undef SLOT
#undef LANES
#undef LOAD_STEP
#undef FIRST_ELEMENT
#undef FIRST_JOB
#undef END_JOB
#undef JOB_STRIDE
#undef PLACE_OF
#undef PUT
#undef CARRIES
#undef LANE_INDEX
#undef IN_LINE
#undef SUM
#undef FOR_EACH_VECTOR
#undef JOIN_TEAM
#undef JOIN_LANES4
#undef JOIN_LANES8
#undef JOIN_LANES16
#undef JOIN_LANES
