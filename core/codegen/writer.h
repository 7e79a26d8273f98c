/* What the parts of the generator share while they write one kernel. */
#ifndef NN_CODEGEN_WRITER_H
#define NN_CODEGEN_WRITER_H

#include "core/base/text.h"
#include "core/codegen/kernel.h"

struct nninfer_macros {
    nn_text *text;
    nn_text undefines;
    struct nn_writer *writer;
};

typedef struct nn_writer {
    nn_arena *arena;
    const nn_region *region;
    const nninfer_target *target;
    nn_kernel_options options;
    nn_kernel *kernel;
    size_t inline_words; /* the region's one input port may arrive as an argument of this size */
    nn_text text;
    nninfer_macros macros; /* those of the current step */
    int64_t sharers;       /* in a prologue, the parts that compute the same; the first stores it */
    bool in_chain;         /* the region is a function, and no kernel */
    bool private_chip;     /* its local memory is on its one item's stack */
    bool sends;            /* results leave through the macro SEND + their operand's index */
} nn_writer;

/* Gives the kernel this argument, if it does not have it yet, and returns its name. */
static inline nninfer_short_text nn_use_argument(nn_writer *writer, nn_argument argument) {
    nninfer_short_text name = nn_signature_add(writer->arena, &writer->kernel->signature, argument);
    writer->text.failed |= !*name.text;
    return name;
}

#endif
