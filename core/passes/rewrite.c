#include "core/passes/rewrite.h"

#include "core/ir/constant.h"
#include "core/ir/conversion.h"
#include "core/ir/open.h"
#include "core/passes/outputs.h"
#include "core/passes/prune.h"

/* A sum with weights has no last bit to keep, since its order is free. */
static bool needs_exact_inputs(const nninfer_node *node) {
    if (nn_node_of(node)->loop && nn_node_of(node)->loop_part == NN_CARRIES)
        return true; /* its readers come before it */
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

/* A rewrite is right at the capacity, and for other calls if its result has the same padding. */
static void keep_sizes(nn_value *old, nn_value *next) {
    nn_extents before = nn_extents_of(&old->base), after = nn_extents_of(&next->base);
    nn_extents_equate(&before, &after, old->base.count);
    if (old->open && old->open->algebra->sealed) /* then nothing was inferred */
        next->open = old->open;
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
        keep_sizes(old, next);
        old->replacement = next;
        next->base.uses += old->base.uses;
        next->base.exact |= old->base.exact;
        old->base.uses = 0;
    }
    return true;
}

/* Returns the name of the rewrite that replaced the node, or NULL. */
static const char *rewrite_node(nninfer_graph *graph, nn_node *node, nn_rule rule,
                                const void *user) {
    const char *name = NULL;
    graph->current_layer = node->layer;
    graph->loop_borders += node->loop != NULL;
    const nninfer_value *next =
        node->reads_back || node->loop ? NULL : rule(graph, &node->base, user, &name);
    if (next && graph->author && !nn_follows_sizes(graph->author))
        nn_graph_distrust(graph);
    graph->author = NULL;
    /* The nodes that a rewrite adds may have widened a storage type. */
    if (next && next->type == nn_types[node->base.output->type].computed)
        next = nn_graph_convert(graph, next, node->base.output->type);
    if (!next || graph->status)
        return NULL;
    if (!replace_outputs(&node->base, next)) {
        nninfer_graph_fail(graph, "the rewrite '%s' changed a type or shape", name);
        return NULL;
    }
    nn_remove_node(node, nn_node_of(next->producer));
    return name;
}

/* Moves the nodes to a new list one by one, so that what a rewrite adds lands in order. Returns
 * the name of the last rewrite that applied, or NULL. */
static const char *rewrite_round(nninfer_graph *graph, nn_rule rule, const void *user) {
    nn_node **nodes = graph->nodes;
    size_t count = graph->node_count;
    const char *last = NULL;
    mark_exact(graph);
    graph->nodes = NULL;
    graph->node_count = 0;
    for (size_t i = 0; i < count && !graph->status; i++) {
        const nninfer_value **inputs = (const nninfer_value **)nodes[i]->base.inputs;
        for (size_t k = 0; k < nodes[i]->base.input_count; k++)
            inputs[k] = (const nninfer_value *)nn_latest(inputs[k]);
        const char *name = rewrite_node(graph, nodes[i], rule, user);
        if (name)
            last = name;
        else
            nn_graph_append(graph, nodes[i]);
    }
    if (graph->status)
        return NULL;
    for (size_t i = 0; i < graph->output_count; i++)
        graph->outputs[i].value = nn_latest(&graph->outputs[i].value->base);
    nn_graph_prune(graph);
    return last;
}

bool nn_graph_rewrite(nninfer_graph *graph, nn_rule rule, const void *user) {
    for (int round = 0;; round++) {
        const char *last = rewrite_round(graph, rule, user);
        if (!last)
            return round > 0;
        if (round + 1 == NN_MAX_REWRITE_ROUNDS) {
            graph->unsettled = last;
            return true;
        }
    }
}

/* The live node that has this one's work, or NULL. It shortens the way there for the next call. */
static nn_node *last_replacement(nn_node *node) {
    nn_node *last = node;
    while (last && last->dead)
        last = last->replaced_by;
    while (node != last) {
        nn_node *next = node->replaced_by;
        node->replaced_by = last;
        node = next;
    }
    return last;
}

/* A layer that was folded into another ends with it, and passes on its choice of strategy. */
static void follow_replacements(nninfer_graph *graph, nn_layer *layer) {
    if (!layer->last)
        return;
    nn_node *live = last_replacement(layer->last);
    if (live && graph->layers[live->layer].strategy == NNINFER_STRATEGY_AUTO)
        graph->layers[live->layer].strategy = layer->strategy;
    layer->last = live ? live : graph->nodes[0]; /* with none it is free, and done at once */
}

void nn_graph_end_rewrites(nninfer_graph *graph) {
    nn_graph_separate_outputs(graph);
    for (size_t i = 0; i < graph->layer_count && !graph->status; i++)
        follow_replacements(graph, &graph->layers[i]);
    nn_graph_seal(graph);
}
