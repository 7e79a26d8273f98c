// Each output element comes from one of the input, or else is the constant. FOR_EACH_AXIS gives an
// axis's size and stride in the output, its padding at the start, and what is kept of the input:
// the first position, the size and the stride.

#if ATTR_MODE == 1 // reflect
#define PERIOD(size) max(2 * (size)-2, 1)
#define FOLD(at, size) ((size)-1 - (int)abs((int)abs(at) % PERIOD(size) - ((size)-1)))
#elif ATTR_MODE == 2 // edge
#define FOLD(at, size) clamp(at, 0, (size)-1)
#elif ATTR_MODE == 3 // wrap
#define FOLD(at, size) (((at) % (size) + (size)) % (size))
#else
#define FOLD(at, size) (at)
#endif
#define FOLLOW(out_size, out_stride, before, first, size, stride) \
    at = FOLD((int)((uint)i / (out_stride) % (out_size)) - (before), size); \
    inside &= (uint)at < (size); \
    from += inside ? ((first) + at) * (stride) : 0;
#define LINE_PIECES CEIL_DIV(OUT_WIDTH, LANES)

STAGE {
    FOR_EACH_ELEMENT (row, used, USED_LINES * LINE_PIECES) {
        const int index = SKIP_PADDING(used, LINE_PIECES);
        const int column = index % LINE_PIECES * LANES,
                  i = index / LINE_PIECES * OUT_WIDTH + column;
        bool inside = true;
        int from = 0, at;
        FOR_EACH_AXIS(FOLLOW)
#if LANES > 1
        const int lanes = LANES_LEFT(OUT_WIDTH, column);
        STORE_VECTOR(row, i, inside ? LOAD_VECTOR(0, row, from, lanes) : (floatv)(ATTR_VALUE),
                     lanes);
#else
        STORE(row, i, inside ? IN(0, row)[from] : (OUT_TYPE)(ATTR_VALUE));
#endif
    }
}

#undef PERIOD
#undef FOLD
#undef FOLLOW
#undef LINE_PIECES
