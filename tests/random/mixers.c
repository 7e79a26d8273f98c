/* Moves whose every result comes from many elements. Weights keep the values near 1. */
#include "tests/random/draw.h"

#include <math.h>

enum { MAX_WEIGHTS = 150000 };

static const nninfer_value *weight_for(drawing *d, nninfer_shape shape, int64_t terms) {
    return constant(d, NNINFER_FLOAT32, shape, 2 / sqrtf((float)terms));
}

static const nninfer_value *maybe_vector(drawing *d, int64_t size) {
    return one_in(&d->state, 3) ? NULL
                                : constant(d, NNINFER_FLOAT32, (nninfer_shape){1, {size}}, 1);
}

const nninfer_value *dense_of(drawing *d, const nninfer_value *x, int64_t units) {
    int64_t inputs = nninfer_width(x);
    bool turned = one_in(&d->state, 5);
    const nninfer_value *weight = weight_for(
        d, (nninfer_shape){2, {turned ? inputs : units, turned ? units : inputs}}, inputs);
    return nninfer_add_node(d->graph, "dense", NNINFER_INPUTS(x, weight, maybe_vector(d, units)),
                            NNINFER_SETTINGS({"units", (double)units}, {"weight_order", turned}));
}

/* The most features that a product may give each of so many lines. */
static int64_t room(const drawing *d, int64_t lines, int64_t inputs) {
    return d->open ? 40 : nninfer_max(1, nninfer_min(MAX_COUNT / lines, MAX_WEIGHTS / inputs));
}

const nninfer_value *draw_dense(drawing *d, const nninfer_value *x) {
    int64_t most = room(d, x->count / nninfer_width(x), nninfer_width(x));
    x = dense_of(d, x,
                 one_in(&d->state, 4) ? nninfer_min(nninfer_width(x), most)
                                      : draw_size(&d->state, most));
    return one_in(&d->state, 3) ? NODE(d, "relu", x) : x;
}

static const nninfer_value *batch_norm(drawing *d, const nninfer_value *x) {
    int axis = (int)below(&d->state, x->shape.rank);
    const nninfer_value *inputs[5] = {x};
    for (int i = 1; i < 5; i++)
        inputs[i] = constant(d, x->type, (nninfer_shape){1, {x->shape.dims[axis]}}, 1);
    inputs[4] = NODE(d, "exp", inputs[4]);
    return nninfer_add_node(d->graph, "batch_norm", inputs, 5, NNINFER_SETTINGS({"axis", axis}));
}

const nninfer_value *draw_norm(drawing *d, const nninfer_value *x) {
    const nninfer_value *weight = maybe_vector(d, nninfer_width(x));
    switch (below(&d->state, 4)) {
    case 0:
        return NODE(d, "layer_norm", x, weight, maybe_vector(d, nninfer_width(x)));
    case 1:
        return NODE(d, "rms_norm", x, weight);
    case 2:
        return batch_norm(d, x);
    default:
        return NODE(d, ANY_NAME(&d->state, "softmax", "log_softmax"), x);
    }
}

const nninfer_value *draw_reduction(drawing *d, const nninfer_value *x) {
    uint64_t *state = &d->state;
    bool keeps = one_in(state, 2);
    if (one_in(state, 5))
        return NODE_WITH(d, keeps ? "argmax" : "argmin", x,
                         {"axis", (double)below(state, x->shape.rank)},
                         {"keepdims", one_in(state, 2)}, {"last", one_in(state, 2)});
    int64_t axes[NNINFER_MAX_RANK], count = 0;
    for (int axis = 0; axis < x->shape.rank; axis++)
        if (one_in(state, 2))
            axes[count++] = one_in(state, 2) ? axis : axis - x->shape.rank;
    static const char *const types[] = {"reduce_max",        "reduce_min", "reduce_sum",
                                        "reduce_mean",       "reduce_l1",  "reduce_prod",
                                        "reduce_sum_square", "reduce_l2",  "reduce_log_sum_exp"};
    int64_t kind = below(state, x->type == NNINFER_BOOL ? 2 : x->type == NNINFER_FLOAT32 ? 9 : 7);
    if (kind == 5 && x->type == NNINFER_FLOAT32) /* no order of the factors may overflow */
        x = NODE_WITH(d, "hard_sigmoid", x, {"alpha", 0.1}, {"beta", 0.95});
    return NODE_WITH(d, types[kind], x, LIST("axes", axes, count), {"keepdims", keeps});
}

const nninfer_value *draw_matmul(drawing *d, const nninfer_value *x) {
    uint64_t *state = &d->state;
    if (x->type == NNINFER_BOOL)
        return NULL;
    nninfer_shape shape = x->shape;
    if (shape.rank == 1 && one_in(state, 2))
        shape = (nninfer_shape){3, {draw_size(state, 3), 1, x->count}};
    if (shape.rank > 1 && one_in(state, 2))
        shape.dims[shape.rank - 2] = draw_size(state, 33);
    const nninfer_value *other = partner(d, x->type, &shape);
    if (other->shape.rank == 0 || nninfer_width(other) != nninfer_width(x))
        other = constant(d, x->type, shape, 2);
    const nninfer_value *y = one_in(state, 2) ? NODE(d, "matmul", x, swapped(d, other, 2))
                                              : NODE(d, "matmul", other, swapped(d, x, 2));
    return x->type == NNINFER_FLOAT32 ? NODE(d, "mul", y, number(d, 0.25)) : y;
}

/* ---- Windows ---- */

typedef struct {
    int axes, channel_axis;
    int64_t kernel[2], stride[2], padding[4], dilation[2];
    nninfer_setting settings[9]; /* six, and then room for the type's own */
} window;

/* A pool's window always holds an element. */
static void draw_window(drawing *d, const nninfer_value *x, bool pools, window *w) {
    uint64_t *state = &d->state;
    bool last = one_in(state, 3), automatic = one_in(state, 5);
    *w = (window){.axes = x->shape.rank > 2 && !one_in(state, 5) ? 2 : 1};
    w->channel_axis = last ? x->shape.rank - 1 : x->shape.rank - 1 - w->axes;
    for (int i = 0; i < w->axes; i++) {
        int64_t size = x->shape.dims[x->shape.rank - w->axes - last + i];
        int64_t taps = ONE_OF(state, int64_t, 1, 1, 2, 3, 3, 3, 5);
        w->stride[i] = ONE_OF(state, int64_t, 1, 1, 1, 1, 2, 3);
        w->dilation[i] = one_in(state, 5) && !(pools && automatic) ? 2 : 1;
        bool padded = !one_in(state, 3) && !(pools && w->dilation[i] > 1);
        for (int end = 0; end < 2 && padded; end++)
            size += w->padding[end * w->axes + i] = below(state, taps + !pools);
        w->kernel[i] = automatic ? taps : nninfer_min(taps, (size - 1) / w->dilation[i] + 1);
    }
    w->settings[0] = (nninfer_setting)LIST("kernel_size", w->kernel, w->axes);
    w->settings[1] = (nninfer_setting)LIST("stride", w->stride, w->axes);
    w->settings[2] = (nninfer_setting)LIST("padding", w->padding, automatic ? 0 : 2 * w->axes);
    w->settings[3] = (nninfer_setting)LIST("dilation", w->dilation, w->axes);
    w->settings[4] = (nninfer_setting){"auto_pad", automatic ? ONE_OF(state, double, 1, 2) : 0};
    w->settings[5] = (nninfer_setting){"layout", last};
}

const nninfer_value *draw_convolution(drawing *d, const nninfer_value *x) {
    window w;
    draw_window(d, x, false, &w);
    int64_t channels = x->shape.dims[w.channel_axis];
    int64_t groups = ONE_OF(&d->state, int64_t, 1, 1, 1, 1, 2, 4, channels);
    while (channels % groups)
        groups--;
    int64_t most = room(d, x->count / channels, 9 * channels);
    int64_t units = groups * draw_size(&d->state, most / groups);
    nninfer_shape shape = {2 + w.axes, {units, channels / groups, w.kernel[0], w.kernel[1]}};
    const nninfer_value *weight = weight_for(d, shape, nninfer_shape_count(&shape) / units);
    w.settings[6] = (nninfer_setting){"out_channels", (double)units};
    w.settings[7] = (nninfer_setting){"groups", (double)groups};
    return nninfer_add_node(d->graph, w.axes == 1 ? "conv1d" : "conv2d",
                            NNINFER_INPUTS(x, weight, maybe_vector(d, units)), w.settings);
}

const nninfer_value *draw_pooling(drawing *d, const nninfer_value *x) {
    static const char *const types[] = {"max_pool1d", "max_pool2d", "avg_pool1d", "avg_pool2d"};
    window w;
    draw_window(d, x, true, &w);
    bool averages = one_in(&d->state, 2);
    w.settings[6] = (nninfer_setting){"ceil_mode", one_in(&d->state, 2)};
    if (averages)
        w.settings[7] = (nninfer_setting){"count_include_pad", one_in(&d->state, 2)};
    return nninfer_add_node(d->graph, types[2 * averages + w.axes - 1], &x, 1, w.settings);
}

/* ---- Attention ---- */

static const nninfer_value *lines_like(drawing *d, const nninfer_value *x) {
    const nninfer_value *other = d->pool[below(&d->state, (int64_t)d->count)];
    bool fits = other->type == x->type && other->shape.rank == x->shape.rank;
    for (int axis = 0; axis < x->shape.rank - 2; axis++)
        fits &= other->shape.dims[axis] == x->shape.dims[axis];
    return fits ? other : x;
}

const nninfer_value *draw_attention(drawing *d, const nninfer_value *x) {
    uint64_t *state = &d->state;
    int rank = x->shape.rank;
    int64_t kv_heads = ONE_OF(state, int64_t, 1, 1, 2, 3);
    int64_t heads = kv_heads * ONE_OF(state, int64_t, 1, 1, 2);
    int64_t most = room(d, x->count / nninfer_width(x), nninfer_width(x)) / heads;
    int64_t size = draw_size(state, nninfer_min(most, 256));
    bool packed = one_in(state, 3), causal = one_in(state, 3);
    const nninfer_value *source = packed ? x : lines_like(d, x), *inputs[5] = {0};
    nninfer_shape scores = x->shape;
    scores.dims[rank - 2] = heads;
    scores.dims[rank - 1] = x->shape.dims[rank - 2];
    scores.dims[scores.rank++] = source->shape.dims[rank - 2];
    if (nninfer_shape_count(&scores) > 10L * MAX_COUNT)
        return NULL;
    inputs[0] = dense_of(d, x, (packed ? heads + 2 * kv_heads : heads) * size);
    if (!packed) {
        inputs[1] = dense_of(d, source, kv_heads * size);
        inputs[2] =
            dense_of(d, source, kv_heads * (one_in(state, 2) ? size : draw_size(state, 40)));
    }
    if (one_in(state, 2))
        inputs[3] = partner(d, one_in(state, 2) ? NNINFER_BOOL : NNINFER_INT64, &scores);
    if (one_in(state, 3))
        inputs[4] = partner(d, NNINFER_FLOAT32, &scores);
    return nninfer_add_node(
        d->graph, "attention", inputs, 5,
        NNINFER_SETTINGS({"heads", (double)heads}, {"kv_heads", (double)kv_heads},
                         {"causal", causal}, {"scale", ONE_OF(state, double, 0, 0, 0.3, -0.2)},
                         {"softcap", ONE_OF(state, double, 0, 0, 0, 2)},
                         {"fill", ONE_OF(state, double, -INFINITY, -INFINITY, -2)}));
}
