// What every kernel starts with. docs/writing-a-layer.md describes the macros that stages use.

#define INLINE static inline __attribute__((always_inline))
#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define CEIL_DIV(a, b) (((a) + (b)-1) / (b))

typedef PASTE(float, VECTOR) floatv;
typedef PASTE(int, VECTOR) intv;
typedef PASTE(uint, VECTOR) uintv;
typedef PASTE(short, VECTOR) shortv;
typedef PASTE(ushort, VECTOR) ushortv;
typedef PASTE(char, VECTOR) charv;
typedef PASTE(uchar, VECTOR) ucharv;
#if !defined(__EMBEDDED_PROFILE__) || defined(cles_khr_int64)
typedef PASTE(long, VECTOR) longv;
typedef PASTE(ulong, VECTOR) ulongv;
#endif

#define EACH_LANE4(F) F(0, s0), F(1, s1), F(2, s2), F(3, s3)
#define EACH_LANE8(F) EACH_LANE4(F), F(4, s4), F(5, s5), F(6, s6), F(7, s7)
#define EACH_LANE16(F) \
    EACH_LANE8(F), F(8, s8), F(9, s9), F(10, sa), F(11, sb), F(12, sc), F(13, sd), F(14, se), \
        F(15, sf)
#define EACH_LANE(F) PASTE(EACH_LANE, VECTOR)(F)

// The lanes from `column` to the end of a line; a constant where the line is whole vectors.
#define LANES_LEFT(width, column) ((width) % VECTOR ? (width) - (column) : VECTOR)

// The first n lanes of a vector of T, touching no memory beyond them.
#define LOAD_SOME4(T, p, n) \
    (T##4)((n) > 0 ? (p)[0] : (T)0, (n) > 1 ? (p)[1] : (T)0, (n) > 2 ? (p)[2] : (T)0, \
           (n) > 3 ? (p)[3] : (T)0)
#define LOAD_SOME8(T, p, n) (T##8)(LOAD_SOME4(T, p, n), LOAD_SOME4(T, (p) + 4, (n)-4))
#define LOAD_SOME16(T, p, n) (T##16)(LOAD_SOME8(T, p, n), LOAD_SOME8(T, (p) + 8, (n)-8))
#define STORE_ONE(p, v, wanted) ((wanted) ? (void)(*(p) = (v)) : (void)0)
#define STORE_SOME4(p, v, n) \
    (STORE_ONE(p, (v).s0, (n) > 0), STORE_ONE((p) + 1, (v).s1, (n) > 1), \
     STORE_ONE((p) + 2, (v).s2, (n) > 2), STORE_ONE((p) + 3, (v).s3, (n) > 3))
#define STORE_SOME8(p, v, n) (STORE_SOME4(p, (v).lo, n), STORE_SOME4((p) + 4, (v).hi, (n)-4))
#define STORE_SOME16(p, v, n) (STORE_SOME8(p, (v).lo, n), STORE_SOME8((p) + 8, (v).hi, (n)-8))

#define LOAD_UNALIGNED(SPACE, T, p, n) \
    ((n) >= VECTOR ? PASTE(vload, VECTOR)(0, p) : PASTE(LOAD_SOME, VECTOR)(T, p, n))
#define STORE_UNALIGNED(SPACE, T, p, v, n) \
    ((n) >= VECTOR ? PASTE(vstore, VECTOR)(v, 0, p) : PASTE(STORE_SOME, VECTOR)(p, v, n))

// A GPU moves a vector with one instruction only through a pointer of the vector's type.
#define LOAD_ALIGNED(SPACE, T, p, n) \
    ((n) >= VECTOR ? *(SPACE const PASTE(T, VECTOR) *)(p) : PASTE(LOAD_SOME, VECTOR)(T, p, n))
#define STORE_ALIGNED(SPACE, T, p, v, n) \
    ((n) >= VECTOR ? (void)(*(SPACE PASTE(T, VECTOR) *)(p) = (v)) \
                   : PASTE(STORE_SOME, VECTOR)(p, v, n))

#define STORE_STRIDED(p, i, stride, v, n) \
    UNROLLED (lane, VECTOR) \
    STORE_ONE((p) + (i) * (stride) + lane * (stride), ((const float *)&(v))[lane], lane < (n))

// OpenCL's own prefetch does nothing on CPU drivers.
#if !COOPERATIVE && defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(p) __builtin_prefetch((const void *)(size_t)(p), 0, 2)
#else
#define PREFETCH(p) (void)0
#endif

// One lane of a vector whose elements lie apart. Clang would join the loads into x86's gather
// instruction, which takes several times as long.
#if !COOPERATIVE && defined(__x86_64__)
#define NN_LOAD_APART(SPACE, p) (*(volatile SPACE const float *)(p))
#else
#define NN_LOAD_APART(SPACE, p) (*(p))
#endif

// Unlike fmax, it keeps a NaN. Each form is one instruction on its kind of device.
#if COOPERATIVE
#define NOT_NEGATIVE(v) ((v) <= 0.0f ? (floatv)(0.0f) : (v))
#else
#define NOT_NEGATIVE(v) ((v) < 0.0f ? (floatv)(0.0f) : (v))
#endif

// Between bools and what comparing vectors gives. A GPU keeps four bools in one register.
#if COOPERATIVE && defined(__ENDIAN_LITTLE__)
#define NN_BYTE_BITS (uint4)(1, 1 << 8, 1 << 16, 1 << 24)
INLINE int4 nn_mask_of(uchar4 bools) {
    return ((uint4)(as_uint(bools)) & 0xFF * NN_BYTE_BITS) != 0;
}
INLINE uchar4 nn_bools_of(int4 mask) {
    const uint4 bits = as_uint4(mask) & NN_BYTE_BITS;
    return as_uchar4(bits.x | bits.y | bits.z | bits.w);
}
#else
INLINE intv nn_mask_of(ucharv bools) { return PASTE(convert_int, VECTOR)(bools) != 0; }
INLINE ucharv nn_bools_of(intv mask) { return PASTE(convert_uchar, VECTOR)(-mask); }
#endif

// For a long sum: moves `sum` into `total`, and leaves what that rounded off to start the next run
// of terms. The result is their sum, and its error does not grow with the number of runs.
#define NN_CARRY(T, total, sum) \
    do { \
        const T nn_moved = (total) + (sum); \
        (sum) = \
            (nn_moved < INFINITY) & (nn_moved > -INFINITY) ? (sum) - (nn_moved - (total)) : (T)0; \
        (total) = nn_moved; \
    } while (0)

#define DECLARE_CHIP(vectors) \
    local floatv memory[vectors]; \
    local uchar *chip = (local uchar *)memory

#define IN(n, row) IN##n(row)
#define LOAD_VECTOR(n, row, i, lanes) IN##n##_VECTOR(row, i, lanes)
#define REAL(n, element) IN##n##_REAL(element)
#define STORE(row, i, value) STORE_VECTOR(row, i, (OUT_TYPE)(value), 1)
#define ROWS (TILE_ROWS == 1 ? 1 : tile_rows)
#define PART (PARTS == 1 ? 0 : tile_part)

#if ITEMS == 1
#define ITEM 0
#define SYNC() (void)0
#else
#define ITEM ((int)get_local_id(0))
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)
#endif

// PoCL 3.1 can send every item down the branches that the first one took, between a barrier in a
// loop and the loop's end. Other drivers need no barrier there.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define REJOIN() SYNC()
#else
#define REJOIN() (void)0
#endif

// Neighbouring items take neighbouring elements on a GPU; a CPU takes one run of them.
// The test is on `each`: PoCL 3.1 miscompiles `row < ROWS` before a barrier when `count` is 1.
#if COOPERATIVE
#define FOR_EACH_ELEMENT(row, i, count) \
    for (int each = PART * ITEMS + ITEM, row, i; \
         row = (uint)each / (count), i = (uint)each % (count), each < ROWS * (count); \
         each += PARTS * ITEMS)
#elif defined(CHIP_IN_REGISTERS) // which only constants can index
#define FOR_EACH_ELEMENT(row, i, count) \
    UNROLLED (row, 1) \
        UNROLLED (i, count)
#else
#define FOR_EACH_ELEMENT(row, i, count) \
    for (int row = 0; row < ROWS; row++) \
        for (int i = PART * CEIL_DIV(count, PARTS); \
             i < (count) && i < (PART + 1) * CEIL_DIV(count, PARTS); i++)
#endif
