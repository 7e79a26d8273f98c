/* nninfer_explain: the plan, and how it compares with the ones that were not chosen. */
#include "core/api/checks.h"
#include "core/api/inspect.h"
#include "core/diagnose/explain_persistent.h"
#include "core/diagnose/json.h"
#include "core/diagnose/stages.h"
#include "core/plan/cost.h"

static void compare_with(const nn_plan *plan, nninfer_strategy strategy, const char *name,
                         nn_text *why) {
    nn_arena arena = {0};
    nn_request request = plan->request;
    nn_plan other;
    request.strategy = strategy;
    nninfer_status status = nn_plan_make(&arena, &request, &other);
    if (status == NNINFER_OK)
        nn_text_printf(why, "; %s would take %.1f us", name,
                       other.cost_ns / 1000 * (double)request.rows / (double)other.request.rows);
    else
        nn_text_printf(why, "; %s does not fit (%s)", name, nninfer_error());
    why->failed |= status == NNINFER_ERROR_MEMORY;
    nn_arena_free(&arena);
}

static json_t *reason_for(const nn_executable *executable) {
    const nn_plan *plan = &executable->plan;
    if (executable->tuned)
        return json_string("it measured fastest when this model was tuned");
    if (plan->request.strategy)
        return json_string("it was asked for");
    nn_text why = {0};
    nn_text_printf(&why, "it has the lowest estimate, %.1f us", plan->cost_ns / 1000);
    if (plan->kind != NN_FUSED)
        compare_with(plan, NNINFER_STRATEGY_FUSED, "fused", &why);
    if (plan->kind != NN_LAYERED)
        compare_with(plan, NNINFER_STRATEGY_LAYERED, "layered", &why);
    json_t *reason = why.failed ? NULL : nn_json_text(why.data);
    nn_text_free(&why);
    return reason;
}

static json_t *region_reason(const nn_plan *plan, const nn_region *region) {
    const char *pinned = !plan->request.strategy && region->steps->strategy ? "pinned; " : "";
    size_t groups = nn_region_groups(region, (size_t)plan->request.rows);
    const char *plural = groups == 1 ? "" : "s";
    int units = plan->request.limits.target.compute_units;
    char text[256];
    if (region->prologue)
        nn_format(text, sizeof text,
                  "%seach part of a stage first computes its own lines of the one before, in %zu "
                  "group%s on %d units",
                  pinned, groups, plural, units);
    else if (region->count > 1)
        nn_format(text, sizeof text,
                  "%s%zu stages pass their values through local memory, in %zu group%s on "
                  "%d units",
                  pinned, region->count, groups, plural, units);
    else
        nn_format(text, sizeof text, "%sone stage%s, in %zu group%s on %d units", pinned,
                  region->parts > 1 ? " is split into parts" : "", groups, plural, units);
    return json_string(text);
}

static void add_roofline(json_t **entry, const nn_plan *plan, const nn_region *region) {
    double products = 0;
    for (size_t i = 0; i < region->count; i++)
        products += region->choices[i].plan.products * (double)plan->request.rows;
    double arithmetic = nn_products_ns(&plan->request.limits, products);
    double memory = nn_memory_ns(&plan->request.limits, region->distinct_bytes);
    nn_json_set(entry, "roofline_us",
                json_real((arithmetic > memory ? arithmetic : memory) / 1000));
    nn_json_set(entry, "bound", json_string(arithmetic > memory ? "arithmetic" : "memory"));
}

static json_t *describe_region(const nninfer_graph *graph, const nn_executable *executable,
                               const double *row_ns, size_t index, bool with_source) {
    const nn_plan *plan = &executable->plan;
    const nn_region *region = &plan->regions[index];
    const nn_built_kernel *built = &executable->kernels[index];
    json_t *layers = json_array();
    for (size_t i = 0; i < graph->layer_count; i++)
        if (graph->layers[i].last && nn_layer_region(plan, &graph->layers[i]) == index)
            nn_json_append(&layers, nn_json_text(graph->layers[i].name));
    bool fused =
        plan->kind == NN_FUSED || region->steps->layer != region->steps[region->count - 1].layer;
    json_t *entry = json_pack(
        "{so ss so so sI sI sI si sI sI sI sI sf}", "layers", layers, "strategy",
        nn_plan_kind_name(fused ? NN_FUSED : NN_LAYERED), "why", region_reason(plan, region),
        "stages", nn_describe_stages(graph, region), "tile_rows", (json_int_t)region->tile_rows,
        "parts", (json_int_t)region->parts, "global_size",
        (json_int_t)nn_region_groups(region, (size_t)plan->request.rows) * region->items,
        "local_size", region->items, "local_bytes", (json_int_t)built->info.local_bytes,
        "private_bytes", (json_int_t)built->info.private_bytes, "group_limit",
        (json_int_t)built->info.group_limit, "weight_bytes", (json_int_t)built->kernel.weight_bytes,
        "estimated_us", region->cost_ns / 1000);
    add_roofline(&entry, plan, region);
    if (row_ns && row_ns[index] > 0)
        nn_json_set(&entry, "measured_us",
                    json_real(row_ns[index] * (double)plan->request.rows / 1000));
    if (region->steps->repeats)
        nn_json_set(&entry, "estimated_repeats", json_real(region->steps->repeats));
    if (with_source)
        nn_json_set(&entry, "source", json_string(built->source));
    return entry;
}

static json_t *describe_plan(const nninfer_graph *graph, const nn_executable *executable,
                             const double *row_ns, size_t rows, bool with_source) {
    static const char *const transfers[] = {"in place", "mapped", "staged"};
    const nn_plan *plan = &executable->plan;
    const nninfer_device_info *device = &executable->context->device->info;
    const nninfer_target *target = &plan->request.limits.target;
    json_t *regions = json_array();
    for (size_t i = 0; i < plan->region_count; i++)
        nn_json_append(&regions, describe_region(graph, executable, row_ns, i, with_source));
    size_t scratch = nn_plan_row_bytes(plan, plan->request.steps->port_count, plan->buffer_count);
    json_int_t launches = 0;
    for (size_t i = 0; i < plan->region_count; i++)
        launches += !nn_chain_continues(&executable->chain, plan, i);
    json_t *report = json_pack(
        "{so so sI sI ss sb ss so sI sI sI ss sf sb sI so}", "model", nn_json_text(graph->name),
        "device", nn_json_text(device->name), "device_index", (json_int_t)device->index, "batch",
        (json_int_t)rows, "precision", nn_precision_name(target->precision), "tensor_cores",
        nn_tensor_cores(target) != 0, "strategy", nn_plan_kind_name(plan->kind), "why",
        reason_for(executable), "dispatches", (json_int_t)plan->region_count, "launches", launches,
        "slice_rows", (json_int_t)plan->request.rows, "transfer",
        transfers[executable->output_transfer], "estimated_us", plan->cost_ns / 1000, "tuned",
        executable->tuned, "scratch_bytes", (json_int_t)scratch * plan->request.rows, "regions",
        regions);
    if (with_source && executable->chain.source)
        nn_json_set(&report, "source", json_string(executable->chain.source));
    return report;
}

static json_t *describe_group(const nninfer_graph *graph, const nn_device_group *group, size_t rows,
                              bool with_source) {
    size_t parts[NN_MAX_DEVICES] = {0};
    const nn_dispatch_executor *single = nn_device_group_single(group, rows);
    if (!single)
        nn_balance_split(&group->balance, rows, parts);
    json_t *devices = json_array();
    for (size_t i = 0; i < group->count; i++) {
        const nn_shard *shard = &group->shards[i];
        if (single && single->executable->only == shard->device)
            parts[i] = rows;
        json_t *entry =
            json_pack("{so sI sI sf}", "device", nn_json_text(shard->device->device->info.name),
                      "device_index", (json_int_t)shard->device->device->info.index, "rows",
                      (json_int_t)parts[i], "alone_us", shard->alone_ns * (double)rows / 1000);
        if (shard->gain > 0)
            nn_json_set(&entry, "gain", json_real(shard->gain));
        if (i && !single && parts[i])
            nn_json_set(&entry, "plan",
                        describe_plan(graph, shard->dispatch->executable,
                                      shard->dispatch->streams->row_ns, parts[i], with_source));
        nn_json_append(&devices, entry);
    }
    return devices;
}

static json_t *describe_lengths(const nninfer_model *model, const nn_shape_binding *binding) {
    const char *why_whole = model->graph.source->why_whole;
    const nninfer_graph *graph = &binding->bucket->graph;
    nn_text text = {0};
    if (binding->why_exact)
        nn_text_printf(&text, "the kernels serve only these sizes, because %s", binding->why_exact);
    else
        nn_text_append(&text, "the kernels also serve shorter rows, and are laid out for");
    for (size_t i = 0; i < graph->input_count && !binding->why_exact; i++)
        nn_text_printf(&text, "%s %s %s", i ? "," : "", graph->inputs[i].info.name,
                       nninfer_shape_text(&graph->inputs[i].info.shape).text);
    if (graph->read_count)
        nn_text_printf(&text, "; %zu of the dispatches end%s in sizes that the host reads back",
                       graph->read_count, graph->read_count == 1 ? "s" : "");
    if (graph->incomplete)
        nn_text_append(&text, ", and the rest of the model is planned once a run has found those");
    if (why_whole)
        nn_text_printf(&text, "; the whole input is one row, because %s", why_whole);
    json_t *sentence = text.failed ? NULL : nn_json_text(text.data);
    nn_text_free(&text);
    return sentence;
}

/* What runs where no persistent kernel does. */
static json_t *describe_path(const nn_session_view *view, const nn_session_path *path, size_t rows,
                             bool with_source) {
    const nninfer_graph *graph = &view->specialization->model->graph;
    if (!path->executable)
        return json_pack("{so ss sI ss ss si s[]}", "model", nn_json_text(graph->name), "device",
                         "reference", "batch", (json_int_t)rows, "strategy", "reference", "why",
                         "it was asked for", "dispatches", 0, "regions");
    json_t *report = describe_plan(graph, path->executable, path->row_ns, rows, with_source);
    if (view->binding)
        nn_json_set(&report, "lengths", describe_lengths(view->model, view->binding));
    if (path->group)
        nn_json_set(&report, "devices", describe_group(graph, path->group, rows, with_source));
    return report;
}

nninfer_status nninfer_explain(nninfer_session *session, size_t rows, bool with_source,
                               char **json) {
    if (!session || !json || rows == 0)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "explaining needs a session and at least one row");
    *json = NULL;
    NN_TRY(nn_check_ready(session));
    nn_session_path path;
    NN_TRY(nn_session_find_path(session, rows, &path));
    nn_session_view view = nn_session_inspect(session);
    json_t *report = describe_path(&view, &path, rows, with_source);
    const char *refusal = nn_persistent_refusal(path.persistent, rows);
    if (refusal) {
        nn_json_set(&report, "resident", json_false());
        if (view.settings->resident)
            nn_json_set(&report, "not_resident_because", nn_json_text(refusal));
        return nn_json_finish(report, json);
    }
    json_t *persistent = nn_describe_persistent(path.persistent, rows, with_source);
    nn_json_set(&persistent, "otherwise", report);
    return nn_json_finish(persistent, json);
}
