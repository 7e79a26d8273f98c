// Attention for one item with wide vectors. Each lane is a query, so softmax needs no sum across
// lanes, and keys and values are read a number at a time from where they lie. Both products sum
// STRIP vectors for each vector of queries in registers.
//
// QUERY(position), KEY(position) and VALUE(position) give the input, row and start of one head.

#define VECTORS (BLOCK / VECTOR)
#define BLOCKS CEIL_DIV(QUERIES, BLOCK)
#define SUMS (CEIL_DIV(VALUE_SIZE, STRIP) * STRIP)
#define FOR_BLOCK(s, v) \
    UNROLLED (s, STRIP) \
        UNROLLED (v, VECTORS)
#define READ_FROM(input, row, start, i) (IN(input, row) + (start))[i]
#define READ(part, i) READ_FROM(part, i)
#define READ_APART_FROM(input, row, start, i) \
    NN_LOAD_APART(IN0_SPACE, &READ_FROM(input, row, start, i))
#define READ_APART(part, i) READ_APART_FROM(part, i)
#define LANE_QUERY(lane) min(first + v * VECTOR + lane, QUERIES - 1)
#define LANE_INDEX(lane, name) lane
#define LANE_FEATURE(lane, name) READ_APART(QUERY(LANE_QUERY(lane)), i)
#define LANE_MASK(lane, name) MASK(LANE_QUERY(lane), key)
#define LANE_BIAS(lane, name) BIAS(LANE_QUERY(lane), key)
#define LANE_SUM(lane, name) NN_LOAD_APART(local, column + min(i + lane, VALUE_SIZE - 1) * BLOCK)
#define IS_LATER(key) ((intv)(EACH_LANE(LANE_INDEX)) < (key)-first - v * VECTOR)
#define FEATURE(key) \
    READ(VALUE(key), (size_t)i + (SUMS == VALUE_SIZE ? s : min(s, VALUE_SIZE - 1 - i)))

#define JOB int row, int stack, int head, int first
#define QUERY_TILE ((local floatv *)SCRATCH)
#define SUM_TILE (QUERY_TILE + HEAD_SIZE * VECTORS)
#define SCORE_TILE (SUM_TILE + SUMS * VECTORS)

INLINE void OWN(score)(PARAMETERS, JOB, int start, int count) {
    for (int k = 0; k < count; k += STRIP) {
        floatv dots[STRIP][VECTORS];
        FOR_BLOCK (s, v)
            dots[s][v] = 0;
#pragma unroll 4
        for (size_t i = 0; i < HEAD_SIZE; i++)
            FOR_BLOCK (s, v)
                dots[s][v] +=
                    QUERY_TILE[i * VECTORS + v] * READ(KEY(start + min(k + s, count - 1)), i);
        FOR_BLOCK (s, v)
            SCORE_TILE[(k + s) * VECTORS + v] = dots[s][v];
    }
}

// Turns one vector's scores into weights, and rescales what earlier chunks have summed, by the
// factor that it returns.
INLINE floatv OWN(weigh)(PARAMETERS, JOB, int start, int count, int v, floatv *largest,
                         floatv *total) {
    floatv top = *largest;
    for (int k = 0; k < count; k++) {
        const int key = start + k;
        floatv score = CAP(SCORE_TILE[k * VECTORS + v] * SCALE);
        score = (floatv)(EACH_LANE(LANE_MASK)) != 0.0f ? score : (floatv)(ATTR_FILL);
        score += (floatv)(EACH_LANE(LANE_BIAS));
        if (ATTR_CAUSAL)
            score = IS_LATER(key) ? (floatv)(-INFINITY) : score;
        SCORE_TILE[k * VECTORS + v] = score;
        top = score > top ? score : top; // a NaN that this loses comes back through the total
    }
    const floatv shift = top == -INFINITY ? (floatv)(0.0f) : top;
    const floatv ratio = nn_exp(*largest - shift), shrink = GUARD(ratio);
    *largest = top;
    *total *= shrink;
    for (int k = 0; k < count; k++) {
        const floatv weight = nn_exp(SCORE_TILE[k * VECTORS + v] - shift);
        *total += weight;
        SCORE_TILE[k * VECTORS + v] = GUARD(weight);
    }
    for (int i = 0; i < SUMS; i++)
        SUM_TILE[i * VECTORS + v] *= shrink;
    return shrink;
}

// A later key's weight is 0, but its value may be NaN, so the keys on the diagonal go apart.
INLINE void OWN(sum)(PARAMETERS, JOB, int start, int count) {
    const int seen_by_all = ATTR_CAUSAL ? clamp(first + 1 - start, 0, count) : count;
#pragma unroll 1
    for (int i = 0; i < SUMS; i += STRIP) {
        floatv sums[STRIP][VECTORS];
        FOR_BLOCK (s, v)
            sums[s][v] = SUM_TILE[(i + s) * VECTORS + v];
#pragma unroll 2
        for (int k = 0; k < seen_by_all; k++)
            FOR_BLOCK (s, v)
                sums[s][v] += SCORE_TILE[k * VECTORS + v] * FEATURE(start + k);
        for (int k = seen_by_all; k < count; k++)
            FOR_BLOCK (s, v)
                sums[s][v] += SCORE_TILE[k * VECTORS + v] *
                              (IS_LATER(start + k) ? (floatv)(0.0f) : (floatv)(FEATURE(start + k)));
        FOR_BLOCK (s, v)
            SUM_TILE[(i + s) * VECTORS + v] = sums[s][v];
    }
}

INLINE void OWN(attend)(PARAMETERS, JOB) {
    floatv largest[VECTORS], total[VECTORS];
    UNROLLED (v, VECTORS) {
        largest[v] = -INFINITY;
        total[v] = 0;
#pragma unroll 1
        for (size_t i = 0; i < HEAD_SIZE; i++)
            QUERY_TILE[i * VECTORS + v] = (floatv)(EACH_LANE(LANE_FEATURE));
        for (int i = 0; i < SUMS; i++)
            SUM_TILE[i * VECTORS + v] = 0;
    }
    // With LONG_SUMS: what earlier chunks have summed, and last their total.
    floatv carried[LONG_SUMS ? SUMS + 1 : 1][VECTORS] = {0};
    const int keys = ATTR_CAUSAL ? min(KEYS, first + BLOCK) : KEYS;
    for (int start = 0; start < keys; start += CHUNK) {
        const int count = min(keys - start, CHUNK);
        OWN(score)(ARGUMENTS, row, stack, head, first, start, count);
#pragma unroll 1
        for (int v = 0; v < VECTORS; v++) {
            const floatv shrink = OWN(weigh)(ARGUMENTS, row, stack, head, first, start, count, v,
                                             largest + v, total + v);
            for (int i = 0; LONG_SUMS && i <= SUMS; i++)
                carried[i][v] *= shrink;
        }
        OWN(sum)(ARGUMENTS, row, stack, head, first, start, count);
        for (int v = 0; LONG_SUMS && v < VECTORS; v++) {
            for (int i = 0; i < SUMS; i++)
                NN_CARRY(floatv, carried[i][v], SUM_TILE[i * VECTORS + v]);
            NN_CARRY(floatv, carried[LONG_SUMS * SUMS][v], total[v]);
        }
    }
    for (int v = 0; LONG_SUMS && v < VECTORS; v++) {
        for (int i = 0; i < SUMS; i++)
            SUM_TILE[i * VECTORS + v] += carried[i][v];
        total[v] += carried[LONG_SUMS * SUMS][v];
    }
#pragma unroll 1
    for (int query = 0; query < min(BLOCK, QUERIES - first); query++) {
        const float factor = FACTOR(((const float *)total)[query]);
        const int at = (stack * ALL_QUERIES + first + query) * OUT_WIDTH + head * VALUE_SIZE;
        local const float *column = (local const float *)SUM_TILE + query;
#pragma unroll 1
        for (int i = 0; i < VALUE_SIZE; i += WHOLE_VECTORS ? VECTOR : 1)
            STORE_VECTOR(row, at + i, (floatv)(EACH_LANE(LANE_SUM)) * factor,
                         WHOLE_VECTORS ? VECTOR : 1);
    }
}

STAGE {
    const int jobs = ROWS * STACKS * HEADS * BLOCKS, share = CEIL_DIV(jobs, PARTS);
#pragma unroll 1
    for (int job = PART * share; job < min(jobs, (PART + 1) * share); job++)
        OWN(attend)
    (ARGUMENTS, job / (STACKS * HEADS * BLOCKS), job / (HEADS * BLOCKS) % STACKS,
     job / BLOCKS % HEADS, job % BLOCKS * BLOCK);
}

#undef VECTORS
#undef BLOCKS
#undef SUMS
#undef FOR_BLOCK
#undef READ_FROM
#undef READ
#undef READ_APART_FROM
#undef READ_APART
#undef LANE_QUERY
#undef LANE_INDEX
#undef LANE_FEATURE
#undef LANE_MASK
#undef LANE_BIAS
#undef LANE_SUM
#undef IS_LATER
#undef FEATURE
#undef JOB
#undef QUERY_TILE
#undef SUM_TILE
#undef SCORE_TILE
