// Large GEMMs on Hopper's tensor cores, which read both operands from local memory, in chunks of
// 128 bytes of each line. A warpgroup sums SLABS slabs of 64 lines by one panel at a time. SHARERS
// groups take the same block of lines.

#define PIECE (HALF ? 8 : 4)
#define CHUNKS (DEPTH / (8 * PIECE))
#ifdef ACROSS
#define SHARERS ACROSS
#define SLAB_PITCH 64
#else
#define SHARERS PANELS
#define SLAB_PITCH (ITEMS / 2)
#endif
#define BLOCK_LINES (SLAB_PITCH * SLABS)
// Sizes in vectors of 16 bytes.
#define W_VECTORS (8 * PANEL)
#define WEIGHTS_OF(panel, chunk) \
    ((global const uint4 *)IN(1, 0) + ((panel)*CHUNKS + (chunk)) * W_VECTORS)
#define OWN_LINE(slab, upper) \
    (FIRST_OWN_LINE(SHARERS) + (int)((uint)ITEM / 32 * 16 % SLAB_PITCH + (uint)ITEM % 32 / 4) + \
     (slab)*SLAB_PITCH + 8 * (upper))
// The weights are packed so that an item has four neighbouring sums of every 16 units.
#define OWN_UNIT(i) (panel * PANEL + 16 * (i) + (ITEM & 3) * 4)
#define FOR_EACH_SUM(F) \
    UNROLLED (i, SLABS * PANEL / 2) \
    F(&sums[i / (PANEL / 2)][i % (PANEL / 2)])

#define PRODUCT(lines, pass, turn, sums) \
    PASTE(warpgroup_product, PANEL) \
    (lines, pass, warpgroup_weights_at(WEIGHTS_IN(turn)) + 2 * (pass)*PANEL, sums)

#ifndef TAKE
INLINE void OWN(fetch_lines)(PARAMETERS, int chunk, int unit, local uint4 *lines) {
    const int first = (uint)ITEM / 8, k = (chunk * 8 + (ITEM & 7)) * PIECE;
    local uint4 *to = lines + WARPGROUP_PLACE(first, ITEM & 7);
#define FETCHED_LINE(i) \
    (uint) min(FIRST_OWN_LINE(SHARERS) + first + (i) * (ITEMS / 8), ROWS * M - 1)
#if IN0_HALF == HALF && ALIGNED_RUN % PIECE == 0
    UNROLLED (i, 8 * BLOCK_LINES / ITEMS) {
        const uint line = FETCHED_LINE(i);
        const int at = GATHERS ? OPERAND_AT(line, k, unit) : line % M * K + k;
        copy_begin(to + i * ITEMS, (global const uint4 *)(IN(0, line / M) + at),
                   (!GATHERS && DEPTH == K) || OPERAND_HAS(line, k));
    }
#else
    // Lines that must be converted, or gathered in smaller pieces, pass through registers.
    float4 x[8 * BLOCK_LINES / ITEMS][1 + HALF];
    UNROLLED (i, 8 * BLOCK_LINES / ITEMS)
        UNROLLED (j, 1 + HALF)
            x[i][j] = OPERAND_VECTOR(FETCHED_LINE(i), k + 4 * j, unit);
    UNROLLED (i, 8 * BLOCK_LINES / ITEMS)
        to[i * ITEMS] = HALF ? (uint4)(as_uint2(narrow(x[i][0])), as_uint2(narrow(x[i][HALF])))
                             : as_uint4(x[i][0]);
#endif
}
#endif

INLINE void OWN(start_sums)(PARAMETERS, int panel, float sums[SLABS][PANEL / 2]) {
    UNROLLED (i, PANEL / 16) {
#if HAS_IN2
        const float4 bias = *(global const float4 *)(IN(2, 0) + OWN_UNIT(i));
#else
        const float4 bias = 0;
#endif
        UNROLLED (j, 2 * SLABS) {
            float *sum = &sums[j / 2][8 * i + j % 2 * 2];
            sum[0] = bias.s0, sum[1] = bias.s1, sum[4] = bias.s2, sum[5] = bias.s3;
        }
    }
    FOR_EACH_SUM(warpgroup_sum_ready);
}

INLINE void OWN(store)(PARAMETERS, int panel, int slab, const float *sums) {
    UNROLLED (batch, PANEL / 64) {
        FETCHED fetched[8];
        UNROLLED (i, 8) {
            const uint line = min(OWN_LINE(slab, i % 2), ROWS * M - 1);
            const int unit = N % PANEL ? min(OWN_UNIT(4 * batch + i / 2), (N - 1) / 4 * 4)
                                       : OWN_UNIT(4 * batch + i / 2);
            FETCH_FOR(line / M, line % M * N + unit, LANES_LEFT(N, unit), fetched + i);
        }
        UNROLLED (upper, 2) {
            const uint line = OWN_LINE(slab, upper);
            if (line < ROWS * M)
                UNROLLED (i, 4) {
                    const int unit = OWN_UNIT(4 * batch + i);
                    const float *sum = sums + 32 * batch + 8 * i + 2 * upper;
                    if (N % PANEL == 0 || unit < N)
                        STORE_FETCHED(line / M, line % M * N + unit,
                                      ((float4)(sum[0], sum[1], sum[4], sum[5])),
                                      LANES_LEFT(N, unit), fetched + 2 * i + upper);
                }
        }
    }
}

#ifndef ACROSS
// `pipeline`: the group takes one panel, and its warpgroups have slabs of their own. A chunk, with
// its weights, has one of STAGES buffers. With OVERLAP, the products of a chunk are begun before
// those of the last have ended; without it, another group fills that gap.

#define LEAD (STAGES - 1 - OVERLAP)
#define LINES_IN(turn) ((local uint4 *)SCRATCH + (turn) * (8 * BLOCK_LINES + W_VECTORS))
#define WEIGHTS_IN(turn) (LINES_IN(turn) + 8 * BLOCK_LINES)
#define SIGNAL(turn) ((local ulong *)LINES_IN(STAGES) + (turn))
#define OWN_PANEL ((int)((uint)PART % PANELS))

INLINE void OWN(fetch)(PARAMETERS, int chunk, int turn) {
    if (ITEM == 0)
        send_weights(WEIGHTS_IN(turn), WEIGHTS_OF(OWN_PANEL, chunk), W_VECTORS, SIGNAL(turn));
    OWN(fetch_lines)(ARGUMENTS, chunk, OWN_PANEL * PANEL, LINES_IN(turn));
}

STAGE {
    if (ONLY_PADDING(SHARERS))
        return;
    if (ITEM == 0)
        UNROLLED (turn, STAGES)
            signal_open(SIGNAL(turn));
    UNROLLED (chunk, LEAD) {
        if (chunk < CHUNKS)
            OWN(fetch)(ARGUMENTS, chunk, chunk);
        COPY_END_BATCH();
    }
    float sums[SLABS][PANEL / 2];
    OWN(start_sums)(ARGUMENTS, OWN_PANEL, sums);
#pragma unroll 1
    for (int chunk = 0, turn = 0, phase = 0; chunk < CHUNKS; chunk++) {
        COPY_AWAIT_ALL_BUT(LEAD - 1);
        WARPGROUP_WEIGHTS_WRITTEN();
        SYNC();
        signal_await(SIGNAL(turn), phase);
        WARPGROUP_BEGIN();
        UNROLLED (pass, 4)
            UNROLLED (slab, SLABS)
                PRODUCT(LINES_IN(turn) + 8 * (slab * SLAB_PITCH + (uint)ITEM / 128 * 64), pass,
                        turn, sums[slab]);
        WARPGROUP_END();
        if (chunk + LEAD < CHUNKS)
            OWN(fetch)
        (ARGUMENTS, chunk + LEAD, turn + LEAD < STAGES ? turn + LEAD : turn + LEAD - STAGES);
        COPY_END_BATCH();
        turn = turn + 1 < STAGES ? turn + 1 : 0;
        phase ^= turn == 0;
        WARPGROUP_AWAIT_ALL_BUT(OVERLAP);
        REJOIN();
    }
    WARPGROUP_AWAIT_ALL_BUT(0);
    FOR_EACH_SUM(warpgroup_sum_ready);
    UNROLLED (slab, SLABS)
        OWN(store)(ARGUMENTS, OWN_PANEL, slab, sums[slab]);
    SYNC();
    if (ITEM == 0)
        UNROLLED (turn, STAGES)
            signal_close(SIGNAL(turn));
}

#else
// `stationary`: the whole block of lines stays in local memory, and each warpgroup takes panel
// after panel through STAGES buffers of its own. The second starts a panel behind the first, so
// that one multiplies while the other stores.

#define TEAMS (ITEMS / 128)
#define TEAM ((int)((uint)ITEM / 128))
#define ROUNDS CEIL_DIV(PANELS, ACROSS *TEAMS)
#define OWN_PANEL(round) (((round)*TEAMS + TEAM) * ACROSS + (int)((uint)PART % ACROSS))
#define LINES_IN(chunk) ((local uint4 *)SCRATCH + (chunk)*8 * BLOCK_LINES)
#define WEIGHTS_IN(turn) (LINES_IN(CHUNKS) + (TEAM * STAGES + (turn)) * W_VECTORS)
#define SIGNAL(turn) \
    ((local ulong *)(LINES_IN(CHUNKS) + TEAMS * STAGES * W_VECTORS) + TEAM * STAGES + (turn))

// `chunk` counts on through the later rounds.
INLINE void OWN(fetch)(PARAMETERS, int round, int chunk, int turn) {
    const int panel = OWN_PANEL(round + chunk / CHUNKS);
    if (ITEM % 128 == 0 && panel < PANELS)
        send_weights(WEIGHTS_IN(turn), WEIGHTS_OF(panel, chunk % CHUNKS), W_VECTORS, SIGNAL(turn));
}

INLINE void OWN(fetch_first)(PARAMETERS) {
    if (ITEM % 128 == 0)
        UNROLLED (turn, STAGES)
            signal_open(SIGNAL(turn));
    UNROLLED (turn, STAGES)
        OWN(fetch)(ARGUMENTS, 0, turn, turn);
}

#ifdef TAKE
HOLD { OWN(fetch_first)(ARGUMENTS); }

TAKE {
    local uint4 *lines = LINES_IN((uint)column / (8 * PIECE));
    const uint vector = (uint)column / PIECE % 8;
#if HALF
    ((local ushort4 *)(lines + WARPGROUP_PLACE(line, vector)))[(uint)column / 4 % 2] =
        narrow(value);
    if (K % 16 && column == K - 4) // the rest of the last pass
        lines[WARPGROUP_PLACE(line, vector + 1)] = 0;
#else
    lines[WARPGROUP_PLACE(line, vector)] = as_uint4(value);
#endif
}
#endif

STAGE {
#ifndef TAKE
    if (ONLY_PADDING(ACROSS))
        return;
    OWN(fetch_first)(ARGUMENTS);
    UNROLLED (chunk, CHUNKS)
        OWN(fetch_lines)(ARGUMENTS, chunk, 0, LINES_IN(chunk));
    COPY_END_BATCH();
    COPY_AWAIT_ALL_BUT(0);
#endif
    WARPGROUP_WEIGHTS_WRITTEN();
    SYNC();
#pragma unroll 1
    for (int round = 0, turn = 0, phase = 0; round < ROUNDS; round++) {
        const int panel = OWN_PANEL(round);
        const bool busy = PANELS % (ACROSS * TEAMS) == 0 || panel < PANELS;
        if (!busy && round > 0)
            WARPGROUP_MAY_LEAVE();
        float sums[SLABS][PANEL / 2];
        OWN(start_sums)(ARGUMENTS, busy ? panel : 0, sums);
        if (TEAMS > 1 && round == 0 && TEAM == 1)
            WARPGROUP_FOLLOW();
        UNROLLED (chunk, CHUNKS) {
            if (busy)
                signal_await(SIGNAL(turn), phase);
            WARPGROUP_BEGIN();
            UNROLLED (pass, 4)
                UNROLLED (slab, SLABS)
                    if ((4 * chunk + pass) * 2 * PIECE < K)
                        PRODUCT(LINES_IN(chunk) + 8 * 64 * slab, pass, turn, sums[slab]);
            WARPGROUP_END();
            if (TEAMS > 1 && chunk == CHUNKS - 1 && round == 0 && TEAM == 0)
                WARPGROUP_LEAD();
            if (chunk > 0) {
                WARPGROUP_AWAIT_ALL_BUT(1);
                WARPGROUP_SYNC();
                OWN(fetch)(ARGUMENTS, round, chunk - 1 + STAGES, turn ? turn - 1 : STAGES - 1);
            }
            turn = turn + 1 < STAGES ? turn + 1 : 0;
            phase ^= turn == 0;
        }
        WARPGROUP_AWAIT_ALL_BUT(0);
        FOR_EACH_SUM(warpgroup_sum_ready);
        WARPGROUP_SYNC();
        OWN(fetch)(ARGUMENTS, round, CHUNKS - 1 + STAGES, turn ? turn - 1 : STAGES - 1);
        UNROLLED (slab, SLABS)
            if (busy)
                OWN(store)(ARGUMENTS, panel, slab, sums[slab]);
        REJOIN();
    }
}
#endif

#undef PIECE
#undef CHUNKS
#undef SHARERS
#undef SLAB_PITCH
#undef BLOCK_LINES
#undef W_VECTORS
#undef WEIGHTS_OF
#undef OWN_LINE
#undef OWN_UNIT
#undef FOR_EACH_SUM
#undef PRODUCT
#undef FETCHED_LINE
#undef LEAD
#undef LINES_IN
#undef WEIGHTS_IN
#undef SIGNAL
#undef OWN_PANEL
#undef TEAMS
#undef TEAM
#undef ROUNDS
