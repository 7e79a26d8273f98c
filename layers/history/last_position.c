/* The last position of a sequence, which is all that a decoder needs of a prompt's scores. */
#include "layers/history/history.h"

#include "layers/strided/strided.h"

static const nninfer_value *compose(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_value *x = node->inputs[0];
    if (x->shape.rank < 2 || !x->count)
        return nninfer_graph_fail(graph, "last_position needs [..., positions, features], not %s",
                                  nninfer_shape_text(&x->shape).text);
    return add_part(graph, x, x->shape.rank - 2, -1, STRIDED_OPEN_END);
}

/* A layer that takes each line alone need not compute those that a slice drops. */
static const nninfer_value *slice_first(nninfer_graph *graph, const nninfer_node *node) {
    enum { MOST_INPUTS = 8 };
    const nninfer_node *source = is_a(node, "slice") ? node->inputs[0]->producer : NULL;
    if (!source || !source->type->last_axis_only || source->output_count != 1 ||
        source->output->uses != 1 || source->input_count > MOST_INPUTS ||
        source->inputs[0]->shape.rank != source->output->shape.rank || !node->output->count ||
        node->output->count == source->output->count ||
        slice_pass_axis(node, 0, source->output->shape.rank - 1) < 0)
        return NULL;
    for (size_t i = 0; node->type->attributes[i].name; i++)
        if (node->settings[i].length == (size_t)source->output->shape.rank)
            return NULL; /* it names the last axis, whose size may be another before */
    const nninfer_value *inputs[MOST_INPUTS] = {0};
    for (size_t i = 1; i < source->input_count; i++)
        if ((inputs[i] = source->inputs[i]) && !inputs[i]->data)
            return NULL;
    inputs[0] = nninfer_add_node(graph, "slice", source->inputs, 1, node->settings);
    return nninfer_add_node(graph, source->type->name, inputs, source->input_count,
                            source->settings);
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    return add_unary(graph, "last_position", add_merged(graph, x, 0, x->shape.rank - 1));
}

const nninfer_layer_type last_position_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "last_position",
    .help = "Of [..., positions, features], keeps [..., 1, features]",
    .compose = compose,
    .infer_sizes = other_sizes_are_fixed,
    .rewrites = NNINFER_REWRITES({"slice_first", slice_first}),
    .sample = sample,
    .takes_last = true,
};
