// Each output element is FINISH of its TERMs, COMBINEd from START. The macros also take vectors.
// Term k COUNTS unless it is padding. With LEVEL, a first pass finds the peak of SIZE_OF the
// elements, and TERM and FINISH may use the `level` that follows from it.

#define ELEMENT(k) REAL(0, IN(0, row)[first + TERM_AT(k)])
#define LANE_COUNTS(index, lane) -COUNTS(v *VECTOR + index)
#define FINISH_LANE(index, lane) FINISH(sums.lane)
#define LARGER(a, b) ((b) > (a) ? (b) : (a)) // a NaN that this loses comes back through the sum
#if CARRIES
#define CARRY(T, carried, sum, turn, turns) \
    if ((turns) > 256 && (turn) % 64 == 63) \
    NN_CARRY(T, carried, sum)
#else
#define CARRY(T, carried, sum, turn, turns) (void)0
#endif

// The mean of integers, truncated, from the sums of their quotients and remainders by `count`.
// Unlike the sum of the integers themselves, those cannot overflow.
INLINE long OWN(whole_mean)(long2 sums, long count) {
    const long mean = sums.x + sums.y / count, left = sums.y % count;
    return mean - (mean > 0 && left < 0) + (mean < 0 && left > 0);
}

#ifdef LEVEL
// Of this item's share: every TEAM-th term from `member` on.
INLINE float OWN(peak)(PARAMETERS, int row, int first, int member) {
    float peak = -INFINITY;
#if VECTORS
    floatv peaks = peak;
    for (int v = 0; v < VECTORS; v++) {
        const floatv size = SIZE_OF(LOAD_VECTOR(0, row, first + v * VECTOR, VECTOR));
        peaks = (intv)(EACH_LANE(LANE_COUNTS)) ? LARGER(peaks, size) : peaks;
    }
#define JOIN_LANE(index, lane) peak = LARGER(peak, peaks.lane)
    EACH_LANE(JOIN_LANE);
#undef JOIN_LANE
#endif
    for (int k = VECTORS * VECTOR + member; k < TERMS; k += TEAM) {
        const float size = SIZE_OF(ELEMENT(k));
        peak = COUNTS(k) ? LARGER(peak, size) : peak;
    }
    return peak;
}
#endif

INLINE SUM_TYPE OWN(fold)(PARAMETERS, int row, int first, int member, float level) {
    SUM_TYPE sum = START, carried = 0;
#if VECTORS
    floatv sums = (floatv)(START), carried_sums = 0.0f;
    for (int v = 0; v < VECTORS; v++) {
        const floatv x = LOAD_VECTOR(0, row, first + v * VECTOR, VECTOR), term = TERM(x);
        sums = (intv)(EACH_LANE(LANE_COUNTS)) ? COMBINE(sums, term) : sums;
        CARRY(floatv, carried_sums, sums, v, VECTORS);
    }
    if (CARRIES)
        sums += carried_sums;
#define JOIN_LANE(index, lane) sum = COMBINE(sum, sums.lane)
    EACH_LANE(JOIN_LANE);
#undef JOIN_LANE
#endif
    for (int k = VECTORS * VECTOR + member; k < TERMS; k += TEAM) {
        const OUT_TYPE x = ELEMENT(k);
        const SUM_TYPE term = TERM(x);
        sum = COUNTS(k) ? COMBINE(sum, term) : sum;
        CARRY(SUM_TYPE, carried, sum, (uint)k / TEAM, (TERMS - VECTORS * VECTOR) / TEAM);
    }
    return CARRIES ? carried + sum : sum;
}

#if ACROSS
#define PIECES (OUT_SIZE / OUT_WIDTH * ACROSS)
#define PLACE_OF(piece) \
    const int column = (piece) % ACROSS * VECTOR, i = (piece) / ACROSS * OUT_WIDTH + column; \
    const int lanes = LANES_LEFT(OUT_WIDTH, column)

// Of neighbouring outputs, from every TEAM-th term. A GPU asks for several before it adds any.
INLINE floatv OWN(fold_across)(PARAMETERS, int row, int first, int lanes, int member) {
    floatv sums = (floatv)(START), carried = 0.0f;
#if COOPERATIVE
#pragma unroll 8
#endif
    for (int turn = 0; turn < CEIL_DIV(TERMS, TEAM); turn++) {
        const int own = turn * TEAM + member, k = TERMS % TEAM ? min(own, TERMS - 1) : own;
        const floatv x = LOAD_VECTOR(0, row, first + TERM_AT(k), lanes), term = TERM(x);
        sums = k == own && COUNTS(k) ? COMBINE(sums, term) : sums;
        CARRY(floatv, carried, sums, turn, TERMS / TEAM);
    }
    return CARRIES ? sums + carried : sums;
}
#endif

STAGE {
#if TEAM > 1 && ACROSS
    // Neighbouring items take neighbouring vectors, and the members of a team join by halves.
    const int member = (uint)ITEM / (ITEMS / TEAM), own = (uint)ITEM % (ITEMS / TEAM);
    local floatv *const shares = (local floatv *)SCRATCH + ITEM;
    for (int done = PART * (ITEMS / TEAM); done < ROWS * PIECES; done += PARTS * (ITEMS / TEAM)) {
        const uint job = min(done + own, ROWS * PIECES - 1), row = job / PIECES;
        PLACE_OF(job % PIECES);
        floatv sums = OWN(fold_across)(ARGUMENTS, row, FIRST_AT(i), lanes, member);
#pragma unroll
        for (int apart = TEAM / 2; apart > 0; apart /= 2) {
            if (member >= apart && member < 2 * apart)
                *shares = sums;
            SYNC();
            if (member < apart)
                sums = COMBINE(sums, shares[apart * (ITEMS / TEAM)]);
            REJOIN();
        }
        if (member == 0 && done + own == job)
            STORE_VECTOR(row, i, (floatv)(EACH_LANE(FINISH_LANE)), lanes);
        SYNC();
    }
#elif TEAM > 1
    // TEAM neighbouring items share the terms of one element, and the first joins their sums.
    const int jobs = ROWS * OUT_SIZE, member = ITEM % TEAM;
    for (int done = PART * (ITEMS / TEAM); done < jobs; done += PARTS * (ITEMS / TEAM)) {
        const int job = done + ITEM / TEAM, row = job / OUT_SIZE, i = job % OUT_SIZE;
        const int start = job < jobs ? member : TERMS;
        float level = 0;
#ifdef LEVEL
        SCRATCH[ITEM] = OWN(peak)(ARGUMENTS, row, FIRST_AT(i), start);
        SYNC();
        float peak = -INFINITY;
        for (int k = 0; k < TEAM; k++)
            peak = LARGER(peak, SCRATCH[ITEM - member + k]);
        level = LEVEL(peak);
        SYNC();
#endif
        SCRATCH[ITEM] = OWN(fold)(ARGUMENTS, row, FIRST_AT(i), start, level);
        SYNC();
        if (job < jobs && member == 0) {
            float sum = SCRATCH[ITEM], carried = 0;
            for (int k = 1; k < TEAM; k++) {
                sum = COMBINE(sum, SCRATCH[ITEM + k]);
                CARRY(float, carried, sum, k, TEAM);
            }
            sum = CARRIES ? carried + sum : sum;
            STORE(row, i, FINISH(sum));
        }
        SYNC();
    }
#elif ACROSS
    FOR_EACH_ELEMENT (row, piece, PIECES) {
        PLACE_OF(piece);
        const floatv sums = OWN(fold_across)(ARGUMENTS, row, FIRST_AT(i), lanes, 0);
        STORE_VECTOR(row, i, (floatv)(EACH_LANE(FINISH_LANE)), lanes);
    }
#else
    FOR_EACH_ELEMENT (row, i, OUT_SIZE) {
        float level = 0;
#ifdef LEVEL
        const float peak = OWN(peak)(ARGUMENTS, row, FIRST_AT(i), 0);
        level = LEVEL(peak);
#endif
        const SUM_TYPE sum = OWN(fold)(ARGUMENTS, row, FIRST_AT(i), 0, level);
        STORE(row, i, FINISH(sum));
    }
#endif
}

#undef PIECES
#undef PLACE_OF
#undef ELEMENT
#undef LANE_COUNTS
#undef FINISH_LANE
#undef LARGER
#undef CARRY
