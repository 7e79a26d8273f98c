// The sum of each line up to each element. The capacity is a constant, and LENGTH may be less.
#if OUT_WIDTH > 4096
#error "the capacity is no constant, or too large"
#endif
STAGE {
    FOR_EACH_ELEMENT (row, i, OUT_SIZE) {
        IN0_SPACE const float *line = IN(0, row) + i / OUT_WIDTH * OUT_WIDTH;
        float sum = 0;
        for (int k = ATTR_REVERSE ? i % OUT_WIDTH : 0;
             k < (ATTR_REVERSE ? LENGTH : i % OUT_WIDTH + 1); k++)
            sum += line[k];
        STORE(row, i, sum);
    }
}
