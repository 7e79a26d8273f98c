// Each output element comes from the updates, or else from its own place in the input.
// FOR_EACH_AXIS gives the axes that the updates do not fill: the number, the capacity and stride in
// the output, the step, and the stride in the updates. The others put element i at AROUND(i).

#define FOLLOW(a, capacity, out_stride, step, stride) \
    at = (uint)i / (out_stride) % (capacity)-START##a; \
    inside &= at >= 0 && at % (step) == 0 && at / (step) < COUNT##a; \
    from += inside ? at / (step) * (stride) : 0;
#define LINE_PIECES CEIL_DIV(OUT_WIDTH, LANES)

STAGE {
    FOR_EACH_ELEMENT (row, used, USED_LINES * LINE_PIECES) {
        const int index = SKIP_PADDING(used, LINE_PIECES), column = index % LINE_PIECES * LANES;
        const int i = index / LINE_PIECES * OUT_WIDTH + column;
        bool inside = true;
        int from = AROUND(i), at;
        FOR_EACH_AXIS(FOLLOW)
#if LANES > 1
        const int lanes = LANES_LEFT(OUT_WIDTH, column);
        STORE_VECTOR(row, i,
                     inside ? LOAD_VECTOR(1, row, from, lanes) : LOAD_VECTOR(0, row, i, lanes),
                     lanes);
#else
        STORE(row, i, inside ? IN(1, row)[from] : IN(0, row)[i]);
#endif
    }
}

#undef FOLLOW
#undef LINE_PIECES
