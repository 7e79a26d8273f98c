// Each output pixel sums the taps that land on it. An input pixel has TAPS runs of UNITS channels
// for each group. Along axis A, it has A_SIZE of its A_CAPACITY positions in use.

#define PIECES CEIL_DIV(OUT_WIDTH, LANES)

// Each tap of an axis that reaches `output`, from the position `at`.
#define FOR_EACH_TAP(A, output, tap, at) \
    for (int tap = A##_DILATION == 1 ? ((output) + A##_CROP) % A##_STRIDE : 0, at; tap < A##_TAPS; \
         tap += A##_DILATION == 1 ? A##_STRIDE : 1) \
        if (at = (output) + A##_CROP - tap * A##_DILATION, \
            at >= 0 && at % A##_STRIDE == 0 && (at /= A##_STRIDE) < A##_SIZE)

STAGE {
    FOR_EACH_ELEMENT (row, used, USED_LINES * PIECES) {
        const int piece = SKIP_PADDING(used, PIECES), line = piece / PIECES;
        const int channel = piece % PIECES * LANES,
                  image = line / X_OUTPUTS / Y_OUTPUTS / Z_OUTPUTS;
        const int lanes = LANES > 1 ? LANES_LEFT(OUT_WIDTH, channel) : 1;
        const int first = channel / UNITS * TAPS * UNITS + channel % UNITS;
        floatv sum = 0;
        FOR_EACH_TAP(Z, line / X_OUTPUTS / Y_OUTPUTS % Z_OUTPUTS, k, z)
        FOR_EACH_TAP(Y, line / X_OUTPUTS % Y_OUTPUTS, j, y)
        FOR_EACH_TAP(X, line % X_OUTPUTS, i, x) {
            const int pixel = ((image * Z_CAPACITY + z) * Y_CAPACITY + y) * X_CAPACITY + x;
            const int at = pixel * IN0_WIDTH + ((k * Y_TAPS + j) * X_TAPS + i) * UNITS + first;
            sum += LOAD_UNALIGNED(IN0_SPACE, float, IN(0, row) + at, lanes);
        }
        STORE_VECTOR(row, line * OUT_WIDTH + channel, sum, lanes);
    }
}

#undef PIECES
#undef FOR_EACH_TAP
