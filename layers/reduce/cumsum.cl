// One item sums each line of TERMS elements, which lie STEP apart. SUM_TYPE is unsigned for
// integers, so that they wrap.
STAGE {
    FOR_EACH_ELEMENT (row, line, OUT_SIZE / TERMS) {
        const int first = line / STEP * (STEP * TERMS) + line % STEP;
        SUM_TYPE sum = 0, carried = 0;
        for (int k = 0; k < USED_TERMS; k++) {
            const int i = first + (ATTR_REVERSE ? USED_TERMS - 1 - k : k) * STEP;
            const SUM_TYPE before = sum;
            sum += (SUM_TYPE)IN(0, row)[i];
            STORE(row, i, (IN0_TYPE)(carried + (ATTR_EXCLUSIVE ? before : sum)));
#if CARRIES
            if (k % 64 == 63)
                NN_CARRY(float, carried, sum);
#endif
        }
    }
}
