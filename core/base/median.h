#ifndef NN_BASE_MEDIAN_H
#define NN_BASE_MEDIAN_H

#include <stdlib.h>

static inline int nn_ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts the values, of which there is at least one. */
static inline double nn_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, nn_ascending);
    return values[count / 2];
}

#endif
