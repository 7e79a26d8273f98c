/* Data for checking a device against the reference, and the measure of their difference. */
#ifndef NN_DIAGNOSE_COMPARE_H
#define NN_DIAGNOSE_COMPARE_H

#include "core/plan/steps.h"

/* Far above the rounding of a deep network at that precision, and far below any real mistake. */
static inline double nn_tolerance(nninfer_precision precision) {
    return precision == NNINFER_PRECISION_F32 ? 1e-4 : 1e-2;
}

/* An array with a pointer for each port: zeroed outputs, and for inputs `shared`'s memory or, if
 * that is NULL, seeded random rows. NULL if memory runs out. */
void **nn_ports_make(nn_arena *arena, const nn_steps *steps, size_t rows, void *const *shared);

typedef struct {
    /* The norm of the difference over that of `expected`, and infinite where NaNs or infinities
     * differ. For integers, the share that differ. */
    double error;
    bool passed;
} nn_verdict;

/* For values that come a row at a time. Start from {0}. */
typedef struct {
    double difference, norm; /* squared */
    int64_t count, differing;
} nn_comparison;

void nn_comparison_add(nn_comparison *sums, nninfer_type type, int64_t count, const void *got,
                       const void *expected);
nn_verdict nn_comparison_verdict(const nn_comparison *sums, nninfer_type type,
                                 nninfer_precision precision);

nn_verdict nn_compare(const nninfer_value *value, size_t rows, const void *got,
                      const void *expected, nninfer_precision precision);

#endif
