/* Moves that only rearrange elements. */
#include "tests/random/draw.h"

static int any_axis(drawing *d, const nninfer_value *x) {
    return (int)below(&d->state, x->shape.rank);
}

/* The same axis, perhaps counted from the end. */
static double spelt(drawing *d, const nninfer_value *x, int axis) {
    return one_in(&d->state, 2) ? axis : axis - x->shape.rank;
}

/* Splits an axis in two, of which one may be 1, or merges two. */
const nninfer_value *draw_view(drawing *d, const nninfer_value *x) {
    if (one_in(&d->state, 5) || x->shape.rank == 0)
        return NODE(d, "flatten", x);
    int chosen = any_axis(d, x);
    bool merges = one_in(&d->state, 2) && chosen > 0;
    int64_t factor = 1 + below(&d->state, 6);
    nninfer_shape shape = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        int64_t size = x->shape.dims[axis];
        if (axis == chosen && merges) {
            shape.dims[shape.rank - 1] *= size;
            continue;
        }
        if (axis == chosen) {
            while (size % factor)
                factor--;
            shape.dims[shape.rank++] = factor;
            size /= factor;
        }
        shape.dims[shape.rank++] = size;
    }
    return reshaped(d, x, shape);
}

const nninfer_value *draw_transpose(drawing *d, const nninfer_value *x) {
    int64_t perm[NNINFER_MAX_RANK] = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        int64_t other = below(&d->state, axis + 1);
        perm[axis] = perm[other];
        perm[other] = axis;
    }
    x = NODE_WITH(d, "transpose", x, LIST("perm", perm, one_in(&d->state, 4) ? 0 : x->shape.rank));
    return one_in(&d->state, 4) ? draw_transpose(d, x) : x;
}

const nninfer_value *draw_slice(drawing *d, const nninfer_value *x) {
    uint64_t *state = &d->state;
    int64_t starts[NNINFER_MAX_RANK], ends[NNINFER_MAX_RANK], steps[NNINFER_MAX_RANK];
    int count = 1 + any_axis(d, x);
    for (int axis = 0; axis < count; axis++) {
        bool whole = axis < count - 1 && one_in(state, 2);
        steps[axis] = whole ? 1 : ONE_OF(state, int64_t, 1, 1, 1, 1, 2, 3, -1, -2);
        int64_t low = whole ? 0 : ONE_OF(state, int64_t, 0, 0, 1, 2, 4, -1, -3, -9, -16);
        int64_t high =
            whole || one_in(state, 2) ? INT32_MAX : ONE_OF(state, int64_t, -1, -2, 1, 5, 8, 17);
        starts[axis] = steps[axis] > 0 ? low : high;
        ends[axis] = steps[axis] > 0 ? high : low ? low : -INT32_MAX;
    }
    return NODE_WITH(d, "slice", x, LIST("starts", starts, count), LIST("ends", ends, count),
                     LIST("steps", steps, count));
}

const nninfer_value *draw_expand(drawing *d, const nninfer_value *x) {
    nninfer_shape shape = {0};
    if (one_in(&d->state, 2))
        shape.dims[shape.rank++] = draw_size(&d->state, 5);
    for (int axis = 0; axis < x->shape.rank; axis++) {
        int64_t size = draw_size(&d->state, 17);
        shape.dims[shape.rank++] = x->shape.dims[axis] == 1 ? size : 1;
    }
    return NODE_WITH(d, "expand", x, LIST("shape", shape.dims, shape.rank));
}

static const nninfer_value *neighbour(drawing *d, const nninfer_value *x, int axis) {
    const nninfer_value *other = d->pool[below(&d->state, (int64_t)d->count)];
    nninfer_shape shape = x->shape;
    shape.dims[axis] = other->shape.dims[axis];
    if (other->type == x->type && nninfer_shape_equal(&shape, &other->shape))
        return other;
    shape.dims[axis] = below(&d->state, 6);
    return one_in(&d->state, 2) ? constant(d, x->type, shape, 2) : x;
}

const nninfer_value *draw_concat(drawing *d, const nninfer_value *x) {
    enum { MANY = 35 };
    const nninfer_value *inputs[MANY];
    int axis = any_axis(d, x);
    int64_t count = one_in(&d->state, 30) ? MANY : ONE_OF(&d->state, int64_t, 1, 2, 2, 2, 3, 4);
    for (int64_t i = 0; i < count; i++)
        inputs[i] = neighbour(d, x, axis);
    inputs[below(&d->state, count)] = x;
    return nninfer_add_node(d->graph, "concat", inputs, (size_t)count,
                            NNINFER_SETTINGS({"axis", spelt(d, x, axis)}));
}

const nninfer_value *draw_pad(drawing *d, const nninfer_value *x) {
    int64_t pads[2 * NNINFER_MAX_RANK];
    int count = 1 + any_axis(d, x);
    for (int i = 0; i < 2 * count; i++) {
        pads[i] = ONE_OF(&d->state, int64_t, 0, 0, 0, 1, 1, 2, 5, -1);
        if (pads[i] < 0 && x->shape.dims[x->shape.rank - count + i % count] < 3)
            pads[i] = 0;
    }
    return NODE_WITH(d, "pad", x, LIST("pads", pads, 2 * count),
                     {"mode", ONE_OF(&d->state, double, 0, 0, 0, 1, 2, 3)},
                     {"value", one_in(&d->state, 3)});
}

/* `source` as indices for an axis of `size`, negative ones included. */
static const nninfer_value *as_indices(drawing *d, const nninfer_value *source, int64_t size) {
    nninfer_type type = one_in(&d->state, 2) ? NNINFER_INT64 : NNINFER_INT32;
    if (source->type == NNINFER_FLOAT32)
        source = NODE(d, "mul", source, number(d, 5));
    source = cast_to(d, source, type);
    return NODE(d, "fmod", source, cast_to(d, number(d, (double)size), type));
}

const nninfer_value *draw_gather(drawing *d, const nninfer_value *x) {
    int axis = any_axis(d, x);
    bool elements = one_in(&d->state, 3);
    nninfer_shape shape = elements ? x->shape : (nninfer_shape){(int)below(&d->state, 3), {1, 3}};
    shape.dims[elements ? axis : 0] = draw_size(&d->state, 9);
    const nninfer_value *indices = NULL;
    if (one_in(&d->state, 3)) {
        indices = NODE_WITH(d, "argmax", x, {"axis", axis}, {"keepdims", elements});
    } else {
        indices = partner(d, (nninfer_type)below(&d->state, 3), &shape);
        indices = NODE_WITH(d, "expand", indices, LIST("shape", shape.dims, shape.rank));
        indices = as_indices(d, indices, nninfer_min(x->shape.dims[axis], 4));
    }
    if (!elements && x->shape.rank + indices->shape.rank > NNINFER_MAX_RANK)
        return NULL;
    return nninfer_add_node(d->graph, elements ? "gather_elements" : "gather",
                            NNINFER_INPUTS(x, indices),
                            NNINFER_SETTINGS({"axis", spelt(d, x, axis)}));
}

const nninfer_value *draw_embedding(drawing *d, const nninfer_value *x) {
    nninfer_shape shape = {2, {draw_size(&d->state, 600), draw_size(&d->state, 40)}};
    const nninfer_value *table = constant(d, NNINFER_FLOAT32, shape, 1);
    return NODE(d, "embedding", table, as_indices(d, x, shape.dims[0]));
}
