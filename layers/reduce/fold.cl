// Each output element is FINISH of its terms, COMBINEd from START. The macros also take vectors.
// Term k COUNTS unless it is padding.
STAGE {
#if TEAM > 1
    // TEAM neighbouring items share the terms of one element, and the first joins their sums.
    const int jobs = ROWS * OUT_SIZE, member = ITEM % TEAM;
    for (int first = PART * (ITEMS / TEAM); first < jobs; first += PARTS * (ITEMS / TEAM)) {
        const int job = first + ITEM / TEAM, row = job / OUT_SIZE, i = job % OUT_SIZE;
        float sum = START;
        for (int k = job < jobs ? member : TERMS; k < TERMS; k += TEAM) {
            const float x = IN(0, row)[FIRST_AT(i) + TERM_AT(k)];
            sum = COUNTS(k) ? COMBINE(sum, TERM(x)) : sum;
        }
        SCRATCH[ITEM] = sum;
        SYNC();
        if (job < jobs && member == 0) {
            for (int k = 1; k < TEAM; k++)
                sum = COMBINE(sum, SCRATCH[ITEM + k]);
            STORE(row, i, FINISH(sum));
        }
        SYNC();
    }
#else
    FOR_EACH_ELEMENT (row, i, OUT_SIZE) {
        const int first = FIRST_AT(i);
        OUT_TYPE sum = START;
#if VECTORS
        floatv sums = (floatv)(START);
        for (int v = 0; v < VECTORS; v++) {
            const floatv x = PASTE(vload, VECTOR)(v, IN(0, row) + first);
#define LANE_COUNTS(index, lane) -COUNTS(v *VECTOR + index)
            sums = (intv)(EACH_LANE(LANE_COUNTS)) ? COMBINE(sums, TERM(x)) : sums;
#undef LANE_COUNTS
        }
#define JOIN_LANE(index, lane) sum = COMBINE(sum, sums.lane)
        EACH_LANE(JOIN_LANE);
#undef JOIN_LANE
#endif
        for (int k = VECTORS * VECTOR; k < TERMS; k++) {
            const OUT_TYPE x = IN(0, row)[first + TERM_AT(k)];
            sum = COUNTS(k) ? COMBINE(sum, TERM(x)) : sum;
        }
        STORE(row, i, FINISH(sum));
    }
#endif
}
