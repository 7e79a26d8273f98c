// The calls of core/opencl/nvidia/hopper_matrix.cl in plain OpenCL C, on top of plain_matrix.cl.
// Items pass their lines to each other in a place of their own, before the chip.

#undef DECLARE_CHIP
#define DECLARE_CHIP(vectors) \
    local uint4 memory[256 + (vectors)]; \
    local uchar *chip = (local uchar *)(memory + 256)

typedef matrix_lines warpgroup_lines;
typedef local const uint4 *warpgroup_weights;
#define warpgroup_weights_at(first) (first)

INLINE warpgroup_lines share_lines(local uint4 *board, uint4 words) {
    board[ITEM] = words;
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint16 all = vload16(0, (local uint *)(board + (ITEM & ~3)));
    barrier(CLK_LOCAL_MEM_FENCE);
    return (warpgroup_lines){all.s048c26ae, all.s159d37bf};
}
#define WARPGROUP_LINES(words) share_lines((local uint4 *)chip - 256, words)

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
#define WARPGROUP_AWAIT() (void)0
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
