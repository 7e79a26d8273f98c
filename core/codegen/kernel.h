/* Turning a region into OpenCL C. */
#ifndef NN_CODEGEN_KERNEL_H
#define NN_CODEGEN_KERNEL_H

#include "core/codegen/region.h"

#define NN_KERNEL_NAME "region"

/* A constant's place in the region's buffer of weights. */
typedef struct {
    const nninfer_value *value;
    const nninfer_node *node; /* with `choice` and `input`, if a stage packs it; else NULL */
    const nn_choice *choice;
    size_t input;
    size_t offset, bytes;
} nn_constant;

/* A large constant that is read as it is has a buffer to itself, which other kernels can share. */
enum { NN_MAX_TABLES = 4, NN_MIN_TABLE_BYTES = 1 << 20 };

/* The kernel's arguments are: a buffer for each global place, in order; the tables; the weights, if
 * there are any; an int for faults, if it can have them; a uint2 of the slice's first row and rows;
 * if it takes it, the int4 `call`: the region's first step, then the padding of each length; and,
 * if it carries its input, an nn_carried with just as many words. */
typedef struct {
    const char *source;
    nn_constant *constants;
    const nninfer_value *tables[NN_MAX_TABLES];
    size_t constant_count, table_count, weight_bytes;
    size_t buffer_count; /* the arguments before the slice */
    bool faults;         /* a faulting stage writes its step's index in the plan, plus one */
    bool takes_call;
    size_t carried_words;
} nn_kernel;

/* On NVIDIA, 48 words and 784 gained nothing. */
enum { NN_MAX_CARRIED_WORDS = 32 };

/* See carried.cl. */
typedef struct {
    uint32_t count, words[NN_MAX_CARRIED_WORDS];
} nn_carried;

typedef struct {
    const char *matrix_unit, *warpgroup_unit; /* the OpenCL C that reaches the target's units */
    bool poison;                              /* the kernel first fills its local memory with NaN */
    size_t carried_words; /* the region's one input port may arrive as an argument of this size */
} nn_kernel_options;

nninfer_status nn_kernel_generate(nn_arena *arena, const nn_region *region,
                                  const nninfer_target *target, nn_kernel_options options,
                                  nn_kernel *kernel);

/* Fills all `weight_bytes`. */
void nn_kernel_pack(const nn_kernel *kernel, void *weights);

#endif
