/* Element types and shapes. */
#include "core/base/error.h"
#include "core/base/half.h"
#include "core/base/text.h"
#include "core/ir/graph.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

size_t nninfer_type_size(nninfer_type type) {
    return (size_t)type <= NNINFER_FLOAT16 ? nn_type_size(type) : 0;
}

const char *nninfer_type_name(nninfer_type type) {
    static const char *const names[] = {"float32", "int64", "int32", "bool", "float16"};
    return (size_t)type <= NNINFER_FLOAT16 ? names[type] : "unknown";
}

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

static int64_t saturate(double value, int64_t low, int64_t high) {
    if (isnan(value))
        return 0;
    if (value <= (double)low)
        return low;
    return value >= (double)high ? high : (int64_t)value;
}

double nninfer_get_real(nninfer_type type, const void *data, int64_t index) {
    if (type == NNINFER_FLOAT32)
        return ((const float *)data)[index];
    if (type == NNINFER_FLOAT16)
        return nn_float_from_half(((const uint16_t *)data)[index]);
    return (double)nninfer_get_integer(type, data, index);
}

int64_t nninfer_get_integer(nninfer_type type, const void *data, int64_t index) {
    switch (type) {
    case NNINFER_INT64:
        return ((const int64_t *)data)[index];
    case NNINFER_INT32:
        return ((const int32_t *)data)[index];
    case NNINFER_BOOL:
        return ((const uint8_t *)data)[index] != 0;
    default:
        return saturate(type == NNINFER_FLOAT16
                            ? nn_float_from_half(((const uint16_t *)data)[index])
                            : ((const float *)data)[index],
                        INT64_MIN, INT64_MAX);
    }
}

void nninfer_set_real(nninfer_type type, void *data, int64_t index, double value) {
    switch (type) {
    case NNINFER_INT64:
        ((int64_t *)data)[index] = saturate(value, INT64_MIN, INT64_MAX);
        break;
    case NNINFER_INT32:
        ((int32_t *)data)[index] = (int32_t)saturate(value, INT32_MIN, INT32_MAX);
        break;
    case NNINFER_BOOL:
        ((uint8_t *)data)[index] = value != 0;
        break;
    case NNINFER_FLOAT16:
        ((uint16_t *)data)[index] = nn_half_from_float((float)value);
        break;
    default:
        ((float *)data)[index] = (float)value;
    }
}

void nninfer_set_integer(nninfer_type type, void *data, int64_t index, int64_t value) {
    switch (type) {
    case NNINFER_INT64:
        ((int64_t *)data)[index] = value;
        break;
    case NNINFER_INT32:
        ((int32_t *)data)[index] = (int32_t)value;
        break;
    case NNINFER_BOOL:
        ((uint8_t *)data)[index] = value != 0;
        break;
    case NNINFER_FLOAT16:
        ((uint16_t *)data)[index] = nn_half_from_float((float)value);
        break;
    default:
        ((float *)data)[index] = (float)value;
    }
}

void nninfer_to_halves(const float *values, size_t count, uint16_t *halves) {
    for (size_t i = 0; i < count; i++)
        halves[i] = nn_half_from_float(values[i]);
}

bool nninfer_is_finite(const nninfer_value *constant) {
    atomic_int *known = &nn_value_of(constant)->finite;
    if (*known == 0) {
        bool finite = true;
        for (int64_t i = 0; i < constant->count; i++)
            finite &= isfinite(((const float *)constant->data)[i]) != 0;
        *known = finite ? 1 : -1;
    }
    return *known > 0;
}
