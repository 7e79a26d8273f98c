#include "core/plan/tuning_record.h"

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/plan/fit.h"

#include <inttypes.h>
#include <string.h>

enum { RECORD_VERSION = 1 };

static void describe_call(const nn_request *request, nn_text *key) {
    nn_text_printf(key, "rows %" PRId64 " strategy %d precision %d%s units %d ports %zu",
                   nn_rows_class((size_t)request->rows), (int)request->strategy,
                   (int)request->limits.target.precision,
                   nn_tensor_cores(&request->limits.target) ? " matrix" : "",
                   request->limits.target.compute_units, request->steps->port_count);
}

static void describe_written_value(const nninfer_value *value, nn_text *key) {
    if (value)
        nn_text_printf(key, " %s%s@%zu", nninfer_type_name(value->type),
                       nninfer_shape_text(&value->shape).text,
                       value->data ? 0 : nn_value_of(value)->written);
}

/* Real numbers are left out like weights, and defaults so that a type may gain attributes. */
static void describe_written_node(const nninfer_node *node, nn_text *key) {
    nn_text_append(key, node->type->name);
    for (size_t i = 0; i < node->input_count; i++)
        describe_written_value(node->inputs[i], key);
    const nninfer_setting *setting = node->settings;
    for (const nninfer_attribute *each = nninfer_attributes_of(node->type); each->name;
         each++, setting++) {
        if (each->kind == NNINFER_ATTRIBUTE_INTS)
            for (size_t i = 0; i < setting->length; i++)
                nn_text_printf(key, " %s=%" PRId64, each->name, setting->list[i]);
        else if (each->kind != NNINFER_ATTRIBUTE_FLOAT && setting->number != each->preset)
            nn_text_printf(key, " %s=%.0f", each->name, setting->number);
    }
}

void nn_tuning_record_key(const nn_request *request, const nninfer_graph *graph, nn_text *key) {
    const nn_written *written = &graph->written;
    describe_call(request, key);
    nn_text_printf(key, " written half %d padded %d tensor cores %u", graph->half_tensors,
                   graph->padded, nn_tensor_cores(&request->limits.target));
    if (graph->state_count)
        nn_text_printf(key, " states %zu", graph->state_count);
    if (request->limits.rationed)
        nn_text_printf(key, " threads %d", request->limits.target.compute_units);
    for (size_t i = 0; i < written->node_count; i++) {
        nn_text_printf(key, "\n%d ", (int)written->strategies[i]);
        describe_written_node(&written->nodes[i].base, key);
    }
    for (size_t i = 0; i < graph->output_count; i++)
        describe_written_value(&written->outputs[i]->base, key);
}

static void describe_node(const nn_steps *steps, const nninfer_node *node, nn_text *key) {
    nn_text_printf(key, " %s%s(", node->type->name, nninfer_shape_text(&node->output->shape).text);
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            nn_text_printf(key, "%s%s@%d", nninfer_type_name(node->inputs[i]->type),
                           nninfer_shape_text(&node->inputs[i]->shape).text,
                           (int)steps->lifetimes[nn_storage_of(node->inputs[i])->id].made);
    nn_text_append(key, ")");
}

void nn_tuning_record_key_of_steps(const nn_request *request, nn_text *key) {
    const nn_steps *steps = request->steps;
    describe_call(request, key);
    for (const nn_step *step = steps->steps; step < steps->steps + steps->count; step++) {
        nn_text_printf(key, "\n%d", (int)step->strategy);
        for (size_t i = 0; i < nn_step_result_count(step); i++)
            describe_node(steps, nn_step_node(step, i), key);
    }
}

json_t *nn_tuning_record_knobs(const nn_choice *choice) {
    json_t *knobs = json_object();
    for (size_t i = 0; i < NNINFER_MAX_KNOBS && choice->stage->knobs[i]; i++)
        nn_json_set(&knobs, choice->stage->knobs[i], json_integer(choice->plan.knobs[i]));
    return knobs;
}

static json_t *region_record(const nn_region *region) {
    json_t *stages = json_array();
    for (const nn_choice *choice = region->choices; choice < region->choices + region->count;
         choice++)
        nn_json_append(&stages, json_pack("{ss so}", "stage", choice->stage->name, "knobs",
                                          nn_tuning_record_knobs(choice)));
    return json_pack("{sI si sI sb so}", "tile_rows", (json_int_t)region->tile_rows, "items",
                     region->items, "parts", (json_int_t)region->parts, "prologue",
                     region->prologue, "stages", stages);
}

json_t *nn_tuning_record_of(const nn_plan *plan) {
    json_t *regions = json_array();
    for (size_t i = 0; i < plan->region_count; i++)
        nn_json_append(&regions, region_record(&plan->regions[i]));
    return json_pack("{si sb sI so}", "version", RECORD_VERSION, "chained", plan->request.chained,
                     "slice_rows", (json_int_t)plan->request.rows, "regions", regions);
}

/* A record names knobs, not variants, so that it outlives a change in their order or number. */
static bool matches(const nn_choice *choice, const json_t *wanted) {
    const char *name = json_string_value(json_object_get(wanted, "stage"));
    bool same = name && !strcmp(name, choice->stage->name);
    for (size_t i = 0; same && i < NNINFER_MAX_KNOBS && choice->stage->knobs[i]; i++) {
        json_t *knob = json_object_get(json_object_get(wanted, "knobs"), choice->stage->knobs[i]);
        same = !knob || json_integer_value(knob) == choice->plan.knobs[i];
    }
    return same;
}

static bool apply_region(nn_region_search *search, size_t first, const json_t *record) {
    const nn_request *request = search->request;
    const json_t *stages = json_object_get(record, "stages");
    json_int_t tile_rows = json_integer_value(json_object_get(record, "tile_rows"));
    json_int_t items = json_integer_value(json_object_get(record, "items"));
    json_int_t parts = json_integer_value(json_object_get(record, "parts"));
    size_t count = json_array_size(stages);
    if (count == 0 || count > request->steps->count - first || tile_rows < 1 ||
        tile_rows > 1 << 16 || items < 1 ||
        items > (request->limits.target.cooperative ? request->limits.max_items : 1) ||
        (items & (items - 1)) || (request->chained && items != search->geometries->items) ||
        !nn_fit_steps(search, first, count))
        return false;
    search->region.alone &= parts > 1;
    if (json_is_true(json_object_get(record, "prologue")) && !nn_fit_prologue(search))
        return false;
    nn_geometry geometry = {tile_rows, (int)items};
    for (size_t i = count; i-- > 0;) {
        const nn_step *step = &search->region.steps[i];
        nn_choice *choice = &search->region.choices[i];
        *choice = (nn_choice){0};
        do {
            if (!nn_next_variant(&request->limits.target, step, choice))
                return false;
        } while (nn_fit_stage(search, step, geometry, choice) ||
                 (i == count - 1 && choice->plan.parts != parts) ||
                 !matches(choice, json_array_get(stages, i)));
    }
    return nn_fit_choices(search, geometry);
}

static nninfer_status unsuited(void) {
    return NN_FAIL(NNINFER_ERROR_PLAN, "the stored plan does not suit this model and device");
}

static nninfer_status apply(nn_arena *arena, nn_arena *work, const json_t *regions, nn_plan *plan) {
    nn_region_search search;
    NN_TRY(nn_region_search_init(&search, work, &plan->request));
    plan->region_count = json_array_size(regions);
    plan->regions = NN_NEW(arena, nn_region, plan->region_count);
    if (!plan->regions)
        return NNINFER_ERROR_MEMORY;
    size_t next = 0;
    for (size_t i = 0; i < plan->region_count; i++) {
        if (!apply_region(&search, next, json_array_get(regions, i)))
            return unsuited();
        NN_TRY(nn_region_copy(arena, &search.region, &plan->regions[i]));
        next += search.region.count;
    }
    return next == plan->request.steps->count ? nn_plan_complete(arena, plan) : unsuited();
}

nninfer_status nn_tuning_record_apply(nn_arena *arena, const nn_request *request,
                                      const json_t *record, nn_plan *plan) {
    *plan = (nn_plan){.request = *request};
    plan->request.rows = json_integer_value(json_object_get(record, "slice_rows"));
    plan->request.chained = json_is_true(json_object_get(record, "chained"));
    if ((plan->request.chained &&
         !(request->limits.target.cooperative && request->limits.chain_ns > 0)) ||
        json_integer_value(json_object_get(record, "version")) != RECORD_VERSION ||
        plan->request.rows < 1 || plan->request.rows > nn_rows_class((size_t)request->rows))
        return unsuited();
    nn_arena work = {0};
    nninfer_status status = apply(arena, &work, json_object_get(record, "regions"), plan);
    nn_arena_free(&work);
    return status;
}
