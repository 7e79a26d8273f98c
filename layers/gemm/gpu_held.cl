// A GEMM of one line, with the weights in registers. An item holds those of ITEM_UNITS units for
// every SPLIT-th vector of the input, and the items that share a unit add up in local memory.

#define ACROSS CEIL_DIV(PANEL, ITEM_UNITS)
#define TURNS CEIL_DIV(K, 4 * SPLIT)
#define WORKERS (ACROSS * SPLIT)
#define SLOTS (TURNS * ITEM_UNITS)
#if HAS_IN2
#define BIAS(unit) IN(2, 0)[unit]
#else
#define BIAS(unit) 0
#endif

HOLD {
    global const weightv *const own = (global const weightv *)IN(1, 0) + PART * (SLOTS * WORKERS);
    UNROLLED (slot, SLOTS)
        HELD[slot] = WEIGHTS(own[slot * WORKERS + min(ITEM, WORKERS - 1)]);
}

STAGE {
    const int sharer = (uint)ITEM / ACROSS, lane = (uint)ITEM % ACROSS;
    if (WORKERS == ITEMS || ITEM < WORKERS) {
        float4 sums[ITEM_UNITS];
        UNROLLED (u, ITEM_UNITS)
            sums[u] = 0;
        UNROLLED (turn, TURNS) {
            const int first = 4 * (turn * SPLIT + sharer);
            const bool whole = 4 * (turn + 1) * SPLIT <= K;
            const float4 x =
                whole || first < K ? LOAD_VECTOR(0, 0, first, whole ? 4 : LANES_LEFT(K, first)) : 0;
            UNROLLED (u, ITEM_UNITS)
                sums[u] += x * HELD[turn * ITEM_UNITS + u];
        }
        UNROLLED (u, ITEM_UNITS)
            SCRATCH[(sharer * ITEM_UNITS + u) * ACROSS + lane] =
                (sums[u].x + sums[u].y) + (sums[u].z + sums[u].w);
    }
    if (SPLIT > 1) // else an item reads back only its own sums
        SYNC();
    UNROLLED (round, SPLIT > 1 ? CEIL_DIV(PANEL, ITEMS) : ITEM_UNITS) {
        const int sum = round * (SPLIT > 1 ? ITEMS : ACROSS) + ITEM, unit = PART * PANEL + sum;
        if ((SPLIT > 1 || ITEM < ACROSS) && sum < PANEL && unit < N) {
            float totals[4] = {BIAS(unit), 0, 0, 0};
            UNROLLED (k, SPLIT)
                totals[k % 4] += SCRATCH[k * ITEM_UNITS * ACROSS + sum];
            STORE(0, unit, (totals[0] + totals[1]) + (totals[2] + totals[3]));
        }
    }
}

#undef ACROSS
#undef TURNS
#undef WORKERS
#undef SLOTS
#undef BIAS
