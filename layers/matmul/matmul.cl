// One item sums each output element, from the starts A_AT(i) and B_AT(i) of its two vectors.
STAGE {
    FOR_EACH_ELEMENT (row, i, OUT_SIZE) {
        IN0_SPACE const IN0_TYPE *a = IN(0, row) + A_AT(i);
        IN1_SPACE const IN1_TYPE *b = IN(1, row) + B_AT(i);
        SUM_TYPE sum = 0, carried = 0;
        for (int k = 0; k < TERMS; k++) {
            sum += (SUM_TYPE)a[k] * (SUM_TYPE)b[k * B_STEP];
            if (LONG_SUMS && k % 128 == 127)
                NN_CARRY(SUM_TYPE, carried, sum);
        }
        STORE(row, i, LONG_SUMS ? carried + sum : sum);
    }
}
