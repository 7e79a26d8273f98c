/* Shapes. */
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/ir/graph.h"

#include <inttypes.h>
#include <string.h>

int64_t nninfer_shape_count(const nninfer_shape *shape) {
    if (shape->rank < 0 || shape->rank > NNINFER_MAX_RANK)
        return -1;
    int64_t product = 1; /* of the sizes other than 0, so that no span of axes overflows */
    bool empty = false;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t size = shape->dims[axis];
        if (size < 0 || (size && product > INT64_MAX / size))
            return -1;
        empty |= size == 0;
        product *= size ? size : 1;
    }
    return empty ? 0 : product;
}

int64_t nninfer_shape_span(const nninfer_shape *shape, int from, int to) {
    int64_t product = 1;
    for (int axis = from; axis < to; axis++)
        product *= shape->dims[axis];
    return product;
}

nninfer_short_text nninfer_shape_text(const nninfer_shape *shape) {
    nninfer_short_text result = {"["};
    size_t length = 1;
    for (int axis = 0; axis < shape->rank && axis < NNINFER_MAX_RANK; axis++)
        length += (size_t)nn_format(result.text + length, sizeof result.text - length, "%s%" PRId64,
                                    axis ? ", " : "", shape->dims[axis]);
    result.text[length] = ']';
    return result;
}

bool nninfer_shape_equal(const nninfer_shape *a, const nninfer_shape *b) {
    return a->rank == b->rank && !memcmp(a->dims, b->dims, (size_t)a->rank * sizeof a->dims[0]);
}

static int64_t size_from_end(const nninfer_shape *shape, int back) {
    return back <= shape->rank ? shape->dims[shape->rank - back] : 1;
}

bool nninfer_shape_broadcast(nninfer_shape *shape, const nninfer_shape *other) {
    nninfer_shape result = {.rank = shape->rank > other->rank ? shape->rank : other->rank};
    for (int back = 1; back <= result.rank; back++) {
        int64_t a = size_from_end(shape, back), b = size_from_end(other, back);
        if (a != b && a != 1 && b != 1)
            return false;
        result.dims[result.rank - back] = a == 1 ? b : a;
    }
    *shape = result;
    return true;
}

void nninfer_broadcast_strides(const nninfer_shape *part, const nninfer_shape *whole,
                               int64_t *strides) {
    int64_t stride = 1;
    for (int back = 1; back <= whole->rank; back++) {
        int64_t size = size_from_end(part, back);
        strides[whole->rank - back] = size == 1 ? 0 : stride;
        stride *= size;
    }
}

int64_t nninfer_offset(const nninfer_shape *shape, const int64_t *strides, int64_t element) {
    int64_t offset = 0;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        offset += element % shape->dims[axis] * strides[axis];
        element /= shape->dims[axis];
    }
    return offset;
}

nninfer_status nninfer_resolve_axis(const nninfer_shape *shape, int64_t axis, int *resolved) {
    if (axis < -shape->rank || axis >= shape->rank)
        return NN_FAIL(NNINFER_ERROR_MODEL, "the shape %s has no axis %" PRId64,
                       nninfer_shape_text(shape).text, axis);
    *resolved = (int)(axis < 0 ? axis + shape->rank : axis);
    return NNINFER_OK;
}
