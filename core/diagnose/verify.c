/* nninfer_verify. Each strategy runs twice: as it really would, which checks the outputs against
 * the graph as it was written, and with every step's result stored too and all memory guarded,
 * which finds the kernel at fault. After a failure the rewrites are judged too. */
#include "core/api/checks.h"
#include "core/api/inspect.h"
#include "core/api/reshape.h"
#include "core/api/results.h"
#include "core/api/run.h"
#include "core/api/session.h"
#include "core/api/tensors.h"
#include "core/base/text.h"
#include "core/diagnose/json.h"
#include "core/diagnose/written.h"

#include <math.h>

/* Odd, and more than a small tile. */
enum { RANDOM_ROWS = 37 };

typedef struct {
    nninfer_session *reference;
    void **expected;
} baseline;

typedef struct {
    nn_arena arena;
    nn_session_view subject;
    const char *device; /* NULL for the session's own choice */
    char index[24];     /* which it points to if several devices share calls: each is verified */
    nn_overrides watching;
    size_t rows;
    /* Where lengths are padded, layers are checked at the full length, and outputs at the true one.
     */
    baseline layers, outputs;
    bool passed;
} verifier;

/* What one strategy has shown so far. */
typedef struct {
    nninfer_strategy strategy;
    json_t *checks;
    const char *device;
    size_t dispatches;
    bool passed;
} trial;

static const nn_specialization *specialization_of(const nninfer_session *session) {
    return nn_session_inspect(session).specialization;
}

static nninfer_status watch_steps(verifier *verify) {
    const nn_steps *steps = &verify->subject.specialization->steps;
    const nn_value **watched = NN_NEW(&verify->arena, const nn_value *, steps->value_count);
    if (!watched)
        return NNINFER_ERROR_MEMORY;
    verify->watching = verify->subject.settings->overrides;
    verify->watching.guard = true;
    verify->watching.watched = watched;
    for (const nn_step *step = steps->steps; step < steps->steps + steps->count; step++)
        for (size_t i = nn_step_result_count(step) - 1; nn_step_output(step, i); i++) {
            const nn_value *result = nn_step_output(step, i);
            const nn_lifetime *lifetime = &steps->lifetimes[result->id];
            if (lifetime->port == NN_NONE && !lifetime->own_buffer && !step->repeats)
                watched[verify->watching.watched_count++] = result;
        }
    return NNINFER_OK;
}

/* A session that watches runs the subject's own graph, since those values are of it. */
static nninfer_status open_like(const verifier *verify, const char *device,
                                nninfer_strategy strategy, bool watch, nninfer_session **session) {
    const nn_session_view *subject = &verify->subject;
    nninfer_options options = nn_settings_options(subject->settings);
    if (device) {
        options.device = device;
        options.queue = NULL;
    }
    options.strategy = strategy;
    options.listener = subject->listener->function;
    options.user = subject->listener->user;
    bool pads = subject->padded && !watch;
    nn_overrides plain = subject->settings->overrides;
    plain.guard |= pads; /* so that padding is NaN, and a stage that reads it shows */
    NN_TRY(nn_session_open(pads ? subject->model : subject->specialization->model, &options,
                           watch ? &verify->watching : &plain, session));
    if (pads)
        NN_TRY(nn_session_assume(*session, subject->binding->shapes));
    NN_TRY(nninfer_prepare(*session, verify->rows));
    nninfer_listen(*session, NULL, NULL); /* it hears of compiling, not of these runs */
    return NNINFER_OK;
}

static json_t *json_error(double error) { return isfinite(error) ? json_real(error) : json_null(); }

static void check_port(const verifier *verify, const baseline *against, size_t port,
                       const void *got, trial *result) {
    const nn_specialization *reference = specialization_of(against->reference);
    const nninfer_graph *graph = &reference->model->graph;
    const nninfer_value *value = &reference->steps.ports[port]->base;
    size_t output = port - graph->input_count;
    bool is_output = output < graph->output_count;
    nn_verdict verdict = nn_compare(value, verify->rows, got, against->expected[port],
                                    reference->settings->precision);
    result->passed &= verdict.passed;
    nn_json_append(
        &result->checks,
        json_pack("{so ss so sb}", "name",
                  nn_json_text(is_output ? graph->outputs[output].info.name
                                         : graph->layers[nn_node_of(value->producer)->layer].name),
                  "kind", is_output ? "output" : "layer", "error", json_error(verdict.error),
                  "passed", verdict.passed));
}

static nninfer_status run_and_check(const verifier *verify, bool watch, trial *result) {
    const nn_steps *steps = &verify->subject.specialization->steps;
    nninfer_session *session = NULL;
    nn_session_path path;
    nn_arena arena = {0};
    void **got = NULL;
    const baseline *against = watch ? &verify->layers : &verify->outputs;
    nninfer_status status = open_like(verify, verify->device, result->strategy, watch, &session);
    if (status == NNINFER_OK)
        status = nn_session_find_path(session, verify->rows, &path);
    if (status == NNINFER_OK) {
        got = nn_ports_make(&arena, &specialization_of(against->reference)->steps, verify->rows,
                            against->expected);
        status = got ? nn_session_run(session, got, verify->rows) : NNINFER_ERROR_MEMORY;
    }
    if (status == NNINFER_OK) {
        result->device = path.executable->context->device->info.name;
        result->dispatches = path.executable->plan.region_count;
        for (size_t port = watch ? steps->port_count : steps->input_count;
             port < specialization_of(session)->steps.port_count; port++)
            check_port(verify, against, port, got[port], result);
    }
    nninfer_close(session);
    nn_arena_free(&arena);
    return status;
}

static nninfer_status try_strategy(verifier *verify, nninfer_strategy strategy, json_t **reports) {
    static const char *const names[] = {"auto", "fused", "layered"};
    trial result = {.strategy = strategy, .checks = json_array(), .passed = true};
    nninfer_status status = run_and_check(verify, true, &result);
    if (status == NNINFER_OK || status == NNINFER_ERROR_PLAN) /* it may fit with fewer outputs */
        status = run_and_check(verify, false, &result);
    verify->passed &= result.passed;
    if (status == NNINFER_OK) {
        nn_json_append(reports,
                       json_pack("{ss sb so sI sO}", "strategy", names[strategy], "passed",
                                 result.passed, "device", nn_json_text(result.device), "dispatches",
                                 (json_int_t)result.dispatches, "checks", result.checks));
    } else if (status == NNINFER_ERROR_PLAN && strategy != verify->subject.settings->strategy) {
        nn_json_append(reports, json_pack("{ss sb so}", "strategy", names[strategy], "passed", true,
                                          "skipped", nn_json_text(nninfer_error())));
        status = NNINFER_OK;
    }
    json_decref(result.checks);
    return status;
}

static nninfer_status make_ports(verifier *verify, void *const *inputs, baseline *made) {
    made->expected = nn_ports_make(&verify->arena, &specialization_of(made->reference)->steps,
                                   verify->rows, inputs);
    return made->expected ? NNINFER_OK : NNINFER_ERROR_MEMORY;
}

/* The graph that the outputs' baseline is of, before any weights were split. */
static const nninfer_graph *written_graph(const verifier *verify) {
    const nninfer_session *reference = verify->outputs.reference;
    return &(reference == verify->layers.reference ? verify->subject.specialization
                                                   : specialization_of(reference))
                ->whole->graph;
}

static nninfer_status run_written(verifier *verify, void *const *inputs) {
    NN_TRY(make_ports(verify, inputs, &verify->outputs));
    return nn_run_as_written(written_graph(verify), verify->outputs.expected, verify->rows);
}

/* Sets `blame` to the first node whose result a rewrite has changed, if there is one. */
static nninfer_status blame_rewrite(const verifier *verify, json_t **blame) {
    const nninfer_graph *graph = written_graph(verify);
    nn_rewrite_verdict verdict;
    NN_TRY(nn_judge_rewrites(graph, verify->outputs.expected, verify->rows, &verdict));
    if (verdict.node)
        *blame = json_pack(
            "{so so so}", "name", nn_json_text(graph->layers[verdict.node->layer].name), "type",
            nn_json_text(verdict.node->base.type->name), "error", json_error(verdict.error));
    return NNINFER_OK;
}

static nninfer_status pad_inputs(verifier *verify, void *const **inputs) {
    const nn_steps *steps = &verify->subject.specialization->steps;
    void **padded = nn_ports_make(&verify->arena, steps, verify->rows, NULL);
    for (size_t port = 0; padded && port < steps->input_count; port++) {
        nn_valid_region valid = nn_binding_region(verify->subject.binding, port, verify->rows);
        nn_valid_region_pad(&valid, (*inputs)[port], padded[port], 0);
    }
    *inputs = padded;
    return padded ? NNINFER_OK : NNINFER_ERROR_MEMORY;
}

/* Sizes that depend on the data are checked at their capacities, on the graph that serves the
 * first row. */
static nninfer_status settle_sizes(verifier *verify, nninfer_session *session,
                                   void *const **inputs) {
    const nninfer_graph *graph = &verify->subject.model->graph;
    for (size_t i = nn_visible_inputs(graph); *inputs && i < graph->input_count; i++) {
        const nninfer_port *state = &verify->subject.binding->ports[i];
        void *zeros = nn_arena_alloc(&verify->arena, verify->rows * state->elements + 1,
                                     nn_type_size(state->type));
        if (!zeros)
            return NNINFER_ERROR_MEMORY;
        ((void **)*inputs)[i] = zeros;
    }
    if (*inputs)
        NN_TRY(nn_session_run_and_keep(session, false));
    verify->subject = nn_session_inspect(session);
    verify->subject.padded = false;
    if (verify->subject.binding->bucket->graph.incomplete)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                       "the model's sizes depend on the data, so verifying it needs inputs");
    return *inputs ? pad_inputs(verify, inputs) : NNINFER_OK;
}

/* Makes the baseline for the true length, and then replaces the inputs by padded ones. */
static nninfer_status run_unpadded(verifier *verify, const nn_shape_binding *binding,
                                   void *const **inputs) {
    nninfer_options options = {.size = sizeof options,
                               .device = "reference",
                               .precision = verify->subject.settings->precision};
    NN_TRY(nninfer_open_model(verify->subject.model, &options, &verify->outputs.reference));
    NN_TRY(nn_session_assume(verify->outputs.reference, binding->shapes));
    const nninfer_graph *exact = &specialization_of(verify->outputs.reference)->model->graph;
    for (size_t i = 0; i < exact->state_count; i++)
        if (exact->states[i].history.outer != binding->bucket->graph.states[i].history.outer)
            return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                           "to verify this model's state, fix its open sizes by shape hints");
    NN_TRY(run_written(verify, *inputs));
    *inputs = verify->outputs.expected;
    return pad_inputs(verify, inputs);
}

static nninfer_status run_all(verifier *verify, void *const *inputs, json_t **reports) {
    const nn_shape_binding *binding = verify->subject.padded ? verify->subject.binding : NULL;
    if (binding)
        NN_TRY(run_unpadded(verify, binding, &inputs));
    NN_TRY(watch_steps(verify));
    NN_TRY(open_like(verify, "reference", NNINFER_STRATEGY_AUTO, true, &verify->layers.reference));
    NN_TRY(make_ports(verify, inputs, &verify->layers));
    NN_TRY(nn_session_run(verify->layers.reference, verify->layers.expected, verify->rows));
    if (!binding) {
        verify->outputs.reference = verify->layers.reference;
        NN_TRY(run_written(verify, verify->layers.expected));
    }
    const nn_device_list *devices = verify->subject.devices;
    nninfer_strategy asked = verify->subject.settings->strategy;
    for (size_t i = 0; i < (devices->shares_calls ? devices->count : 1); i++) {
        nn_format(verify->index, sizeof verify->index, "%zu", devices->at[i].device->info.index);
        verify->device = devices->shares_calls ? verify->index : NULL;
        for (nninfer_strategy each = NNINFER_STRATEGY_AUTO; each <= NNINFER_STRATEGY_LAYERED;
             each++)
            if (!asked || each == asked)
                NN_TRY(try_strategy(verify, each, reports));
    }
    return NNINFER_OK;
}

nninfer_status nninfer_verify(nninfer_session *session, const nninfer_input *inputs,
                              size_t input_count, size_t rows, bool *passed, char **json) {
    if (!session || !passed || !json || (input_count && rows == 0))
        return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                       "verifying needs a session, and rows with any inputs");
    *passed = false;
    *json = NULL;
    NN_TRY(nn_check_ready(session));
    NN_TRY(nn_session_follow_state(session));
    verifier verify = {
        .subject = nn_session_inspect(session), .rows = rows ? rows : RANDOM_ROWS, .passed = true};
    if (verify.subject.devices->count == 0)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                       "verifying needs an OpenCL device, not the reference");
    void *const *given = NULL;
    if (input_count)
        NN_TRY(nn_session_take_inputs(session, inputs, input_count, rows, &given));
    nninfer_precision precision = verify.subject.settings->precision;
    json_t *reports = json_array(), *blame = json_null();
    nninfer_status status =
        verify.subject.binding && verify.subject.specialization->steps.reads_back
            ? settle_sizes(&verify, session, &given)
            : NNINFER_OK;
    if (status == NNINFER_OK)
        status = run_all(&verify, given, &reports);
    if (status == NNINFER_OK && !verify.passed)
        status = blame_rewrite(&verify, &blame);
    if (status == NNINFER_OK)
        status = nn_json_finish(json_pack("{sb sI ss sf sO so}", "passed", verify.passed, "rows",
                                          (json_int_t)verify.rows, "precision",
                                          nn_precision_name(precision), "tolerance",
                                          nn_tolerance(precision), "strategies", reports,
                                          "wrong_rewrite", blame),
                                json);
    *passed = status == NNINFER_OK && verify.passed;
    json_decref(reports);
    if (verify.outputs.reference != verify.layers.reference)
        nninfer_close(verify.outputs.reference);
    nninfer_close(verify.layers.reference);
    nn_arena_free(&verify.arena);
    return status;
}
