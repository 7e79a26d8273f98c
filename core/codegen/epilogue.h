/* The function that applies a step's maps and stores its results. */
#ifndef NN_CODEGEN_EPILOGUE_H
#define NN_CODEGEN_EPILOGUE_H

#include "core/codegen/writer.h"

/* Writes storeINDEX. It returns the last result, short of a rectifier at the end. */
void nn_write_epilogue(nn_writer *writer, size_t index);
bool nn_ends_rectified(const nn_step *step);

#endif
