/* The function of a kernel that calls the stages, for one tile or for one after another. */
#ifndef NN_CODEGEN_ENTRY_H
#define NN_CODEGEN_ENTRY_H

#include "core/codegen/writer.h"

void nn_write_entry(nn_writer *writer);

/* The pieces of it that a persistent kernel's has too. The head ends the signature. */
void nn_write_entry_head(nn_writer *writer);
void nn_write_chip(nn_writer *writer);
void nn_write_holding(nn_writer *writer, size_t first, size_t count);
void nn_write_calls(nn_writer *writer, size_t first, size_t count);

bool nn_passes_registers(const nn_region *region);

#endif
