/* Where a value's open sizes lie. Memory is laid out for the capacity, and a call uses the start of
 * each open axis; the rest is padding. */
#ifndef NN_IR_AXES_H
#define NN_IR_AXES_H

#include "core/ir/formula.h"

/* Element i of a value is at position i / stride % size.value along it. An axis may merge several
 * with fixed sizes between them, so a view changes none. */
typedef struct {
    nninfer_size size;
    int64_t stride;
} nn_extent;

/* Of a whole value, or of one axis with strides within it. The largest stride comes first. */
typedef struct {
    int count;
    nn_extent of[NNINFER_MAX_RANK];
} nn_extents;

/* Those of an axis whose size is `size`, with all its padding at the end. */
nn_extents nn_extents_of_size(nninfer_size size);

/* Those of `all` that lie within an axis of `shape`. */
nn_extents nn_extents_of_axis(const nn_extents *all, const nninfer_shape *shape, int axis);

/* Adds an axis's to the value's. The axes go in order. */
void nn_extents_add_axis(nn_extents *all, const nn_extents *own, const nninfer_shape *shape,
                         int axis);

/* The size of an axis of `capacity` that has them. */
nninfer_size nn_extents_size(const nn_extents *own, int64_t capacity);

/* Whether all the padding of such an axis is at its end. */
bool nn_extents_are_plain(const nn_extents *own, int64_t capacity);

/* Puts conditions on two axes of one capacity, so that they pair off in every call. */
void nn_extents_equate(const nn_extents *a, const nn_extents *b, int64_t capacity);

/* Makes each lie within one axis of `shape`. With `split`, one that the shape cuts becomes the
 * number of whole pieces; else it is fixed. */
void nn_extents_regroup(nn_extents *all, const nninfer_shape *shape, bool split);

/* How many depend on the number of rows. */
int nn_extents_with_rows(const nn_extents *all);

void nn_extents_make_exact(const nn_extents *all);
void nn_extents_fix(const nn_extents *all);

#endif
