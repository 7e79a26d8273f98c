/* From the graph as written to the graph that runs: pruned, rewritten, and with plain outputs. */
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/passes/passes.h"

#include <stdlib.h>
#include <string.h>

/* A rewrite may enable another; this bounds plugins that undo each other. */
enum { MAX_REWRITE_PASSES = 16 };

static nninfer_status find_output(const nninfer_graph *graph, const char *name, nn_port *port) {
    nn_suggestion suggestion = {.wanted = name};
    for (size_t i = 0; i < graph->output_count; i++) {
        if (!strcmp(graph->outputs[i].info.name, name)) {
            *port = graph->outputs[i];
            return NNINFER_OK;
        }
        nn_suggest(&suggestion, graph->outputs[i].info.name);
    }
    return NN_FAIL(NNINFER_ERROR_MODEL, "there is no output '%s'; the nearest is '%s'", name,
                   suggestion.nearest);
}

static nninfer_status select_outputs(nninfer_graph *graph, const char *const *names, size_t count) {
    nn_port *selected = nn_graph_alloc(graph, count, sizeof *selected);
    if (!selected)
        return graph->status;
    for (size_t i = 0; i < count; i++)
        NN_TRY(find_output(graph, names[i], &selected[i]));
    graph->outputs = selected;
    graph->output_count = count;
    return NNINFER_OK;
}

static void free_if_unused(nn_value *value) {
    if (value->base.uses == 0 && value->owned && !value->written) {
        free(value->owned);
        value->owned = NULL;
    }
}

/* Removes an unused node, and then each producer that this leaves unused. */
static void remove_node(nn_node *node, nn_node *heir) {
    for (; node; node = node->next_orphan) {
        const nninfer_node *source = node->base.inputs[0]->producer;
        node->dead = true;
        node->heir = node->base.type->only_moves && source ? nn_node_of(source) : heir;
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

static void prune(nninfer_graph *graph) {
    for (size_t i = 0; i < graph->node_count; i++)
        if (!graph->nodes[i]->dead && !nn_node_is_used(&graph->nodes[i]->base))
            remove_node(graph->nodes[i], NULL);
    size_t kept = 0;
    for (size_t i = 0; i < graph->node_count; i++)
        if (!graph->nodes[i]->dead)
            graph->nodes[kept++] = graph->nodes[i];
    graph->node_count = kept;
    for (size_t i = 0; i < graph->value_count; i++)
        free_if_unused(graph->values[i]);
}

/* A sum with weights has no last bit to keep, since its order is free. */
static bool needs_exact_inputs(const nninfer_node *node) {
    if (nn_is_map(node->type) && (node->type->map.jumps || !nn_is_real(node->output->type)))
        return true;
    for (const nninfer_operand *operand = nninfer_operands_of(node->type); operand->name; operand++)
        if (node->type->stages && operand->flags & NNINFER_OPERAND_WEIGHT)
            return false;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i]->exact && nn_is_real(node->outputs[i]->type))
            return true;
    return false;
}

static void mark_exact(nninfer_graph *graph) {
    for (size_t i = graph->node_count; i-- > 0;) {
        const nninfer_node *node = &graph->nodes[i]->base;
        for (size_t k = needs_exact_inputs(node) ? node->input_count : 0; k-- > 0;)
            if (node->inputs[k])
                nn_value_of(node->inputs[k])->base.exact = true;
    }
}

/* Puts the outputs that `first` leads in place of a node's. False if one that is used has no like.
 */
static bool replace_outputs(const nninfer_node *node, const nninfer_value *first) {
    for (size_t i = 0; i < node->output_count; i++) {
        nn_value *old = nn_value_of(node->outputs[i]);
        nn_value *next = nn_value_of(nninfer_output_of(first, i));
        if (i > 0 && old->base.uses == 0)
            continue;
        if (!next || next->base.type != old->base.type ||
            !nninfer_shape_equal(&next->base.shape, &old->base.shape))
            return false;
        old->replacement = next;
        next->base.uses += old->base.uses;
        next->base.exact |= old->base.exact;
        old->base.uses = 0;
    }
    return true;
}

static bool rewrite_node(nninfer_graph *graph, nn_node *node, nn_rule rule, const void *user) {
    graph->current_layer = node->layer;
    for (size_t i = 0; i < graph->registry.count && !graph->status; i++) {
        const nninfer_layer_type *type = graph->registry.types[i];
        graph->author = type;
        const nninfer_value *next = rule(graph, &node->base, type, user);
        graph->author = NULL;
        if (!next || next == node->base.output)
            continue;
        if (!replace_outputs(&node->base, next)) {
            nninfer_graph_fail(graph, "a rewrite by %s changed a type or shape", type->name);
            return false;
        }
        remove_node(node, nn_node_of(next->producer));
        return true;
    }
    return false;
}

/* Moves the nodes to a new list one by one, so that what a rewrite adds lands in order. */
static bool rewrite_pass(nninfer_graph *graph, nn_rule rule, const void *user) {
    nn_node **nodes = graph->nodes;
    size_t count = graph->node_count;
    bool changed = false;
    mark_exact(graph);
    graph->nodes = NULL;
    graph->node_count = 0;
    for (size_t i = 0; i < count && !graph->status; i++) {
        const nninfer_value **inputs = (const nninfer_value **)nodes[i]->base.inputs;
        for (size_t k = 0; k < nodes[i]->base.input_count; k++)
            inputs[k] = (const nninfer_value *)nn_latest(inputs[k]);
        if (rewrite_node(graph, nodes[i], rule, user))
            changed = true;
        else
            nn_graph_append(graph, nodes[i]);
    }
    if (graph->status)
        return false;
    for (size_t i = 0; i < graph->output_count; i++)
        graph->outputs[i].value = nn_latest(&graph->outputs[i].value->base);
    prune(graph);
    return changed;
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

/* An output that is an input, a constant or another output's twin gets a copy of its own. */
static void separate_outputs(nninfer_graph *graph) {
    bool *taken = nn_graph_alloc(graph, graph->value_count, sizeof *taken);
    graph->current_layer = graph->layer_count ? graph->layer_count - 1 : 0;
    for (size_t i = 0; i < graph->output_count && !graph->status; i++) {
        const nn_value *storage = nn_storage_of(&graph->outputs[i].value->base);
        if (!storage->base.producer || taken[storage->id])
            nn_graph_copy_output(graph, &graph->outputs[i]);
        taken[storage->id] = true;
    }
}

/* The live node that has this one's work, or NULL. It shortens the way there for the next call. */
static nn_node *last_heir(nn_node *node) {
    nn_node *last = node;
    while (last && last->dead)
        last = last->heir;
    while (node != last) {
        nn_node *next = node->heir;
        node->heir = last;
        node = next;
    }
    return last;
}

/* A layer that was folded into another ends with it, and passes on its choice of strategy. */
static void follow_heirs(nninfer_graph *graph, nn_layer *layer) {
    if (!layer->last)
        return;
    nn_node *heir = last_heir(layer->last);
    if (heir && graph->layers[heir->layer].strategy == NNINFER_STRATEGY_AUTO)
        graph->layers[heir->layer].strategy = layer->strategy;
    layer->last = heir ? heir : graph->nodes[0]; /* with no heir it is free, and done at once */
}

bool nn_graph_rewrite(nninfer_graph *graph, nn_rule rule, const void *user) {
    int passes = 0;
    while (passes < MAX_REWRITE_PASSES && rewrite_pass(graph, rule, user))
        passes++;
    separate_outputs(graph);
    for (size_t i = 0; i < graph->layer_count && !graph->status; i++)
        follow_heirs(graph, &graph->layers[i]);
    return passes > 0;
}

static const nninfer_value *simplify(nninfer_graph *graph, const nninfer_node *node,
                                     const nninfer_layer_type *type, const void *user) {
    bool understood = node->output_count == 1 || node->type == type;
    return type->rewrite && understood ? type->rewrite(graph, node) : NULL;
}

nninfer_status nn_graph_finish(nninfer_graph *graph, const char *const *outputs, size_t count) {
    if (graph->input_count == 0 || graph->output_count == 0)
        nninfer_graph_fail(graph, "a model needs at least one input and one output");
    NN_TRY(graph->status);
    graph->deriving = true;
    if (count)
        NN_TRY(select_outputs(graph, outputs, count));
    for (size_t i = 0; i < graph->output_count; i++)
        graph->outputs[i].value->base.uses++;
    prune(graph);
    for (size_t i = 0; i < graph->node_count; i++)
        graph->layers[graph->nodes[i]->layer].last = graph->nodes[i];
    nn_graph_keep_written(graph);
    NN_TRY(graph->status);
    graph->written.differs = nn_graph_rewrite(graph, simplify, NULL);
    return graph->status;
}
