/* Data for checking a device against the reference, and the measure of their difference. */
#ifndef NN_REPORT_COMPARE_H
#define NN_REPORT_COMPARE_H

#include "core/plan/steps.h"

/* Far above float32's rounding in a deep network, and far below any real mistake. */
#define NN_TOLERANCE 1e-4

/* An array with a pointer for each port: zeroed outputs, and for inputs `shared`'s memory or, if
 * that is NULL, seeded random rows. NULL if memory runs out. */
void **nn_ports_make(nn_arena *arena, const nn_steps *steps, size_t rows, void *const *shared);

/* The norm of the difference over that of `expected`. Infinite where NaNs, infinities or integers
 * differ. */
double nn_relative_error(const nninfer_value *value, size_t rows, const void *got,
                         const void *expected);

#endif
