// In a line of odd width, the last element pairs with itself.
STAGE {
    FOR_EACH_ELEMENT (row, i, OUT_SIZE) {
        IN0_SPACE const float *line = IN(0, row) + i / OUT_WIDTH * IN0_WIDTH;
        const int column = i % OUT_WIDTH * 2;
        const float a = line[column], b = line[min(column + 1, IN0_WIDTH - 1)];
        STORE(row, i, a > b || isnan(a) ? a : b);
    }
}
