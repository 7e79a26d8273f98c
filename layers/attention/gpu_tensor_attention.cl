// Attention on tensor cores, in half. A job is BLOCK queries of one head. A TEAM of warps shares
// its keys, a CHUNK at a time, and joins its sums in local memory. Queries, keys and values go
// straight to registers: a sum may take its terms in any order, so a lane reads those that lie
// together. With SHARED, all warps have the same head, and its keys and values come through local
// memory, in two buffers.
//
// Lane 4g + t has the scores of queries g and g + 8 for keys 2t and 2t + 1 of every 8, which is how
// the next product wants them. It sums features 8t to 8t + 7 of every 32.

#define TILES (BLOCK / 16)
#define BLOCKS (SHARED ? CEIL_DIV(QUERIES, BLOCK * TEAMS) * TEAMS : CEIL_DIV(QUERIES, BLOCK))
#define JOBS (ROWS * STACKS * HEADS * BLOCKS)
#define TEAMS (ITEMS / 32 / TEAM)
#define WARP ((int)((uint)ITEM / 32))
#define G (ITEM >> 2 & 7)
#define T (ITEM & 3)
#define PLACE_OF(job) \
    const int row = (uint)(job) / (STACKS * HEADS * BLOCKS), \
              stack = (uint)(job) / (HEADS * BLOCKS) % STACKS; \
    const int head = (uint)(job) / BLOCKS % HEADS, first = (uint)(job) % BLOCKS * BLOCK
// A query's sums, and then its largest score and its total.
#define SUMS(warp, query) (SCRATCH + ((warp)*BLOCK + (query)) * (VALUE_SIZE + 4))

#define FLOATS_FROM(input, row, start, i) LOAD_VECTOR(input, row, (start) + (i), 4)
#define FOUR_FROM(input, row, start, i) \
    (IN##input##_HALF ? *(IN##input##_SPACE const uint2 *)(IN(input, row) + (start) + (i)) \
                      : as_uint2(narrow(FLOATS_FROM(input, row, start, i))))
#define EIGHT_FROM(input, row, start, i) \
    (IN##input##_HALF \
         ? *(IN##input##_SPACE const uint4 *)(IN(input, row) + (start) + (i)) \
         : (uint4)(FOUR_FROM(input, row, start, i), FOUR_FROM(input, row, start, (i) + 4)))
#define FLOATS(part, i) FLOATS_FROM(part, i)
#define FOUR(part, i) FOUR_FROM(part, i)
#define EIGHT(part, i) EIGHT_FROM(part, i)
#define LAST(key) min(key, KEYS - 1)
#define EXP(x) nn_exp((float4)(x)).s0
// The same half of two words.
#define PAIR(a, b, upper) ((upper) ? (a) >> 16 | ((b)&0xFFFF0000) : ((a)&0xFFFF) | (b) << 16)

#if SHARED
// The strides keep the lanes that read together in different banks.
#define KEY_STRIDE (HEAD_SIZE / 8 | 4)
#define VALUE_STRIDE (VALUE_SIZE / 8 + 1)
#define KEY_IN(turn, key) \
    ((local uint4 *)SCRATCH + (turn)*CHUNK * (KEY_STRIDE + VALUE_STRIDE) + (key)*KEY_STRIDE)
#define VALUE_IN(turn, key) (KEY_IN(turn, CHUNK) + (key)*VALUE_STRIDE)
#define COPY_FROM(to, input, row, start, i) \
    (IN##input##_HALF \
         ? copy_begin(to, (global const uint4 *)(IN(input, row) + (start) + (i)), true) \
         : (void)(*(to) = EIGHT_FROM(input, row, start, i)))
#define COPY_ONE(to, part, i) COPY_FROM(to, part, i)
#define COPY(PART, PLACE, size) \
    UNROLLED (n, CEIL_DIV(CHUNK * size / 8, ITEMS)) { \
        const int key = (uint)(n * ITEMS + ITEM) / (size / 8), \
                  i = (uint)(n * ITEMS + ITEM) % (size / 8); \
        if (CHUNK * size / 8 % ITEMS == 0 || key < CHUNK) \
            COPY_ONE(PLACE(turn, key) + i, PART(LAST(start + key)), 8 * i); \
    }

INLINE void OWN(fetch)(PARAMETERS, int job, int start, int turn) {
    PLACE_OF(job);
    COPY(KEY, KEY_IN, HEAD_SIZE)
    COPY(VALUE, VALUE_IN, VALUE_SIZE)
    COPY_END_BATCH();
}
#define KEY_WORDS(key, i) KEY_IN(turn, key)[(i) / 8]
#define VALUE_WORDS(key, i) ((local uint2 *)VALUE_IN(turn, key))[(i) / 4]
#else
#define KEY_WORDS(key, i) EIGHT(KEY(LAST(start + (key))), i)
#define VALUE_WORDS(key, i) FOUR(VALUE(LAST(start + (key))), i)
#endif

// Turns a tile's products into weights, and rescales what it has summed so far.
INLINE void OWN(weigh)(PARAMETERS, int job, int tile, int start, float4 *scores, float4 *sums,
                       float2 *largest, float2 *total) {
    PLACE_OF(job);
    const int lower = min(first + 16 * tile + G, QUERIES - 1),
              upper = min(first + 16 * tile + G + 8, QUERIES - 1);
    UNROLLED (n, CHUNK / 8) {
        const int key = LAST(start + 8 * n + 2 * T), next = LAST(start + 8 * n + 2 * T + 1);
        const float4 dots = scores[n];
        scores[n] = (float4)(SCORE(dots.x, lower, key), SCORE(dots.y, lower, next),
                             SCORE(dots.z, upper, key), SCORE(dots.w, upper, next));
    }
    if (ATTR_CAUSAL || start + CHUNK > KEYS)
        UNROLLED (n, CHUNK / 8) {
            const int4 seen =
                ATTR_CAUSAL ? min((int4)(lower, lower, upper, upper) + 1, KEYS) : (int4)(KEYS);
            scores[n] =
                start + 8 * n + 2 * T + (int4)(0, 1, 0, 1) < seen ? scores[n] : (float4)(-INFINITY);
        }
    float2 top = *largest; // a NaN that this loses comes back through the total
    UNROLLED (n, CHUNK / 8)
        top = fmax(top, fmax(scores[n].even, scores[n].odd));
    UNROLLED (step, 2)
        top = fmax(top, (float2)(MATRIX_SWAP(top.x, 1 + step), MATRIX_SWAP(top.y, 1 + step)));
    const float4 shift = (top == -INFINITY ? (float2)(0.0f) : top).xxyy;
    const float4 ratio = nn_exp((*largest).xxyy - shift), shrink = GUARD(ratio);
    *largest = top;
    *total *= shrink.even;
    UNROLLED (n, VALUE_SIZE / 8)
        sums[n] *= shrink;
    UNROLLED (n, CHUNK / 8) {
        const float4 weights = nn_exp(scores[n] - shift);
        *total += weights.even + weights.odd;
        scores[n] = GUARD(weights);
    }
}

INLINE void OWN(attend)(PARAMETERS, int job, int end) {
    PLACE_OF(job);
    matrix_weights queries[TILES][HEAD_SIZE / 16];
    float4 sums[TILES][VALUE_SIZE / 8];
    float2 largest[TILES], total[TILES];
#if SHARED
    OWN(fetch)(ARGUMENTS, job, 0, 0);
#endif
    UNROLLED (tile, TILES) {
        UNROLLED (i, HEAD_SIZE / 32) {
            const uint4 lower =
                EIGHT(QUERY(min(first + 16 * tile + G, QUERIES - 1)), 32 * i + 8 * T);
            const uint4 upper =
                EIGHT(QUERY(min(first + 16 * tile + G + 8, QUERIES - 1)), 32 * i + 8 * T);
            queries[tile][2 * i] = MATRIX_WEIGHTS(((uint4)(lower.lo, upper.lo)).s0213);
            queries[tile][2 * i + 1] = MATRIX_WEIGHTS(((uint4)(lower.hi, upper.hi)).s0213);
        }
        UNROLLED (n, VALUE_SIZE / 8)
            sums[tile][n] = 0;
        largest[tile] = -INFINITY;
        total[tile] = 0;
    }
    int done = 0;
#pragma unroll 1
    do {
        const int start = done + WARP % TEAM * CHUNK;
#if SHARED
        const int turn = (uint)done / CHUNK % 2;
        COPY_AWAIT_ALL_BUT(0);
        SYNC();
        if (start + CHUNK < end)
            OWN(fetch)(ARGUMENTS, job, start + CHUNK, 1 - turn);
#endif
        uint4 keys[CHUNK / 8][HEAD_SIZE / 32];
        uint2 values[CHUNK / 4][VALUE_SIZE / 32];
        float4 scores[TILES][CHUNK / 8];
        UNROLLED (n, CHUNK / 8)
            UNROLLED (i, HEAD_SIZE / 32)
                keys[n][i] = KEY_WORDS(8 * n + G, 32 * i + 8 * T);
#define READ_VALUES() \
    UNROLLED (n, CHUNK / 4) \
        UNROLLED (i, VALUE_SIZE / 32) \
    values[n][i] = VALUE_WORDS(n / 2 * 8 + 2 * T + n % 2, 32 * i + 4 * G)
        if (!SHARED) // early, since they have far to come
            READ_VALUES();
        UNROLLED (i, HEAD_SIZE / 16)
            UNROLLED (n, CHUNK / 8) {
                const matrix_lines lines =
                    MATRIX_LINES(i % 2 ? keys[n][i / 2].hi : keys[n][i / 2].lo);
                UNROLLED (tile, TILES)
                    scores[tile][n] = matrix_multiply_add(queries[tile][i], lines,
                                                          i ? scores[tile][n] : (float4)0);
            }
        UNROLLED (tile, TILES)
            OWN(weigh)
        (ARGUMENTS, job, tile, start, scores[tile], sums[tile], largest + tile, total + tile);
        if (SHARED)
            READ_VALUES();
        UNROLLED (step, CHUNK / 16) {
            matrix_weights weights[TILES];
            UNROLLED (tile, TILES)
                weights[tile] =
                    MATRIX_WEIGHTS((uint4)(as_uint2(narrow(scores[tile][2 * step])),
                                           as_uint2(narrow(scores[tile][2 * step + 1]))));
            UNROLLED (n, VALUE_SIZE / 8) {
#define WORD(key) (n & 2 ? values[4 * step + (key)][n / 4].y : values[4 * step + (key)][n / 4].x)
                const matrix_lines lines = MATRIX_LINES(
                    (uint2)(PAIR(WORD(0), WORD(1), n % 2), PAIR(WORD(2), WORD(3), n % 2)));
                UNROLLED (tile, TILES)
                    sums[tile][n] = matrix_multiply_add(weights[tile], lines, sums[tile][n]);
            }
        }
        REJOIN();
    } while ((done += TEAM * CHUNK) < end);
    if (SHARED)
        SYNC();

    UNROLLED (tile, TILES) {
        UNROLLED (step, 2)
            total[tile] += (float2)(MATRIX_SWAP(total[tile].x, 1 + step),
                                    MATRIX_SWAP(total[tile].y, 1 + step));
        local float4 *lower = (local float4 *)SUMS(WARP, 16 * tile + G);
        local float4 *upper = (local float4 *)SUMS(WARP, 16 * tile + G + 8);
        UNROLLED (i, VALUE_SIZE / 32) {
            const float16 all = (float16)(sums[tile][4 * i], sums[tile][4 * i + 1],
                                          sums[tile][4 * i + 2], sums[tile][4 * i + 3]);
            lower[8 * i + 2 * T] = all.s048c, lower[8 * i + 2 * T + 1] = all.s159d;
            upper[8 * i + 2 * T] = all.s26ae, upper[8 * i + 2 * T + 1] = all.s37bf;
        }
        if (T == 0) {
            lower[VALUE_SIZE / 4] = (float4)(largest[tile].x, total[tile].x, 0, 0);
            upper[VALUE_SIZE / 4] = (float4)(largest[tile].y, total[tile].y, 0, 0);
        }
    }
}

// A later key's weight is 0, but its value may be NaN. A sum that is NaN is done again without
// them.
INLINE float4 OWN(sum_slowly)(PARAMETERS, int job, int query, int column, float shift) {
    PLACE_OF(job);
    float4 sum = 0;
#pragma unroll 1
    for (int key = 0; key < min(query + 1, KEYS); key++) {
        float product = 0;
#pragma unroll 1
        for (int i = 0; i < HEAD_SIZE; i += 4)
            product += dot(FLOATS(QUERY(query), i), FLOATS(KEY(key), i));
        const float weight = EXP(SCORE(product, query, key) - shift);
        sum += GUARD(weight) * FLOATS(VALUE(key), column);
    }
    return sum;
}

INLINE void OWN(finish)(PARAMETERS, int job, int team, int own, int column) {
    PLACE_OF(job);
    float top = -INFINITY, total = 0;
    float4 sum = 0;
    UNROLLED (member, TEAM)
        top = fmax(top, SUMS(team * TEAM + member, own)[VALUE_SIZE]);
    const float shift = top == -INFINITY ? 0.0f : top;
    UNROLLED (member, TEAM) {
        local const float *share = SUMS(team * TEAM + member, own);
        const float ratio = TEAM > 1 ? EXP(share[VALUE_SIZE] - shift) : 1.0f, shrink = GUARD(ratio);
        total += share[VALUE_SIZE + 1] * shrink;
        sum += *(local const float4 *)(share + column) * shrink;
    }
    if (first + own >= ALL_QUERIES)
        return;
    if (ATTR_CAUSAL && first + own < QUERIES && any(isnan(sum)))
        sum = OWN(sum_slowly)(ARGUMENTS, job, first + own, column, shift);
    STORE_VECTOR(row, (stack * ALL_QUERIES + first + own) * OUT_WIDTH + head * VALUE_SIZE + column,
                 sum * FACTOR(total), 4);
}

STAGE {
#pragma unroll 1
    for (int job = PART * TEAMS; job < JOBS; job += PARTS * TEAMS) {
        const int last = min(job + TEAMS, JOBS) - 1;
        const bool stops_early = ATTR_CAUSAL && job / BLOCKS == last / BLOCKS;
        OWN(attend)
        (ARGUMENTS, min(job + WARP / TEAM, last),
         stops_early ? min(KEYS, (last % BLOCKS + 1) * BLOCK) : KEYS);
        SYNC();
#pragma unroll 2
        for (uint i = ITEM; i < (last + 1 - job) * BLOCK * (VALUE_SIZE / 4); i += ITEMS) {
            const int line = i / (VALUE_SIZE / 4);
            OWN(finish)
            (ARGUMENTS, job + line / BLOCK, line / BLOCK, line % BLOCK, i % (VALUE_SIZE / 4) * 4);
        }
        SYNC();
    }
}

#undef TILES
#undef BLOCKS
#undef JOBS
#undef TEAMS
#undef WARP
#undef G
#undef T
#undef PLACE_OF
#undef SUMS
#undef FLOATS_FROM
#undef FOUR_FROM
#undef EIGHT_FROM
#undef FLOATS
#undef FOUR
#undef EIGHT
#undef LAST
#undef EXP
#undef PAIR
#undef WORD
#undef KEY_STRIDE
#undef VALUE_STRIDE
#undef KEY_IN
#undef VALUE_IN
#undef COPY_FROM
#undef COPY_ONE
#undef COPY
#undef KEY_WORDS
#undef VALUE_WORDS
#undef READ_VALUES
