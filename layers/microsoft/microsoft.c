/* The fused operators that ONNX Runtime's optimiser leaves in published files. They are taken apart
 * again, since the planner fuses for itself. */
#include "layers/common/axes.h"
#include "layers/dense/dense.h"
#include "layers/microsoft/attention.h"
#include "layers/quantized/linear.h"
#include "layers/shape/reshape.h"

/* ---- Products with an activation ---- */

static const struct {
    const char *name, *type, *parameters[2];
} activations[] = {
    {"Relu", "relu"},
    {"Tanh", "tanh"},
    {"Sigmoid", "sigmoid"},
    {"Softplus", "softplus"},
    {"Softsign", "softsign"},
    {"HardSwish", "hard_swish"},
    {"Elu", "elu", {"alpha"}},
    {"LeakyRelu", "leaky_relu", {"alpha"}},
    {"ThresholdedRelu", "thresholded_relu", {"alpha"}},
    {"HardSigmoid", "hard_sigmoid", {"alpha", "beta"}},
    {"Selu", "selu", {"alpha", "gamma"}},
    {"Clip", "clip", {"low", "high"}},
};

static const nninfer_value *activate(nninfer_onnx_node *node, const nninfer_value *x,
                                     const double *parameters, int64_t count) {
    nninfer_graph *graph = node->graph;
    const char *name = nninfer_onnx_string(node, "activation", "");
    for (size_t i = 0; i < sizeof activations / sizeof *activations; i++) {
        const char *const *names = activations[i].parameters;
        if (strcmp(name, activations[i].name) != 0)
            continue;
        if (count < (names[0] != NULL) + (names[1] != NULL))
            return nninfer_graph_fail(graph, "its %s lacks a parameter", name);
        return nninfer_add_node(
            graph, activations[i].type, &x, 1,
            NNINFER_SETTINGS({names[0], parameters[0]}, {names[1], parameters[1]}));
    }
    return *name ? nninfer_onnx_unsupported(node, "the activation %s", name) : x;
}

static const nninfer_value *plus_input(nninfer_onnx_node *node, const nninfer_value *x,
                                       size_t index) {
    const nninfer_value *term = nninfer_onnx_input(node, index);
    return term ? add_binary(node->graph, "add", x, term) : x;
}

static const nninfer_value *map_conv(nninfer_onnx_node *node) {
    const nninfer_value *list = nninfer_onnx_constant(node, "activation_params");
    double parameters[2] = {0};
    int64_t count = list ? nninfer_min(list->count, 2) : 0;
    for (int64_t i = 0; i < count; i++)
        parameters[i] = nninfer_get_real(list->type, list->data, i);
    return activate(node, plus_input(node, nninfer_onnx_map_as(node, "Conv", 11, 3), 3), parameters,
                    count);
}

static const nninfer_value *map_gemm(nninfer_onnx_node *node) {
    static const char *const names[] = {"activation_alpha", "activation_beta", "activation_gamma"};
    double parameters[3] = {0};
    int64_t count = 0;
    for (size_t i = 0; i < 3; i++)
        if (nninfer_onnx_has(node, names[i]))
            parameters[count++] = nninfer_onnx_float(node, names[i], 0);
    return activate(node, nninfer_onnx_map_as(node, "Gemm", 13, 3), parameters, count);
}

/* With `batch`, the first axis goes after the others of the stack. */
static const nninfer_value *turned(nninfer_graph *graph, const nninfer_value *x, bool batch,
                                   bool matrices) {
    int rank = x->shape.rank;
    char order[NNINFER_MAX_RANK + 1] = "";
    if (rank < 2 || !(batch || matrices))
        return x;
    for (int axis = 0; axis < rank - 2; axis++)
        order[axis] = (char)('0' + axis + batch);
    order[rank - 2 + matrices] = (char)('0' + (batch ? 0 : rank - 2));
    order[rank - 1 - matrices] = (char)('0' + rank - 1);
    return add_permuted(graph, x, order);
}

static const nninfer_value *map_matmul(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *a =
        turned(graph, node->inputs[0], nninfer_onnx_int(node, "transBatchA", 0),
               nninfer_onnx_int(node, "transA", 0));
    const nninfer_value *b =
        turned(graph, node->inputs[1], nninfer_onnx_int(node, "transBatchB", 0),
               nninfer_onnx_int(node, "transB", 0));
    const nninfer_value *y = dense_add_product(graph, a, b);
    float alpha = nninfer_onnx_float(node, "alpha", 1);
    return alpha == 1 ? y : add_binary(graph, "mul", y, nninfer_add_scalar(graph, alpha));
}

static const nninfer_value *map_gelu(nninfer_onnx_node *node) {
    return nninfer_add_node(node->graph, "gelu",
                            NNINFER_INPUTS(plus_input(node, node->inputs[0], 1)),
                            NNINFER_SETTINGS({"approximate", !strcmp(node->op->name, "FastGelu")}));
}

static const nninfer_value *map_quick_gelu(nninfer_onnx_node *node) {
    return nninfer_add_node(node->graph, "silu", node->inputs, 1,
                            NNINFER_SETTINGS({"alpha", nninfer_onnx_float(node, "alpha", 1.702F)}));
}

/* ---- Norms ---- */

static const nninfer_value *add_norm(nninfer_onnx_node *node, const char *type,
                                     const nninfer_value *x, size_t scale) {
    x = nninfer_add_node(
        node->graph, type, &x, 1,
        NNINFER_SETTINGS({"epsilon", nninfer_onnx_float(node, "epsilon", 1e-12F)}));
    return add_binary(node->graph, "mul", x, nninfer_onnx_input(node, scale));
}

static const nninfer_value *map_simplified_norm(nninfer_onnx_node *node) {
    if (nninfer_onnx_needs(node, 1))
        return nninfer_onnx_unsupported(node, "the output inv_std_var");
    return nninfer_onnx_map_as(node, "RMSNormalization", 23, 2);
}

static const nninfer_value *map_skip_norm(nninfer_onnx_node *node) {
    enum { SKIP = 1, GAMMA, BETA, SUM = 3 };
    bool centred = !strstr(node->op->name, "Simplified");
    /* The bias comes first, so that it joins the dense layer before it. */
    const nninfer_value *sum =
        plus_input(node, plus_input(node, node->inputs[0], BETA + centred), SKIP);
    nninfer_onnx_set_output(node, SUM, sum);
    const nninfer_value *y = add_norm(node, centred ? "layer_norm" : "rms_norm", sum, GAMMA);
    return centred ? plus_input(node, y, BETA) : y;
}

static const nninfer_value *map_embed_norm(nninfer_onnx_node *node) {
    enum { IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, GAMMA, BETA, MASK, POSITION_IDS };
    nninfer_graph *graph = node->graph;
    const nninfer_value *in[POSITION_IDS + 1];
    for (size_t i = 0; i <= POSITION_IDS; i++)
        in[i] = nninfer_onnx_input(node, i);
    (void)nninfer_onnx_has(node, "mask_index_type");
    if (in[IDS]->shape.rank != 2 || !in[POSITIONS])
        return nninfer_graph_fail(graph,
                                  "it needs [batch, positions] of ids, and their embeddings");
    const nninfer_value *places =
        in[POSITION_IDS] ? add_binary(graph, "gather", in[POSITIONS], in[POSITION_IDS])
                         : add_open_part(graph, in[POSITIONS], 0, NUMBER(0), open_width(in[IDS]));
    const nninfer_value *sum =
        add_binary(graph, "add", add_binary(graph, "gather", in[WORDS], in[IDS]), places);
    if (in[SEGMENT_IDS])
        sum = add_binary(graph, "add", sum,
                         add_binary(graph, "gather", in[SEGMENTS], in[SEGMENT_IDS]));
    if (nninfer_onnx_needs(node, 1)) {
        const nninfer_value *flags =
            in[MASK] ? in[MASK] : add_binary(graph, "mul", in[IDS], add_zero(graph, in[IDS]->type));
        nninfer_onnx_set_output(
            node, 1,
            nninfer_add_node(graph, "reduce_sum", &flags, 1,
                             NNINFER_SETTINGS({"axes", .list = (const int64_t[]){1}, .length = 1},
                                              {"keepdims", 0})));
    }
    nninfer_onnx_set_output(node, 2, sum);
    return plus_input(node, add_norm(node, "layer_norm", sum, GAMMA), BETA);
}

/* ---- Their quantised forms ---- */

/* Input `index`, with the scale and zero point at two others. NULL if it is left out. */
static const nninfer_value *real_at(nninfer_onnx_node *node, size_t index, size_t scale,
                                    size_t zero_point) {
    const nninfer_value *x = nninfer_onnx_input(node, index);
    quantization how = {nninfer_onnx_input(node, scale), nninfer_onnx_input(node, zero_point), -1};
    return x ? dequantized(node->graph, x, how) : NULL;
}

static const nninfer_value *map_with(nninfer_onnx_node *node,
                                     const nninfer_value *(*map)(nninfer_onnx_node *node),
                                     const nninfer_value *const *inputs, size_t count) {
    nninfer_onnx_node own = *node;
    node->inputs = inputs;
    node->input_count = count;
    const nninfer_value *y = inputs[0] ? map(node) : NULL;
    *node = own;
    return y;
}

static const nninfer_value *map_quantized_attention(nninfer_onnx_node *node) {
    const nninfer_value *x = real_at(node, 0, 3, 6), *weights = real_at(node, 1, 4, 7);
    return map_with(node, microsoft_map_attention,
                    NNINFER_INPUTS(weights ? x : NULL, weights, node->inputs[2],
                                   nninfer_onnx_input(node, 5), nninfer_onnx_input(node, 8)));
}

static const nninfer_value *map_quantized_embed_norm(nninfer_onnx_node *node) {
    enum { WORDS = 2, MASK = 7, SCALES, ZERO_POINTS = 13 };
    const nninfer_value *inputs[MASK + 1];
    for (size_t i = 0; i <= MASK; i++)
        inputs[i] = i < WORDS || i == MASK
                        ? nninfer_onnx_input(node, i)
                        : real_at(node, i, SCALES + i - WORDS, ZERO_POINTS + i - WORDS);
    return map_with(node, map_embed_norm, inputs, MASK + 1);
}

/* Its weights are [directions, inputs, gates], with a scale for each direction, or each gate too.
 */
static const nninfer_value *lstm_weight(nninfer_onnx_node *node, size_t index, size_t scale) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *w = node->inputs[index];
    quantization how = quantization_at(node, scale, 0);
    if (w->shape.rank != 3 || !how.scale || !how.zero_point)
        return nninfer_graph_fail(graph, "its weights need three axes, scales and zero points");
    const nninfer_shape by_gate = {3, {w->shape.dims[0], 1, -1}};
    how.scale = add_reshape(graph, how.scale, &by_gate);
    how.zero_point = add_reshape(graph, how.zero_point, &by_gate);
    return add_permuted(graph, dequantized(graph, w, how), "021");
}

static const nninfer_value *map_lstm(nninfer_onnx_node *node) {
    return nninfer_onnx_map_as(node, "LSTM", 13, node->input_count);
}

static const nninfer_value *map_quantized_lstm(nninfer_onnx_node *node) {
    enum { W = 1, R, W_SCALE = 8, R_SCALE = 10 };
    const nninfer_value *inputs[W_SCALE];
    for (size_t i = 0; i < W_SCALE; i++)
        inputs[i] = nninfer_onnx_input(node, i);
    inputs[W] = lstm_weight(node, W, W_SCALE);
    inputs[R] = lstm_weight(node, R, R_SCALE);
    return inputs[W] && inputs[R] ? map_with(node, map_lstm, inputs, W_SCALE) : NULL;
}

#define TAKES_BYTES \
    .takes_types = (NNINFER_TYPE_BIT(NNINFER_INT8) | NNINFER_TYPE_BIT(NNINFER_UINT8))

static const nninfer_onnx_operator operators[] = {
    {"FusedConv", map_conv, .inputs = 2, MICROSOFT, .note = "as Conv"},
    {"FusedGemm", map_gemm, .inputs = 2, MICROSOFT},
    {"FusedMatMul", map_matmul, .inputs = 2, MICROSOFT},
    {"TransposeMatMul", map_matmul, .inputs = 2, MICROSOFT},
    {"Gelu", map_gelu, MICROSOFT},
    {"BiasGelu", map_gelu, .inputs = 2, MICROSOFT},
    {"FastGelu", map_gelu, MICROSOFT},
    {"QuickGelu", map_quick_gelu, MICROSOFT},
    {"SimplifiedLayerNormalization", map_simplified_norm, .inputs = 2, .since = 1,
     .note = "ONNX Runtime's own; no statistics"},
    {"SkipLayerNormalization", map_skip_norm, .inputs = 3, MICROSOFT, .note = "no statistics"},
    {"SkipSimplifiedLayerNormalization", map_skip_norm, .inputs = 3, MICROSOFT,
     .note = "no statistics"},
    {"EmbedLayerNormalization", map_embed_norm, MICROSOFT},
    {"Attention", microsoft_map_attention, .inputs = 2, MICROSOFT,
     .note = "no rotation, shared buffer, or mask of starts or of four axes"},
    {"MultiHeadAttention", microsoft_map_multi_head, MICROSOFT,
     .note = "no packed inputs, shared buffer, mask of starts, or scores as an output"},
    {"GroupQueryAttention", microsoft_map_group_query, MICROSOFT,
     .note = "no smooth softmax, sinks, norms, quantised cache, or scores as an output"},
    {"RotaryEmbedding", microsoft_map_rotary, .inputs = 4, MICROSOFT,
     .note = "no packed batches or scale"},
    {"QAttention", map_quantized_attention, .inputs = 5, MICROSOFT, TAKES_BYTES,
     .note = "as Attention"},
    {"QEmbedLayerNormalization", map_quantized_embed_norm, MICROSOFT, TAKES_BYTES},
    {"DynamicQuantizeLSTM", map_quantized_lstm, .inputs = 3, MICROSOFT, TAKES_BYTES,
     .note = "its input and state stay float32"},
    {0},
};

static const nninfer_layer_type rules = {
    .size = sizeof(nninfer_layer_type), .name = "microsoft", .onnx = operators};

const nninfer_layer_type *const microsoft_layers[] = {&rules, NULL};
