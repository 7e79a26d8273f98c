/* The k largest or smallest along an axis, in order, and where they were. */
#include "layers/common/nodes.h"
#include "layers/reduce/reduce.h"
#include "layers/reduce/top_k.cl.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { K, AXIS, LARGEST };
enum { VALUES, INDICES };

static int axis_of(const nninfer_node *node) {
    int axis = (int)node->settings[AXIS].number;
    return axis < 0 ? axis + node->inputs[0]->shape.rank : axis;
}

static int64_t k_of(const nninfer_node *node) { return (int64_t)node->settings[K].number; }

static int64_t terms_of(const nninfer_node *node) {
    return node->inputs[0]->shape.dims[axis_of(node)];
}

/* Between neighbours along the axis. */
static int64_t step_of(const nninfer_node *node) {
    const nninfer_shape *shape = &node->inputs[0]->shape;
    return nninfer_shape_span(shape, axis_of(node) + 1, shape->rank);
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *types, nninfer_shape *shapes) {
    int axis = 0;
    nninfer_status status =
        nninfer_resolve_axis(shapes, (int64_t)node->settings[AXIS].number, &axis);
    if (status || refuse_uint64(node))
        return NNINFER_ERROR_MODEL;
    if (k_of(node) > terms_of(node))
        return nninfer_fail(NNINFER_ERROR_MODEL, "top_k cannot take %" PRId64 " of %" PRId64,
                            k_of(node), terms_of(node));
    shapes[VALUES].dims[axis] = shapes[INDICES].dims[axis] = k_of(node);
    types[INDICES] = NNINFER_INT64;
    return infer_numbers(node, types, shapes);
}

/* ---- The reference ---- */

typedef struct {
    int64_t key, index;
} entry;

/* An integer that grows as the element does. NaN is above every number, and -0 equals 0. */
static int64_t key_of(nninfer_type type, const void *data, int64_t at) {
    if (type != NNINFER_FLOAT32)
        return nninfer_get_integer(type, data, at);
    float x = ((const float *)data)[at], size = fabsf(x);
    int32_t bits = 0;
    memcpy(&bits, &size, sizeof bits);
    return isnan(x) ? INT64_MAX : x < 0 ? -bits : bits;
}

static int compare_entries(const void *first, const void *second) {
    const entry *a = first, *b = second;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs,
                                void *const *outputs) {
    nninfer_type type = node->output->type;
    int64_t terms = terms_of(node), step = step_of(node), k = k_of(node);
    size_t size = nninfer_type_size(type);
    entry *entries = malloc((size_t)terms * sizeof *entries);
    if (!entries)
        return nninfer_fail(NNINFER_ERROR_MEMORY, "out of memory");
    for (int64_t line = 0; line < node->output->count / k; line++) {
        int64_t from = line / step * step * terms + line % step;
        for (int64_t i = 0; i < terms; i++) {
            int64_t key = key_of(type, inputs[0], from + i * step);
            entries[i] = (entry){node->settings[LARGEST].number != 0 ? ~key : key, i};
        }
        qsort(entries, (size_t)terms, sizeof *entries, compare_entries);
        for (int64_t i = 0; i < k; i++) {
            int64_t to = (line / step * k + i) * step + line % step;
            memcpy((char *)outputs[VALUES] + to * size,
                   (const char *)inputs[0] + (from + entries[i].index * step) * size, size);
            ((int64_t *)outputs[INDICES])[to] = entries[i].index;
        }
    }
    free(entries);
    return NNINFER_OK;
}

/* ---- Stages ---- */

enum { HEAP }; /* the knob: the entries of an item's heap, or 0 for ranks */

static const char *plan_heap(const nninfer_node *node, const nninfer_tile *tile, int variant,
                             nninfer_stage_plan *plan) {
    int64_t heap = nninfer_min(k_of(node), tile->target->cooperative ? 16 : 256);
    double terms = (double)terms_of(node), passes = (double)nninfer_ceil_div(k_of(node), heap);
    /* Of terms in no order, about this many enter the heap. */
    double entered = (double)heap * (1 + log(terms / (double)heap));
    nninfer_plan_elements(tile, node->output->count / k_of(node),
                          passes * (6 * terms + 16 * entered * log2((double)heap + 1)),
                          passes * terms, plan);
    plan->knobs[HEAP] = heap;
    return NULL;
}

/* Costed for sorted terms, which are its worst case. */
static const char *plan_ranks(const nninfer_node *node, const nninfer_tile *tile, int variant,
                              nninfer_stage_plan *plan) {
    double compared = (double)(terms_of(node) + k_of(node)) / 2;
    nninfer_plan_elements(tile, node->inputs[0]->count, 4 * compared, 1, plan);
    plan->waits *= 1 + compared / 64;
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    nninfer_define_int(macros, "TERMS", terms_of(node));
    nninfer_define_int(macros, "STEP", step_of(node));
}

static int pass_axis(const nninfer_node *node, size_t input, int axis) {
    return axis == axis_of(node) ? -1 : axis;
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    int64_t width = nninfer_width(x);
    int axis = width % 3 == 2 ? 0 : x->shape.rank - 1;
    if (width % 4 == 1) /* for ties */
        x = add_unary(graph, "round", x);
    if (!x)
        return NULL;
    int64_t k = nninfer_ceil_div(x->shape.dims[axis], width % 2 ? 3 : 1);
    return nninfer_add_node(
        graph, "top_k", &x, 1,
        NNINFER_SETTINGS({"k", (double)k}, {"axis", axis}, {"largest", width % 5 != 2}));
}

static const nninfer_value *map_top_k(nninfer_onnx_node *node) {
    int64_t k = nninfer_onnx_int(node, "k", -1);
    if (node->opset >= 10) {
        nninfer_onnx_list given = nninfer_onnx_ints(node, NULL, 1);
        k = given.length == 1 ? given.items[0] : -1;
    }
    if (k < 0)
        return nninfer_graph_fail(node->graph, "it takes one k, of 0 or more");
    nninfer_onnx_has(node, "sorted"); /* any order will do without it */
    const nninfer_value *values = nninfer_add_node(
        node->graph, "top_k", node->inputs, 1,
        NNINFER_SETTINGS({"k", (double)k}, {"axis", (double)nninfer_onnx_int(node, "axis", -1)},
                         {"largest", nninfer_onnx_int(node, "largest", 1) != 0}));
    nninfer_onnx_set_output(node, INDICES, nninfer_output_of(values, INDICES));
    return values;
}

const nninfer_layer_type top_k_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "top_k",
    .help = "The k largest along an axis, in order, and their positions",
    .attributes =
        (const nninfer_attribute[]){
            {"k", NNINFER_ATTRIBUTE_INT, "how many to take", .required = true, .max = 0x1p30},
            {"axis", NNINFER_ATTRIBUTE_INT, "the axis to search", .preset = -1,
             .min = -NNINFER_MAX_RANK, .max = NNINFER_MAX_RANK - 1},
            {"largest", NNINFER_ATTRIBUTE_BOOL, "or else the smallest", .preset = 1},
            {0},
        },
    .results =
        (const nninfer_result[]){
            {"values", "the best first; NaN is larger than any number"},
            {"indices", "their positions, as int64; the lower first among equals"},
            {0},
        },
    TAKES_UINT64,
    .infer = infer,
    .infer_sizes = other_sizes_are_fixed,
    .stages =
        (const nninfer_stage *const[]){
            &(const nninfer_stage){"heap", top_k_cl, .knobs = {"HEAP"}, .plan = plan_heap,
                                   .define = define},
            &(const nninfer_stage){"ranks", top_k_cl, .knobs = {"HEAP"}, .plan = plan_ranks,
                                   .define = define, .groups = NNINFER_GROUPS_COOPERATIVE},
            NULL,
        },
    .reference_results = reference,
    .pass_axis = pass_axis,
    .onnx = NNINFER_ONNX({"TopK", map_top_k}),
    .sample = sample,
};
