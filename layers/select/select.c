/* NonZero and Compress: a count is read back, and then so many places are found. */
#include "layers/select/select.h"

static const nninfer_value *add_nonzero(nninfer_graph *graph, const nninfer_value *x) {
    return select_add_true(graph, add_onnx_cast(graph, x, NNINFER_BOOL), NULL);
}

/* ---- nonzero ---- */

static const nninfer_value *compose_nonzero(nninfer_graph *graph, const nninfer_node *node) {
    return add_nonzero(graph, node->inputs[0]);
}

/* A model that is built in code cannot read back, so the samples choose by constants. */
static const nninfer_value *add_some_trues(nninfer_graph *graph, const nninfer_value *x) {
    void *data = NULL;
    const nninfer_value *mask =
        nninfer_add_blank(graph, NNINFER_BOOL, &(nninfer_shape){1, {nninfer_width(x)}}, &data);
    for (int64_t i = 0; mask && i < mask->count; i++)
        ((bool *)data)[i] = i % 3 != 1;
    return mask;
}

static const nninfer_value *sample_nonzero(nninfer_graph *graph, const nninfer_value *x) {
    const nninfer_value *places = add_unary(graph, "nonzero", add_some_trues(graph, x));
    return nninfer_add_node(graph, "gather", NNINFER_INPUTS(x, places),
                            NNINFER_SETTINGS({"axis", -1}));
}

static const nninfer_layer_type nonzero_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "nonzero",
    .help = "The coordinates of the elements that are not 0, as [axes, count]",
    .compose = compose_nonzero,
    .onnx = NNINFER_ONNX({"NonZero", .since = 9}),
    .sample = sample_nonzero,
};

/* ---- compress ---- */

static const nninfer_value *compose_compress(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_value *x = node->inputs[0], *keep = node->inputs[1];
    const nninfer_shape flat = {1, {-1}};
    double axis = node->settings[0].number;
    if (keep->shape.rank != 1)
        return nninfer_graph_fail(graph, "compress takes a vector that says what to keep, not %s",
                                  nninfer_shape_text(&keep->shape).text);
    const nninfer_value *places = add_reshape(graph, add_nonzero(graph, keep), &flat);
    return nninfer_add_node(graph, "gather",
                            NNINFER_INPUTS(isnan(axis) ? add_reshape(graph, x, &flat) : x, places),
                            NNINFER_SETTINGS({"axis", isnan(axis) ? 0 : axis}));
}

static const nninfer_value *sample_compress(nninfer_graph *graph, const nninfer_value *x) {
    return nninfer_add_node(graph, "compress", NNINFER_INPUTS(x, add_some_trues(graph, x)),
                            NNINFER_SETTINGS({"axis", -1}));
}

static const nninfer_layer_type compress_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "compress",
    .help = "The slices along an axis for which `keep` is not 0",
    .operands = (const nninfer_operand[]){{"x"}, {"keep", 0, "a vector; it may stop short"}, {0}},
    .attributes =
        (const nninfer_attribute[]){
            {"axis", NNINFER_ATTRIBUTE_INT, "by default, x is flattened", .preset = NAN,
             .min = -NNINFER_MAX_RANK, .max = NNINFER_MAX_RANK - 1},
            {0},
        },
    .compose = compose_compress,
    .onnx = NNINFER_ONNX({"Compress", .inputs = 2, .since = 9}),
    .sample = sample_compress,
};

const nninfer_layer_type *const select_layers[] = {
    &compact_type, &nonzero_type, &compress_type, &distinct_type, &suppress_type, &nms_type, NULL};
