/* One step's source: its store, its macros, and its stage between them. */
#ifndef NN_CODEGEN_STEP_H
#define NN_CODEGEN_STEP_H

#include "core/codegen/writer.h"

/* Writes the function stageINDEX, for a step of the writer's region. */
void nn_write_step(nn_writer *writer, size_t index);

#endif
