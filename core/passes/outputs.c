#include "core/passes/outputs.h"

#include "core/base/error.h"

nninfer_status nn_graph_use_outputs(nninfer_graph *graph) {
    for (nn_port *port = graph->outputs; port < graph->outputs + graph->output_count; port++) {
        nn_value *settled = nn_value_of(nn_graph_settle(graph, &port->value->base));
        NN_TRY(graph->status);
        port->info.constant &= settled == port->value;
        port->value = settled;
        settled->base.uses++;
    }
    return NNINFER_OK;
}

bool nn_graph_copy_output(nninfer_graph *graph, nn_port *port) {
    nn_value *copy = nn_value_of(nn_graph_add_copy(graph, &port->value->base));
    if (!copy)
        return false;
    port->value->base.uses--;
    port->value = copy;
    copy->base.uses++;
    return true;
}

void nn_graph_separate_outputs(nninfer_graph *graph) {
    bool *taken = nn_graph_alloc(graph, graph->value_count, sizeof *taken);
    graph->current_layer = graph->layer_count ? graph->layer_count - 1 : 0;
    for (size_t i = 0; i < graph->output_count && !graph->status; i++) {
        const nn_value *storage = nn_storage_of(&graph->outputs[i].value->base);
        if (!storage->base.producer || taken[storage->id])
            nn_graph_copy_output(graph, &graph->outputs[i]);
        taken[storage->id] = true;
    }
}
