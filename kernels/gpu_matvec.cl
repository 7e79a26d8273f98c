// A product with few lines, where reading the weights is the cost. The group reads a panel as one
// run, a vector for each item, so SPLIT items share each unit's sum. They add their shares in
// local memory: in one pass, or in two if there are HELPERS.

#define ACROSS (PANEL / 4)
#define SPLIT (ITEMS / ACROSS)
#define SHARERS (SPLIT < INPUTS ? SPLIT : INPUTS)
#define BLOCKS (CEIL_DIV(TILE_ROWS * LINES, BLOCK_LINES) * PANELS)
#define BLOCK_SUMS (BLOCK_LINES * PANEL)
#define LINE_START(line) (IN(0, (line) / LINES) + (line) % LINES * INPUTS)
#define SHARE(sum, sharer) SCRATCH[((sum) / PANEL * SPLIT + (sharer)) * PANEL + (sum) % PANEL]

// An item's weights come in batches, each asked for before the one before it is used.
#define TURNS CEIL_DIV(INPUTS, SPLIT)
#define HAS_TURN(turn) ((turn) < INPUTS / SPLIT || ((turn) < TURNS && sharer < INPUTS % SPLIT))
#define FETCH(w, first) \
    UNROLLED (i, BATCH) \
        next[i] = HAS_TURN((first) + i) ? ((w) + (first) * ITEMS)[i * ITEMS] : 0
#define WEIGHTS(block) ((global const float4 *)IN(1, 0) + (block) % PANELS * (DEPTH * ACROSS) + ITEM)

STAGE {
    const int sharer = (uint)ITEM / ACROSS;
    float4 next[BATCH];
    FETCH(WEIGHTS((uint)PART), 0);
#if COPY_X
    local float *copy = SCRATCH + 4 * BLOCK_LINES * ITEMS;
#pragma unroll 8
    for (uint i = ITEM; i < BLOCK_LINES * INPUTS; i += ITEMS)
        copy[i] = LINE_START(min(i / INPUTS, (uint)ROWS * LINES - 1))[i % INPUTS];
    SYNC();
#define X(m, k) copy[(m)*INPUTS + (k)]
#else
#define X(m, k) LINE_START(min(first_line + (m), (uint)ROWS * LINES - 1))[k]
#endif

#pragma unroll 1
    for (int round = 0; round < BLOCKS / PARTS; round++) {
        const uint block = round * PARTS + PART, panel = block % PANELS;
        const uint first_line = block / PANELS * BLOCK_LINES;
        float4 bias = 0, sums[BLOCK_LINES];
#if HAS_IN2
        if (sharer == 0)
            bias = ((global const float4 *)IN(2, 0))[panel * ACROSS + ITEM];
#endif
        UNROLLED (m, BLOCK_LINES)
            sums[m] = 0;
#pragma unroll 1
        for (int first = 0; first < TURNS; first += BATCH) {
            float4 batch[BATCH];
            UNROLLED (i, BATCH)
                batch[i] = next[i];
            if (TURNS > BATCH)
                FETCH(WEIGHTS(block), first + BATCH);
            UNROLLED (i, BATCH)
                UNROLLED (m, BLOCK_LINES)
                    sums[m] += (HAS_TURN(first + i) ? X(m, (first + i) * SPLIT + sharer) : 0) * batch[i];
        }
        if (round + 1 < BLOCKS / PARTS)
            FETCH(WEIGHTS(block + PARTS), 0);

#if BLOCKS > PARTS
        SYNC(); // the last round's shares have been read
#endif
        UNROLLED (m, BLOCK_LINES)
            ((local float4 *)SCRATCH)[m * ITEMS + ITEM] = sums[m] + bias;
        SYNC();
#if HELPERS > 1
        for (uint i = ITEM; i < BLOCK_SUMS * HELPERS; i += ITEMS) {
            const uint sum = i % BLOCK_SUMS, helper = i / BLOCK_SUMS;
            float total = 0;
#pragma unroll 16
            for (int k = 0; k < CEIL_DIV(SHARERS, HELPERS); k++)
                total += SHARE(sum, k * HELPERS + helper);
            SHARE(sum, helper) = total;
        }
        SYNC();
#endif
        for (uint sum = ITEM; sum < BLOCK_SUMS; sum += ITEMS) {
            const uint line = first_line + sum / PANEL, unit = panel * PANEL + sum % PANEL;
            float total = 0;
#pragma unroll 16
            for (int k = 0; k < (HELPERS > 1 ? HELPERS : SHARERS); k++)
                total += SHARE(sum, k);
            if (line < ROWS * LINES && unit < UNITS)
                STORE(line / LINES, line % LINES * UNITS + unit, total);
        }
    }
}

#undef ACROSS
#undef SPLIT
#undef SHARERS
#undef BLOCKS
#undef BLOCK_SUMS
#undef LINE_START
#undef SHARE
#undef X
#undef TURNS
#undef HAS_TURN
#undef FETCH
#undef WEIGHTS
