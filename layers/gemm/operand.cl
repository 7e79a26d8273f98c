// The left operand of a GEMM on a GPU, from the macros that layers/gemm/gemm.h describes.
// `line` is an unsigned line of the tile, and `unit` is any unit that the inputs are read for.

#define OPERAND_AT(line, k, unit) \
    (X_AT((line) % M, (uint)(k) / SEGMENT, unit) + (int)((uint)(k) % SEGMENT))
#define OPERAND_HAS(line, k) (((k) < K) & X_HAS((line) % M, (uint)(k) / SEGMENT))

// Input k, as a float; 0 past the last.
#define OPERAND(line, k, unit) \
    (OPERAND_HAS(line, k) ? REAL(0, IN(0, (line) / M)[OPERAND_AT(line, k, unit)]) : 0.0f)

// The four inputs from k, a multiple of 4 below DEPTH.
#define OPERAND_VECTOR(line, k, unit) \
    (!GATHERS ? LOAD_VECTOR(0, (line) / M, (int)((line) % M) * K + (k), DEPTH > K ? K - (k) : 4) \
     : SEGMENT % 4 ? (float4)(OPERAND(line, k, unit), OPERAND(line, (k) + 1, unit), \
                              OPERAND(line, (k) + 2, unit), OPERAND(line, (k) + 3, unit)) \
     : (DEPTH == K || (k) < K) & X_HAS((line) % M, (uint)(k) / SEGMENT) \
         ? LOAD_VECTOR(0, (line) / M, OPERAND_AT(line, k, unit), 4) \
         : (float4)0)
