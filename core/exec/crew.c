/* Choosing, building and testing an engine's crew. */
#include "core/plan/crew.h"
#include "core/base/error.h"
#include "core/exec/resident.h"
#include "core/os/thread.h"

#include <math.h>

/* To the first group and back from the last, over a bus or between cores. */
static const double BUS_TRIP_NS = 1800, SHARED_TRIP_NS = 100;
/* A slower row would tire the groups that wait for it, and gains nothing anyway. */
static const double MAX_ROW_NS = NN_IDLE_NS / 50.0;

/* Nobody asked for a crew that is launched for each call, so it must win by more than the
 * estimates err. */
static const double CLEAR_GAIN = 0.9;

/* Two sessions fit side by side, and leave a unit for other work. */
static int64_t group_share(const nn_engine *engine, const nn_candidate *candidate) {
    return engine->overrides.crew_groups
               ? engine->overrides.crew_groups
               : nninfer_max(1, (candidate->limits.target.compute_units - 1) / 2);
}

/* The time of one row without a crew: that of `rival`, or else the candidate's best. */
static nninfer_status dispatch_ns(const nn_request *request, const nn_compiled *rival, double *ns) {
    nn_arena arena = {0};
    nn_plan plan;
    nninfer_status status = rival ? NNINFER_OK : nn_plan_make(&arena, request, &plan);
    *ns = status == NNINFER_OK ? nn_plan_call_ns(rival ? &rival->plan : &plan, 1) : INFINITY;
    nn_arena_free(&arena);
    return status == NNINFER_ERROR_PLAN ? NNINFER_OK : status;
}

static nninfer_status plan_on(nn_engine *engine, const nn_candidate *candidate, int64_t max_groups,
                              const nn_compiled *rival, nn_residence *residence) {
    const nninfer_device_info *device = &candidate->device->info;
    if (device->kind == NNINFER_DEVICE_CPU && device->compute_units < 2)
        return NN_FAIL(NNINFER_ERROR_PLAN, "%s has no core to spare", device->name);
    nn_request request = nn_engine_request(engine, candidate, 1);
    double launch_ns = rival ? candidate->limits.first_dispatch_ns : 0, to_beat_ns = 0;
    NN_TRY(dispatch_ns(&request, rival, &to_beat_ns));
    to_beat_ns = fmin(to_beat_ns * (rival ? CLEAR_GAIN : 1), MAX_ROW_NS);
    *residence = (nn_residence){
        .crew = {.steps = &engine->steps, .stays = !rival},
        .call_ns = launch_ns + (device->shares_host_memory ? SHARED_TRIP_NS : BUS_TRIP_NS)};
    if (residence->call_ns < to_beat_ns)
        NN_TRY(nn_crew_plan(&engine->arena, &request, max_groups, &residence->crew.plan));
    residence->call_ns += residence->crew.plan.cost_ns;
    /* One group that is launched for each call is just a fused plan. */
    if (residence->call_ns >= to_beat_ns || (rival && residence->crew.plan.groups == 1))
        return NN_FAIL(NNINFER_ERROR_PLAN,
                       "the model is too large to gain: a row would take %.0f us",
                       residence->call_ns / 1000);
    residence->max_rows = rival ? 1 : (size_t)(to_beat_ns / residence->call_ns);
    return NNINFER_OK;
}

static nninfer_status choose(nn_engine *engine, const nn_compiled *rival, nn_residence *best,
                             nn_candidate **chosen) {
    nninfer_fail(NNINFER_ERROR_PLAN, "no device runs kernels apart from the calling thread");
    for (nn_candidate *candidate = engine->candidates;
         candidate < engine->candidates + engine->candidate_count; candidate++) {
        if (candidate->device->info.runs_on_caller ||
            (rival && rival->context != &candidate->context))
            continue;
        nn_residence option;
        nninfer_status status =
            plan_on(engine, candidate, group_share(engine, candidate), rival, &option);
        if (status == NNINFER_ERROR_PLAN)
            continue;
        NN_TRY(status);
        if (!*chosen || option.call_ns < best->call_ns) {
            *best = option;
            *chosen = candidate;
        }
    }
    return *chosen ? NNINFER_OK : NNINFER_ERROR_PLAN;
}

static nninfer_status build(nn_engine *engine, const nn_candidate *candidate,
                            const nn_listener *listener, nn_built_crew *crew) {
    crew->context = &candidate->context;
    NN_TRY(nn_crew_generate(&engine->arena, &crew->plan, &candidate->limits.target,
                            engine->overrides.guard, &crew->built.kernel));
    nninfer_event event = {.kind = NNINFER_EVENT_COMPILE,
                           .name = engine->model->graph.layers[engine->steps.steps->layer].name,
                           .count = 1};
    NN_TRY(nn_program_obtain(crew->context, crew->built.kernel.source, listener, event,
                             &crew->built.program));
    return nn_send_weights(crew->context, &crew->built.kernel, &crew->built.weights);
}

void nn_residence_release(nn_residence *residence) {
    if (!residence)
        return;
    nn_program_release(residence->crew.built.program);
    residence->crew.built.program = NULL;
    nn_buffer_release(&residence->crew.built.weights);
}

static nninfer_status settle(nn_engine *engine, const nn_compiled *rival,
                             const nn_listener *listener, nn_residence *residence) {
    if (engine->root->model->family)
        return NN_FAIL(NNINFER_ERROR_PLAN, "the model has open sizes; shape hints can fix them");
    nn_candidate *candidate = NULL;
    NN_TRY(choose(engine, rival, residence, &candidate));
    NN_TRY(nn_candidate_open(engine, candidate));
    if (!nn_mapping_works(&candidate->context))
        return NN_FAIL(NNINFER_ERROR_PLAN, "%s cannot use the host's memory directly",
                       candidate->device->info.name);
    for (;;) {
        int64_t found = 0;
        NN_TRY(build(engine, candidate, listener, &residence->crew));
        NN_TRY(nn_crew_self_test(&residence->crew, engine->overrides.idle_polls, &found));
        if (found == residence->crew.plan.groups)
            return NNINFER_OK;
        nn_residence_release(residence);
        NN_TRY(plan_on(engine, candidate, found, rival, residence));
    }
}

static nninfer_status make(nn_engine *engine, const nn_compiled *rival,
                           const nn_listener *listener) {
    nn_residence *residence = NN_NEW(&engine->arena, nn_residence, 1);
    if (!residence)
        return NNINFER_ERROR_MEMORY;
    nninfer_status status = settle(engine, rival, listener, residence);
    if (status != NNINFER_OK) {
        nn_residence_release(residence);
        /* If the device is really broken, the dispatch that runs instead will say so. */
        if (status != NNINFER_ERROR_PLAN && status != NNINFER_ERROR_DEVICE)
            return status;
        *residence = (nn_residence){.refusal = nn_arena_string(&engine->arena, nninfer_error())};
        if (!residence->refusal)
            return NNINFER_ERROR_MEMORY;
        if (!rival)
            nn_log(&engine->logger, NNINFER_LOG_WARNING, "no kernel can be resident: %s",
                   residence->refusal);
    }
    engine->residence = residence;
    return NNINFER_OK;
}

nninfer_status nn_engine_residence(nn_engine *engine, const nn_compiled *rival,
                                   const nn_listener *listener, const nn_residence **residence) {
    nn_mutex_lock(&engine->root->lock);
    nninfer_status status = engine->residence ? NNINFER_OK : make(engine, rival, listener);
    *residence = engine->residence;
    nn_mutex_unlock(&engine->root->lock);
    return status;
}
