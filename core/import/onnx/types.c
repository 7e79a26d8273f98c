#include "core/import/onnx/types.h"

#include "core/ir/conversion.h"

#include <string.h>

/* An output has the type of the first input that is computed in the same one, but for these. */
typedef struct {
    const char *name;
    size_t like_inputs; /* the number of first outputs to which that applies */
    size_t first_input; /* to look at */
} typing;

static const typing exceptions[] = {
    {"ArgMax"},
    {"ArgMin"},
    {"NonZero"},
    {"Shape"},
    {"Size"},
    {"LinearClassifier"},
    {"LinearRegressor"},
    {"Normalizer"},
    {"OneHotEncoder"},
    {"Scaler"},
    {"LayerNormalization", 1},
    {"TopK", 1},
    {"Unique", 1},
    {"MaxPool", 1},
    {"OneHot", 1, .first_input = 2},
};

static typing typing_of(const char *name) {
    for (size_t i = 0; i < sizeof exceptions / sizeof *exceptions; i++)
        if (!strcmp(exceptions[i].name, name))
            return exceptions[i];
    return (typing){name, SIZE_MAX};
}

static const nninfer_value *narrow_output(nn_onnx_node *node, const nninfer_value *const *given,
                                          const nninfer_value *const *widened, size_t index,
                                          const nninfer_value *output) {
    typing rule = typing_of(node->base.op->name);
    if (!output || index >= rule.like_inputs)
        return output;
    if (index == 0 && node->has_named_type && output->type == nn_types[node->named_type].computed)
        return nn_graph_narrow(node->base.graph, output, node->named_type);
    for (size_t i = rule.first_input; i < node->base.input_count; i++)
        if (widened[i] && widened[i]->type == output->type)
            return nn_graph_narrow(node->base.graph, output, given[i]->type);
    return output;
}

const nninfer_value *nn_onnx_map_typed(nn_onnx_node *node) {
    nninfer_onnx_node *base = &node->base;
    nninfer_graph *graph = base->graph;
    const nninfer_value *const *given = base->inputs;
    const nninfer_value **widened = nn_graph_alloc(graph, base->input_count + 1, sizeof(void *));
    for (size_t i = 0; widened && i < base->input_count; i++)
        widened[i] = nn_graph_widen(graph, given[i], nn_onnx_types_taken(base));
    if (!widened || graph->status)
        return NULL;
    base->inputs = widened;
    const nninfer_value *first = base->op->map ? base->op->map(base) : nninfer_onnx_apply(base);
    base->inputs = given;
    for (size_t i = first ? 1 : 0; i < base->output_count; i++)
        node->outputs[i] = narrow_output(node, given, widened, i, node->outputs[i]);
    return narrow_output(node, given, widened, 0, first);
}

const nninfer_value *nn_onnx_as_declared(nninfer_graph *graph, const nninfer_value *value,
                                         const NnOnnx__Port *port) {
    nninfer_type type = NNINFER_FLOAT32;
    if (!value || !nn_onnx_port_type(port, &type) || type == value->type ||
        nn_types[type].computed != nn_types[value->type].computed)
        return value;
    return nn_graph_convert(graph, nn_graph_widen(graph, value, 0), type);
}
