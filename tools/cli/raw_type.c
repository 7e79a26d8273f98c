#include "tools/cli/raw_type.h"

#include <math.h>
#include <string.h>

typedef union {
    double real;
    int64_t integer;
    float reals[2];
    int32_t integers[2];
} eight_bytes;

/* Of the groups of eight bytes that are not zero, how many fit each reading. */
typedef struct {
    size_t all;
    size_t doubles;        /* of a size that data has */
    size_t no_floats;      /* of those, the ones that would be strange as two float32 */
    size_t int64s, int32s; /* small ones */
} tally;

static bool is_ordinary(double value, double limit) {
    return !isfinite(value) || (fabs(value) > 1 / limit && fabs(value) < limit);
}

/* The low half of a float64 is noise, which has any exponent as a float32. If the number is round
 * it is zero, and the high half is no round number: 1 gives 1.875, and 3 gives 2.125. */
static bool is_strange_as_floats(eight_bytes item) {
    if (item.integers[0])
        return item.reals[0] != 0 && !is_ordinary(item.reals[0], 1e15);
    return isfinite(item.real) && fmod(item.real, 0.5) == 0 && fmodf(item.reals[1], 0.5F) != 0;
}

/* As a float32, such an integer is a subnormal or a NaN that no arithmetic makes. */
static bool is_small(int64_t integer) { return integer > -(1 << 16) && integer < 1 << 16; }

static tally count_readings(const unsigned char *head, size_t size) {
    tally count = {0};
    eight_bytes item;
    for (size_t at = 0; at + sizeof item <= size; at += sizeof item) {
        memcpy(&item, head + at, sizeof item);
        if (!item.integer)
            continue;
        bool is_double = is_ordinary(item.real, 1e12) && !is_small(item.integers[1]);
        count.all++;
        count.doubles += is_double;
        count.no_floats += is_double && is_strange_as_floats(item);
        count.int64s += item.integer == item.integers[0];
        count.int32s += is_small(item.integers[0]) && is_small(item.integers[1]);
    }
    return count;
}

const char *other_raw_type(const unsigned char *head, size_t size, nninfer_type expected) {
    /* Pairs of int32 that end in zero are too likely to judge by a few. */
    enum { MANY = 32 };
    tally count = count_readings(head, size);
    if (!count.all || size % sizeof(eight_bytes) ||
        (expected != NNINFER_FLOAT32 && expected != NNINFER_INT64 && expected != NNINFER_INT32))
        return NULL;
    bool doubles = count.doubles >= count.all - count.all / 16;
    if (expected == NNINFER_INT64)
        return doubles && count.no_floats ? "float64" : NULL;
    bool enough = count.no_floats > 1 || (count.all == 1 && size > sizeof(eight_bytes));
    if (doubles && enough && 4 * count.no_floats >= count.all)
        return "float64";
    if (expected == NNINFER_INT32)
        return count.all >= MANY && count.int64s == count.all ? "int64" : NULL;
    if (count.all < 2 || count.int32s < count.all)
        return NULL;
    return count.int64s == count.all ? "int64" : "int32";
}
