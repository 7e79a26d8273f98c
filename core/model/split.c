#include "core/model/split.h"

#include "core/base/error.h"
#include "core/ir/constant.h"
#include "core/passes/rewrite.h"

#include <stdlib.h>
#include <string.h>

/* ---- A copy to work on. Its values have the ids of their originals. ---- */

static void *copy_array(nninfer_graph *graph, const void *array, size_t count, size_t size) {
    void *copy = nn_graph_alloc(graph, count, size);
    return copy && count ? memcpy(copy, array, count * size) : copy;
}

static nn_value *copy_of(const nninfer_graph *graph, const nninfer_value *original) {
    return original ? graph->values[nn_value_of(original)->id] : NULL;
}

static void copy_node(nninfer_graph *graph, const nn_node *original) {
    size_t count = original->base.input_count;
    nn_node *node = copy_array(graph, original, 1, sizeof *node);
    const nninfer_value **inputs = nn_graph_alloc(graph, count, sizeof(const nninfer_value *));
    const nninfer_value **outputs =
        nn_graph_alloc(graph, original->base.output_count, sizeof(const nninfer_value *));
    if (!node || !inputs || !outputs)
        return;
    for (size_t i = 0; i < count; i++)
        inputs[i] = (const nninfer_value *)copy_of(graph, original->base.inputs[i]);
    for (size_t i = 0; i < original->base.output_count; i++) {
        nn_value *output = copy_of(graph, original->base.outputs[i]);
        output->origin = output->base.producer = &node->base;
        outputs[i] = &output->base;
    }
    node->base.inputs = inputs;
    node->base.outputs = outputs;
    node->base.output = outputs[0];
    nn_graph_append(graph, node);
}

static void copy_graph(nninfer_graph *graph, const nninfer_graph *original) {
    *graph = *original;
    graph->arena = (nn_arena){0};
    graph->values = NULL;
    graph->nodes = NULL;
    graph->value_count = graph->node_count = 0;
    graph->budget = (nn_budget){.weight_bytes = original->budget.weight_bytes};
    graph->store = nn_store_retain(original->store);
    for (size_t i = 0; i < original->value_count && !graph->status; i++) {
        const nn_value *from = original->values[i];
        nn_value *value = nn_graph_add_value(graph, from->base.type, &from->base.shape);
        if (!value)
            return;
        nn_constant_share(value, from);
        value->base.uses = from->base.uses;
        value->open = from->open;
        /* An open model's members borrow their weights, so their budgets do not count them. */
        if (from->base.data && from->base.uses)
            graph->budget.weight_bytes += (double)nn_value_bytes(&from->base);
    }
    for (size_t i = 0; i < original->node_count; i++)
        copy_node(graph, original->nodes[i]);
    graph->inputs = copy_array(graph, graph->inputs, graph->input_count, sizeof(nn_port));
    graph->outputs = copy_array(graph, graph->outputs, graph->output_count, sizeof(nn_port));
    graph->layers = copy_array(graph, graph->layers, graph->layer_count, sizeof(nn_layer));
    if (graph->status)
        return;
    for (size_t i = 0; i < graph->input_count + graph->output_count; i++)
        nn_graph_port(graph, i)->value = copy_of(graph, &nn_graph_port(graph, i)->value->base);
    for (nn_layer *layer = graph->layers; layer < graph->layers + graph->layer_count; layer++)
        if (layer->last)
            layer->last = nn_node_of(copy_of(graph, layer->last->base.output)->base.producer);
}

/* ---- Splitting ---- */

/* Types build on float32 alone, so a half input is widened first. */
static const nninfer_value *split_widened(nninfer_graph *graph, const nninfer_node *node) {
    nninfer_node widened = *node;
    const nninfer_value **inputs =
        copy_array(graph, node->inputs, node->input_count, sizeof(const nninfer_value *));
    const nninfer_value *copy = nn_graph_add_copy(graph, node->inputs[0]);
    if (!inputs || !copy)
        return NULL;
    nn_value_of(copy)->base.type = NNINFER_FLOAT32;
    nn_value_of(copy)->open = nn_value_of(node->inputs[0])->open;
    inputs[0] = copy;
    widened.inputs = inputs;
    return node->type->split(graph, &widened);
}

static bool must_split(const nninfer_node *node, const nn_splitting *splitting) {
    return node->type->split && splitting->too_large(node, splitting->user);
}

static const nninfer_value *split_node(nninfer_graph *graph, const nninfer_node *node,
                                       const void *splitting, const char **name) {
    if (!must_split(node, splitting))
        return NULL;
    graph->author = node->type;
    *name = "split";
    const nninfer_value *first = node->type->takes_half && node->inputs[0]->type == NNINFER_FLOAT16
                                     ? split_widened(graph, node)
                                     : node->type->split(graph, node);
    return first == node->output ? NULL : first;
}

nninfer_status nn_model_split(nninfer_model *model, const nn_splitting *splitting,
                              nninfer_model **result) {
    bool needed = false;
    /* The graph of a model with open sizes never runs. */
    for (size_t i = 0; i < model->graph.node_count && !model->shapes && !needed; i++)
        needed = must_split(&model->graph.nodes[i]->base, splitting);
    if (!needed) {
        *result = nn_model_retain(model);
        return NNINFER_OK;
    }
    nninfer_model *split = calloc(1, sizeof *split);
    if (!split)
        return NN_OUT_OF_MEMORY();
    atomic_init(&split->references, 1);
    nninfer_graph *graph = &split->graph;
    copy_graph(graph, &model->graph);
    bool changed = !graph->status && nn_graph_rewrite(graph, split_node, splitting);
    if (changed)
        nn_graph_end_rewrites(graph);
    nninfer_status status = graph->status;
    if (status || !changed) {
        nninfer_model_release(split);
        *result = status ? NULL : nn_model_retain(model);
        return status;
    }
    *result = split;
    return NNINFER_OK;
}
