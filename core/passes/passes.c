#include "core/passes/passes.h"

#include "core/base/error.h"
#include "core/passes/outputs.h"
#include "core/passes/ports.h"
#include "core/passes/prune.h"
#include "core/passes/rewrite.h"
#include "core/passes/schedule.h"
#include "core/passes/written.h"

/* The rewrites of one phase and of those before it, which tidy up after it. */
typedef struct {
    const nn_scheduled *first, *end;
} phase;

static const nninfer_value *offer(nninfer_graph *graph, const nninfer_node *node, const void *user,
                                  const char **name) {
    const phase *active = user;
    for (const nn_scheduled *each = active->first; each < active->end && !graph->status; each++) {
        if (node->output_count > 1 && node->type != each->author &&
            !(each->rewrite.flags & NNINFER_REWRITE_SEVERAL_OUTPUTS))
            continue;
        graph->author = each->author;
        *name = each->rewrite.name;
        const nninfer_value *next = each->rewrite.apply(graph, node);
        if (next && next != node->output)
            return next;
    }
    return NULL;
}

static nninfer_status run_phases(nninfer_graph *graph) {
    nn_scheduled *list = NULL;
    size_t count = 0;
    NN_TRY(nn_schedule_rewrites(graph, &list, &count));
    for (size_t i = count; i-- > 0 && !graph->status;)
        if (i == 0 || list[i - 1].rewrite.phase != list[i].rewrite.phase)
            graph->written.differs |=
                nn_graph_rewrite(graph, offer, &(phase){list + i, list + count});
    nn_graph_end_rewrites(graph);
    return graph->status;
}

nninfer_status nn_graph_finish(nninfer_graph *graph, const nninfer_model_options *options) {
    if (graph->input_count == 0 || graph->output_count == 0)
        nninfer_graph_fail(graph, "a model needs at least one input and one output");
    NN_TRY(graph->status);
    graph->deriving = true;
    NN_TRY(nn_graph_choose_ports(graph, options));
    NN_TRY(nn_graph_use_outputs(graph));
    nn_graph_prune(graph);
    for (size_t i = 0; i < graph->node_count; i++)
        graph->layers[graph->nodes[i]->layer].last = graph->nodes[i];
    nn_graph_keep_written(graph);
    NN_TRY(graph->status);
    return run_phases(graph);
}
