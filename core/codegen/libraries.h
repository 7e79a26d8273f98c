/* What a program has before its regions: the prelude, and the functions that their layers call. */
#ifndef NN_CODEGEN_LIBRARIES_H
#define NN_CODEGEN_LIBRARIES_H

#include "core/base/text.h"
#include "core/codegen/kernel.h"

/* The regions have one size of group. Each distinct text is written once. */
void nn_write_libraries(nn_text *text, const nninfer_target *target, nn_kernel_options options,
                        const nn_region *regions, size_t count);

bool nn_libraries_mention(const nn_region *region, const char *word);

#endif
