#include "core/model/valid_region.h"

#include <string.h>

/* An axis with no padding joins the one before it. */
static void add_axis(nn_valid_region *valid, size_t exact, size_t padded) {
    if (exact != padded)
        valid->exact[valid->rank] = valid->padded[valid->rank] = 1;
    valid->rank += exact != padded;
    valid->exact[valid->rank - 1] *= exact;
    valid->padded[valid->rank - 1] *= padded;
}

nn_valid_region nn_valid_region_of(size_t rows, const nninfer_shape *exact,
                                   const nninfer_shape *padded, nninfer_type type) {
    nn_valid_region valid = {1, {rows}, {rows}};
    for (int axis = 0; axis < exact->rank; axis++)
        add_axis(&valid, (size_t)exact->dims[axis], (size_t)padded->dims[axis]);
    add_axis(&valid, nninfer_type_size(type), nninfer_type_size(type));
    return valid;
}

size_t nn_valid_region_bytes(const nn_valid_region *valid) {
    size_t bytes = 1;
    for (int axis = 0; axis < valid->rank; axis++)
        bytes *= valid->exact[axis];
    return bytes;
}

bool nn_valid_region_patch(const nn_valid_region *valid, size_t index, nn_patch *patch) {
    int last = valid->rank - 1;
    *patch = (nn_patch){.bytes = valid->exact[last],
                        .runs = last ? valid->exact[last - 1] : 1,
                        .pitch = valid->padded[last]};
    patch->exact_start = index * patch->runs * patch->bytes;
    size_t span = patch->pitch;
    for (int axis = last - 2; axis >= 0; axis--) {
        if (valid->exact[axis] == 0)
            return false;
        span *= valid->padded[axis + 1];
        patch->padded_start += index % valid->exact[axis] * span;
        index /= valid->exact[axis];
    }
    return index == 0;
}

#define FOR_EACH_RUN(valid, patch) \
    for (size_t index = 0; nn_valid_region_patch(valid, index, &(patch)); index++) \
        for (; (patch).runs--; \
             (patch).exact_start += (patch).bytes, (patch).padded_start += (patch).pitch)

void nn_valid_region_pad(const nn_valid_region *valid, const void *exact, void *padded, int fill) {
    size_t bytes = 1;
    nn_patch at;
    for (int axis = 0; axis < valid->rank; axis++)
        bytes *= valid->padded[axis];
    if (valid->rank > 1)
        memset(padded, fill, bytes);
    FOR_EACH_RUN (valid, at)
        memcpy((char *)padded + at.padded_start, (const char *)exact + at.exact_start, at.bytes);
}

void nn_valid_region_crop(const nn_valid_region *valid, const void *padded, void *exact) {
    nn_patch at;
    FOR_EACH_RUN (valid, at)
        memcpy((char *)exact + at.exact_start, (const char *)padded + at.padded_start, at.bytes);
}
