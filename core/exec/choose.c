/* Choosing the device and plan for a size of call. */
#include "core/base/error.h"
#include "core/exec/engine.h"
#include "core/os/thread.h"

#include <math.h>

/* A further copy of the weights, packed for one more length, must be worth this much. */
static const double MIN_GAIN_OF_COPY = 1.2;

static nninfer_status prefer_held_weights(nn_engine *engine, const nn_candidate *candidate,
                                          nn_compiled *option) {
    nn_request request = nn_engine_request(engine, candidate, option->rows);
    nn_plan plan;
    request.packings = candidate->packings;
    nninfer_status status = nn_plan_make(&engine->arena, &request, &plan);
    if (status == NNINFER_OK && nn_plan_call_ns(&plan, option->rows) <
                                    MIN_GAIN_OF_COPY * nn_plan_call_ns(&option->plan, option->rows))
        option->plan = plan;
    return status == NNINFER_ERROR_PLAN ? NNINFER_OK : status;
}

static nninfer_status plan_on(nn_engine *engine, const nn_candidate *candidate,
                              nn_compiled *option) {
    option->tuned = nn_decision_load(engine, candidate, option->rows, &option->plan);
    if (option->tuned)
        return NNINFER_OK;
    nn_request request = nn_engine_request(engine, candidate, option->rows);
    nninfer_status status = nn_plan_make(&engine->arena, &request, &option->plan);
    if (status == NNINFER_ERROR_PLAN)
        nn_error_context("on %s", candidate->device->info.name);
    return status || !candidate->packings ? status : prefer_held_weights(engine, candidate, option);
}

static nninfer_status choose(nn_engine *engine, nn_candidate *only, nn_compiled *best,
                             nn_candidate **chosen) {
    double best_ns = INFINITY;
    *chosen = NULL;
    nn_candidate *candidates = only ? only : engine->candidates;
    for (size_t i = 0; i < (only ? 1 : engine->candidate_count); i++) {
        nn_compiled option = {.rows = best->rows, .only = only};
        nninfer_status status = plan_on(engine, &candidates[i], &option);
        if (status == NNINFER_ERROR_PLAN)
            continue;
        NN_TRY(status);
        double call_ns = nn_plan_call_ns(&option.plan, option.rows);
        if (call_ns < best_ns) {
            best_ns = call_ns;
            *best = option;
            *chosen = &candidates[i];
        }
    }
    return *chosen ? NNINFER_OK : NNINFER_ERROR_PLAN;
}

static nninfer_status find_or_make(nn_engine *engine, nn_candidate *only, int64_t rows,
                                   const nn_listener *listener, const nn_compiled **result) {
    for (*result = engine->plans; *result; *result = (*result)->next)
        if ((*result)->rows == rows && (*result)->only == only)
            return NNINFER_OK;
    nn_compiled *compiled = NN_NEW(&engine->arena, nn_compiled, 1);
    if (!compiled)
        return NNINFER_ERROR_MEMORY;
    compiled->rows = rows;
    nninfer_status status = NNINFER_ERROR_PLAN;
    while (status == NNINFER_ERROR_PLAN) { /* each such failure has lowered a limit */
        nn_candidate *candidate = NULL;
        NN_TRY(choose(engine, only, compiled, &candidate));
        status = nn_compile(engine, candidate, listener, compiled);
    }
    NN_TRY(status);
    nn_choose_transfer(engine, compiled);
    nn_log(&engine->logger, NNINFER_LOG_INFO, "calls of %zu row%s on %s: %s, dispatches %zu",
           (size_t)rows, rows == 1 ? "" : "s", compiled->context->device->info.name,
           nn_plan_kind_name(compiled->plan.kind), compiled->plan.region_count);
    compiled->next = engine->plans;
    *result = engine->plans = compiled;
    return NNINFER_OK;
}

nninfer_status nn_engine_plan(nn_engine *engine, nn_candidate *only, int64_t rows,
                              const nn_listener *listener, const nn_compiled **compiled) {
    NN_TRY(nn_check_fork());
    nn_mutex_lock(&engine->root->lock);
    nninfer_status status = find_or_make(engine, only, rows, listener, compiled);
    nn_mutex_unlock(&engine->root->lock);
    return status;
}
