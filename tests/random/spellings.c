/* Moves that spell a layer as an exporter would, or nearly so: a rewrite must find the one, and
 * leave the other alone. Values from within a chain may join the pool, and so get other users. */
#include "tests/random/draw.h"

#include <math.h>

static const nninfer_value *maybe_shared(drawing *d, const nninfer_value *x) {
    if (one_in(&d->state, 12) && x->count <= MAX_COUNT && d->count < MAX_POOL / 2)
        d->pool[d->count++] = x;
    return x;
}

static const nninfer_value *nearly(drawing *d, double value) {
    return number(d, one_in(&d->state, 10) ? value * 1.01 : value);
}

static const nninfer_value *times(drawing *d, const nninfer_value *a, const nninfer_value *b) {
    return maybe_shared(d, one_in(&d->state, 2) ? NODE(d, "mul", a, b) : NODE(d, "mul", b, a));
}

static const nninfer_value *scaled(drawing *d, const nninfer_value *x, double factor) {
    return one_in(&d->state, 2) ? times(d, x, nearly(d, factor))
                                : NODE(d, "div", x, nearly(d, 1 / factor));
}

const nninfer_value *spell_activation(drawing *d, const nninfer_value *x) {
    const nninfer_value *gate = NULL;
    switch (below(&d->state, 4)) {
    case 0:
        return NODE(d, "max", x, number(d, ONE_OF(&d->state, double, 0, 0, 0.25)));
    case 1:
        gate = one_in(&d->state, 2) ? x : scaled(d, x, 1.702);
        gate = one_in(&d->state, 6) ? NODE(d, "add", gate, number(d, 0.5)) : gate;
        return times(d, x, maybe_shared(d, NODE(d, "sigmoid", gate)));
    case 2:
        gate = NODE(d, "erf", scaled(d, x, M_SQRT1_2));
        break;
    default:
        gate = NODE(d, "add", x, scaled(d, NODE(d, "pow", x, number(d, 3)), 0.044715));
        gate = NODE(d, "tanh", scaled(d, gate, sqrt(2 / M_PI)));
    }
    gate = NODE(d, "add", maybe_shared(d, gate), nearly(d, 1));
    return one_in(&d->state, 2) ? scaled(d, times(d, x, gate), 0.5)
                                : times(d, scaled(d, x, 0.5), gate);
}

static const nninfer_value *mean_of(drawing *d, const nninfer_value *x) {
    int64_t axis = one_in(&d->state, 6) ? below(&d->state, x->shape.rank) : -1;
    return maybe_shared(d, NODE_WITH(d, "reduce_mean", x, LIST("axes", &axis, 1), {"keepdims", 1}));
}

const nninfer_value *spell_norm(drawing *d, const nninfer_value *x) {
    uint64_t *state = &d->state;
    const nninfer_value *measured = x;
    if (one_in(state, 2)) {
        const nninfer_value *centred = NODE(d, "sub", x, mean_of(d, x));
        measured = one_in(state, 2) ? centred : NODE(d, "sub", x, mean_of(d, x));
        x = one_in(state, 8) ? x : centred;
    }
    const nninfer_value *square =
        one_in(state, 2) ? NODE(d, "pow", measured, number(d, 2)) : times(d, measured, measured);
    square = mean_of(d, square);
    square = NODE(d, "add", square, number(d, ONE_OF(state, double, 1e-3, 0.1, 2)));
    switch (below(state, 3)) {
    case 0:
        return NODE(d, "div", x, maybe_shared(d, NODE(d, "sqrt", square)));
    case 1:
        return times(d, x, NODE(d, "reciprocal", NODE(d, "sqrt", square)));
    default:
        return times(d, x, NODE(d, "pow", square, nearly(d, -0.5)));
    }
}

/* ---- Attention ---- */

/* [..., heads, positions, size], from a projection of its own or from a share of `joint`. */
static const nninfer_value *part_of(drawing *d, const nninfer_value *x, const nninfer_value *joint,
                                    int64_t first, int64_t heads, int64_t size) {
    int64_t starts[NNINFER_MAX_RANK] = {0}, ends[NNINFER_MAX_RANK];
    nninfer_shape shape = x->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        ends[axis] = axis < shape.rank - 1 ? INT32_MAX : first + heads * size;
    starts[shape.rank - 1] = first;
    x = joint ? NODE_WITH(d, "slice", joint, LIST("starts", starts, shape.rank),
                          LIST("ends", ends, shape.rank))
              : maybe_shared(d, dense_of(d, x, heads * size));
    x = one_in(&d->state, 6) ? scaled(d, x, 0.7) : x;
    shape.dims[shape.rank - 1] = heads;
    shape.dims[shape.rank++] = size;
    if (one_in(&d->state, 10)) { /* no exporter's way to split heads */
        shape.dims[shape.rank - 2] = shape.dims[shape.rank - 3];
        shape.dims[shape.rank - 3] = heads;
        return reshaped(d, x, shape);
    }
    x = swapped(d, reshaped(d, x, shape), 3);
    return one_in(&d->state, 8) ? NODE(d, "tanh", x) : x;
}

static const nninfer_value *adjusted(drawing *d, const nninfer_value *scores) {
    if (one_in(&d->state, 3))
        return scaled(d, scores, 0.4);
    if (one_in(&d->state, 2))
        return NODE(d, "add", scores, partner(d, NNINFER_FLOAT32, &scores->shape));
    const nninfer_value *mask = partner(d, NNINFER_BOOL, &scores->shape);
    const nninfer_value *fill = number(d, ONE_OF(&d->state, double, -30, -1));
    return one_in(&d->state, 2) ? NODE(d, "where", mask, scores, fill)
                                : NODE(d, "where", mask, fill, scores);
}

/* As PyTorch hides keys: a query that sees none gives NaN, which then becomes 0. */
static const nninfer_value *guarded_softmax(drawing *d, const nninfer_value *scores) {
    const nninfer_value *mask = partner(d, NNINFER_BOOL, &scores->shape);
    const nninfer_value *weights =
        NODE(d, "softmax", NODE(d, "where", mask, scores, number(d, -INFINITY)));
    d->nan_unsettled = true;
    return NODE(d, "where", NODE(d, "not", NODE(d, "equal", weights, weights)), number(d, 0),
                weights);
}

const nninfer_value *spell_attention(drawing *d, const nninfer_value *x) {
    uint64_t *state = &d->state;
    int64_t heads = 1 + below(state, 3), kv_heads = one_in(state, 5) ? 1 : heads;
    int64_t size = draw_size(state, 20), lines = x->count / nninfer_width(x);
    if (x->shape.rank > 4 || lines * heads * x->shape.dims[x->shape.rank - 2] > 5L * MAX_COUNT)
        return NULL;
    const nninfer_value *joint = one_in(state, 3) ? dense_of(d, x, 3 * heads * size) : NULL;
    const nninfer_value *query = part_of(d, x, joint, 0, one_in(state, 10) ? 1 : heads, size);
    const nninfer_value *key = part_of(d, x, joint, heads * size, kv_heads, size);
    const nninfer_value *value = part_of(d, x, joint, 2 * heads * size, kv_heads, size);
    const nninfer_value *scores = NODE(d, "matmul", query, swapped(d, key, 2));
    for (int64_t left = below(state, 4); left; left--)
        scores = adjusted(d, scores);
    scores = one_in(state, 4) ? guarded_softmax(d, scores) : NODE(d, "softmax", scores);
    const nninfer_value *y = swapped(d, NODE(d, "matmul", maybe_shared(d, scores), value), 3);
    nninfer_shape shape = x->shape;
    shape.dims[shape.rank - 1] = -1;
    return reshaped(d, y, shape);
}
