/* ONNX's operators for signals: transforms, windows and the mel scale. */
#include "layers/common/axes.h"
#include "layers/signal/fourier.h"

#include <math.h>

enum { MAX_LENGTH = 1 << 28 };

/* An input of one integer. */
static int64_t integer_at(nninfer_onnx_node *node, int input, int64_t preset) {
    nninfer_onnx_list list = nninfer_onnx_ints(node, NULL, input);
    if (list.items && list.length != 1)
        nninfer_graph_fail(node->graph, "its input %d must be one integer", input);
    return list.items && list.length == 1 ? list.items[0] : preset;
}

/* ---- Transforms ---- */

/* Exchanges `axis` and the last but one. */
static const nninfer_value *swap_axis(nninfer_graph *graph, const nninfer_value *x, int rank,
                                      int axis) {
    char order[] = "01234567";
    order[rank] = '\0';
    order[rank - 2] = (char)('0' + axis);
    order[axis] = (char)('0' + rank - 2);
    return axis == rank - 2 ? x : add_permuted(graph, x, order);
}

static const nninfer_value *map_dft(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0];
    int rank = x->shape.rank;
    int axis = nninfer_onnx_axis(
        node, rank, node->opset < 20 ? nninfer_onnx_int(node, "axis", 1) : integer_at(node, 2, -2));
    fourier transform = {.inverse = nninfer_onnx_int(node, "inverse", 0),
                         .onesided = nninfer_onnx_int(node, "onesided", 0)};
    if (axis >= rank - 1)
        return nninfer_graph_fail(graph, "the last axis is for a number's parts");
    int64_t given = nninfer_onnx_input(node, 1) ? 0 : nninfer_size_fix(nninfer_size_of(x, axis));
    transform.length =
        integer_at(node, 1, transform.inverse && transform.onesided ? 2 * (given - 1) : given);
    return swap_axis(graph, fourier_add(graph, swap_axis(graph, x, rank, axis), transform), rank,
                     axis);
}

static const nninfer_value *map_stft(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0], *window = nninfer_onnx_input(node, 2);
    if (x->shape.rank == 2) /* as PyTorch's older exporter writes it */
        x = add_merged(graph, x, 2, 2);
    if (!x || x->shape.rank != 3 || (window && window->shape.rank != 1))
        return nninfer_graph_fail(graph,
                                  "it needs [batch, samples, 1 or 2], and a window of one axis");
    nninfer_size samples = nninfer_size_of(x, 1);
    int64_t step = integer_at(node, 1, 1);
    int64_t length = nninfer_onnx_input(node, 3)
                         ? integer_at(node, 3, 1)
                         : nninfer_size_fix(window ? open_width(window) : samples);
    fourier transform = {length, .onesided = nninfer_onnx_int(node, "onesided", 1)};
    if (step < 1 || step > MAX_LENGTH || length < 1 || (window && window->count != length) ||
        nninfer_size_less(samples, NUMBER(length)))
        return nninfer_graph_fail(graph, "its frames do not suit its signal or its window");
    nninfer_size frames = size_plus(nninfer_size_div(size_plus(samples, -length), NUMBER(step)), 1);
    const nninfer_value *places =
        add_binary(graph, "add", add_ramp(graph, &(open_shape){2, {frames, {1}}}, step),
                   add_ramp(graph, &(open_shape){1, {{length}}}, 1));
    x = nninfer_add_node(graph, "gather", NNINFER_INPUTS(x, places), NNINFER_SETTINGS({"axis", 1}));
    if (window)
        x = add_binary(graph, "mul", x, add_merged(graph, window, 1, 1));
    return fourier_add(graph, x, transform);
}

/* ---- Constants ---- */

static const nninfer_value *as_asked(nninfer_onnx_node *node, const nninfer_value *x) {
    return add_cast(node->graph, x, nninfer_onnx_type(node, "output_datatype", NNINFER_FLOAT32));
}

/* a - b cos(t) + c cos(2 t) */
static const nninfer_value *add_window(nninfer_onnx_node *node, double a, double b, double c) {
    int64_t size = integer_at(node, 0, 1);
    double period = (double)size - !nninfer_onnx_int(node, "periodic", 1);
    void *data = NULL;
    const nninfer_value *window =
        nninfer_add_blank(node->graph, NNINFER_FLOAT32, &(nninfer_shape){1, {size}}, &data);
    for (int64_t i = 0; window && i < size; i++) {
        double angle = 2 * M_PI * (double)i / period;
        ((float *)data)[i] = (float)(a - b * cos(angle) + c * cos(2 * angle));
    }
    return as_asked(node, window);
}

static const nninfer_value *map_hann(nninfer_onnx_node *node) {
    return add_window(node, 0.5, 0.5, 0);
}

static const nninfer_value *map_hamming(nninfer_onnx_node *node) {
    if (node->opset < 29)
        return add_window(node, 25.0 / 46, 21.0 / 46, 0);
    return add_window(node, nninfer_onnx_float(node, "alpha", 0.54F),
                      nninfer_onnx_float(node, "beta", 0.46F), 0);
}

static const nninfer_value *map_blackman(nninfer_onnx_node *node) {
    return add_window(node, 0.42, 0.5, 0.08);
}

/* The mel scale, but for a factor. */
static double mel_at(nninfer_onnx_node *node, size_t input) {
    const nninfer_value *hertz = nninfer_read_back(node->graph, node->inputs[input], 0);
    return hertz && hertz->count == 1
               ? log1p(nninfer_get_real(hertz->type, nninfer_fix_constant(hertz), 0) / 700)
               : NAN;
}

static const nninfer_value *map_mel(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    int64_t bands = integer_at(node, 0, 1), length = integer_at(node, 1, 1), bins = length / 2 + 1;
    double rate = (double)integer_at(node, 2, 1), low = mel_at(node, 3), high = mel_at(node, 4);
    if (length < 1 || length > MAX_LENGTH || !(rate > 0 && low >= 0 && high >= low))
        return nninfer_graph_fail(graph, "its length, rate or edges are out of range");
    void *data = NULL;
    const nninfer_value *matrix =
        nninfer_add_blank(graph, NNINFER_FLOAT32, &(nninfer_shape){2, {bins, bands}}, &data);
    for (int64_t band = 0; matrix && band < bands; band++) {
        double edges[3]; /* of its triangle */
        for (int i = 0; i < 3; i++) {
            double mel = low + (high - low) / (double)(bands + 2) * (double)(band + i);
            edges[i] = floor((double)(length + 1) * 700 * expm1(mel) / rate);
        }
        if (!(edges[2] <= (double)bins && edges[1] < (double)bins))
            return nninfer_graph_fail(graph, "its upper edge is past the last bin");
        for (int64_t bin = (int64_t)edges[0]; (double)bin < fmax(edges[2], edges[1] + 1); bin++) {
            double foot = (double)bin < edges[1] ? edges[0] : edges[2];
            ((float *)data)[bin * bands + band] =
                (double)bin == edges[1] ? 1 : (float)(((double)bin - foot) / (edges[1] - foot));
        }
    }
    return as_asked(node, matrix);
}

#define LENGTHS "a length's prime factors are at most 4,096"

static const nninfer_layer_type rules = {
    .size = sizeof(nninfer_layer_type),
    .name = "signal",
    .onnx = NNINFER_ONNX({"DFT", map_dft, .since = 17, .note = LENGTHS},
                         {"STFT", map_stft, .inputs = 2, .since = 17, .note = LENGTHS},
                         {"HannWindow", map_hann, .since = 17},
                         {"HammingWindow", map_hamming, .since = 17},
                         {"BlackmanWindow", map_blackman, .since = 17},
                         {"MelWeightMatrix", map_mel, .inputs = 5, .since = 17}),
};

const nninfer_layer_type *const signal_layers[] = {&rules, NULL};
