// The first ATTR_K of each line of TERMS elements, which lie STEP apart. The order is total: by
// value, with NaN above every number, and then by index.
#define ABOVE(a, b) ((a) > (b) || ((a) != (a) && (b) == (b)))
#define BEATS(a, b) (ATTR_LARGEST ? ABOVE(a, b) : ABOVE(b, a))
#define BEFORE(a, i, b, j) ((i) < (j) ? !BEATS(b, a) : BEATS(a, b))
#define AT(line, length, i) (((line) / STEP * (length) + (i)) * STEP + (line) % STEP)

#if HEAP

// Puts a term at the root of a heap of `size`, and sinks it until the root is the last in order.
INLINE void OWN(sink)(IN0_TYPE *values, int *indices, int size, IN0_TYPE value, int index) {
    int at = 0;
    for (int child = 1; child < size; child = 2 * at + 1) {
        if (child + 1 < size &&
            BEFORE(values[child], indices[child], values[child + 1], indices[child + 1]))
            child++;
        if (!BEFORE(value, index, values[child], indices[child]))
            break;
        values[at] = values[child];
        indices[at] = indices[child];
        at = child;
    }
    values[at] = value;
    indices[at] = index;
}

// Adds a term to a heap of `size`.
INLINE void OWN(add)(IN0_TYPE *values, int *indices, int size, IN0_TYPE value, int index) {
    int at = size;
    while (at > 0 && BEFORE(values[(at - 1) / 2], indices[(at - 1) / 2], value, index)) {
        values[at] = values[(at - 1) / 2];
        indices[at] = indices[(at - 1) / 2];
        at = (at - 1) / 2;
    }
    values[at] = value;
    indices[at] = index;
}

// One item takes a line. Each pass over it keeps the first HEAP terms that come after those stored.
STAGE {
    FOR_EACH_ELEMENT (row, line, IN0_SIZE / TERMS) {
        IN0_TYPE values[HEAP], last = 0;
        int indices[HEAP], last_index = 0;
        for (int done = 0; done < ATTR_K; done += HEAP) {
            const int wanted = min(HEAP, ATTR_K - done);
            int size = 0;
            for (int i = 0; i < TERMS; i++) {
                const IN0_TYPE x = IN(0, row)[AT(line, TERMS, i)];
                if (ATTR_K > HEAP && done > 0 && !BEFORE(last, last_index, x, i))
                    continue;
                if (size < wanted)
                    OWN(add)(values, indices, size++, x, i);
                else if (BEATS(x, values[0]))
                    OWN(sink)(values, indices, size, x, i);
            }
            last = values[0];
            last_index = indices[0];
            while (size-- > 0) {
                STORE_TO(0, row, AT(line, ATTR_K, done + size), values[0]);
                STORE_TO(1, row, AT(line, ATTR_K, done + size), indices[0]);
                OWN(sink)(values, indices, size, values[size], indices[size]);
            }
        }
    }
}

#else

// One item takes a term, and counts those before it until there are too many.
STAGE {
    FOR_EACH_ELEMENT (row, at, IN0_SIZE) {
        const int line = at / (TERMS * STEP) * STEP + at % STEP, index = at / STEP % TERMS;
        const IN0_TYPE x = IN(0, row)[at];
        int rank = 0;
        for (int first = 0; first < TERMS && rank < ATTR_K; first += 8)
            UNROLLED (j, 8) {
                const int i = min(first + j, TERMS - 1);
                const IN0_TYPE other = IN(0, row)[AT(line, TERMS, i)];
                rank += i == first + j && BEFORE(other, i, x, index);
            }
        if (rank < ATTR_K) {
            STORE_TO(0, row, AT(line, ATTR_K, rank), x);
            STORE_TO(1, row, AT(line, ATTR_K, rank), index);
        }
    }
}

#endif

#undef ABOVE
#undef BEATS
#undef BEFORE
#undef AT
