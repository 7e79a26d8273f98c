STAGE {
    FOR_EACH_ELEMENT (row, i, OUT_SIZE)
        STORE(row, i, IN(0, row)[i]);
}
