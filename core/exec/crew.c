/* Choosing, building and testing an engine's crew. */
#include "core/plan/crew.h"
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/exec/resident.h"

#include <math.h>

/* To the first group and back from the last, over a bus or between cores. */
static const double BUS_TRIP_NS = 1800, SHARED_TRIP_NS = 100;
/* A slower row would tire the groups that wait for it, and gains nothing anyway. */
static const double MAX_ROW_NS = NN_IDLE_NS / 50.0;

/* Nobody asked for a crew that is launched for each call, so it must win by more than the
 * estimates err. */
static const double CLEAR_GAIN = 0.9;

enum { TIMED_IDLE_NS = 1000000, MIN_IDLE_POLLS = 1 << 13, MAX_IDLE_POLLS = 1 << 27 };
enum { TEST_CALLS = 3, TEST_ATTEMPTS = 3 };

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
                            engine->overrides.guard, &crew->kernel));
    nninfer_event event = {.kind = NNINFER_EVENT_COMPILE,
                           .name = engine->model->graph.layers[engine->steps.steps->layer].name,
                           .count = 1};
    NN_TRY(nn_program_obtain(crew->context, crew->kernel.source, listener, event, &crew->program));
    return nn_send_weights(crew->context, &crew->kernel, &crew->weights);
}

/* Learns how many polls make the idle limit, by timing ever more of them. Other work can only add
 * to a time, so one is believed only if it grew from the last about as the polls did. */
static nninfer_status time_polls(nn_mailbox *box, uint32_t *idle_polls, int64_t *most_found) {
    double last_ns = INFINITY;
    for (uint32_t polls = 256;; polls *= 4) {
        double least_ns = 4 * last_ns;
        for (int i = 0; i < 2 && (i == 0 || least_ns >= TIMED_IDLE_NS); i++) {
            uint64_t ns = 0;
            int64_t found = 0;
            NN_TRY(nn_mailbox_idle(box, polls, &ns, &found));
            least_ns = fmin(least_ns, (double)ns);
            *most_found = nninfer_max(*most_found, found);
        }
        bool believed = least_ns >= TIMED_IDLE_NS && least_ns >= 3 * last_ns;
        if (believed || least_ns >= NN_IDLE_NS || polls >= MAX_IDLE_POLLS) {
            double wanted = (double)polls * NN_IDLE_NS / least_ns;
            *idle_polls = (uint32_t)fmin(fmax(wanted, MIN_IDLE_POLLS), MAX_IDLE_POLLS);
            return NNINFER_OK;
        }
        last_ns = least_ns;
    }
}

/* Occupancy discovery, with the very kernel that is to run: the most groups seen together. */
static nninfer_status count_groups(nn_mailbox *box, int64_t *most_found) {
    for (int i = 0; i < TEST_ATTEMPTS && *most_found < box->crew->plan.groups; i++) {
        uint64_t ns = 0;
        int64_t found = 0;
        NN_TRY(nn_mailbox_idle(box, box->crew->idle_polls, &ns, &found));
        *most_found = nninfer_max(*most_found, found);
    }
    return NNINFER_OK;
}

/* If one launch answers call after call, each side sees the other's words while it runs. */
static nninfer_status test_calls(nn_mailbox *box, void *const *ports) {
    for (int calls = 0, in_a_row = 0; calls < TEST_ATTEMPTS * TEST_CALLS; calls++) {
        uint32_t launches = box->launches;
        nn_answer answer = NN_UNANSWERED;
        box->launched_ns = nn_now_ns(); /* on a busy machine, old age would pass for a failure */
        NN_TRY(nn_mailbox_call(box, ports, 0, &answer));
        bool restarted = box->crew->stays && box->launches != launches;
        in_a_row = answer == NN_UNANSWERED ? 0 : restarted ? 1 : in_a_row + 1;
        if (in_a_row == TEST_CALLS)
            return NNINFER_OK;
    }
    return NNINFER_ERROR_DEVICE;
}

static nninfer_status fail_self_test(const nn_built_crew *crew) {
    return NN_FAIL(NNINFER_ERROR_PLAN,
                   "%s failed the self-test: the host and a running kernel do not see each other's "
                   "writes",
                   crew->context->device->info.name);
}

static nninfer_status self_test(nn_mailbox *box) {
    const nn_steps *steps = box->crew->steps;
    nn_arena arena = {0};
    void **ports = NN_NEW(&arena, void *, steps->port_count);
    bool ready = ports != NULL;
    for (size_t i = 0; i < steps->port_count && ready; i++)
        ready = (ports[i] = NN_NEW(&arena, char, nn_value_bytes(&steps->ports[i]->base))) != NULL;
    nninfer_status status = ready ? test_calls(box, ports) : NNINFER_ERROR_MEMORY;
    nn_arena_free(&arena);
    if (status != NNINFER_ERROR_DEVICE)
        return status;
    nn_queue_drain(box->queue); /* it tires of waiting, whatever it can see */
    box->running = box->staying = false;
    return fail_self_test(box->crew);
}

static nninfer_status try_out(const nn_engine *engine, nn_built_crew *crew, int64_t *found) {
    nn_mailbox box;
    *found = 0;
    nninfer_status status = nn_mailbox_open(&box, crew, false);
    if (status == NNINFER_OK)
        status = time_polls(&box, &crew->idle_polls, found);
    if (engine->overrides.idle_polls)
        crew->idle_polls = engine->overrides.idle_polls;
    if (status == NNINFER_OK)
        status = count_groups(&box, found);
    if (status == NNINFER_OK && *found == crew->plan.groups)
        status = self_test(&box);
    nn_mailbox_close(&box);
    return status;
}

void nn_residence_release(nn_residence *residence) {
    if (!residence)
        return;
    nn_program_release(residence->crew.program);
    residence->crew.program = NULL;
    nn_buffer_release(&residence->crew.weights);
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
        NN_TRY(try_out(engine, &residence->crew, &found));
        if (found == residence->crew.plan.groups)
            return NNINFER_OK;
        if (found == 0 || found > residence->crew.plan.groups)
            return fail_self_test(&residence->crew);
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
    pthread_mutex_lock(&engine->root->lock);
    nninfer_status status = engine->residence ? NNINFER_OK : make(engine, rival, listener);
    *residence = engine->residence;
    pthread_mutex_unlock(&engine->root->lock);
    return status;
}
