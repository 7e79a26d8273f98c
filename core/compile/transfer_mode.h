/* Choosing how host data reaches an executable. */
#ifndef NN_COMPILE_TRANSFER_MODE_H
#define NN_COMPILE_TRANSFER_MODE_H

#include "core/compile/executable.h"

/* Sets its transfers and `host_rows`. Without this it gets no host memory. */
void nn_choose_transfer(nn_executable *executable);

#endif
