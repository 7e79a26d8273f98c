// Attention for a group that has one query, as in a decoder's step. It asks for a CHUNK of keys at
// once, SHARERS items to a key, and then for their values. For those, a TEAM of items has every
// TEAMS-th key, and each member a vector of features. The teams' sums are joined at the end.

#define TEAMS (ITEMS / TEAM)
#define OWN_TEAM ((int)((uint)ITEM / TEAM))
#define MEMBER ((int)((uint)ITEM % TEAM))
#define TEAM_KEYS (CHUNK / TEAMS)
#define OWN_VECTORS (HEAD_SIZE / 4 / SHARERS)
#define FEATURE(i) (((i)*SHARERS + (int)((uint)ITEM % SHARERS)) * 4)
#define READ_FROM(input, row, start, i) LOAD_VECTOR(input, row, (start) + (i), 4)
#define READ(part, i) READ_FROM(part, i)
#define EXP(x) nn_exp((float4)(x)).s0
#define JOB int row, int stack, int head, int query

#define SUMS(team) ((local float4 *)SCRATCH + (team)*TEAM)
#define DOTS (SCRATCH + 4 * ITEMS)
#define SCORES (DOTS + CHUNK * SHARERS + OWN_TEAM * TEAM_KEYS)
#define WEIGHTS (SCORES + CHUNK)
#define TOPS (DOTS + CHUNK * (SHARERS + 2))
#define TOTALS (TOPS + TEAMS)

INLINE void OWN(multiply)(PARAMETERS, JOB, int start, int end) {
    float4 x[OWN_VECTORS], keys[CHUNK * SHARERS / ITEMS][OWN_VECTORS];
    UNROLLED (i, OWN_VECTORS)
        x[i] = READ(QUERY(query), FEATURE(i));
    UNROLLED (turn, CHUNK * SHARERS / ITEMS) {
        const int key = start + turn * (ITEMS / SHARERS) + (int)((uint)ITEM / SHARERS);
        UNROLLED (i, OWN_VECTORS)
            keys[turn][i] = key < end ? READ(KEY(key), FEATURE(i)) : (float4)0;
    }
    UNROLLED (turn, CHUNK * SHARERS / ITEMS) {
        float4 sum = 0;
        UNROLLED (i, OWN_VECTORS)
            sum += x[i] * keys[turn][i];
        DOTS[turn * ITEMS + ITEM] = (sum.x + sum.y) + (sum.z + sum.w);
    }
}

INLINE void OWN(score)(PARAMETERS, JOB, int start, int end) {
    UNROLLED (turn, CEIL_DIV(TEAM_KEYS, TEAM)) {
        const int own = min(turn * TEAM + MEMBER, TEAM_KEYS - 1), key = own * TEAMS + OWN_TEAM;
        float product = 0;
        UNROLLED (i, SHARERS)
            product += DOTS[key * SHARERS + i];
        const float score = SCORE(product, query, min(start + key, KEYS - 1));
        if (turn * TEAM + MEMBER < TEAM_KEYS)
            SCORES[own] = start + key < end ? score : -INFINITY;
    }
}

INLINE void OWN(attend)(PARAMETERS, JOB) {
    const int end = ATTR_CAUSAL ? min(KEYS, query + 1) : KEYS,
              column = min(4 * MEMBER, VALUE_SIZE - 4);
    float4 sum = 0;
    float largest = -INFINITY, total = 0;
#pragma unroll 1
    for (int start = 0; start < max(end, 1); start += CHUNK) {
        OWN(multiply)(ARGUMENTS, row, stack, head, query, start, end);
        float4 values[TEAM_KEYS];
        UNROLLED (i, TEAM_KEYS) {
            const int key = start + i * TEAMS + OWN_TEAM;
            values[i] = key < end ? READ(VALUE(key), column) : (float4)0;
        }
        SYNC();
        OWN(score)(ARGUMENTS, row, stack, head, query, start, end);
        SYNC();
        float top = largest; // a NaN that this loses comes back through the total
        UNROLLED (i, TEAM_KEYS)
            top = fmax(top, SCORES[i]);
        const float shift = top == -INFINITY ? 0.0f : top, ratio = EXP(largest - shift);
        for (int i = MEMBER; i < TEAM_KEYS; i += TEAM)
            WEIGHTS[i] = EXP(SCORES[i] - shift);
        SYNC();
        float4 added = 0;
        float weights = 0;
        UNROLLED (i, TEAM_KEYS) {
            weights += WEIGHTS[i];
            added += GUARD(WEIGHTS[i]) * values[i];
        }
        sum = sum * GUARD(ratio) + added;
        total = total * GUARD(ratio) + weights;
        largest = top;
        REJOIN();
    }

    if (MEMBER == 0)
        TOPS[OWN_TEAM] = largest;
    SYNC();
    float top = -INFINITY;
#pragma unroll 16
    for (int team = 0; team < TEAMS; team++)
        top = fmax(top, TOPS[team]);
    const float ratio = EXP(largest - (top == -INFINITY ? 0.0f : top));
    SUMS(OWN_TEAM)[MEMBER] = sum * GUARD(ratio);
    if (MEMBER == 0)
        TOTALS[OWN_TEAM] = total * GUARD(ratio);
    SYNC();
    if (ITEM < VALUE_SIZE / 4) {
        sum = total = 0;
#pragma unroll 16
        for (int team = 0; team < TEAMS; team++)
            sum += SUMS(team)[ITEM], total += TOTALS[team];
        STORE_VECTOR(row, (stack * ALL_QUERIES + query) * OUT_WIDTH + head * VALUE_SIZE + column,
                     sum * FACTOR(total), 4);
    }
}

STAGE {
#pragma unroll 1
    for (int job = PART; job < ROWS * STACKS * HEADS * QUERIES; job += PARTS) {
        OWN(attend)
        (ARGUMENTS, job / (STACKS * HEADS * QUERIES), job / (HEADS * QUERIES) % STACKS,
         job / QUERIES % HEADS, job % QUERIES);
        REJOIN();
    }
}

#undef TEAMS
#undef OWN_TEAM
#undef MEMBER
#undef TEAM_KEYS
#undef OWN_VECTORS
#undef FEATURE
#undef READ_FROM
#undef READ
#undef EXP
#undef JOB
#undef SUMS
#undef DOTS
#undef SCORES
#undef WEIGHTS
#undef TOPS
#undef TOTALS
