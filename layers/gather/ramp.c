#include "layers/gather/ramp.h"

/* How many nodes to follow back, so that loading stays linear. */
enum { MAX_VISITS = 64 };

static bool read_data(const nninfer_value *value, ramp *found) {
    int64_t steps[NNINFER_MAX_RANK] = {0};
    uint64_t start = (uint64_t)nninfer_get_integer(value->type, value->data, 0);
    for (int axis = 0; axis < value->shape.rank; axis++) {
        int64_t next = nninfer_shape_span(&value->shape, axis + 1, value->shape.rank);
        if (value->shape.dims[axis] > 1)
            steps[axis] =
                (int64_t)((uint64_t)nninfer_get_integer(value->type, value->data, next) - start);
        if (steps[axis] < 0 || steps[axis] > INT32_MAX)
            return false;
        found->steps[axis] = NUMBER(steps[axis]);
    }
    found->start = NUMBER((int64_t)start);
    for (int64_t i = 0; i < value->count; i++)
        if ((uint64_t)nninfer_get_integer(value->type, value->data, i) - start !=
            (uint64_t)nninfer_offset(&value->shape, steps, i))
            return false;
    return true;
}

/* For a view that only adds or drops axes of size 1. */
static bool reshape(const nninfer_shape *from, const nninfer_shape *to, ramp *found) {
    ramp before = *found;
    *found = (ramp){before.start};
    for (int axis = 0, source = 0; axis < to->rank; axis++) {
        if (to->dims[axis] == 1)
            continue;
        while (from->dims[source] == 1)
            source++;
        if (from->dims[source] != to->dims[axis])
            return false;
        found->steps[axis] = before.steps[source++];
    }
    return true;
}

static bool follow(const nninfer_value *value, ramp *found, int *visits);

/* An input's ramp, along the axes of the output that it is broadcast to. */
// NOLINTNEXTLINE(misc-no-recursion): `visits` bounds it
static bool follow_broadcast(const nninfer_node *node, size_t input, ramp *found, int *visits) {
    ramp own;
    int rank = node->inputs[input]->shape.rank;
    if (!follow(node->inputs[input], &own, visits))
        return false;
    *found = (ramp){own.start};
    for (int axis = 0; axis < rank; axis++)
        found->steps[axis + node->output->shape.rank - rank] = own.steps[axis];
    return true;
}

static bool is_level(const ramp *line) {
    for (int axis = 0; axis < NNINFER_MAX_RANK; axis++)
        if (!same_size(line->steps[axis], NUMBER(0)))
            return false;
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool follow_pair(const nninfer_node *node, ramp *found, int *visits) {
    ramp a, b;
    bool adds = is_a(node, "add");
    if (!follow_broadcast(node, 0, &a, visits) || !follow_broadcast(node, 1, &b, visits) ||
        !(adds || is_level(&a) || is_level(&b)))
        return false;
    found->start = (adds ? nninfer_size_add : nninfer_size_mul)(a.start, b.start);
    for (int axis = 0; axis < NNINFER_MAX_RANK; axis++)
        found->steps[axis] = adds ? nninfer_size_add(a.steps[axis], b.steps[axis])
                                  : nninfer_size_add(nninfer_size_mul(a.steps[axis], b.start),
                                                     nninfer_size_mul(b.steps[axis], a.start));
    return true;
}

bool ramp_is_never_negative(const ramp *line) {
    bool never = !nninfer_size_less(line->start, NUMBER(0));
    for (int axis = 0; never && axis < NNINFER_MAX_RANK; axis++)
        never = !nninfer_size_less(line->steps[axis], NUMBER(0));
    return never;
}

/* Exporters bring indices into range by where(i < 0, i + n, i), or by i mod n. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool follow_where(const nninfer_node *node, ramp *found, int *visits) {
    const nninfer_node *test = nninfer_origin(node->inputs[0]);
    return is_a(test, "less") && is_number(test->inputs[1], 0) &&
           follow(test->inputs[0], found, visits) && ramp_is_never_negative(found) &&
           follow_broadcast(node, 2, found, visits);
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool follow_mod(const nninfer_node *node, ramp *found, int *visits) {
    if (node->inputs[1]->count != 1 || !follow_broadcast(node, 0, found, visits) ||
        !ramp_is_never_negative(found))
        return false;
    nninfer_size last = found->start;
    for (int axis = 0; axis < node->output->shape.rank; axis++)
        last = nninfer_size_add(
            last, nninfer_size_mul(found->steps[axis],
                                   size_plus(nninfer_size_of(node->output, axis), -1)));
    return nninfer_size_less(last, nninfer_size_at(node->inputs[1], 0));
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool follow(const nninfer_value *value, ramp *found, int *visits) {
    enum { CUMSUM_AXIS, CUMSUM_EXCLUSIVE, CUMSUM_REVERSE, CUMSUM_OF };
    const nninfer_node *node = nninfer_origin(value);
    *found = (ramp){0};
    if (!value->data || !value->count || ++*visits > MAX_VISITS ||
        (value->type != NNINFER_INT64 && value->type != NNINFER_INT32))
        return false;
    if (value->count == 1) {
        found->start = nninfer_size_at(value, 0);
        return true;
    }
    if (!nninfer_is_open(value))
        return read_data(value, found);
    if (node && node->type->view)
        return follow(node->inputs[0], found, visits) &&
               reshape(&node->inputs[0]->shape, &value->shape, found);
    if (is_a(node, "expand") || is_a(node, "cast"))
        return follow_broadcast(node, 0, found, visits);
    if (is_a(node, "add") || is_a(node, "mul"))
        return follow_pair(node, found, visits);
    if (is_a(node, "where"))
        return follow_where(node, found, visits);
    if (is_a(node, "mod"))
        return follow_mod(node, found, visits);
    if (!node || !is_a(node, "cumsum") || node->settings[CUMSUM_AXIS].number != 0 ||
        node->settings[CUMSUM_EXCLUSIVE].number == 0 || node->settings[CUMSUM_OF].number != 0 ||
        node->settings[CUMSUM_REVERSE].number != 0 || !follow(node->inputs[0], found, visits) ||
        !is_level(found))
        return false;
    *found = (ramp){.steps = {found->start}};
    return true;
}

bool ramp_of(const nninfer_value *value, ramp *found) { return follow(value, found, &(int){0}); }

/* Open indices that happen to fill a table at the capacity would only fix their size. */
bool ramp_counts_up(const nninfer_value *indices, nninfer_size count) {
    ramp found;
    nninfer_size span = NUMBER(1);
    if (indices->count != count.value || !ramp_of(indices, &found) ||
        !same_size(found.start, NUMBER(0)))
        return false;
    for (int axis = indices->shape.rank - 1; axis >= 0; axis--) {
        if (indices->shape.dims[axis] > 1 && !nninfer_size_equal(found.steps[axis], span))
            return false;
        span = nninfer_size_mul(span, nninfer_size_of(indices, axis));
    }
    return !span.formula == !count.formula && nninfer_size_equal(span, count);
}
