/* nninfer_tune: starts from the planner's choice under each strategy, and climbs from the fastest
 * through plans that differ in one decision, in the order of their estimates. */
#include "core/api/checks.h"
#include "core/api/inspect.h"
#include "core/api/run.h"
#include "core/compile/compiler.h"
#include "core/diagnose/compare.h"
#include "core/diagnose/json.h"
#include "core/diagnose/tune/neighbours.h"
#include "core/diagnose/tune/trial.h"
#include "core/os/clock.h"
#include "core/plan/tuning_record.h"

#include <math.h>

/* A plan must win by more than timing's noise: once to lead, and again to replace the default. */
static const double MARGIN = 0.98;
static const double RACE_NS = 60e6, FINAL_RACE_NS = 400e6;
/* A device that the planner thinks this much slower than another is not searched. */
static const double FAR_BEHIND = 3;

typedef struct {
    /* On a compiler of its own, so that the session keeps none of the losers. */
    const nn_specialization *specialization;
    const nn_listener *listener;
    nn_arena arena;
    void **sample;
    int64_t rows;
    size_t tried, rejected;
    /* The winner over all devices, and the device that would run without tuning. */
    double best_call_ns, best_ns, default_ns, default_estimate_ns;
    const char *device;
    nn_plan_kind kind;
    size_t dispatches;
    nn_cache_path stored;
} tuner;

/* The search on one device. */
typedef struct {
    nn_bench bench;
    nn_history history;
    nn_trial slots[3];
    nn_trial *standard, *best;
    uint64_t deadline;
} climb;

static nninfer_status race(climb *search, nn_trial *trial) {
    NN_TRY(nn_trials_race(&search->bench, search->best, trial, RACE_NS));
    if (trial->time_ns < MARGIN * search->best->time_ns) /* a win may be luck */
        NN_TRY(nn_trials_race(&search->bench, search->best, trial, 2 * RACE_NS));
    if (trial->time_ns < MARGIN * search->best->time_ns)
        search->best = trial;
    return NNINFER_OK;
}

static nninfer_status challenge(tuner *tune, climb *search, const nn_plan *plan) {
    bool is_new = false;
    NN_TRY(nn_history_add(&search->history, plan, &is_new));
    if (!is_new)
        return NNINFER_OK;
    nn_trial *trial = &search->slots[search->best == &search->slots[1] ? 2 : 1];
    nninfer_status status = nn_trial_open(&search->bench, plan, trial);
    if (status == NNINFER_OK)
        status = race(search, trial);
    for (nn_trial *slot = &search->slots[1]; slot < search->slots + 3; slot++)
        if (slot != search->best)
            nn_trial_close(slot);
    if (status != NNINFER_OK && status != NNINFER_ERROR_PLAN)
        return status;
    tune->rejected += status == NNINFER_ERROR_PLAN;
    tune->tried++;
    return nn_notify(tune->listener,
                     (nninfer_event){.kind = NNINFER_EVENT_TUNE,
                                     .name = search->bench.device->device->info.name,
                                     .index = tune->tried - 1,
                                     .device_ns = (uint64_t)search->best->time_ns});
}

static nninfer_status try_strategies(tuner *tune, climb *search) {
    const nn_request *request = &search->standard->executable->plan.request;
    for (nninfer_strategy strategy = NNINFER_STRATEGY_FUSED;
         strategy <= NNINFER_STRATEGY_LAYERED && !request->strategy &&
         nn_now_ns() < search->deadline;
         strategy++) {
        nn_request forced = *request;
        nn_plan plan;
        forced.strategy = strategy;
        nninfer_status status = nn_plan_make(&search->history.arena, &forced, &plan);
        if (status == NNINFER_ERROR_MEMORY)
            return status;
        bool allowed = status == NNINFER_OK && plan.request.rows == request->rows;
        for (size_t i = 0; allowed && i < plan.region_count; i++)
            allowed = nn_may_be_region(request, plan.regions[i].first,
                                       plan.regions[i].first + plan.regions[i].count);
        plan.request.strategy = NNINFER_STRATEGY_AUTO;
        if (allowed)
            NN_TRY(challenge(tune, search, &plan));
    }
    return NNINFER_OK;
}

static nninfer_status search_from(tuner *tune, climb *search, const nn_plan *standard) {
    bool found = false;
    search->best = search->standard = search->slots;
    NN_TRY(nn_bench_open(&search->bench));
    NN_TRY(nn_history_add(&search->history, standard, &found));
    nninfer_status status = nn_trial_open(&search->bench, standard, search->standard);
    if (status != NNINFER_OK) {
        nn_error_context("the default plan fails on %s", search->bench.device->device->info.name);
        return status == NNINFER_ERROR_PLAN ? NNINFER_ERROR_DEVICE : status;
    }
    tune->tried++;
    NN_TRY(try_strategies(tune, search));
    for (size_t turn = 0, idle = 0; nn_now_ns() < search->deadline &&
                                    idle < nn_neighbour_turns(&search->best->executable->plan);
         turn++) {
        nn_plan plan;
        NN_TRY(nn_next_neighbour(&search->history, &search->best->executable->plan, turn, &plan,
                                 &found));
        idle = found ? 0 : idle + 1;
        if (found)
            NN_TRY(challenge(tune, search, &plan));
    }
    NN_TRY(nn_trials_race(&search->bench, search->standard, search->best, FINAL_RACE_NS));
    if (search->best->time_ns >= MARGIN * search->standard->time_ns)
        search->best = search->standard;
    return NNINFER_OK;
}

static nninfer_status conclude(tuner *tune, const climb *search) {
    const nn_plan *best = &search->best->executable->plan,
                  *standard = &search->standard->executable->plan;
    nn_cache_path path;
    nn_tuning_subject subject =
        nn_specialization_subject(tune->specialization, search->bench.device, tune->rows);
    NN_TRY(nn_tuning_store(&subject, best, search->best->time_ns, &path));
    double slices = (double)tune->rows / (double)best->request.rows;
    if (nn_plan_call_ns(standard, tune->rows) <= tune->default_estimate_ns)
        tune->default_ns = search->standard->time_ns * slices;
    nn_plan measured = *best;
    measured.cost_ns = search->best->time_ns;
    if (nn_plan_call_ns(&measured, tune->rows) < tune->best_call_ns) {
        tune->best_call_ns = nn_plan_call_ns(&measured, tune->rows);
        tune->best_ns = measured.cost_ns * slices;
        tune->device = search->bench.device->device->info.name;
        tune->kind = best->kind;
        tune->dispatches = best->region_count;
        tune->stored = path;
    }
    return NNINFER_OK;
}

static nninfer_status tune_device(tuner *tune, nn_device_context *device, const nn_plan *standard,
                                  double budget_ns) {
    static const nn_listener silent;
    climb search = {.bench = {.specialization = tune->specialization,
                              .device = device,
                              .listener = &silent,
                              .sample = tune->sample,
                              .row_count = (size_t)standard->request.rows},
                    .deadline = nn_now_ns() + (uint64_t)budget_ns};
    nninfer_status status = search_from(tune, &search, standard);
    if (status == NNINFER_OK)
        status = conclude(tune, &search);
    for (size_t i = 0; i < 3; i++)
        nn_trial_close(&search.slots[i]);
    nn_bench_close(&search.bench);
    nn_device_cache_sweep(&device->cache);
    nn_arena_free(&search.history.arena);
    return status;
}

static nninfer_status tune_devices(tuner *tune, double seconds) {
    const nn_device_list *devices = tune->specialization->devices;
    nn_plan *plans = NN_NEW(&tune->arena, nn_plan, devices->count);
    double *estimates = NN_NEW(&tune->arena, double, devices->count);
    if (!plans || !estimates)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < devices->count; i++) {
        nn_request request =
            nn_specialization_request(tune->specialization, &devices->at[i], tune->rows);
        nninfer_status status = nn_plan_make(&tune->arena, &request, &plans[i]);
        if (status == NNINFER_ERROR_MEMORY)
            return status;
        estimates[i] = status == NNINFER_OK ? nn_plan_call_ns(&plans[i], tune->rows) : INFINITY;
        tune->default_estimate_ns = fmin(tune->default_estimate_ns, estimates[i]);
    }
    if (isinf(tune->default_estimate_ns))
        return NNINFER_ERROR_PLAN;
    double contenders = 0;
    for (size_t i = 0; i < devices->count; i++)
        contenders += estimates[i] < FAR_BEHIND * tune->default_estimate_ns;
    for (size_t i = 0; i < devices->count; i++)
        if (estimates[i] < FAR_BEHIND * tune->default_estimate_ns)
            NN_TRY(tune_device(tune, &devices->at[i], &plans[i], seconds * 1e9 / contenders));
    return NNINFER_OK;
}

static nninfer_status make_sample(tuner *tune) {
    nninfer_options options = {.size = sizeof options, .device = "reference"};
    nninfer_session *reference = NULL;
    size_t rows = (size_t)nninfer_min(tune->rows, NN_SAMPLE_ROWS);
    tune->sample = nn_ports_make(&tune->arena, &tune->specialization->steps, rows, NULL);
    if (!tune->sample)
        return NNINFER_ERROR_MEMORY;
    NN_TRY(nninfer_open_model(tune->specialization->model, &options, &reference));
    nninfer_status status = nn_session_run(reference, tune->sample, rows);
    nninfer_close(reference);
    return status;
}

nninfer_status nninfer_tune(nninfer_session *session, size_t rows, double seconds, char **json) {
    if (!session || !json || rows == 0 || !(seconds >= 0 && seconds < 1e9))
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "tuning needs a session, rows, and a time limit");
    *json = NULL;
    NN_TRY(nn_check_ready(session));
    nn_session_view view = nn_session_inspect(session);
    if (view.specialization->steps.has_conditions)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                       "tuning makes up its data, on which the model's loop might never end");
    if (view.devices->count == 0 || !view.settings->cache_dir)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "tuning needs %s",
                       view.devices->count ? "a cache folder for its result: set NNINFER_CACHE_DIR"
                                           : "an OpenCL device, not the reference");
    nninfer_options options = nn_settings_options(view.settings);
    tuner tune = {.listener = view.listener,
                  .rows = nn_planned_rows(rows),
                  .best_call_ns = INFINITY,
                  .default_estimate_ns = INFINITY};
    nn_compiler *compiler = NULL;
    NN_TRY(nn_compiler_create(view.specialization->whole, &options, &view.settings->overrides,
                              &compiler));
    tune.specialization = compiler->specializations;
    nninfer_status status = make_sample(&tune);
    if (status == NNINFER_OK)
        status = tune_devices(&tune, seconds);
    if (status == NNINFER_OK)
        status = nn_json_finish(
            json_pack("{sI so ss sI sf sf sI sI so}", "batch", (json_int_t)rows, "device",
                      nn_json_text(tune.device), "strategy", nn_plan_kind_name(tune.kind),
                      "dispatches", (json_int_t)tune.dispatches, "default_us",
                      tune.default_ns / 1000, "tuned_us", tune.best_ns / 1000, "candidates",
                      (json_int_t)tune.tried, "rejected", (json_int_t)tune.rejected, "stored",
                      nn_json_text(tune.stored.text)),
            json);
    nn_compiler_release(compiler);
    nn_arena_free(&tune.arena);
    return status;
}
