#include "core/ir/axes.h"

#include "nninfer/tensor.h"

/* An empty axis counts as one position, so that the others keep their strides. */
static int64_t stride_of(const nninfer_shape *shape, int axis) {
    int64_t stride = 1;
    while (++axis < shape->rank)
        stride *= nninfer_max(shape->dims[axis], 1);
    return stride;
}

static nn_extent extent_of(nninfer_size size, int64_t stride) {
    ((nn_formula *)size.formula)->capacity = size.value;
    return (nn_extent){size, stride};
}

/* A size of 1 would be broadcast, which the graph cannot do for some calls alone. A multiple goes
 * into the stride, so that 4 n and n lines of 4 come out alike. */
nn_extents nn_extents_of_size(nninfer_size size) {
    if (size.value <= 1)
        nninfer_size_fix(size);
    if (!size.formula || size.value <= 1)
        return (nn_extents){0};
    int64_t multiple = nn_size_multiple(size);
    nninfer_size part = nninfer_size_div(size, (nninfer_size){multiple});
    return (nn_extents){
        1, {part.formula && part.value > 1 ? extent_of(part, multiple) : extent_of(size, 1)}};
}

nn_extents nn_extents_of_axis(const nn_extents *all, const nninfer_shape *shape, int axis) {
    nn_extents own = {0};
    int64_t stride = stride_of(shape, axis);
    for (const nn_extent *each = all->of; each < all->of + all->count; each++)
        if (each->stride >= stride && each->stride < stride * shape->dims[axis])
            own.of[own.count++] = (nn_extent){each->size, each->stride / stride};
    return own;
}

void nn_extents_add_axis(nn_extents *all, const nn_extents *own, const nninfer_shape *shape,
                         int axis) {
    for (const nn_extent *each = own->of; each < own->of + own->count; each++)
        if (all->count < NNINFER_MAX_RANK)
            all->of[all->count++] = (nn_extent){each->size, each->stride * stride_of(shape, axis)};
        else
            nninfer_size_fix(each->size);
}

nninfer_size nn_extents_size(const nn_extents *own, int64_t capacity) {
    for (int i = 0; i < own->count; i++)
        capacity /= own->of[i].size.value;
    nninfer_size size = {capacity};
    for (int i = 0; i < own->count; i++)
        size = nninfer_size_mul(size, own->of[i].size);
    return size;
}

bool nn_extents_are_plain(const nn_extents *own, int64_t capacity) {
    return own->count == 0 ||
           (own->count == 1 && own->of->stride * own->of->size.value == capacity);
}

void nn_extents_equate(const nn_extents *a, const nn_extents *b, int64_t capacity) {
    bool alike = a->count == b->count;
    for (int i = 0; alike && i < a->count; i++)
        alike = a->of[i].stride == b->of[i].stride && a->of[i].size.value == b->of[i].size.value;
    if (alike) {
        for (int i = 0; i < a->count; i++)
            nn_size_equate(a->of[i].size, b->of[i].size);
    } else if (nn_extents_are_plain(a, capacity) && nn_extents_are_plain(b, capacity)) {
        nn_size_equate(nn_extents_size(a, capacity), nn_extents_size(b, capacity));
    } else {
        nn_extents_fix(a);
        nn_extents_fix(b);
    }
}

/* The positions of `extent` that make up one step of the first axis that it reaches into; 0 if they
 * are no whole number. */
static int64_t piece_of(nn_extent extent, const nninfer_shape *shape) {
    int64_t span = extent.stride * extent.size.value;
    int axis = 0;
    while (axis < shape->rank && stride_of(shape, axis) >= span)
        axis++;
    int64_t step = stride_of(shape, axis);
    if (axis == shape->rank || step * nninfer_max(shape->dims[axis], 1) % span)
        return 0;
    if (step <= extent.stride)
        return extent.stride % step == 0;
    return step % extent.stride == 0 && span % step == 0 ? step / extent.stride : 0;
}

void nn_extents_regroup(nn_extents *all, const nninfer_shape *shape, bool split) {
    int kept = 0;
    for (int i = 0; i < all->count; i++) {
        nn_extent extent = all->of[i];
        nninfer_size piece = {piece_of(extent, shape)}, pieces = {0};
        if (piece.value > 1 && split)
            pieces = nninfer_size_div(extent.size, piece);
        if (pieces.formula) {
            nn_size_equate(extent.size, nninfer_size_mul(pieces, piece));
            all->of[kept++] = extent_of(pieces, extent.stride * piece.value);
        } else if (piece.value == 1) {
            all->of[kept++] = extent;
        } else {
            nninfer_size_fix(extent.size);
        }
    }
    all->count = kept;
}

int nn_extents_with_rows(const nn_extents *all) {
    int count = 0;
    for (int i = 0; i < all->count; i++)
        count += nn_size_has_rows(all->of[i].size);
    return count;
}

void nn_extents_make_exact(const nn_extents *all) {
    for (int i = 0; i < all->count; i++)
        nn_size_make_exact(all->of[i].size);
}

void nn_extents_fix(const nn_extents *all) {
    for (int i = 0; i < all->count; i++)
        nninfer_size_fix(all->of[i].size);
}
