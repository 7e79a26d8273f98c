/* Conversion between element types. */
#include "layers/cast/cast.cl.h"
#include "layers/cast/quantize.h"
#include "layers/common/onnx.h"

enum { TO, NAN_IS_LEAST, EXACT };

static nninfer_status infer_cast(const nninfer_node *node, nninfer_type *type,
                                 nninfer_shape *shape) {
    *type = (nninfer_type)node->settings[TO].number;
    return NNINFER_OK;
}

/* By the result's type, from the expressions for x itself and as an int, a long and a ulong. What
 * is left out takes the int, and the function's return wraps it. */
#define TO_EACH(x, as_int, as_long, as_ulong) \
    { \
        [NNINFER_FLOAT32] = (x), [NNINFER_INT64] = (as_long), [NNINFER_INT32] = (as_int), \
        [NNINFER_BOOL] = x " != 0", \
        [NNINFER_FLOAT16] = "nn_round_to_half((floatv)((float)" x ")).s0", \
        [NNINFER_BFLOAT16] = "nn_to_bfloat(" x ")", [NNINFER_FLOAT64] = "nn_to_double(" x ")", \
        [NNINFER_UINT32] = (as_long), [NNINFER_UINT64] = (as_ulong), \
        [NNINFER_INT4] = "((" as_int " & 15) ^ 8) - 8", [NNINFER_UINT4] = as_int " & 15", \
        [NNINFER_INT2] = "((" as_int " & 3) ^ 2) - 2", [NNINFER_UINT2] = as_int " & 3" \
    }
#define FROM_REAL(x) \
    TO_EACH(x, "nn_to_int(" x ", nan_is_least)", "nn_to_long(" x ", nan_is_least)", \
            "nn_to_ulong(" x ", nan_is_least)")

/* A kernel holds a float16 as a float. */
static const char *cast_expression(const nninfer_node *node) {
    // NOLINTBEGIN(bugprone-suspicious-missing-comma)
    static const char *const expressions[][NNINFER_UINT2 + 1] = {
        TO_EACH("x", "x", "x", "x"), FROM_REAL("x"), FROM_REAL("nn_from_bfloat(x)"),
        FROM_REAL("nn_from_double(x)"), TO_EACH("(x != 0)", "(x != 0)", "x != 0", "x != 0")};
    // NOLINTEND(bugprone-suspicious-missing-comma)
    nninfer_type from = node->inputs[0]->type, to = node->output->type;
    if (from == NNINFER_FLOAT32 && to == NNINFER_FLOAT16)
        return "nn_round_to_half(x)";
    if (from == NNINFER_FLOAT32 && node->settings[EXACT].number != 0 && !nninfer_type_is_real(to) &&
        nninfer_type_info_of(to)->computed == NNINFER_INT32)
        return "(int)x";
    const char *const *by_result =
        expressions[from == NNINFER_BOOL       ? 4
                    : from == NNINFER_FLOAT64  ? 3
                    : from == NNINFER_BFLOAT16 ? 2
                                               : from == NNINFER_FLOAT32];
    return by_result[by_result[to] ? to : NNINFER_INT32];
}

/* Core converts a result to the output's type. */
static double cast_real(const nninfer_node *node, const double *x) {
    bool to_integer =
        !nninfer_type_is_real(node->output->type) && node->output->type != NNINFER_BOOL;
    if (isnan(*x) && to_integer && node->settings[NAN_IS_LEAST].number != 0)
        return -INFINITY;
    return node->inputs[0]->data ? *x : (float)*x; /* a kernel takes a float64 through float32 */
}

static int64_t cast_integer(const nninfer_node *node, const int64_t *x) { return *x; }

static nninfer_size cast_sizes(const nninfer_node *node, const nninfer_size *x) {
    if (node->output->type == NNINFER_BOOL)
        return NUMBER(!nninfer_size_equal(*x, NUMBER(0)));
    bool may_wrap = node->output->type != NNINFER_INT64 && node->output->type != NNINFER_INT32;
    return may_wrap ? NUMBER(nninfer_size_fix(*x)) : *x;
}

/* A cast is idle if it keeps the type, or if it changes no value and another follows. */
static const nninfer_value *drop_idle_cast(nninfer_graph *graph, const nninfer_node *node) {
    if (!is_a(node, "cast"))
        return NULL;
    const nninfer_value *x = node->inputs[0];
    if (x->type == node->output->type)
        return x;
    const nninfer_value *source = made_by(x, "cast") ? x->producer->inputs[0] : NULL;
    if (!source)
        return NULL;
    bool widens = nninfer_type_info_of(source->type)->computed == x->type &&
                  nninfer_type_size(source->type) < nninfer_type_size(x->type);
    /* Before an integer it stays, to say what range that has. */
    bool exact = x->producer->settings[EXACT].number != 0 &&
                 (nninfer_type_is_real(node->output->type) || source->type == node->output->type);
    if (!widens && !exact)
        return NULL;
    if (source->type == node->output->type)
        return source;
    return nninfer_add_node(graph, "cast", &source, 1, node->settings);
}

/* The exact cast of a float32 that `value` widens again, or NULL. */
static const nninfer_node *exact_cast_under(const nninfer_value *value) {
    const nninfer_node *wide = made_by(value, "cast");
    const nninfer_node *narrow = wide ? made_by(wide->inputs[0], "cast") : NULL;
    return narrow && narrow->settings[EXACT].number != 0 &&
                   narrow->inputs[0]->type == NNINFER_FLOAT32 &&
                   nninfer_type_info_of(narrow->output->type)->computed == value->type
               ? narrow
               : NULL;
}

/* Quantised numbers are sliced, joined and shuffled as the floats that they were. Their cast then
 * meets the one before the next layer, and both go. */
static const nninfer_value *sink_exact_cast(nninfer_graph *graph, const nninfer_node *node) {
    enum { MAX_INPUTS = 32 };
    if (!is_a(node, node->type->name) || node->input_count > MAX_INPUTS)
        return NULL;
    size_t copied = node->type->view ? 1 : node->type->copied_inputs;
    const nninfer_value *inputs[MAX_INPUTS];
    const nninfer_node *first = NULL;
    for (size_t i = 0; i < node->input_count; i++) {
        const nninfer_node *cast = i < copied ? exact_cast_under(node->inputs[i]) : NULL;
        first = i ? first : cast;
        if (!first || (i < copied && (!cast || cast->output->type != first->output->type)))
            return NULL;
        inputs[i] = cast ? cast->inputs[0] : node->inputs[i];
    }
    if (!first)
        return NULL;
    const nninfer_value *moved =
        nninfer_add_node(graph, node->type->name, inputs, node->input_count, node->settings);
    return add_cast(graph, as_integers(graph, moved, first->output->type), node->output->type);
}

/* Through a type of each kind. The first steps round, and the later ones wrap. */
static const nninfer_value *sample_cast(nninfer_graph *graph, const nninfer_value *x) {
    static const nninfer_type route[] = {
        NNINFER_FLOAT64, NNINFER_FLOAT16, NNINFER_BFLOAT16, NNINFER_UINT64, NNINFER_UINT32,
        NNINFER_INT16,   NNINFER_UINT8,   NNINFER_FLOAT16,  NNINFER_INT4,   NNINFER_INT32};
    for (size_t i = 0; i < sizeof route / sizeof *route; i++)
        x = add_cast(graph, x, route[i]);
    return x;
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
    .help = "Converts to another type. A real is truncated and saturated, and NaN becomes 0; "
            "narrow integers wrap",
    .attributes =
        (const nninfer_attribute[]){
            {"to", NNINFER_ATTRIBUTE_CHOICE, "the type of the result", .required = true,
             .choices =
                 (const char *const[]){"float32", "int64", "int32", "bool", "float16", "bfloat16",
                                       "float64", "int8", "uint8", "int16", "uint16", "uint32",
                                       "uint64", "int4", "uint4", "int2", "uint2", NULL}},
            {"nan_is_least", NNINFER_ATTRIBUTE_BOOL, "NaN becomes the least integer instead"},
            {"exact", NNINFER_ATTRIBUTE_BOOL, "a promise that the type holds every value as it is"},
            {0},
        },
    .infer = infer_cast,
    .map = {.choose_expression = cast_expression,
            .library = cast_cl,
            .operations = 2,
            .evaluate = cast_real,
            .evaluate_integers = cast_integer,
            .evaluate_sizes = cast_sizes},
    .rewrites = NNINFER_REWRITES({"drop_cast", drop_idle_cast, NNINFER_PHASE_SIMPLIFY},
                                 {"sink_cast", sink_exact_cast, NNINFER_PHASE_SIMPLIFY}),
    .sample = sample_cast,
    .takes_types = NNINFER_ALL_TYPES,
    .converts = true,
    .onnx = NNINFER_ONNX({"Cast", map_cast}, {"CastLike", map_cast_like, .inputs = 2}),
};

const nninfer_layer_type *const cast_layers[] = {&cast_type, &quantize_type, &dequantize_type,
                                                 NULL};
