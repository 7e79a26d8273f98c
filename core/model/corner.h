/* A small array in the leading corner of a padded one: at the start of each of its axes. */
#ifndef NN_MODEL_CORNER_H
#define NN_MODEL_CORNER_H

#include "nninfer/nninfer.h"

/* Where the corner's bytes lie, with as few axes as may be. */
typedef struct {
    int rank;
    size_t exact[NNINFER_MAX_RANK + 2], padded[NNINFER_MAX_RANK + 2];
} nn_corner;

/* For `rows` such arrays, one after another. The shapes have one rank. */
nn_corner nn_corner_of(size_t rows, const nninfer_shape *exact, const nninfer_shape *padded,
                       nninfer_type type);
bool nn_corner_equal(const nn_corner *a, const nn_corner *b);

/* `runs` runs of `bytes`, which follow each other in the small array, and are `pitch` apart in the
 * padded one. */
typedef struct {
    size_t exact_start, padded_start, bytes, runs, pitch;
} nn_patch;

/* False past the last patch. */
bool nn_corner_patch(const nn_corner *corner, size_t index, nn_patch *patch);

/* The first fills the padding with zeros. */
void nn_corner_pad(const nn_corner *corner, const void *exact, void *padded);
void nn_corner_crop(const nn_corner *corner, const void *padded, void *exact);
bool nn_corner_matches(const nn_corner *corner, const void *exact, const void *padded);

#endif
