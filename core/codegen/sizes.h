/* Sizes in generated source. stage.h declares the rest of sizes.c. */
#ifndef NN_CODEGEN_SIZES_H
#define NN_CODEGEN_SIZES_H

#include "core/codegen/writer.h"

/* A number or, if calls differ in it, an argument that the kernel then gets. */
nninfer_short_text nn_size_text(nn_writer *writer, nninfer_size size);

#endif
