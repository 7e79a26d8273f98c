/* What the parts of the generator share while they write one kernel. */
#ifndef NN_CODEGEN_WRITER_H
#define NN_CODEGEN_WRITER_H

#include "core/base/text.h"
#include "core/codegen/kernel.h"
#include "core/codegen/types.h"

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
    bool has_tables; /* or else all constants go among the weights */
    nn_text text;
    nninfer_macros macros; /* those of the current step */
    bool sends;            /* results leave through the macro SEND + their place's index */
} nn_writer;

/* Gives the kernel this argument, if it does not have it yet, and returns its name. */
static inline nninfer_short_text nn_use_argument(nn_writer *writer, nn_argument argument) {
    nninfer_short_text name = nn_signature_add(writer->arena, &writer->kernel->signature, argument);
    writer->text.failed |= !*name.text;
    return name;
}

/* kernel.c: the pieces of a kernel. Its header comes last, since the steps decide which buffers
 * there are; ending frees it, and the writer's text. */
void nn_begin_kernel(nn_writer *writer);
void nn_write_step(nn_writer *writer, size_t index);
void nn_write_prelude(nn_text *header, const nn_writer *writer);
/* Defines PARAMETERS and ARGUMENTS: the signature's, then these, then those of a tile. */
void nn_write_parameters(nn_text *header, const nn_writer *writer, const char *parameters,
                         const char *arguments);
nninfer_status nn_end_kernel(nn_writer *writer, nn_text *header);

/* entry.c: a region's own entry function, and the pieces of it that a crew's has too. */
void nn_write_entry(nn_writer *writer);
void nn_write_entry_head(nn_writer *writer);
void nn_write_chip(nn_writer *writer);
void nn_write_holding(nn_writer *writer, size_t first, size_t count);
void nn_write_calls(nn_writer *writer, size_t first, size_t count);
bool nn_passes_registers(const nn_region *region);

/* macros.c */
void nn_end_macros(nninfer_macros *macros);
nninfer_short_text nn_literal(nninfer_type type, const void *data);
nninfer_short_text nn_setting_literal(const nninfer_attribute *attribute,
                                      const nninfer_setting *setting);

/* access.c: how source reaches a value. */
typedef struct {
    nninfer_short_text pointer; /* to the start of the row named `row` */
    const char *space, *type;
    /* Functions from stored vectors and elements to those computed with, and back; or "". */
    const char *widen, *widen_one, *narrow;
    const char *alignment; /* "ALIGNED" or "UNALIGNED", for vectors within lines of `line` */
    bool on_chip;
    int64_t element_stride; /* 0 unless it is transposed */
} nn_access;

const nn_place *nn_find_place(const nn_region *region, const nninfer_value *value);
nn_access nn_access_place(const nn_writer *writer, const nn_place *place, bool on_chip,
                          int64_t line);
nn_access nn_access_constant(nn_writer *writer, nn_constant constant, int64_t line);
nn_access nn_access_value(nn_writer *writer, const nninfer_value *value, int64_t line);

/* epilogue.c: writes store_INDEX, which applies a step's maps and stores its results. It returns
 * the last, short of a rectifier at the end. */
void nn_write_epilogue(nn_writer *writer, size_t index);
bool nn_ends_rectified(const nn_step *step);

#endif
