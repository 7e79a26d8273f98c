/* The composite operators that work on elements, or along axes. */
#include "layers/composite/composite.h"

static value map_shrink(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    float bound = nninfer_onnx_float(node, "lambd", 0.5F);
    value bias = nninfer_add_scalar(graph, nninfer_onnx_float(node, "bias", 0));
    value x = add_onnx_cast(graph, node->inputs[0], NNINFER_FLOAT32);
    value above = add_binary(graph, "greater", x, nninfer_add_scalar(graph, bound));
    value y = choose(graph, above, add_binary(graph, "sub", x, bias), nninfer_add_scalar(graph, 0));
    value below = add_binary(graph, "less", x, nninfer_add_scalar(graph, -bound));
    y = choose(graph, below, add_binary(graph, "add", x, bias), y);
    return add_onnx_cast(graph, y, node->inputs[0]->type);
}

static value map_swiglu(nninfer_onnx_node *node) {
    value gate =
        nninfer_add_node(node->graph, "silu", node->inputs, 1,
                         NNINFER_SETTINGS({"alpha", nninfer_onnx_float(node, "alpha", 1)}));
    return add_binary(node->graph, "mul", gate, node->inputs[1]);
}

static value map_geglu(nninfer_onnx_node *node) {
    const char *form = nninfer_onnx_string(node, "approximate", "none");
    bool by_tanh = !strcmp(form, "tanh");
    if (!by_tanh && strcmp(form, "none") != 0)
        return nninfer_onnx_unsupported(node, "approximate = %s", form);
    value gate = nninfer_add_node(node->graph, "gelu", node->inputs, 1,
                                  NNINFER_SETTINGS({"approximate", by_tanh}));
    return add_binary(node->graph, "mul", gate, node->inputs[1]);
}

/* Before opset 13, the axis and all after it count as one. */
static value map_hardmax(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    value x = node->inputs[0], lines = x;
    bool old = node->opset < 13;
    int axis = nninfer_onnx_axis(node, x->shape.rank, nninfer_onnx_int(node, "axis", old ? 1 : -1));
    if (!x->count || !x->shape.rank)
        return x;
    if (old) {
        open_shape shape = open_shape_of(x);
        shape.rank = axis + 1;
        shape.of[axis] = open_span(x, axis, x->shape.rank);
        lines = reshaped(graph, x, shape);
    }
    if (!lines)
        return NULL;
    value best = largest_at(graph, lines, axis);
    value hot = add_binary(graph, "equal", best, positions(graph, lines, axis));
    return reshaped(graph, add_cast(graph, hot, x->type), open_shape_of(x));
}

static value map_mean_variance_normalization(nninfer_onnx_node *node) {
    static const int64_t all_but_channels[] = {0, 2, 3};
    nninfer_graph *graph = node->graph;
    nninfer_onnx_list axes = nninfer_onnx_ints(node, "axes", -1);
    if (!axes.items)
        axes = (nninfer_onnx_list){all_but_channels, 3};
    value x = node->inputs[0];
    x = add_binary(graph, "sub", x, reduced(graph, "reduce_mean", x, axes, true));
    value variance = reduced(graph, "reduce_mean", add_binary(graph, "mul", x, x), axes, true);
    value deviation = add_unary(graph, "sqrt", variance);
    value epsilon = nninfer_add_scalar(graph, nninfer_onnx_float(node, "epsilon", 1e-9F));
    return add_binary(graph, "div", x, add_binary(graph, "add", deviation, epsilon));
}

/* An odd element is cropped from the end, or added there. */
static value centre(nninfer_graph *graph, value x, int axis, nninfer_size wanted) {
    nninfer_size size = nninfer_size_of(x, axis);
    if (!nninfer_size_less(size, wanted)) {
        nninfer_size start = nninfer_size_div(nninfer_size_sub(size, wanted), NUMBER(2));
        return part_of(graph, x, axis, start, nninfer_size_add(start, wanted));
    }
    nninfer_size missing = nninfer_size_sub(wanted, size);
    open_shape before = open_shape_of(x), after = before;
    before.of[axis] = nninfer_size_div(missing, NUMBER(2));
    after.of[axis] = nninfer_size_sub(missing, before.of[axis]);
    value zero = add_zero(graph, x->type), first = add_shaped(graph, "expand", zero, &before);
    return nninfer_add_node(graph, "concat",
                            NNINFER_INPUTS(first, x, add_shaped(graph, "expand", zero, &after)),
                            NNINFER_SETTINGS({"axis", axis}));
}

static value map_center_crop_pad(nninfer_onnx_node *node) {
    value x = node->inputs[0];
    open_shape wanted = onnx_open_shape(node, 1);
    nninfer_onnx_list axes = nninfer_onnx_ints(node, "axes", -1);
    if ((size_t)wanted.rank != (axes.items ? axes.length : (size_t)x->shape.rank))
        return nninfer_graph_fail(node->graph, "it needs a size for each of its axes");
    for (int i = 0; x && i < wanted.rank; i++) {
        if (nninfer_size_less(wanted.of[i], NUMBER(0)) ||
            !nninfer_size_less(wanted.of[i], NUMBER(INT32_MAX)))
            return nninfer_graph_fail(node->graph, "a size is out of range");
        x = centre(node->graph, x,
                   nninfer_onnx_axis(node, x->shape.rank, axes.items ? axes.items[i] : i),
                   wanted.of[i]);
    }
    return x;
}

static value map_reverse_sequence(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    value x = node->inputs[0];
    int64_t batch = nninfer_onnx_int(node, "batch_axis", 1);
    int64_t time = nninfer_onnx_int(node, "time_axis", 0);
    if (x->shape.rank < 2 || (time != 0 && time != 1) || batch != !time)
        return nninfer_graph_fail(graph, "its first two axes must be the batch and time");
    value lengths = reshaped(graph, node->inputs[1],
                             along(x->shape.rank, (int)batch, nninfer_size_of(x, (int)batch)));
    value place = positions(graph, x, (int)time);
    value last = add_binary(graph, "sub", lengths, add_int64(graph, 1));
    value mirrored = add_binary(graph, "sub", last, place);
    value from = choose(graph, add_binary(graph, "less", place, lengths), mirrored, place);
    open_shape shape = open_shape_of(x);
    return pick_elements(graph, x, add_shaped(graph, "expand", from, &shape), (int)time);
}

static const nninfer_layer_type rules = {
    .size = sizeof(nninfer_layer_type),
    .name = "composite",
    .onnx = NNINFER_ONNX({"Shrink", map_shrink, .note = "integers are computed as float32"},
                         {"SwiGLU", map_swiglu, .inputs = 2}, {"GeGLU", map_geglu, .inputs = 2},
                         {"Hardmax", map_hardmax},
                         {"MeanVarianceNormalization", map_mean_variance_normalization},
                         {"CenterCropPad", map_center_crop_pad, .inputs = 2},
                         {"ReverseSequence", map_reverse_sequence, .inputs = 2}),
};

const nninfer_layer_type *const composite_layers[] = {
    &rules, &composite_losses, &composite_matrices, &composite_sequences, NULL};
