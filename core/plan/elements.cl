// Visits every vector of the output, for maps that have no producer to fold into.

#define LINE_VECTORS CEIL_DIV(OUT_WIDTH, VECTOR)

STAGE {
#ifdef PROLOGUE_LINES // with no branch, so that the loads of several turns are under way together
    const uint across = PROLOGUE_WIDTH / VECTOR, lines = OUT_SIZE / PROLOGUE_WIDTH;
    const uint count = min((uint)PROLOGUE_LINES, ROWS * lines - PROLOGUE_FIRST) * across;
    if (PROLOGUE_FIRST >= ROWS * lines)
        return;
#pragma unroll 8
    for (uint first = 0; first < PROLOGUE_LINES * across; first += ITEMS) {
        const uint each = min(first + ITEM, count - 1), line = PROLOGUE_FIRST + each / across;
        const int column = each % across * VECTOR;
        HAND_OVER(each / across, column,
                  STORE_VECTOR(line / lines, line % lines * PROLOGUE_WIDTH + column, 0, VECTOR));
    }
#elif defined(OUT_COLUMN)
    // Neighbouring items take neighbouring rows, which lie in different banks.
    const uint count = TILE_ROWS * (OUT_SIZE / OUT_WIDTH) * LINE_VECTORS;
#pragma unroll 16
    for (uint first = 0; first < count; first += ITEMS) {
        const uint each = first + ITEM;
        if (count % ITEMS && each >= count)
            continue;
        const int row = each % TILE_ROWS, index = each / TILE_ROWS;
        const int column = index % LINE_VECTORS * VECTOR,
                  i = index / LINE_VECTORS * OUT_WIDTH + column;
        const floatv y = STORE_VECTOR(min(row, ROWS - 1), i, 0, LANES_LEFT(OUT_WIDTH, column));
        STORE_STRIDED(OUT_COLUMN(i) + row, 0, OUT_COLUMN(1) - OUT_COLUMN(0), y,
                      LANES_LEFT(OUT_WIDTH, column));
    }
#else
    FOR_EACH_ELEMENT (row, used, USED_LINES * LINE_VECTORS) {
        const int index = SKIP_PADDING(used, LINE_VECTORS), column = index % LINE_VECTORS * VECTOR;
        STORE_VECTOR(row, index / LINE_VECTORS * OUT_WIDTH + column, 0,
                     LANES_LEFT(OUT_WIDTH, column));
    }
#endif
}

#undef LINE_VECTORS
