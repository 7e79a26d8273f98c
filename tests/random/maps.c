/* Moves that work element by element. Each keeps its arguments where the result is finite. */
#include "tests/random/draw.h"

static const nninfer_value *positive(drawing *d, const nninfer_value *x) {
    return NODE(d, "add", NODE(d, "abs", x), number(d, 0.5));
}

static const nninfer_value *as_number(drawing *d, const nninfer_value *x) {
    return x->type == NNINFER_BOOL ? cast_to(d, x, (nninfer_type)below(&d->state, 3)) : x;
}

static const nninfer_value *either_way(drawing *d, const char *type, const nninfer_value *a,
                                       const nninfer_value *b) {
    return one_in(&d->state, 2) ? NODE(d, type, a, b) : NODE(d, type, b, a);
}

const nninfer_value *draw_activation(drawing *d, const nninfer_value *x) {
    uint64_t *state = &d->state;
    double alpha = 0.1 + nn_random(state);
    switch (below(state, 8)) {
    case 0:
        return NODE(d, "sloped_relu", x, constant(d, x->type, shrunk(d, x->shape), 1));
    case 1:
        return NODE_WITH(d, "clip", x, {"low", -alpha}, {"high", 0.75});
    case 2:
        return NODE_WITH(d,
                         ANY_NAME(state, "leaky_relu", "elu", "selu", "celu", "silu",
                                  "hard_sigmoid", "thresholded_relu"),
                         x, {"alpha", alpha});
    case 3:
    case 4:
        return NODE(d,
                    ANY_NAME(state, "sigmoid", "tanh", "gelu", "softplus", "mish", "softsign",
                             "hard_swish"),
                    x);
    default:
        return NODE(d, "relu", x);
    }
}

const nninfer_value *draw_function(drawing *d, const nninfer_value *x) {
    uint64_t *state = &d->state;
    x = as_number(d, x);
    switch (x->type == NNINFER_FLOAT32 ? below(state, 7) : below(state, 2)) {
    case 0:
        return NODE(d, ANY_NAME(state, "neg", "abs", "sign"), x);
    case 1:
        return NODE(d, "pow", x, cast_to(d, number(d, (double)below(state, 4)), x->type));
    case 2:
        return NODE(d, "pow", positive(d, x), number(d, ONE_OF(state, double, 0.5, -0.5, 1.5)));
    case 3:
        return NODE(d, ANY_NAME(state, "log", "sqrt", "reciprocal"), positive(d, x));
    case 4:
        return NODE(d, "exp", NODE(d, "min", x, number(d, 2)));
    default:
        return NODE(d, ANY_NAME(state, "sin", "cos", "erf", "floor", "ceil", "round"), x);
    }
}

const nninfer_value *draw_arithmetic(drawing *d, const nninfer_value *x) {
    uint64_t *state = &d->state;
    x = as_number(d, x);
    nninfer_shape shape = x->shape;
    for (int axis = 0; axis < shape.rank; axis++) /* so that both sides may be broadcast */
        if (one_in(state, 2) && shape.dims[axis] == 1)
            shape.dims[axis] = 3;
    const nninfer_value *other = partner(d, x->type, &shape);
    switch (below(state, 8)) {
    case 0:
        other = x->type == NNINFER_FLOAT32 ? positive(d, other) : other;
        return NODE(d, ANY_NAME(state, "div", "div", "mod", "fmod"), x, other);
    case 1:
        shape = other->shape;
        const nninfer_value *third = partner(d, x->type, &shape);
        return NODE(d, ANY_NAME(state, "add", "mul", "min", "max"), other, x, third);
    default:
        return either_way(d, ANY_NAME(state, "add", "add", "sub", "mul", "min", "max"), x, other);
    }
}

/* What a neighbouring product may absorb. */
const nninfer_value *draw_affine(drawing *d, const nninfer_value *x) {
    for (int64_t left = 1 + below(&d->state, 3); left; left--) {
        const nninfer_value *factor = constant(d, x->type, shrunk(d, x->shape), 2);
        x = one_in(&d->state, 4)
                ? NODE(d, "div", x, positive(d, factor))
                : either_way(d, ANY_NAME(&d->state, "add", "sub", "mul"), x, factor);
    }
    return x;
}

const nninfer_value *draw_logic(drawing *d, const nninfer_value *x) {
    uint64_t *state = &d->state;
    const nninfer_value *other = partner(d, x->type, &x->shape), *test = NULL;
    if (x->type == NNINFER_BOOL)
        test = either_way(d, ANY_NAME(state, "and", "or", "xor", "equal"), x, other);
    else if (x->type != NNINFER_FLOAT32 && one_in(state, 3))
        test = NODE(d, "equal", x, other);
    else
        test = NODE(d, ANY_NAME(state, "less", "less_equal", "greater", "greater_equal"), x, other);
    test = one_in(state, 4) ? NODE(d, "not", test) : test;
    if (one_in(state, 3))
        return test;
    test = one_in(state, 3) ? partner(d, NNINFER_BOOL, &x->shape) : test;
    other = partner(d, x->type, &x->shape);
    return one_in(state, 2) ? NODE(d, "where", test, x, other) : NODE(d, "where", test, other, x);
}

/* Whether a real is exactly 0 can hang on its last bit, so it becomes an integer before a bool. */
const nninfer_value *draw_cast(drawing *d, const nninfer_value *x) {
    nninfer_type to = (nninfer_type)below(&d->state, 4);
    if (x->type == NNINFER_FLOAT32 && to != NNINFER_FLOAT32)
        x = cast_to(d, NODE(d, "mul", x, number(d, 3)), to == NNINFER_BOOL ? NNINFER_INT32 : to);
    return cast_to(d, x, to);
}
