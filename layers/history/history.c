/* Adding to a history: a cache or a sliding window that stays where it is. */
#include "layers/history/history.h"

#include "layers/history/append.cl.h"

enum { HISTORY, X };

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    const nninfer_value *history = node->inputs[HISTORY], *x = node->inputs[X];
    if (shape->rank != 2 || x->shape.rank != 2 || !history->count || !x->count ||
        nninfer_width(x) != nninfer_width(history))
        return nninfer_fail(NNINFER_ERROR_MODEL,
                            "append needs two matrices of one width, not %s and %s",
                            nninfer_shape_text(shape).text, nninfer_shape_text(&x->shape).text);
    shape->dims[0] += x->shape.dims[0];
    return check_same_types(node, 0);
}

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) { return axis == 0; }

static bool infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    sizes[0] = nninfer_size_add(nninfer_size_of(node->inputs[HISTORY], 0),
                                nninfer_size_of(node->inputs[X], 0));
    return false;
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    size_t size = nninfer_type_size(node->output->type);
    size_t past = (size_t)node->inputs[HISTORY]->count * size;
    memcpy(output, inputs[HISTORY], past);
    memcpy((char *)output + past, inputs[X], (size_t)node->inputs[X]->count * size);
    return NNINFER_OK;
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    const nninfer_value *x = node->inputs[X];
    int64_t lanes = plan->knobs[0] = x->type == NNINFER_FLOAT32 ? tile->target->vector : 1;
    nninfer_plan_elements(tile, x->shape.dims[0] * nninfer_ceil_div(nninfer_width(x), lanes), 4,
                          (double)lanes, plan);
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    nninfer_define_size(macros, "PAST", node->inputs[HISTORY], 0);
    nninfer_define_size(macros, "ADDED", node->inputs[X], 0);
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    x = add_merged(graph, x, 0, x->shape.rank - 1);
    if (!x)
        return NULL;
    const nninfer_value *more =
        nninfer_add_random(graph, &(nninfer_shape){2, {3, nninfer_width(x)}}, 1, -1, 1);
    return add_binary(graph, "append", add_binary(graph, "append", x, more), x);
}

static const nninfer_layer_type append_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "append",
    .help = "Puts the lines of x after those of a history; a concat onto a state becomes this",
    .operands = (const nninfer_operand[]){{"history", 0, "[positions, features]"},
                                          {"x", 0, "[new positions, features]"},
                                          {0}},
    .infer = infer,
    .infer_sizes = infer_sizes,
    .bounds_axis = bounds_axis,
    .stages =
        (const nninfer_stage *const[]){
            &(const nninfer_stage){"append", append_cl, .knobs = {"LANES"}, .plan = plan,
                                   .define = define},
            NULL,
        },
    .reference = reference,
    .rewrites = NNINFER_REWRITES({"find_history", history_find, NNINFER_PHASE_STATE}),
    .sample = sample,
    .extends = true,
};

const nninfer_layer_type *const history_layers[] = {&append_type, &last_position_type, NULL};
