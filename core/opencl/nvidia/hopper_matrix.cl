// Hopper's larger products and local memory, on top of nvidia_matrix.cl. Its driver refuses these
// instructions in source, so each is written as a comment, which hopper.c revives in the binary.
//
// A warpgroup of 128 items multiplies 64 lines by 16 or 64 units over one pass: 32 bytes of inputs.
// Each of its warps has 16 of the lines. Call an item's lane 4g + t, and four bytes of a pass a
// word.
//   Lines:   an item gives words t, t, t + 4, t + 4 of lines g, g + 8, g, g + 8.
//   Sums:    of every 8 units, it has 2t and 2t + 1 of line g, then those of line g + 8.
//   Weights: in local memory, for every 8 units, words 0 to 3 of each, then words 4 to 7 of each.
// All of a group's items must make each call together. Products run between WARPGROUP_BEGIN and
// WARPGROUP_AWAIT_ALL_BUT, and a sum may be used only after warpgroup_sum_ready.

#define HOPPER "//sm_90a "

#undef DECLARE_CHIP
#define DECLARE_CHIP(vectors) \
    local uchar *chip; \
    __asm__("mov.u64 %0, 0;\n" HOPPER "{ .shared .align 1024 .b8 all[%1]; mov.u64 %0, all; }" \
            : "=l"(chip) \
            : "n"((vectors)*16))

typedef uint4 warpgroup_lines;
#define WARPGROUP_LINES(words) (words)

// Adding to it moves on by that many vectors, as with the pointer.
typedef ulong warpgroup_weights;
INLINE warpgroup_weights warpgroup_weights_at(local const uint4 *first) {
    return (ulong)16 << 32 | 8 << 16 | ((uint)(size_t)first >> 4 & 0x3FFF);
}

// One item sends a run of weights to local memory, and all wait for its signal: eight bytes there,
// which alternate between phases 0 and 1. Opening, and closing too, needs a barrier before and
// after.
INLINE void signal_open(local ulong *signal) {
    __asm__ volatile(HOPPER "mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async.shared::cta;"
                     :
                     : "l"(signal)
                     : "memory");
}

INLINE void signal_close(local ulong *signal) {
    __asm__ volatile(HOPPER "mbarrier.inval.shared::cta.b64 [%0];" : : "l"(signal) : "memory");
}

INLINE void send_weights(local uint4 *to, global const uint4 *from, int vectors,
                         local ulong *signal) {
    __asm__ volatile(
        HOPPER
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2; "
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
        :
        : "l"(to), "l"(from), "r"(16 * vectors), "l"(signal)
        : "memory");
}

// It gives up after about a second, and fails the kernel.
INLINE void signal_await(local ulong *signal, int phase) {
    uint arrived = 0;
#pragma unroll 1
    for (int tries = 0; !arrived; tries++)
        __asm__ volatile(
            "mov.u32 %0, 1;\n" HOPPER "{ .reg .pred p; setp.gt.s32 p, %3, 1048576; @p trap; "
            "mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2, 1000; selp.u32 %0, 1, 0, p; }"
            : "=&r"(arrived)
            : "l"(signal), "r"(phase), "r"(tries)
            : "memory");
}

#define WARPGROUP_ORDER(instruction) __asm__ volatile(HOPPER instruction : : : "memory")
// For operands that items have stored themselves, before the barrier.
#define WARPGROUP_WEIGHTS_WRITTEN() WARPGROUP_ORDER("fence.proxy.async.shared::cta;")
#define WARPGROUP_BEGIN() WARPGROUP_ORDER("wgmma.fence.sync.aligned;")
#define WARPGROUP_END() WARPGROUP_ORDER("wgmma.commit_group.sync.aligned;")
#define WARPGROUP_AWAIT_ALL_BUT(batches) \
    __asm__ volatile(HOPPER "wgmma.wait_group.sync.aligned %0;" : : "n"(batches) : "memory")
// A barrier of one warpgroup alone, which may therefore leave a loop before the others. Of two, one
// can FOLLOW: it waits until the other has called LEAD.
#define WARPGROUP_SYNC() \
    __asm__ volatile("bar.sync %0, 128;" : : "r"(ITEMS > 128 ? 2 + ITEM / 128 : 0) : "memory")
#define WARPGROUP_MAY_LEAVE() break
#define WARPGROUP_LEAD() __asm__ volatile("bar.arrive 1, 256;" : : : "memory")
#define WARPGROUP_FOLLOW() __asm__ volatile("bar.sync 1, 256;" : : : "memory")
INLINE void warpgroup_sum_ready(float *sum) { __asm__ volatile("" : "+f"(*sum) : : "memory"); }

// Lines that were read while a product ran, as a copy that the assembler does not see through. It
// would otherwise take them for that product's, and wait after each one.
INLINE uint copy_word(uint word) {
    __asm__ volatile("prmt.b32 %0, %0, %0, 0x3210;" : "+r"(word));
    return word;
}
#define warpgroup_copy(v) \
    (uint4)(copy_word((v).s0), copy_word((v).s1), copy_word((v).s2), copy_word((v).s3))

// As narrow, of max(x, 0). It keeps a NaN.
INLINE uint2 narrow_rectified(float4 x) {
    uint low, high;
    __asm__("cvt.rn.relu.f16x2.f32 %0, %3, %2; cvt.rn.relu.f16x2.f32 %1, %5, %4;"
            : "=&r"(low), "=r"(high)
            : "f"(x.s0), "f"(x.s1), "f"(x.s2), "f"(x.s3));
    return (uint2)(low, high);
}

#if HALF_PRECISION
#define WGMMA(units, operands, transposes) \
    HOPPER "wgmma.mma_async.sync.aligned.m64n" #units "k16.f32.f16.f16 " operands \
           ", 1, 1, 1" transposes ";"
#else
#define WGMMA(units, operands, transposes) \
    HOPPER "wgmma.mma_async.sync.aligned.m64n" #units "k8.f32.tf32.tf32 " operands ", 1, 1, 1;"
#endif
#define EIGHT_SUMS(s) \
    "+f"((s)[0]), "+f"((s)[1]), "+f"((s)[2]), "+f"((s)[3]), "+f"((s)[4]), "+f"((s)[5]), \
        "+f"((s)[6]), "+f"((s)[7])

INLINE void warpgroup_multiply_add16(warpgroup_lines x, warpgroup_weights w, float *sums) {
    __asm__ volatile(WGMMA(16, "{%0, %1, %2, %3, %4, %5, %6, %7}, {%8, %9, %10, %11}, %12", ", 0")
                     : EIGHT_SUMS(sums)
                     : "r"(x.s0), "r"(x.s1), "r"(x.s2), "r"(x.s3), "l"(w));
}

INLINE void warpgroup_multiply_add64(warpgroup_lines x, warpgroup_weights w, float *sums) {
    __asm__ volatile(WGMMA(64,
                           "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, "
                           "%15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, "
                           "%28, %29, %30, %31}, {%32, %33, %34, %35}, %36",
                           ", 0")
                     : EIGHT_SUMS(sums), EIGHT_SUMS(sums + 8), EIGHT_SUMS(sums + 16),
                       EIGHT_SUMS(sums + 24)
                     : "r"(x.s0), "r"(x.s1), "r"(x.s2), "r"(x.s3), "l"(w));
}

// Products whose lines are in local memory too, from a multiple of 1,024 bytes. A line has four
// passes there, as 8 vectors in an order that keeps neighbouring lines in different banks.
#define WARPGROUP_PLACE(line, vector) (8 * (line) + ((vector) ^ ((line)&7)))

#define SUMS_64(s) EIGHT_SUMS(s), EIGHT_SUMS((s) + 8), EIGHT_SUMS((s) + 16), EIGHT_SUMS((s) + 24)
#define SUMS_128(s) SUMS_64(s), SUMS_64((s) + 32)
#define SUMS_192(s) SUMS_128(s), SUMS_64((s) + 64)
#define SUMS_256(s) SUMS_192(s), SUMS_64((s) + 96)
#define NAMES_64 \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
    "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_128 \
    NAMES_64 ", " \
             "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
             "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define NAMES_192 \
    NAMES_128 ", " \
              "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
              "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define NAMES_256 \
    NAMES_192 ", " \
              "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, " \
              "%110, %111, " \
              "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, " \
              "%125, %126, %127"
#define DEFINE_PRODUCT(units, descriptors) \
    INLINE void warpgroup_product##units(local const uint4 *lines, int pass, warpgroup_weights w, \
                                         float *sums) { \
        const ulong x = \
            (ulong)1 << 62 | (ulong)64 << 32 | 1 << 16 | ((uint)(size_t)lines >> 4 & 0x3FFF); \
        __asm__ volatile(WGMMA(units, "{" NAMES_##units "}, " descriptors, ", 0, 0") \
                         : SUMS_##units(sums) \
                         : "l"(x + 2 * pass), "l"(w)); \
    }
DEFINE_PRODUCT(64, "%32, %33")
DEFINE_PRODUCT(128, "%64, %65")
DEFINE_PRODUCT(192, "%96, %97")
DEFINE_PRODUCT(256, "%128, %129")
