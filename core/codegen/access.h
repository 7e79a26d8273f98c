/* Where generated source finds a value: in an argument, in local memory, or among the weights. */
#ifndef NN_CODEGEN_ACCESS_H
#define NN_CODEGEN_ACCESS_H

#include "core/codegen/writer.h"

typedef struct {
    nninfer_short_text pointer; /* to the start of the row named `row` */
    const char *space, *type;
    /* Functions from stored vectors and elements to those computed with, and back; or "". */
    const char *widen, *widen_one, *narrow;
    const char *alignment; /* "ALIGNED" or "UNALIGNED", for vectors within lines of `line` */
    bool on_chip;
    int64_t element_stride; /* 0 unless it is transposed */
} nn_access;

const nn_operand *nn_find_operand(const nn_region *region, const nninfer_value *value);
nn_access nn_access_operand(const nn_writer *writer, const nn_operand *operand, bool on_chip,
                            int64_t line);
nn_access nn_access_constant(nn_writer *writer, nn_constant constant, int64_t line);
nn_access nn_access_value(nn_writer *writer, const nninfer_value *value, int64_t line);

/* The elements from one row to the next, in global memory. */
nninfer_short_text nn_pitch_text(const nn_region *region, const nn_operand *operand);

#endif
