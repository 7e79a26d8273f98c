// Each element is a hash of the seed, the row's number and its own position, as in random.c.

INLINE ulong OWN(mix)(ulong bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ul;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBul;
    return bits ^ bits >> 31;
}

STAGE {
    FOR_EACH_ELEMENT (row, i, OUT_SIZE) {
        const ulong bits = OWN(mix)(OWN(mix)(KEY + ROW_NUMBER(row) * GOLDEN) + POSITION(i));
        const float first = (uint)(bits >> 40) * 0x1p-24f, second = ((uint)bits >> 8) * 0x1p-24f;
        STORE(row, i,
              ATTR_DISTRIBUTION ? sqrt(-2.0f * log(1.0f - first)) * cospi(2.0f * second) : first);
    }
}
