// Output element i is input element AROUND(i) + STRIDE * index, where the index is element
// INDEX_AT(i) of the indices, and counts from the end of an axis of LIMIT when negative.
STAGE {
    FOR_EACH_ELEMENT (row, i, OUT_SIZE) {
        IN1_TYPE index = IN(1, row)[INDEX_AT(i)];
        if (index < 0)
            index += LIMIT;
        if (index < 0 || index >= LIMIT) {
            FAULT();
            index = 0;
        }
        STORE(row, i, IN(0, row)[AROUND(i) + STRIDE * (int)index]);
    }
}
