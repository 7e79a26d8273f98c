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

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    return add_unary(graph, "last_position", add_merged(graph, x, 0, x->shape.rank - 1));
}

const nninfer_layer_type last_position_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "last_position",
    .help = "Of [..., positions, features], keeps [..., 1, features]",
    .compose = compose,
    .infer_sizes = other_sizes_are_fixed,
    .sample = sample,
    .takes_last = true,
};
