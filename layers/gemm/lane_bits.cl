// A bit for each lane of a comparison that is true. x86 has an instruction for it.
#if defined(__AVX512DQ__) && VECTOR == 16
#define NN_LANE_BITS(truths) __builtin_ia32_cvtd2mask512(truths)
#elif defined(__AVX__) && VECTOR == 8
#define NN_LANE_BITS(truths) __builtin_ia32_movmskps256(as_float8(truths))
#else
#define NN_LANE_BIT(n, s) 1 << n
#define NN_LANE_BITS(truths) PASTE(any_bits, VECTOR)((truths) & (intv)(EACH_LANE(NN_LANE_BIT)))
INLINE int any_bits4(int4 bits) { return bits.s0 | bits.s1 | bits.s2 | bits.s3; }
#define any_bits8(bits) any_bits4((bits).lo | (bits).hi)
#define any_bits16(bits) any_bits8((bits).lo | (bits).hi)
#endif
