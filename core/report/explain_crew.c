/* The report on a crew: its groups, what each computes, and what it has served. */
#include "core/report/explain.h"

static json_t *describe_region(const nninfer_graph *graph, const nn_steps *steps,
                               const nn_region *region, int64_t first_group) {
    json_t *layers = json_array();
    for (size_t i = 0; i < graph->layer_count; i++)
        if (graph->layers[i].last &&
            nn_steps_finishing(steps, &graph->layers[i].last->base) - region->first < region->count)
            nn_json_append(&layers, nn_json_text(graph->layers[i].name));
    int64_t held_vectors = 0;
    for (size_t i = 0; i < region->count; i++)
        held_vectors += region->choices[i].plan.held_vectors;
    return json_pack("{so so sI sI sI sI}", "layers", layers, "stages",
                     nn_describe_stages(graph, region), "first_group", (json_int_t)first_group,
                     "parts", (json_int_t)region->parts, "local_bytes",
                     (json_int_t)region->local_bytes, "held_vectors", (json_int_t)held_vectors);
}

static json_t *describe_kernel(const nn_resident *resident, bool with_source) {
    const nn_built_crew *crew = &resident->residence->crew;
    json_t *kernel = json_pack(
        "{sI si sb sI sI si si sI sI sI}", "groups", (json_int_t)crew->plan.groups, "local_size",
        crew->plan.items, "relays", crew->plan.relayed_count > 0, "weight_bytes",
        (json_int_t)crew->built.kernel.weight_bytes, "max_rows",
        (json_int_t)resident->residence->max_rows, "idle_ms", NN_IDLE_NS / 1000000, "life_ms",
        NN_LIFE_NS / 1000000, "rows_served", (json_int_t)resident->rows, "launches",
        (json_int_t)resident->box.launches, "missed_calls", (json_int_t)resident->missed_calls);
    if (with_source)
        nn_json_set(&kernel, "source", json_string(crew->built.kernel.source));
    return kernel;
}

static json_t *describe_crew(const nninfer_session *session, size_t rows, bool with_source) {
    const nninfer_graph *graph = &session->engine->model->graph;
    const nn_residence *residence = session->resident.residence;
    const nn_built_crew *crew = &residence->crew;
    const nninfer_device_info *device = &crew->context->device->info;
    json_t *regions = json_array();
    int64_t group = crew->plan.relayed_count > 0;
    for (size_t i = 0; i < crew->plan.region_count; group += crew->plan.regions[i++].parts)
        nn_json_append(&regions,
                       describe_region(graph, crew->steps, &crew->plan.regions[i], group));
    const char *why = crew->stays ? "a resident kernel was asked for, and passed its self-test"
                                  : "groups that pass values on save dispatches; calls with a "
                                    "listener, or with data on the device, still make them";
    return json_pack("{so so sI sI ss ss si sb sf so so}", "model", nn_json_text(graph->name),
                     "device", nn_json_text(device->name), "device_index",
                     (json_int_t)device->index, "batch", (json_int_t)rows, "strategy",
                     nn_plan_kind_name(NN_FUSED), "why", why, "dispatches", !crew->stays,
                     "resident", crew->stays, "estimated_us",
                     residence->call_ns * (double)rows / 1000, "crew",
                     describe_kernel(&session->resident, with_source), "regions", regions);
}

nninfer_status nn_finish_explaining(nninfer_session *session, const nn_compiled *compiled,
                                    size_t rows, bool with_source, json_t *report, char **json) {
    nninfer_status status =
        nn_resident_prepare(&session->resident, session->engine, compiled, &session->listener);
    if (status != NNINFER_OK) {
        json_decref(report);
        return status;
    }
    const char *refusal = nn_resident_refusal(&session->resident, rows);
    if (refusal) {
        nn_json_set(&report, "resident", json_false());
        if (session->engine->resident)
            nn_json_set(&report, "not_resident_because", nn_json_text(refusal));
        return nn_json_finish(report, json);
    }
    json_t *crew = describe_crew(session, rows, with_source);
    nn_json_set(&crew, "otherwise", report);
    return nn_json_finish(crew, json);
}
