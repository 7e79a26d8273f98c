/* Makes one product of the dense layers that project one input to the query, key and value. */
#include "layers/attention/attention.h"

enum { DENSE_X, DENSE_WEIGHT, DENSE_BIAS };
enum { DENSE_UNITS, DENSE_WEIGHT_ORDER };

/* The dense layer whose lines are those of `x`, if nothing else needs them. */
static const nninfer_node *projection(const nninfer_value *x) {
    const nninfer_value *source = sole_source(x);
    const nninfer_node *dense = made_by(source, "dense");
    return dense && nninfer_width(source) == nninfer_width(x) ? dense : NULL;
}

static bool may_join(const nninfer_node *a, const nninfer_node *b) {
    return a && b && under_views(a->inputs[DENSE_X]) == under_views(b->inputs[DENSE_X]) &&
           nninfer_width(a->inputs[DENSE_X]) == nninfer_width(b->inputs[DENSE_X]) &&
           a->settings[DENSE_WEIGHT_ORDER].number == b->settings[DENSE_WEIGHT_ORDER].number;
}

static const nninfer_value *bias_of(nninfer_graph *graph, const nninfer_node *dense) {
    nninfer_shape shape = {1, {nninfer_width(dense->output)}};
    void *zeros = NULL;
    return dense->inputs[DENSE_BIAS] ? add_reshape(graph, dense->inputs[DENSE_BIAS], &shape)
                                     : nninfer_add_blank(graph, NNINFER_FLOAT32, &shape, &zeros);
}

static const nninfer_value *join(nninfer_graph *graph, const nninfer_node *const *layers,
                                 size_t count, nninfer_shape shape) {
    const nninfer_value *weights[3], *biases[3];
    int64_t units = 0;
    for (size_t i = 0; i < count; i++) {
        weights[i] = layers[i]->inputs[DENSE_WEIGHT];
        biases[i] = bias_of(graph, layers[i]);
        units += nninfer_width(layers[i]->output);
    }
    nninfer_setting order = layers[0]->settings[DENSE_WEIGHT_ORDER];
    const nninfer_value *weight =
        nninfer_add_node(graph, "concat", weights, count, NNINFER_SETTINGS({"axis", order.number}));
    const nninfer_value *bias = nninfer_add_node(graph, "concat", biases, count, NULL);
    const nninfer_value *y =
        nninfer_add_node(graph, "dense", NNINFER_INPUTS(layers[0]->inputs[DENSE_X], weight, bias),
                         NNINFER_SETTINGS({"units", (double)units}, order));
    shape.dims[shape.rank - 1] = units;
    return y && !nninfer_shape_equal(&y->shape, &shape) ? add_reshape(graph, y, &shape) : y;
}

const nninfer_value *attention_join_projections(nninfer_graph *graph, const nninfer_node *node) {
    if (!is_a(node, "attention") || !node->inputs[KEY])
        return NULL;
    const nninfer_node *layers[3];
    for (size_t part = QUERY; part <= VALUE; part++)
        layers[part] = projection(node->inputs[part]);
    if (!may_join(layers[KEY], layers[VALUE]))
        return NULL;
    size_t first = may_join(layers[QUERY], layers[KEY]) ? QUERY : KEY;
    const nninfer_value *joined = join(graph, layers + first, 3 - first, node->inputs[KEY]->shape);

    attention_sizes sizes = attention_sizes_of(node);
    for (int64_t part = (int64_t)first, start = 0; part <= VALUE; part++) {
        sizes.columns[part] += start;
        start += nninfer_width(node->inputs[part]);
    }
    nninfer_setting settings[EMPTY + 2] = {0};
    memcpy(settings, node->settings, (EMPTY + 1) * sizeof *settings);
    settings[HEAD_SIZE].number = (double)sizes.head_size;
    settings[VALUE_SIZE].number = (double)sizes.value_size;
    settings[COLUMNS] = (nninfer_setting){"columns", .list = sizes.columns, .length = 3};
    return nninfer_add_node(graph, "attention",
                            NNINFER_INPUTS(first == QUERY ? joined : node->inputs[QUERY], joined,
                                           joined, node->inputs[MASK], node->inputs[BIAS]),
                            settings);
}
