// Attention for one item with wide vectors, where there are too few queries to fill its lanes, as
// in a decoder's step. Each lane is a key, whose score is summed across a vector of its features.

#define HEAD_VECTORS (HEAD_SIZE / VECTOR)
#define VALUE_VECTORS (VALUE_SIZE / VECTOR)
#define READ_FROM(input, row, start, i) LOAD_VECTOR(input, row, (start) + (i)*VECTOR, VECTOR)
#define READ(part, i) READ_FROM(part, i)
#define LANE_KEY(lane) min(first + lane, keys - 1)
#define LANE_INDEX(lane, name) lane
#define LANE_MASK(lane, name) MASK(query, LANE_KEY(lane))
#define LANE_BIAS(lane, name) BIAS(query, LANE_KEY(lane))
#define LANE_MAX(lane, name) largest = tops.name > largest ? tops.name : largest
#define LANE_ADD(lane, name) total += totals.name
#define JOB int row, int stack, int head, int query

// Of the keys from `first` on; those past the last get no weight.
INLINE floatv OWN(score)(PARAMETERS, JOB, int first, int keys) {
    floatv dots[VECTOR];
    UNROLLED (lane, VECTOR)
        dots[lane] = 0;
#pragma unroll 2
    for (int i = 0; i < HEAD_VECTORS; i++)
        UNROLLED (lane, VECTOR)
            dots[lane] += READ(QUERY(query), i) * READ(KEY(LANE_KEY(lane)), i);
#pragma unroll
    for (int pairs = VECTOR / 2; pairs; pairs /= 2)
        UNROLLED (i, VECTOR / 2)
            if (i < pairs)
                dots[i] = (floatv)(dots[2 * i].even, dots[2 * i + 1].even) +
                          (floatv)(dots[2 * i].odd, dots[2 * i + 1].odd);
    floatv score = CAP(dots[0] * SCALE);
    score = (floatv)(EACH_LANE(LANE_MASK)) != 0.0f ? score : (floatv)(ATTR_FILL);
    score += (floatv)(EACH_LANE(LANE_BIAS));
    return (intv)(EACH_LANE(LANE_INDEX)) < keys - first ? score : (floatv)(-INFINITY);
}

INLINE void OWN(attend)(PARAMETERS, JOB) {
    const int keys = ATTR_CAUSAL ? min(KEYS, query + 1) : KEYS;
    floatv scores[CHUNK / VECTOR], sums[VALUE_VECTORS] = {0}, carried[VALUE_VECTORS] = {0};
    floatv totals = 0, carried_totals = 0;
    float largest = -INFINITY;
#pragma unroll 1
    for (int start = 0; start < keys; start += CHUNK) {
        const int count = min(keys - start, CHUNK);
        const float before = largest;
        floatv tops = -INFINITY;
#pragma unroll 1
        for (int v = 0; v < CEIL_DIV(count, VECTOR); v++) {
            scores[v] = OWN(score)(ARGUMENTS, row, stack, head, query, start + v * VECTOR, keys);
            tops = scores[v] > tops ? scores[v] : tops; // a lost NaN comes back through the total
        }
        EACH_LANE(LANE_MAX);
        const float shift = largest == -INFINITY ? 0.0f : largest;
        const floatv ratio = nn_exp((floatv)(before - shift)), shrink = GUARD(ratio);
        totals *= shrink;
        carried_totals *= shrink;
#pragma unroll 1
        for (int v = 0; v < CEIL_DIV(count, VECTOR); v++) {
            const floatv weight = nn_exp(scores[v] - shift);
            totals += weight;
            scores[v] = GUARD(weight);
        }
        NN_CARRY(floatv, carried_totals, totals);
        UNROLLED (i, VALUE_VECTORS)
            sums[i] *= shrink;
#pragma unroll 1
        for (int k = 0; k < count; k++)
            UNROLLED (i, VALUE_VECTORS)
                sums[i] += ((const float *)scores)[k] * READ(VALUE(start + k), i);
        UNROLLED (i, VALUE_VECTORS) {
            carried[i] *= shrink;
            NN_CARRY(floatv, carried[i], sums[i]);
        }
    }
    float total = 0;
    totals += carried_totals;
    EACH_LANE(LANE_ADD);
    const int at = (stack * ALL_QUERIES + query) * OUT_WIDTH + head * VALUE_SIZE;
    UNROLLED (i, VALUE_VECTORS)
        STORE_VECTOR(row, at + i * VECTOR, (carried[i] + sums[i]) * FACTOR(total), VECTOR);
}

STAGE {
    const int jobs = ROWS * STACKS * HEADS * QUERIES;
#pragma unroll 1
    for (int job = PART * jobs / PARTS; job < (PART + 1) * jobs / PARTS; job++)
        OWN(attend)
    (ARGUMENTS, job / (STACKS * HEADS * QUERIES), job / (HEADS * QUERIES) % STACKS,
     job / QUERIES % HEADS, job % QUERIES);
}

#undef HEAD_VECTORS
#undef VALUE_VECTORS
#undef READ_FROM
#undef READ
#undef LANE_KEY
#undef LANE_INDEX
#undef LANE_MASK
#undef LANE_BIAS
#undef LANE_MAX
#undef LANE_ADD
#undef JOB
