/* Which slices along an axis are equal, and ONNX's Unique from that. */
#include "layers/common/unsigned.h"
#include "layers/select/distinct.cl.h"
#include "layers/select/select.h"

enum { AXIS, SORTED };
enum { FIRSTS, PLACES, COUNTS };

static int axis_of(const nninfer_node *node) {
    int axis = (int)node->settings[AXIS].number;
    return axis < 0 ? axis + node->inputs[0]->shape.rank : axis;
}

static int64_t step_of(const nninfer_node *node) {
    const nninfer_shape *shape = &node->inputs[0]->shape;
    return nninfer_shape_span(shape, axis_of(node) + 1, shape->rank);
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *types, nninfer_shape *shapes) {
    const nninfer_value *x = node->inputs[0];
    int axis = 0;
    if (nninfer_resolve_axis(&x->shape, (int64_t)node->settings[AXIS].number, &axis))
        return NNINFER_ERROR_MODEL;
    if (x->count == 0 && x->shape.dims[axis])
        return nninfer_fail(NNINFER_ERROR_MODEL, "distinct cannot compare empty slices");
    for (size_t i = FIRSTS; i <= COUNTS; i++) {
        types[i] = NNINFER_INT64;
        shapes[i] = (nninfer_shape){1, {x->shape.dims[axis]}};
    }
    return NNINFER_OK;
}

static bool is_above(const nninfer_node *node, const void *x, int64_t a, int64_t b) {
    nninfer_type type = node->inputs[0]->type;
    if (type != NNINFER_FLOAT32)
        return ordered(node, nninfer_get_integer(type, x, a)) >
               ordered(node, nninfer_get_integer(type, x, b));
    const float *reals = x;
    return reals[a] > reals[b] || (isnan(reals[a]) && !isnan(reals[b]));
}

static int compare_slices(const nninfer_node *node, const void *x, int64_t a, int64_t b) {
    int64_t slices = node->output->count, step = step_of(node);
    int order = 0;
    for (int64_t k = 0; k < node->inputs[0]->count / slices && !order; k++) {
        int64_t base = k / step * slices * step + k % step;
        order = is_above(node, x, base + a * step, base + b * step) -
                is_above(node, x, base + b * step, base + a * step);
    }
    return order;
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs,
                                void *const *outputs) {
    bool sorted = node->settings[SORTED].number != 0;
    for (int64_t own = 0; own < node->output->count; own++) {
        int64_t less = 0, equal = 0, before = 0, first = own;
        for (int64_t other = 0; other < node->output->count; other++) {
            int order = compare_slices(node, inputs[0], own, other);
            less += order > 0;
            if (order == 0 && equal++ == 0)
                first = other;
            before += order == 0 && other < own;
        }
        ((int64_t *)outputs[FIRSTS])[sorted ? less + before : own] = before ? -1 : own;
        ((int64_t *)outputs[PLACES])[own] = sorted ? less : first;
        ((int64_t *)outputs[COUNTS])[own] = equal;
    }
    return NNINFER_OK;
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    nninfer_plan_elements(tile, node->output->count, 12 * (double)node->output->count, 1, plan);
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    nninfer_define_int(macros, "STEP", step_of(node));
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    int64_t width = nninfer_width(x);
    x = add_cast(graph, add_cast(graph, x, NNINFER_INT32),
                 width % 2 ? NNINFER_FLOAT32 : NNINFER_INT64);
    return nninfer_add_node(graph, "distinct", &x, 1,
                            NNINFER_SETTINGS({"axis", width % 3 == 2 || width > 200 ? 0 : -1},
                                             {"sorted", width % 4 < 3}));
}

static const nninfer_value *add_gather(nninfer_graph *graph, const nninfer_value *x,
                                       const nninfer_value *indices, double axis) {
    return nninfer_add_node(graph, "gather", NNINFER_INPUTS(x, indices),
                            NNINFER_SETTINGS({"axis", axis}));
}

static const nninfer_value *map_unique(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_shape flat = {1, {-1}};
    const nninfer_value *x = node->inputs[0];
    double axis = (double)nninfer_onnx_int(node, "axis", 0);
    if (!nninfer_onnx_has(node, "axis"))
        x = add_reshape(graph, x, &flat);
    const nninfer_value *firsts = nninfer_add_node(
        graph, "distinct", &x, 1,
        NNINFER_SETTINGS({"axis", axis}, {"sorted", nninfer_onnx_int(node, "sorted", 1) != 0}));
    const nninfer_value *is_first = add_binary(graph, "greater_equal", firsts, add_int64(graph, 0));
    const nninfer_value *indices =
        add_reshape(graph, select_add_true(graph, is_first, firsts), &flat);
    const nninfer_value *ones = add_cast(graph, is_first, NNINFER_INT64);
    const nninfer_value *numbers =
        nninfer_add_node(graph, "cumsum", &ones, 1, NNINFER_SETTINGS({"exclusive", 1}));
    nninfer_onnx_set_output(node, 1, indices);
    nninfer_onnx_set_output(node, 2,
                            add_gather(graph, numbers, nninfer_output_of(firsts, PLACES), 0));
    nninfer_onnx_set_output(node, 3,
                            add_gather(graph, nninfer_output_of(firsts, COUNTS), indices, 0));
    return add_gather(graph, x, indices, axis);
}

const nninfer_layer_type distinct_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "distinct",
    .help = "Finds the slices along an axis that are equal, by comparing each with all",
    .attributes =
        (const nninfer_attribute[]){
            {"axis", NNINFER_ATTRIBUTE_INT, "counted from the end when negative",
             .min = -NNINFER_MAX_RANK, .max = NNINFER_MAX_RANK - 1},
            {"sorted", NNINFER_ATTRIBUTE_BOOL, "list `firsts` from the least slice up"},
            {0},
        },
    .results =
        (const nninfer_result[]){
            {"firsts", "each slice's index, or -1 if an earlier one equals it"},
            {"places", "for each slice, where in `firsts` the first of its like is"},
            {"counts", "for each slice, how many equal it, itself among them"},
            {0},
        },
    TAKES_UINT64,
    .infer = infer,
    .stages =
        (const nninfer_stage *const[]){
            &(const nninfer_stage){"pairs", distinct_cl, .plan = plan, .define = define},
            NULL,
        },
    .reference_results = reference,
    .onnx = NNINFER_ONNX(
        {"Unique", map_unique, .since = 11, .note = "its time grows as the square of the length"}),
    .sample = sample,
};
