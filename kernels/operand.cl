// The left operand of a product on a GPU, from the macros that layers/product/product.h describes.
// `line` is an unsigned line of the tile, and `unit` is any unit that the inputs are read for.

#define OPERAND_AT(line, k, unit) \
    (X_AT((line) % LINES, (uint)(k) / SEGMENT, unit) + (int)((uint)(k) % SEGMENT))
#define OPERAND_HAS(line, k) (((k) < INPUTS) & X_HAS((line) % LINES, (uint)(k) / SEGMENT))

// Input k, as a float; 0 past the last.
#define OPERAND(line, k, unit) \
    (OPERAND_HAS(line, k) ? REAL(0, IN(0, (line) / LINES)[OPERAND_AT(line, k, unit)]) : 0.0f)

// The four inputs from k, a multiple of 4 below DEPTH.
#define OPERAND_VECTOR(line, k, unit) \
    (!GATHERS      ? LOAD_VECTOR(0, (line) / LINES, (int)((line) % LINES) * INPUTS + (k), \
                            DEPTH > INPUTS ? INPUTS - (k) : 4) \
     : SEGMENT % 4 ? (float4)(OPERAND(line, k, unit), OPERAND(line, (k) + 1, unit), \
                              OPERAND(line, (k) + 2, unit), OPERAND(line, (k) + 3, unit)) \
     : (DEPTH == INPUTS || (k) < INPUTS) & X_HAS((line) % LINES, (uint)(k) / SEGMENT) \
         ? LOAD_VECTOR(0, (line) / LINES, OPERAND_AT(line, k, unit), 4) \
         : (float4)0)
