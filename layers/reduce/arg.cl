// The position of the term that BEATS the others. As in NumPy, NaN beats every number.
STAGE {
    FOR_EACH_ELEMENT (row, i, OUT_SIZE) {
        IN0_SPACE const IN0_TYPE *terms = IN(0, row) + FIRST_AT(i);
        int winner = ATTR_LAST ? COUNTED - 1 : 0;
        IN0_TYPE best = terms[TERM_AT(winner)];
        for (int step = 1; step < COUNTED; step++) {
            const int k = ATTR_LAST ? COUNTED - 1 - step : step;
            const IN0_TYPE x = terms[TERM_AT(k)];
            const bool wins = x BEATS best || (x != x && best == best);
            winner = wins ? k : winner;
            best = wins ? x : best;
        }
        STORE(row, i, (long)winner);
    }
}
