/* The ONNX operators that are made of comparisons and selections. */
#include "layers/common/onnx.h"

/* Integers are compared as integers, since float32 cannot tell large ones apart. */
static const nninfer_value *exceeds(nninfer_graph *graph, const nninfer_value *x, float threshold) {
    if (x->type == NNINFER_FLOAT32 || !(fabsf(threshold) < 0x1p63F)) {
        x = add_cast(graph, x, NNINFER_FLOAT32);
        return add_binary(graph, "greater", x, nninfer_add_scalar(graph, threshold));
    }
    x = add_cast(graph, x, NNINFER_INT64);
    return add_binary(graph, "greater", x, add_int64(graph, (int64_t)floorf(threshold)));
}

static const nninfer_value *map_binarizer(nninfer_onnx_node *node) {
    const nninfer_value *x = node->inputs[0];
    return add_cast(node->graph, exceeds(node->graph, x, nninfer_onnx_float(node, "threshold", 0)),
                    x->type);
}

static const nninfer_value *map_is_nan(nninfer_onnx_node *node) {
    return add_unary(node->graph, "not",
                     add_binary(node->graph, "equal", node->inputs[0], node->inputs[0]));
}

/* Nothing equals NaN, which so stands for a side that is not wanted. */
static const nninfer_value *map_is_inf(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    float low = nninfer_onnx_int(node, "detect_negative", 1) ? -INFINITY : NAN;
    float high = nninfer_onnx_int(node, "detect_positive", 1) ? INFINITY : NAN;
    const nninfer_value *x = node->inputs[0];
    const nninfer_value *is_low = add_binary(graph, "equal", x, nninfer_add_scalar(graph, low));
    const nninfer_value *is_high = add_binary(graph, "equal", x, nninfer_add_scalar(graph, high));
    return add_binary(graph, "or", is_low, is_high);
}

/* Exporters write what to replace for both types, so the input's type chooses. */
static const nninfer_value *map_imputer(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0];
    bool reals = x->type == NNINFER_FLOAT32;
    const char *name = reals ? "imputed_value_floats" : "imputed_value_int64s";
    const nninfer_value *fill = nninfer_onnx_constant(node, name), *missing = NULL;
    float real = nninfer_onnx_float(node, "replaced_value_float", 0);
    int64_t whole = nninfer_onnx_int(node, "replaced_value_int64", 0);
    if (!fill || (fill->count != 1 && fill->count != nninfer_width(x)))
        return nninfer_graph_fail(graph, "it needs %s: one, or one for each feature", name);
    if (!reals)
        missing = add_binary(graph, "equal", add_int64(graph, whole),
                             add_onnx_cast(graph, x, NNINFER_INT64));
    else if (isnan(real)) /* the one value that is not equal to itself */
        missing = add_unary(graph, "not", add_binary(graph, "equal", x, x));
    else
        missing = add_binary(graph, "equal", x, nninfer_add_scalar(graph, real));
    fill = add_onnx_cast(graph, fill, x->type);
    return nninfer_add_node(graph, "where", NNINFER_INPUTS(missing, fill, x), NULL);
}

static const nninfer_value *map_trilu(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0], *given = nninfer_onnx_input(node, 1);
    bool upper = nninfer_onnx_int(node, "upper", 1);
    if (x->shape.rank < 2 || (given && (given->count != 1 || given->type != NNINFER_INT64)))
        return nninfer_graph_fail(graph, "it takes matrices, and one int64 as the diagonal");
    const nninfer_value *kept =
        add_diagonals(graph, nninfer_size_of(x, x->shape.rank - 2), open_width(x),
                      upper ? "greater_equal" : "less_equal",
                      given ? add_shaped(graph, "reshape", given, &(open_shape){0})
                            : add_zero(graph, NNINFER_INT64));
    return nninfer_add_node(graph, "where", NNINFER_INPUTS(kept, x, add_zero(graph, x->type)),
                            NULL);
}

static const nninfer_layer_type rules = {
    .size = sizeof(nninfer_layer_type),
    .name = "logic",
    .onnx = NNINFER_ONNX({"IsNaN", map_is_nan}, {"IsInf", map_is_inf},
                         {"Trilu", map_trilu, .since = 14},
                         {"Binarizer", map_binarizer, .domain = NNINFER_ONNX_ML},
                         {"Imputer", map_imputer, .domain = NNINFER_ONNX_ML}),
};

const nninfer_layer_type *const logic_layers[] = {&rules, NULL};
