// Greedy non-maximum suppression, with no sort. A group takes one class of one image. Each item has
// a bit for each of its boxes that is still a candidate. A round drops those that overlap the last
// pick and finds the best of the rest, so after the first it costs only as much as are left.
#define WORDS CEIL_DIV(IN1_WIDTH, 32 * ITEMS)
#define LINES (IN1_SIZE / IN1_WIDTH)
#define TEAMS (ITEMS < 32 ? ITEMS : 32)
#define TAKE_BETTER(score, index) \
    if ((index) >= 0 && (next < 0 || (score) > top || ((score) == top && (index) < next))) \
    top = (score), next = (index)

#if HAS_IN4
#define IS_CANDIDATE(score) ((score) > IN(4, row)[0])
#else
#define IS_CANDIDATE(score) ((score) == (score))
#endif

// A bit for each lane of two comparisons.
INLINE uint OWN(bits)(int16 low, int16 high) {
    const uint16 lanes = (uint16)1
                         << (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const uint16 all = (as_uint16(low) & lanes) | (as_uint16(high) & (lanes << 16));
    const uint4 some = all.lo.lo | all.lo.hi | all.hi.lo | all.hi.hi;
    return some.x | some.y | some.z | some.w;
}

// The lower corner, and then the upper one.
INLINE float4 OWN(corners)(float4 box) {
#if ATTR_CENTERED
    return (float4)(box.lo - 0.5f * box.hi, box.lo + 0.5f * box.hi);
#else
    return (float4)(box.hi < box.lo ? box.hi : box.lo, box.hi < box.lo ? box.lo : box.hi);
#endif
}

INLINE bool OWN(overlap)(float4 a, float4 b, float limit) {
#pragma OPENCL FP_CONTRACT OFF
    const float2 common = (a.hi < b.hi ? a.hi : b.hi) - (a.lo < b.lo ? b.lo : a.lo);
    if (!(common.x > 0 && common.y > 0))
        return false;
    const float both = common.x * common.y;
    const float either = (a.z - a.x) * (a.w - a.y) + (b.z - b.x) * (b.w - b.y) - both;
    return either > 0 && nn_divide((floatv)(both), (floatv)(either)).s0 > limit;
}

STAGE {
    for (int each = PART; each < ROWS * LINES; each += PARTS) {
        const int row = each / LINES, line = each % LINES;
        IN0_SPACE const float *boxes = IN(0, row) + line / CLASSES * (4 * IN1_WIDTH);
        IN1_SPACE const float *scores = IN(1, row) + line * IN1_WIDTH;
        const int limit = IS_USED(line * IN1_WIDTH) ? clamp(IN(2, row)[0], 0L, (long)OUT_WIDTH) : 0;
        uint candidates[WORDS];
        int words[WORDS], kept = 0; // only those that have a candidate
        for (int word = 0; word < WORDS; word++) {
            uint bits = 0;
            if (ITEMS == 1 && word * 32 + 32 <= BOXES)
                bits = OWN(bits)(IS_CANDIDATE(vload16(2 * word, scores)),
                                 IS_CANDIDATE(vload16(2 * word + 1, scores)));
            else
                for (int bit = 0; bit < 32; bit++) {
                    const int i = (word * 32 + bit) * ITEMS + ITEM;
                    bits |= (uint)(i < BOXES && IS_CANDIDATE(scores[i])) << bit;
                }
            candidates[kept] = bits;
            words[kept] = word;
            kept += bits != 0;
        }
        int picks = 0;
        for (int pick = -1; picks < limit && (picks == 0 || pick >= 0); picks++) {
            const float4 picked = OWN(corners)(vload4(max(pick, 0), boxes));
            float top = 0;
            int next = -1;
            for (int k = 0; k < kept; k++)
                for (uint bits = candidates[k]; bits; bits &= bits - 1) {
                    const int i = (words[k] * 32 + 31 - clz(bits & -bits)) * ITEMS + ITEM;
                    if (pick >= 0 && (i == pick || OWN(overlap)(OWN(corners)(vload4(i, boxes)),
                                                                picked, IN(3, row)[0])))
                        candidates[k] ^= bits & -bits;
                    else
                        TAKE_BETTER(scores[i], i);
                }
#if ITEMS > 1
            SCRATCH[2 * ITEM] = top;
            SCRATCH[2 * ITEM + 1] = as_float(next);
            SYNC();
            for (int other = ITEM; ITEM < TEAMS && other < ITEMS; other += TEAMS)
                TAKE_BETTER(SCRATCH[2 * other], as_int(SCRATCH[2 * other + 1]));
            if (ITEM < TEAMS) {
                SCRATCH[2 * (ITEMS + ITEM)] = top;
                SCRATCH[2 * (ITEMS + ITEM) + 1] = as_float(next);
            }
            SYNC();
            for (int other = ITEMS; other < ITEMS + TEAMS; other++)
                TAKE_BETTER(SCRATCH[2 * other], as_int(SCRATCH[2 * other + 1]));
#endif
            pick = next;
            if (ITEM == 0)
                STORE(row, line * OUT_WIDTH + picks, pick);
            REJOIN();
        }
        REJOIN();
        for (int rest = picks + ITEM; rest < OUT_WIDTH; rest += ITEMS)
            STORE(row, line * OUT_WIDTH + rest, -1);
        REJOIN();
    }
}

#undef WORDS
#undef LINES
#undef TEAMS
#undef TAKE_BETTER
#undef IS_CANDIDATE
