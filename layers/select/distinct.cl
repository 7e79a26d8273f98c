// One item compares a slice with all the others. It is TERMS elements: runs of STEP, which lie
// SLICES * STEP apart. NaN equals itself, and is above every number.
#define SLICES OUT_SIZE
#define TERMS (IN0_SIZE / SLICES)
#define AT(slice, k) IN(0, row)[((k) / STEP * SLICES + (slice)) * STEP + (k) % STEP]
#define ABOVE(a, b) ((a) > (b) || ((a) != (a) && (b) == (b)))

STAGE {
    FOR_EACH_ELEMENT (row, own, SLICES) {
        int less = 0, equal = 0, before = 0, first = own;
        for (int other = 0; other < SLICES; other++) {
            int order = 0;
            for (int k = 0; k < TERMS && !order; k++) {
                const IN0_TYPE a = AT(own, k), b = AT(other, k);
                order = ABOVE(a, b) - ABOVE(b, a);
            }
            less += order > 0;
            equal += order == 0;
            before += order == 0 && other < own;
            first = order == 0 ? min(first, other) : first;
        }
        STORE_TO(0, row, ATTR_SORTED ? less + before : own, before ? -1 : own);
        STORE_TO(1, row, own, ATTR_SORTED ? less : first);
        STORE_TO(2, row, own, equal);
    }
}

#undef SLICES
#undef TERMS
#undef AT
#undef ABOVE
