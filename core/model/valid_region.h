/* The part of a padded array that a call uses: the start of each of its axes. */
#ifndef NN_MODEL_VALID_REGION_H
#define NN_MODEL_VALID_REGION_H

#include "nninfer/nninfer.h"

/* Where its bytes lie, with as few axes as may be. */
typedef struct {
    int rank;
    size_t exact[NNINFER_MAX_RANK + 2], padded[NNINFER_MAX_RANK + 2];
} nn_valid_region;

/* For `rows` such arrays, one after another. The shapes have one rank. */
nn_valid_region nn_valid_region_of(size_t rows, const nninfer_shape *exact,
                                   const nninfer_shape *padded, nninfer_type type);

/* Without the padding. */
size_t nn_valid_region_bytes(const nn_valid_region *valid);

/* `runs` runs of `bytes`, which follow each other in the small array, and are `pitch` apart in the
 * padded one. */
typedef struct {
    size_t exact_start, padded_start, bytes, runs, pitch;
} nn_patch;

/* False past the last patch. */
bool nn_valid_region_patch(const nn_valid_region *valid, size_t index, nn_patch *patch);

/* The first sets each byte of the padding to `fill`. */
void nn_valid_region_pad(const nn_valid_region *valid, const void *exact, void *padded, int fill);
void nn_valid_region_crop(const nn_valid_region *valid, const void *padded, void *exact);

#endif
