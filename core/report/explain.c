/* nninfer_explain: the plan, and how it compares with the ones that were not chosen. */
#include "core/report/explain.h"

#include "core/exec/team.h"
#include "core/plan/recipe.h"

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

static json_t *reason_for(const nn_compiled *compiled) {
    const nn_plan *plan = &compiled->plan;
    if (compiled->tuned)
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
    if (region->count > 1)
        return json_sprintf(
            "%s%zu stages pass their values through local memory, in %zu group%s on "
            "%d units",
            pinned, region->count, groups, plural, units);
    return json_sprintf("%sone stage%s, in %zu group%s on %d units", pinned,
                        region->parts > 1 ? " is split into parts" : "", groups, plural, units);
}

json_t *nn_describe_stages(const nninfer_graph *graph, const nn_region *region) {
    json_t *stages = json_array();
    for (size_t i = 0; i < region->count; i++) {
        const nn_step *step = &region->steps[i];
        json_t *folded = json_array();
        for (size_t k = 1; k < nn_step_result_count(step); k++)
            nn_json_append(&folded, json_string(nn_step_node(step, k)->type->name));
        nn_json_append(&stages, json_pack("{so ss ss so so}", "layer",
                                          nn_json_text(graph->layers[step->layer].name), "type",
                                          nn_step_node(step, 0)->type->name, "stage",
                                          region->choices[i].stage->name, "knobs",
                                          nn_recipe_knobs(&region->choices[i]), "folded", folded));
    }
    return stages;
}

static json_t *describe_region(const nninfer_graph *graph, const nn_compiled *compiled,
                               size_t index, bool with_source) {
    const nn_plan *plan = &compiled->plan;
    const nn_region *region = &plan->regions[index];
    const nn_dispatch *dispatch = &compiled->dispatches[index];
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
        "local_size", region->items, "local_bytes", (json_int_t)dispatch->facts.local_bytes,
        "private_bytes", (json_int_t)dispatch->facts.private_bytes, "group_limit",
        (json_int_t)dispatch->facts.group_limit, "weight_bytes",
        (json_int_t)dispatch->kernel.weight_bytes, "estimated_us", region->cost_ns / 1000);
    if (with_source)
        nn_json_set(&entry, "source", json_string(dispatch->kernel.source));
    return entry;
}

static json_t *describe_plan(const nninfer_graph *graph, const nn_compiled *compiled, size_t rows,
                             bool with_source) {
    static const char *const transfers[] = {"in place", "mapped", "staged"};
    const nn_plan *plan = &compiled->plan;
    const nninfer_device_info *device = &compiled->context->device->info;
    const nninfer_target *target = &plan->request.limits.target;
    json_t *regions = json_array();
    for (size_t i = 0; i < plan->region_count; i++)
        nn_json_append(&regions, describe_region(graph, compiled, i, with_source));
    size_t scratch = nn_plan_row_bytes(plan, plan->request.steps->port_count, plan->buffer_count);
    return json_pack(
        "{so so sI sI ss sb ss so sI sI ss sf sb sI so}", "model", nn_json_text(graph->name),
        "device", nn_json_text(device->name), "device_index", (json_int_t)device->index, "batch",
        (json_int_t)rows, "precision", nn_precision_name(target->precision), "tensor_cores",
        target->units != 0, "strategy", nn_plan_kind_name(plan->kind), "why", reason_for(compiled),
        "dispatches", (json_int_t)plan->region_count, "slice_rows", (json_int_t)plan->request.rows,
        "transfer", transfers[compiled->output_transfer], "estimated_us", plan->cost_ns / 1000,
        "tuned", compiled->tuned, "scratch_bytes", (json_int_t)scratch * plan->request.rows,
        "regions", regions);
}

static json_t *describe_team(const nninfer_graph *graph, const nn_team *team, size_t rows,
                             bool with_source) {
    size_t parts[NN_MAX_DEVICES] = {0};
    const nn_runner *soloist = nn_team_soloist(team, rows);
    if (!soloist)
        nn_balance_split(&team->balance, rows, parts);
    json_t *devices = json_array();
    for (size_t i = 0; i < team->count; i++) {
        const nn_member *member = &team->members[i];
        if (soloist && soloist->compiled->only == member->candidate)
            parts[i] = rows;
        json_t *entry =
            json_pack("{so sI sI sf}", "device", nn_json_text(member->candidate->device->info.name),
                      "device_index", (json_int_t)member->candidate->device->info.index, "rows",
                      (json_int_t)parts[i], "alone_us", member->alone_ns * (double)rows / 1000);
        if (member->gain > 0)
            nn_json_set(&entry, "gain", json_real(member->gain));
        if (i && !soloist && parts[i])
            nn_json_set(&entry, "plan",
                        describe_plan(graph, member->runner->compiled, parts[i], with_source));
        nn_json_append(&devices, entry);
    }
    return devices;
}

static json_t *describe_lengths(const nninfer_session *session) {
    const nn_sizing *sizing = session->sizing;
    const char *why_whole = nninfer_session_model(session)->graph.source->why_whole;
    const nninfer_graph *graph = &sizing->member->graph;
    nn_text text = {0};
    if (sizing->why_exact)
        nn_text_printf(&text, "the kernels serve only these sizes, because %s", sizing->why_exact);
    else
        nn_text_append(&text, "the kernels also serve shorter rows, and are laid out for");
    for (size_t i = 0; i < graph->input_count && !sizing->why_exact; i++)
        nn_text_printf(&text, "%s %s %s", i ? "," : "", graph->inputs[i].info.name,
                       nninfer_shape_text(&graph->inputs[i].info.shape).text);
    if (why_whole)
        nn_text_printf(&text, "; the whole input is one row, because %s", why_whole);
    json_t *sentence = text.failed ? NULL : nn_json_text(text.data);
    nn_text_free(&text);
    return sentence;
}

nninfer_status nninfer_explain(nninfer_session *session, size_t rows, bool with_source,
                               char **json) {
    if (!session || !json || rows == 0)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "explaining needs a session and at least one row");
    *json = NULL;
    NN_TRY(nn_check_ready(session));
    const nninfer_graph *graph = &session->engine->model->graph;
    if (session->oracle)
        return nn_finish_explaining(
            session, NULL, rows, with_source,
            json_pack("{so ss sI ss ss si s[]}", "model", nn_json_text(graph->name), "device",
                      "reference", "batch", (json_int_t)rows, "strategy", "reference", "why",
                      "it was asked for", "dispatches", 0, "regions"),
            json);
    const nn_compiled *compiled = NULL;
    nn_runner *runner = NULL;
    if (session->prepared || session->engine->shares_calls) {
        NN_TRY(session->prepared
                   ? nn_session_runner(session, rows, &runner)
                   : nn_session_exact_runner(session, nn_planned_rows(rows), &runner));
        const nn_runner *soloist = runner->team ? nn_team_soloist(runner->team, rows) : NULL;
        compiled = (soloist ? soloist : runner)->compiled;
    } else {
        NN_TRY(nn_engine_plan(session->engine, NULL, nn_planned_rows(rows), &session->listener,
                              &compiled));
    }
    json_t *report = describe_plan(graph, compiled, rows, with_source);
    if (session->sizing)
        nn_json_set(&report, "lengths", describe_lengths(session));
    if (runner && runner->team)
        nn_json_set(&report, "devices", describe_team(graph, runner->team, rows, with_source));
    return nn_finish_explaining(session, compiled, rows, with_source, report, json);
}
