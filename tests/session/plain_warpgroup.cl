// The calls of core/opencl/nvidia/hopper_matrix.cl in plain OpenCL C, on top of plain_matrix.cl.

typedef matrix_lines warpgroup_lines;
typedef local const uint4 *warpgroup_weights;
#define warpgroup_weights_at(first) (first)

#define WARPGROUP_LINES(words) MATRIX_WEIGHTS(words)

// A barrier always comes between sending and waiting, which is enough here.
INLINE void send_weights(local uint4 *to, global const uint4 *from, int vectors,
                         local ulong *signal) {
    for (int i = 0; i < vectors; i++)
        to[i] = from[i];
}
#define signal_open(signal) (void)0
#define signal_close(signal) (void)0
#define signal_await(signal, phase) (void)0

#define WARPGROUP_WEIGHTS_WRITTEN() (void)0
#define WARPGROUP_BEGIN() (void)0
#define WARPGROUP_END() (void)0
#define WARPGROUP_AWAIT_ALL_BUT(batches) (void)0
#define WARPGROUP_SYNC() SYNC()
#define WARPGROUP_MAY_LEAVE() (void)0
#define WARPGROUP_LEAD() (void)0
#define WARPGROUP_FOLLOW() (void)0
#define warpgroup_copy(words) (words)
#define narrow_rectified(x) as_uint2(narrow(NOT_NEGATIVE(x)))
#define warpgroup_sum_ready(sum) (void)0

static __attribute__((noinline)) void warpgroup_multiply_add(warpgroup_lines x, warpgroup_weights w,
                                                             int item, float *sums, int count) {
    for (int i = 0; i < count; i++) {
        local const uint4 *unit = w + i / 4 * 16 + item % 4 * 2 + i % 2;
        sums[i] += step_sum((uint8)(unit[0], unit[8]), i & 2 ? x.second : x.first);
    }
}
#define warpgroup_multiply_add16(x, w, sums) warpgroup_multiply_add(x, w, ITEM, sums, 8)
#define warpgroup_multiply_add64(x, w, sums) warpgroup_multiply_add(x, w, ITEM, sums, 32)

#define WARPGROUP_PLACE(line, vector) (8 * (line) + ((vector) ^ ((line)&7)))
INLINE uint8 read_pass(local const uint4 *lines, int line, int pass) {
    return (uint8)(lines[WARPGROUP_PLACE(line, 2 * pass)],
                   lines[WARPGROUP_PLACE(line, 2 * pass + 1)]);
}

INLINE warpgroup_lines read_own_lines(local const uint4 *lines, int pass) {
    const int line = ITEM % 128 / 32 * 16 + ITEM % 32 / 4;
    return (warpgroup_lines){read_pass(lines, line, pass), read_pass(lines, line + 8, pass)};
}
#define warpgroup_product64(x, pass, w, sums) \
    warpgroup_multiply_add(read_own_lines(x, pass), w, ITEM, sums, 32)
#define warpgroup_product128(x, pass, w, sums) \
    warpgroup_multiply_add(read_own_lines(x, pass), w, ITEM, sums, 64)
