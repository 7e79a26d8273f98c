#include "core/passes/prune.h"

static void free_if_unused(nn_value *value) {
    if (value->base.uses == 0 && !value->written)
        nn_value_release(value);
}

void nn_remove_node(nn_node *node, nn_node *replaced_by) {
    for (; node; node = node->next_orphan) {
        const nninfer_node *source = node->base.inputs[0]->producer;
        node->dead = true;
        node->replaced_by =
            node->base.type->only_moves && source ? nn_node_of(source) : replaced_by;
        for (size_t i = 0; i < node->base.input_count; i++) {
            nn_value *input = nn_value_of(node->base.inputs[i]);
            if (!input || --input->base.uses)
                continue;
            free_if_unused(input);
            nn_node *orphan = nn_node_of(input->base.producer);
            if (orphan && !nn_node_is_used(&orphan->base)) {
                orphan->next_orphan = node->next_orphan;
                node->next_orphan = orphan;
            }
        }
    }
}

void nn_graph_prune(nninfer_graph *graph) {
    for (size_t i = 0; i < graph->node_count; i++)
        if (!graph->nodes[i]->dead && !nn_node_is_used(&graph->nodes[i]->base))
            nn_remove_node(graph->nodes[i], NULL);
    size_t kept = 0;
    for (size_t i = 0; i < graph->node_count; i++)
        if (!graph->nodes[i]->dead)
            graph->nodes[kept++] = graph->nodes[i];
    graph->node_count = kept;
    for (size_t i = 0; i < graph->value_count; i++)
        free_if_unused(graph->values[i]);
}
