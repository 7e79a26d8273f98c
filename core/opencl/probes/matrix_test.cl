// One warp multiplies 16 units by 16 lines over one step, by way of every call of a matrix unit.
// `operands` holds the weights as a vector for each lane, and then two vectors for each line.

kernel __attribute__((reqd_work_group_size(32, 1, 1))) void multiply(global const uint4 *operands,
                                                                     global float4 *sums) {
    local uint4 lines[32];
    copy_begin(lines + ITEM, operands + 32 + ITEM, true);
    COPY_END_BATCH();
    COPY_AWAIT_ALL_BUT(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    matrix_lines x[2];
    matrix_read_lines(lines, 2, x);
    for (int i = 0; i < 2; i++)
        sums[2 * ITEM + i] = matrix_multiply_add(matrix_read_weights(operands), x[i], 1.0f);
}
