// Each line backwards, times a packed weight. The items pass it through scratch.
INLINE float OWN(weight)(PARAMETERS, int column) {
    return ((global const float *)IN(1, 0))[column * STRIDE];
}

STAGE {
    for (int line = 0; line < ROWS * (OUT_SIZE / OUT_WIDTH); line++) {
        const int row = line / (OUT_SIZE / OUT_WIDTH);
        const int start = line % (OUT_SIZE / OUT_WIDTH) * OUT_WIDTH;
        for (int i = ITEM; i < OUT_WIDTH; i += ITEMS)
            SCRATCH[LAST - i] = IN(0, row)[start + i] * OWN(weight)(ARGUMENTS, LAST - i);
        SYNC();
        for (int i = ITEM; i < OUT_WIDTH; i += ITEMS)
            STORE(row, start + i, SCRATCH[i]);
        SYNC();
        REJOIN();
    }
}
