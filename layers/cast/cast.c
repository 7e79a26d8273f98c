/* Conversion between element types. */
#include "layers/common/onnx.h"

enum { TO, NAN_IS_LEAST };

static nninfer_status infer_cast(const nninfer_node *node, nninfer_type *type,
                                 nninfer_shape *shape) {
    *type = (nninfer_type)node->settings[TO].number;
    return NNINFER_OK;
}

/* Drivers differ on what a saturating conversion makes of NaN and of the limits themselves. */
static const char *cast_expression(const nninfer_node *node) {
    nninfer_type from = node->inputs[0]->type, to = node->output->type;
    if (to == NNINFER_BOOL || from == NNINFER_BOOL)
        return "x != 0";
    if (from != NNINFER_FLOAT32 || to == NNINFER_FLOAT32)
        return "x";
    return to == NNINFER_INT64 ? "x != x ? nan_is_least * LONG_MIN : x >= 0x1p63f ? LONG_MAX : x < "
                                 "-0x1p63f ? LONG_MIN : (long)x"
                               : "x != x ? nan_is_least * INT_MIN : x >= 0x1p31f ? INT_MAX : x < "
                                 "-0x1p31f ? INT_MIN : (int)x";
}

/* Core converts a result to the output's type. */
static double cast_real(const nninfer_node *node, const double *x) {
    bool to_integer = node->output->type == NNINFER_INT64 || node->output->type == NNINFER_INT32;
    return isnan(*x) && to_integer && node->settings[NAN_IS_LEAST].number != 0 ? -INFINITY : *x;
}

static int64_t cast_integer(const nninfer_node *node, const int64_t *x) { return *x; }

static nninfer_size cast_sizes(const nninfer_node *node, const nninfer_size *x) {
    return node->output->type == NNINFER_BOOL ? NUMBER(!nninfer_size_equal(*x, NUMBER(0))) : *x;
}

static const nninfer_value *drop_idle_cast(nninfer_graph *graph, const nninfer_node *node) {
    bool idle = is_a(node, "cast") && node->inputs[0]->type == node->output->type;
    return idle ? node->inputs[0] : NULL;
}

static const nninfer_value *sample_cast(nninfer_graph *graph, const nninfer_value *x) {
    return add_cast(graph, x, NNINFER_INT32);
}

static const nninfer_value *map_cast_to(nninfer_onnx_node *node, nninfer_type to) {
    /* These two concern 8-bit floats alone. */
    nninfer_onnx_has(node, "saturate");
    nninfer_onnx_has(node, "round_mode");
    return add_onnx_cast(node->graph, node->inputs[0], to);
}

static const nninfer_value *map_cast(nninfer_onnx_node *node) {
    if (!nninfer_onnx_has(node, "to"))
        return nninfer_graph_fail(node->graph, "the attribute 'to' is missing");
    return map_cast_to(node, nninfer_onnx_type(node, "to", NNINFER_FLOAT32));
}

static const nninfer_value *map_cast_like(nninfer_onnx_node *node) {
    return map_cast_to(node, node->inputs[1]->type);
}

static const nninfer_layer_type cast_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "cast",
    .help = "Converts to another type. A real is truncated and saturated, and NaN becomes 0",
    .attributes =
        (const nninfer_attribute[]){
            {"to", NNINFER_ATTRIBUTE_CHOICE, "the type of the result", .required = true,
             .choices = (const char *const[]){"float32", "int64", "int32", "bool", NULL}},
            {"nan_is_least", NNINFER_ATTRIBUTE_BOOL, "NaN becomes the least integer instead"},
            {0},
        },
    .infer = infer_cast,
    .map = {.choose_expression = cast_expression,
            .operations = 2,
            .evaluate = cast_real,
            .evaluate_integers = cast_integer,
            .evaluate_sizes = cast_sizes},
    .rewrites = NNINFER_REWRITES({"drop_cast", drop_idle_cast, NNINFER_PHASE_SIMPLIFY}),
    .sample = sample_cast,
    .onnx = NNINFER_ONNX({"Cast", map_cast}, {"CastLike", map_cast_like, .inputs = 2}),
};

const nninfer_layer_type *const cast_layers[] = {&cast_type, NULL};
