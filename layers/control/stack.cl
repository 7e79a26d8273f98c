// Copies input 0 to one position of the output's new axis, and leaves the others as they are. The
// input is runs of RUN elements, which lie LENGTH * RUN apart in the output.

#define LINE (LANES > 1 ? OUT_WIDTH : 1)

STAGE {
    FOR_EACH_ELEMENT (row, piece, IN0_SIZE / LINE * CEIL_DIV(LINE, LANES)) {
        const int column = piece % CEIL_DIV(LINE, LANES) * LANES;
        const int from = piece / CEIL_DIV(LINE, LANES) * LINE + column;
        const int position = clamp(IN(1, row)[0], (IN1_TYPE)0, (IN1_TYPE)(LENGTH - 1));
        const int to = (from / RUN * LENGTH + position) * RUN + from % RUN;
#if LANES > 1
        const int lanes = LANES_LEFT(LINE, column);
        STORE_VECTOR(row, to, LOAD_VECTOR(0, row, from, lanes), lanes);
#else
        STORE(row, to, IN(0, row)[from]);
#endif
    }
}

#undef LINE
