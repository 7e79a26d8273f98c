/* What a fuzz target does with a model that loads. None of it needs OpenCL. */
#ifndef NN_TESTS_FUZZ_EXERCISE_H
#define NN_TESTS_FUZZ_EXERCISE_H

#include "nninfer/nninfer.h"

/* Returns `status`, but aborts unless it is one that a bad file may cause, with a message. */
nninfer_status fuzz_check(nninfer_status status);

/* As far as its size allows: sets its open sizes, runs it on the reference, plans it, and generates
 * its kernels. `choice` picks the lengths, the data and the device. */
void fuzz_exercise(nninfer_model *model, uint64_t choice);

#endif
