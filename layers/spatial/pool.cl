// Pooling with the channels last, a vector of them at a time.

#define LINE_VECTORS CEIL_DIV(OUT_WIDTH, VECTOR)
#define CARRIES (AVERAGE && TAPS > 64)

STAGE {
    FOR_EACH_ELEMENT (row, index, USED_LINES * LINE_VECTORS) {
        const uint line = SKIP_PADDING((uint)index / LINE_VECTORS, 1);
        const int column = (uint)index % LINE_VECTORS * VECTOR;
        const int lanes = LANES_LEFT(OUT_WIDTH, column);
        const floatv nothing = AVERAGE ? 0 : -INFINITY;
        floatv result = nothing, carried = 0.0f;
        int count = 0;
        intv place = -1;
#pragma unroll 9
        for (uint tap = 0; tap < TAPS; tap++) {
            const bool inside = TAP_INSIDE(line, tap);
            const floatv x =
                inside ? LOAD_VECTOR(0, row, TAP_AT(line, tap) + column, lanes) : nothing;
#if AVERAGE
            result += x;
            count += ATTR_COUNT_INCLUDE_PAD ? TAP_INSIDE_PADDING(line, tap) : inside;
            if (CARRIES && tap % 64 == 63)
                NN_CARRY(floatv, carried, result);
#elif defined(PIXELS) // the indices
            if (inside) {
                const intv wins = (place < 0) | (x > result) | ((x != x) & (result == result));
                place = wins ? (intv)(TAP_AT(line, tap) / OUT_WIDTH % PIXELS) : place;
                result = wins ? x : result;
            }
#else
            result = x > result || x != x ? x : result;
#endif
        }
        if (CARRIES)
            result += carried;
#if AVERAGE
        count = ATTR_DIVISOR_OVERRIDE ? ATTR_DIVISOR_OVERRIDE : count;
        result = nn_divide(result, (floatv)((float)count));
#endif
#ifdef PIXELS
        STORE_VECTOR(row, line * OUT_WIDTH + column, place, lanes);
#else
        STORE_VECTOR(row, line * OUT_WIDTH + column, result, lanes);
#endif
    }
}

#undef LINE_VECTORS
#undef CARRIES
