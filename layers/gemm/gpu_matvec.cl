// A GEMM with few lines, where reading the weights is the cost. The group reads a panel as one
// run, a vector for each item, so SPLIT items share each unit's sum. They add their shares in
// local memory: in one pass, or in two if there are HELPERS.

#define ACROSS (PANEL / 4)
#define SPLIT (ITEMS / ACROSS)
#define SHARERS (SPLIT < K ? SPLIT : K)
#define BLOCKS (CEIL_DIV(TILE_ROWS * M, BLOCK_LINES) * PANELS)
#define BLOCK_SUMS (BLOCK_LINES * PANEL)
#define LINE_START(line) (IN(0, (line) / M) + (line) % M * K)
#define SHARE(sum, sharer) SCRATCH[((sum) / PANEL * SPLIT + (sharer)) * PANEL + (sum) % PANEL]

// An item's weights come in batches, each asked for before the one before it is used.
#define TURNS CEIL_DIV(K, SPLIT)
#define HAS_TURN(turn) ((turn) < K / SPLIT || ((turn) < TURNS && sharer < K % SPLIT))
#define WANTS(turn) (HAS_TURN(turn) && (!SKIP_ZEROS || X(0, (turn)*SPLIT + sharer) != 0))
#define FETCH(w, first) \
    UNROLLED (i, BATCH) \
    next[i] = WANTS((first) + i) ? ((w) + (first)*ITEMS)[i * ITEMS] : (weightv)0
#define OWN_WEIGHTS(block) \
    ((global const weightv *)IN(1, 0) + (block) % PANELS * (DEPTH * ACROSS) + ITEM)

#define COPY (SCRATCH + 4 * BLOCK_LINES * ITEMS)
#ifdef TAKE
TAKE { *(local float4 *)(COPY + line * K + column) = value; }
#endif
#if COPY_X || defined(TAKE)
#define X(m, k) COPY[(m)*K + (k)]
#else
#define X(m, k) REAL(0, LINE_START(min(first_line + (m), (uint)ROWS * M - 1))[k])
#endif

// The input may be across a bus, so an item asks for many elements before it waits for any.
INLINE void OWN(copy_x)(PARAMETERS) {
    for (int start = 0; start < BLOCK_LINES * K; start += 16 * ITEMS) {
        float x[16];
        UNROLLED (i, 16) {
            const uint at = start + i * ITEMS + ITEM;
            if (i * ITEMS < BLOCK_LINES * K && at < BLOCK_LINES * K)
                x[i] = REAL(0, LINE_START(min(at / K, (uint)ROWS * M - 1))[at % K]);
        }
        UNROLLED (i, 16)
            if (i * ITEMS < BLOCK_LINES * K && start + i * ITEMS + ITEM < BLOCK_LINES * K)
                COPY[start + i * ITEMS + ITEM] = x[i];
    }
    SYNC();
}

STAGE {
    const int sharer = (uint)ITEM / ACROSS;
    const uint first_line = 0; // zeros are skipped only where there is one line
    weightv next[BATCH];
    if (COPY_X && SKIP_ZEROS)
        OWN(copy_x)(ARGUMENTS);
    FETCH(OWN_WEIGHTS((uint)PART), 0);
    if (COPY_X && !SKIP_ZEROS)
        OWN(copy_x)(ARGUMENTS);

#pragma unroll 1
    for (int round = 0; round < BLOCKS / PARTS; round++) {
        const uint block = round * PARTS + PART, panel = block % PANELS;
        const uint first_line = block / PANELS * BLOCK_LINES;
        float4 bias = 0, sums[BLOCK_LINES], carried[BLOCK_LINES];
#if HAS_IN2
        if (sharer == 0)
            bias = ((global const float4 *)IN(2, 0))[panel * ACROSS + ITEM];
#endif
        UNROLLED (m, BLOCK_LINES)
            sums[m] = carried[m] = 0;
#pragma unroll 1
        for (int first = 0; first < TURNS; first += BATCH) {
            float4 batch[BATCH];
            UNROLLED (i, BATCH)
                batch[i] = WEIGHTS(next[i]);
            if (TURNS > BATCH)
                FETCH(OWN_WEIGHTS(block), first + BATCH);
            UNROLLED (i, BATCH)
                UNROLLED (m, BLOCK_LINES)
                    sums[m] +=
                        (HAS_TURN(first + i) ? X(m, (first + i) * SPLIT + sharer) : 0) * batch[i];
            if (LONG_SUMS)
                UNROLLED (m, BLOCK_LINES)
                    NN_CARRY(float4, carried[m], sums[m]);
        }
        if (LONG_SUMS)
            UNROLLED (m, BLOCK_LINES)
                sums[m] += carried[m];
        if (round + 1 < BLOCKS / PARTS)
            FETCH(OWN_WEIGHTS(block + PARTS), 0);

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
            if (line < ROWS * M && unit < N)
                STORE(line / M, line % M * N + unit, total);
        }
        REJOIN();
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
#undef WANTS
#undef COPY
#undef FETCH
#undef OWN_WEIGHTS
