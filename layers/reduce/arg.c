/* Reductions that give a position: argmax and argmin. */
#include "layers/reduce/arg.cl.h"
#include "layers/reduce/reduce.h"

#include <math.h>

enum { LAST = REDUCE_KEEPDIMS + 1 };

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    *type = NNINFER_INT64;
    if (refuse_uint64(node))
        return NNINFER_ERROR_MODEL;
    if (reduce_layout_of(node).terms == 0)
        return nninfer_fail(NNINFER_ERROR_MODEL, "%s has nothing to choose from", node->type->name);
    return reduce_infer(node, type, shape);
}

static bool beats(const nninfer_node *node, const void *data, int64_t at, int64_t best) {
    nninfer_type type = node->inputs[0]->type;
    int64_t high = node->type == &argmax_type ? at : best, low = at + best - high;
    if (type != NNINFER_FLOAT32)
        return nninfer_get_integer(type, data, high) > nninfer_get_integer(type, data, low);
    const float *x = data;
    return x[high] > x[low] || (isnan(x[at]) && !isnan(x[best]));
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    reduce_layout layout = reduce_layout_of(node);
    int64_t step = node->settings[LAST].number != 0 ? -1 : 1;
    for (int64_t i = 0; i < node->output->count; i++) {
        int64_t first = reduce_offset(&layout.kept, i), winner = step < 0 ? layout.terms - 1 : 0;
        for (int64_t k = winner; k >= 0 && k < layout.terms; k += step)
            if (beats(node, inputs[0], first + reduce_offset(&layout.summed, k),
                      first + reduce_offset(&layout.summed, winner)))
                winner = k;
        ((int64_t *)output)[i] = winner;
    }
    return NNINFER_OK;
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    double terms = (double)reduce_layout_of(node).terms;
    nninfer_plan_elements(tile, node->output->count, 6 * terms, terms, plan);
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    reduce_define_layout(node, macros);
    nninfer_define(macros, "BEATS", node->type == &argmax_type ? ">" : "<");
}

static const nninfer_stage *const stages[] = {
    &(const nninfer_stage){.name = "arg", .source = arg_cl, .plan = plan, .define = define},
    NULL,
};

static const nninfer_attribute attributes[] = {
    {"axis", NNINFER_ATTRIBUTE_INT, "the axis to search", .preset = -1, .min = -NNINFER_MAX_RANK,
     .max = NNINFER_MAX_RANK - 1},
    {"keepdims", NNINFER_ATTRIBUTE_BOOL, "keep that axis, with size 1"},
    {"last", NNINFER_ATTRIBUTE_BOOL, "among equals, choose the last"},
    {0},
};

#define ARG_TYPE(id, text, operator) \
    const nninfer_layer_type id##_type = {.size = sizeof(nninfer_layer_type), \
                                          .name = #id, \
                                          .help = (text), \
                                          .attributes = attributes, \
                                          TAKES_UINT64, \
                                          .infer = infer, \
                                          .infer_sizes = other_sizes_are_fixed, \
                                          .stages = stages, \
                                          .reference = reference, \
                                          .onnx = NNINFER_ONNX({operator, reduce_map_arg}), \
                                          .bounds_axis = reduce_bounds_axis, .pass_axis = reduce_pass_axis}

ARG_TYPE(argmax, "The position of the largest along an axis, as int64", "ArgMax");
ARG_TYPE(argmin, "The position of the smallest along an axis, as int64", "ArgMin");
