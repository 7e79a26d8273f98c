#include "core/model/corner.h"

#include <string.h>

/* An axis with no padding joins the one before it. */
static void add_axis(nn_corner *corner, size_t exact, size_t padded) {
    if (exact != padded)
        corner->exact[corner->rank] = corner->padded[corner->rank] = 1;
    corner->rank += exact != padded;
    corner->exact[corner->rank - 1] *= exact;
    corner->padded[corner->rank - 1] *= padded;
}

nn_corner nn_corner_of(size_t rows, const nninfer_shape *exact, const nninfer_shape *padded,
                       nninfer_type type) {
    nn_corner corner = {1, {rows}, {rows}};
    for (int axis = 0; axis < exact->rank; axis++)
        add_axis(&corner, (size_t)exact->dims[axis], (size_t)padded->dims[axis]);
    add_axis(&corner, nninfer_type_size(type), nninfer_type_size(type));
    return corner;
}

bool nn_corner_equal(const nn_corner *a, const nn_corner *b) {
    return !memcmp(a->exact, b->exact, sizeof a->exact) &&
           !memcmp(a->padded, b->padded, sizeof a->padded);
}

bool nn_corner_patch(const nn_corner *corner, size_t index, nn_patch *patch) {
    int last = corner->rank - 1;
    *patch = (nn_patch){.bytes = corner->exact[last],
                        .runs = last ? corner->exact[last - 1] : 1,
                        .pitch = corner->padded[last]};
    patch->exact_start = index * patch->runs * patch->bytes;
    size_t span = patch->pitch;
    for (int axis = last - 2; axis >= 0; axis--) {
        if (corner->exact[axis] == 0)
            return false;
        span *= corner->padded[axis + 1];
        patch->padded_start += index % corner->exact[axis] * span;
        index /= corner->exact[axis];
    }
    return index == 0;
}

#define FOR_EACH_RUN(corner, patch) \
    for (size_t index = 0; nn_corner_patch(corner, index, &(patch)); index++) \
        for (; (patch).runs--; \
             (patch).exact_start += (patch).bytes, (patch).padded_start += (patch).pitch)

void nn_corner_pad(const nn_corner *corner, const void *exact, void *padded) {
    size_t bytes = 1;
    nn_patch at;
    for (int axis = 0; axis < corner->rank; axis++)
        bytes *= corner->padded[axis];
    if (corner->rank > 1)
        memset(padded, 0, bytes);
    FOR_EACH_RUN (corner, at)
        memcpy((char *)padded + at.padded_start, (const char *)exact + at.exact_start, at.bytes);
}

void nn_corner_crop(const nn_corner *corner, const void *padded, void *exact) {
    nn_patch at;
    FOR_EACH_RUN (corner, at)
        memcpy((char *)exact + at.exact_start, (const char *)padded + at.padded_start, at.bytes);
}

bool nn_corner_matches(const nn_corner *corner, const void *exact, const void *padded) {
    bool same = true;
    nn_patch at;
    if (exact == padded && corner->rank == 1)
        return true;
    FOR_EACH_RUN (corner, at)
        same &= !memcmp((const char *)exact + at.exact_start,
                        (const char *)padded + at.padded_start, at.bytes);
    return same;
}
