#include "core/passes/written.h"

static const nn_value *take(nninfer_graph *graph, const nninfer_value *value, size_t *taken) {
    if (!value)
        return NULL;
    nn_value *own = nn_value_of(value);
    if (!own->written)
        own->written = ++*taken;
    return own->written <= graph->input_count ? &graph->written.inputs[own->written - 1] : own;
}

static void take_node(nninfer_graph *graph, const nn_node *node, size_t *taken) {
    const nninfer_value **inputs =
        nn_graph_alloc(graph, node->base.input_count, sizeof(const nninfer_value *));
    if (!inputs)
        return;
    for (size_t i = 0; i < node->base.input_count; i++)
        inputs[i] = (const nninfer_value *)take(graph, node->base.inputs[i], taken);
    for (size_t i = 0; i < node->base.output_count; i++)
        take(graph, node->base.outputs[i], taken);
    graph->written.strategies[graph->written.node_count] = graph->layers[node->layer].strategy;
    nn_node *copy = &graph->written.nodes[graph->written.node_count++];
    *copy = *node;
    copy->base.inputs = inputs;
}

void nn_graph_keep_written(nninfer_graph *graph) {
    nn_written *written = &graph->written;
    written->nodes = nn_graph_alloc(graph, graph->node_count, sizeof(nn_node));
    written->strategies = nn_graph_alloc(graph, graph->node_count, sizeof(nninfer_strategy));
    written->inputs = nn_graph_alloc(graph, graph->input_count, sizeof(nn_value));
    written->outputs = nn_graph_alloc(graph, graph->output_count, sizeof(const nn_value *));
    size_t taken = 0;
    for (size_t i = 0; i < graph->input_count && !graph->status; i++) {
        graph->inputs[i].value->written = ++taken;
        written->inputs[i] = *graph->inputs[i].value;
    }
    for (size_t i = 0; i < graph->node_count && !graph->status; i++)
        take_node(graph, graph->nodes[i], &taken);
    for (size_t i = 0; i < graph->output_count && !graph->status; i++)
        written->outputs[i] = take(graph, &graph->outputs[i].value->base, &taken);
}
