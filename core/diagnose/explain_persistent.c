#include "core/diagnose/explain_persistent.h"

#include "core/diagnose/stages.h"

static json_t *describe_region(const nn_executable *executable, size_t index, int64_t first_group) {
    const nninfer_graph *graph = executable->graph;
    const nn_region *region = &executable->plan.regions[index];
    json_t *layers = json_array();
    for (size_t i = 0; i < graph->layer_count; i++)
        if (graph->layers[i].last && nn_layer_region(&executable->plan, &graph->layers[i]) == index)
            nn_json_append(&layers, nn_json_text(graph->layers[i].name));
    int64_t held_vectors = 0;
    for (size_t i = 0; i < region->count; i++)
        held_vectors += region->choices[i].plan.held_vectors;
    return json_pack("{so so sI sI sI sI}", "layers", layers, "stages",
                     nn_describe_stages(graph, region), "first_group", (json_int_t)first_group,
                     "parts", (json_int_t)region->parts, "local_bytes",
                     (json_int_t)region->local_bytes, "held_vectors", (json_int_t)held_vectors);
}

static json_t *describe_kernel(const nn_persistent_executor *persistent, bool with_source) {
    const nn_persistent_layout *layout = persistent->kernel->layout;
    const nn_built_kernel *built = persistent->kernel->executable->kernels;
    json_t *kernel =
        json_pack("{sI si sb sI sI si si sI sI sI sI}", "groups", (json_int_t)layout->groups,
                  "local_size", layout->items, "relays", layout->relayed_count > 0, "weight_bytes",
                  (json_int_t)built->kernel.weight_bytes, "max_rows",
                  (json_int_t)persistent->kernel->max_rows, "idle_ms", NN_IDLE_NS / 1000000,
                  "life_ms", NN_LIFE_NS / 1000000, "rows_served", (json_int_t)persistent->rows,
                  "launches", (json_int_t)persistent->channel.launches, "missed_calls",
                  (json_int_t)persistent->missed_calls, "gave_way", (json_int_t)persistent->yields);
    if (with_source)
        nn_json_set(&kernel, "source", json_string(built->source));
    return kernel;
}

json_t *nn_describe_persistent(const nn_persistent_executor *persistent, size_t rows,
                               bool with_source) {
    const nn_persistent_kernel *kernel = persistent->kernel;
    const nn_executable *executable = kernel->executable;
    const nninfer_device_info *device = &executable->context->device->info;
    json_t *regions = json_array();
    int64_t group = kernel->layout->relayed_count > 0;
    for (size_t i = 0; i < executable->plan.region_count;
         group += executable->plan.regions[i++].parts)
        nn_json_append(&regions, describe_region(executable, i, group));
    const char *why = kernel->stays ? "a resident kernel was asked for, and passed its self-test"
                                    : "groups that pass values on save dispatches; calls with a "
                                      "listener, or with data on the device, still make them";
    return json_pack("{so so sI sI ss ss si sb sf so so}", "model",
                     nn_json_text(executable->graph->name), "device", nn_json_text(device->name),
                     "device_index", (json_int_t)device->index, "batch", (json_int_t)rows,
                     "strategy", nn_plan_kind_name(executable->plan.kind), "why", why, "dispatches",
                     !kernel->stays, "resident", kernel->stays, "estimated_us",
                     kernel->call_ns * (double)rows / 1000, "crew",
                     describe_kernel(persistent, with_source), "regions", regions);
}
