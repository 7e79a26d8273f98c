/* Layer events, from the times that the device recorded for a slice's dispatches. */
#include "core/base/error.h"
#include "core/exec/runner.h"

size_t nn_live_layers(const nninfer_graph *graph) {
    size_t count = 0;
    for (size_t i = 0; i < graph->layer_count; i++)
        count += graph->layers[i].last != NULL;
    return count;
}

size_t nn_layer_region(const nn_plan *plan, const nn_layer *layer) {
    size_t step = nn_steps_finishing(plan->request.steps, &layer->last->base);
    size_t low = 0, high = plan->region_count - 1;
    while (low < high) {
        size_t middle = (low + high + 1) / 2;
        if (plan->regions[middle].first <= step)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* Whether a layer near `index`, other than itself, has work in the region. */
static bool is_shared(const nn_plan *plan, const nninfer_graph *graph, size_t index,
                      size_t region) {
    const nn_region *work = &plan->regions[region];
    for (const nn_step *step = work->steps; step < work->steps + work->count; step++)
        for (size_t i = 0; i < nn_step_result_count(step); i++)
            if (nn_node_of(nn_step_node(step, i))->layer != index)
                return true;
    /* A neighbour that was folded away has no node left. */
    for (size_t i = index ? index - 1 : 1; i <= index + 1 && i < graph->layer_count; i++)
        if (i != index && graph->layers[i].last &&
            nn_layer_region(plan, &graph->layers[i]) == region)
            return true;
    return false;
}

static nninfer_status time_layer(const nn_lane *lane, const nninfer_graph *graph, size_t index,
                                 nninfer_event *event) {
    const nn_plan *plan = &lane->compiled->plan;
    event->dispatch = nn_layer_region(plan, &graph->layers[index]);
    event->device_ns = 0;
    event->fused = false;
    for (size_t region = event->dispatch;; region--) { /* back over its own earlier dispatches */
        uint64_t end_ns = 0;
        if (lane->sleeps)
            NN_TRY(nn_event_sleep(&lane->queues[1], lane->events[region]));
        NN_TRY(nn_event_times(lane->events[region], &event->start_ns, &end_ns));
        event->device_ns += end_ns - event->start_ns;
        event->fused |= is_shared(plan, graph, index, region);
        if (region == 0 || plan->regions[region].steps[-1].layer != index)
            return NNINFER_OK;
    }
}

nninfer_status nn_report_layers(nn_lane *lane, const nn_call *call) {
    const nninfer_graph *graph = call->graph;
    nninfer_event event = {.kind = NNINFER_EVENT_LAYER,
                           .count = nn_live_layers(graph),
                           .rows_done = lane->first_row + lane->rows,
                           .rows = call->rows,
                           .device = &lane->compiled->context->device->info};
    for (size_t i = 0; i < graph->layer_count; i++) {
        if (!graph->layers[i].last)
            continue;
        event.name = graph->layers[i].name;
        NN_TRY(time_layer(lane, graph, i, &event));
        NN_TRY(nn_notify(call->listener, event));
        event.index++;
    }
    for (size_t i = 0; i < lane->compiled->plan.region_count; i++)
        nn_event_release(&lane->events[i]);
    return NNINFER_OK;
}
