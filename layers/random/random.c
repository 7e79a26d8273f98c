/* Random numbers. The generator is counter-based, with SplitMix64's hash, so it keeps no state, and
 * every device, plan and slice draws the same. */
#include "layers/common/axes.h"
#include "layers/random/random.cl.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { DISTRIBUTION, SEED, STREAM };
enum { UNIFORM, NORMAL };

static const uint64_t GOLDEN = 0x9E3779B97F4A7C15U;

static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

static uint64_t key_of(const nninfer_node *node) {
    return mix(((uint64_t)node->settings[SEED].number << 32) +
               (uint64_t)node->settings[STREAM].number + GOLDEN);
}

/* A position is the sum of its coordinates times these, so it does not depend on the capacity. */
static uint64_t stride_of(const nninfer_shape *shape, int axis) {
    return mix((uint64_t)(shape->rank - axis) * GOLDEN) | 1;
}

static void draw(const nninfer_node *node, uint64_t row_number, void *output) {
    const nninfer_shape *shape = &node->output->shape;
    uint64_t row_key = mix(key_of(node) + row_number * GOLDEN), strides[NNINFER_MAX_RANK] = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        strides[axis] = stride_of(shape, axis);
    for (int64_t i = 0; i < node->output->count; i++) {
        uint64_t position = 0;
        int64_t rest = i;
        for (int axis = shape->rank - 1; axis >= 0; rest /= shape->dims[axis--])
            position += (uint64_t)(rest % shape->dims[axis]) * strides[axis];
        uint64_t bits = mix(row_key + position);
        double first = (double)(bits >> 40) * 0x1p-24, second = ((uint32_t)bits >> 8) * 0x1p-24;
        ((float *)output)[i] = (float)(node->settings[DISTRIBUTION].number == NORMAL
                                           ? sqrt(-2 * log(1 - first)) * cos(2 * M_PI * second)
                                           : first);
    }
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    draw(node, 0, output);
    return NNINFER_OK;
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    *type = NNINFER_FLOAT32;
    return NNINFER_OK;
}

static int same_axis(const nninfer_node *node, size_t input, int axis) { return axis; }

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    nninfer_plan_elements(tile, node->output->count,
                          node->settings[DISTRIBUTION].number == NORMAL ? 120 : 30, 0, plan);
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    const nninfer_shape *shape = &node->output->shape;
    char terms[96 * NNINFER_MAX_RANK] = "";
    for (int axis = 0, used = 0; axis < shape->rank; axis++)
        used += snprintf(terms + used, sizeof terms - (size_t)used,
                         " + (uint)(i) / %" PRId64 "u %% %" PRId64 "u * %" PRIu64 "ul",
                         nninfer_shape_span(shape, axis + 1, shape->rank), shape->dims[axis],
                         stride_of(shape, axis));
    nninfer_define(macros, "POSITION(i)", "(0%s)", terms);
    nninfer_define(macros, "KEY", "%" PRIu64 "ul", key_of(node));
    nninfer_define(macros, "GOLDEN", "%" PRIu64 "ul", GOLDEN);
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    return nninfer_add_node(
        graph, "random", &x, 1,
        NNINFER_SETTINGS({"distribution", (double)(nninfer_width(x) % 3 != 1)}, {"seed", 7}));
}

/* ---- ONNX ---- */

static const nninfer_value *add_noise(nninfer_onnx_node *node, const nninfer_value *like,
                                      int distribution) {
    float given = nninfer_onnx_float(node, "seed", 0);
    uint32_t seed = 0;
    memcpy(&seed, &given, sizeof seed);
    return nninfer_add_node(node->graph, "random", &like, 1,
                            NNINFER_SETTINGS({"distribution", distribution},
                                             {"seed", (double)(mix(seed) >> 33)},
                                             {"stream", (double)node->earlier_draws}));
}

static const nninfer_value *as_asked(nninfer_onnx_node *node, const nninfer_value *x,
                                     nninfer_type preset) {
    return add_cast(node->graph, x, nninfer_onnx_type(node, "dtype", preset));
}

static const nninfer_value *add_zeros(nninfer_graph *graph, const open_shape *shape) {
    return add_shaped(graph, "expand", add_zero(graph, NNINFER_BOOL), shape);
}

static const nninfer_value *map_random(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    bool normal = strstr(node->op->name, "Normal"), like = strstr(node->op->name, "Like");
    open_shape shape = {0};
    nninfer_onnx_size_list sizes = nninfer_onnx_sizes(node, like ? NULL : "shape", -1);
    if (sizes.length > NNINFER_MAX_RANK)
        return nninfer_onnx_unsupported(node, "more than %d axes", NNINFER_MAX_RANK);
    for (; (size_t)shape.rank < sizes.length; shape.rank++)
        shape.of[shape.rank] = sizes.items[shape.rank];
    float shift = nninfer_onnx_float(node, normal ? "mean" : "low", 0);
    float scale =
        normal ? nninfer_onnx_float(node, "scale", 1) : nninfer_onnx_float(node, "high", 1) - shift;
    const nninfer_value *x =
        add_noise(node, like ? node->inputs[0] : add_zeros(graph, &shape), normal);
    x = scale == 1 ? x : add_binary(graph, "mul", x, nninfer_add_scalar(graph, scale));
    x = shift == 0 ? x : add_binary(graph, "add", x, nninfer_add_scalar(graph, shift));
    return as_asked(node, x, NNINFER_FLOAT32);
}

static const nninfer_value *map_bernoulli(nninfer_onnx_node *node) {
    const nninfer_value *chances = node->inputs[0];
    return as_asked(node,
                    add_binary(node->graph, "less", add_noise(node, chances, UNIFORM), chances),
                    chances->type);
}

/* The class whose logit is largest once Gumbel noise is added. */
static const nninfer_value *map_multinomial(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *logits = node->inputs[0];
    if (logits->shape.rank != 2)
        return nninfer_graph_fail(graph, "it needs [batch, classes]");
    open_shape shape = {3,
                        {nninfer_size_of(logits, 0),
                         {nninfer_onnx_int(node, "sample_size", 1)},
                         open_width(logits)}};
    const nninfer_value *x = add_noise(node, add_zeros(graph, &shape), UNIFORM);
    x = add_unary(graph, "log", add_unary(graph, "neg", add_unary(graph, "log", x)));
    x = add_binary(graph, "sub", add_merged(graph, logits, 1, 1), x);
    return as_asked(node, add_unary(graph, "argmax", x), NNINFER_INT32);
}

static const nninfer_layer_type random_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "random",
    .help = "Random numbers in the shape of the input, drawn anew for every row",
    .attributes =
        (const nninfer_attribute[]){
            {"distribution", NNINFER_ATTRIBUTE_CHOICE, "even over [0, 1), or the standard normal",
             .choices = (const char *const[]){"uniform", "normal", NULL}},
            {"seed", NNINFER_ATTRIBUTE_INT, "another seed gives other numbers", .max = INT32_MAX},
            {"stream", NNINFER_ATTRIBUTE_INT, "sets apart layers of one seed", .max = INT32_MAX},
            {0},
        },
    .infer = infer,
    .infer_sizes = other_sizes_are_fixed,
    .stages = (const nninfer_stage *const[]){&(const nninfer_stage){.name = "random",
                                                                    .source = random_cl,
                                                                    .plan = plan,
                                                                    .define = define},
                                             NULL},
    .reference = reference,
    .draw = draw,
    .pass_axis = same_axis,
    .sample = sample,
    .onnx = NNINFER_ONNX(
        {"RandomNormal", map_random, .no_inputs = true, .since = 1},
        {"RandomUniform", map_random, .no_inputs = true, .since = 1},
        {"RandomNormalLike", map_random, .since = 1}, {"RandomUniformLike", map_random, .since = 1},
        {"Bernoulli", map_bernoulli, .since = 15}, {"Multinomial", map_multinomial}),
};

const nninfer_layer_type *const random_layers[] = {&random_type, NULL};
