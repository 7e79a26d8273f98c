/* Devices are ranked by their speed alone. Each
 * then joins the leader only if that makes calls faster, which it may not: they compete for the
 * host's cores and memory, and two drivers may offer the same CPU. */
#include "core/runtime/multi/calibrate.h"

#include "core/base/median.h"
#include "core/base/random.h"
#include "core/compile/choose.h"
#include "core/os/clock.h"
#include "core/plan/tuning_record.h"

#include <string.h>

/* A trial has fewer rows than a real call if that would take longer or need more memory. */
static const double TRIAL_NS = 20e6;
static const size_t MAX_TRIAL_BYTES = 256 << 20;
/* Waking a thread takes longer than sharing could save of a shorter call. */
static const double MIN_SHARED_NS = 100e3;
static const double MIN_SHARE = 0.05, MIN_GAIN = 1.05;
/* A calibration is short, and its rows are made up, so real calls decide between devices this
 * close. */
static const double RUNNER_UP_SLOWDOWN = 1.3;
enum { MIN_RUNS = 3, MAX_RUNS = 201, SETTLING_ROUNDS = 8, TIMED_ROUNDS = 5, RANDOM_ROWS = 64 };

typedef struct {
    nn_specialization *specialization;
    const nn_listener *listener;
    int64_t rows;
    nn_device_group *group;
    nn_arena arena;
    nn_call call;
    double gain; /* of the group so far over its leader */
} calibration;

/* Integers are 0, the likeliest to be a valid index. Every page is written, as real data's are. */
static void fill_rows(const nninfer_value *port, char *memory, size_t rows) {
    size_t bytes = nn_value_bytes(port), random_rows = rows < RANDOM_ROWS ? rows : RANDOM_ROWS;
    uint64_t seed = 1;
    for (size_t i = 0; port->type == NNINFER_FLOAT32 && i < random_rows * bytes / sizeof(float);
         i++)
        ((float *)(void *)memory)[i] = 2 * nn_random(&seed) - 1;
    for (size_t row = random_rows; row < rows; row++)
        memcpy(memory + row * bytes, memory + row % random_rows * bytes, bytes);
}

static nninfer_status make_rows(calibration *state) {
    const nn_steps *steps = &state->specialization->steps;
    size_t row_bytes = 1;
    for (size_t i = 0; i < steps->port_count; i++)
        row_bytes += nn_value_bytes(&steps->ports[i]->base);
    size_t rows = (size_t)nninfer_min(state->rows, (int64_t)(MAX_TRIAL_BYTES / row_bytes + 1));
    void **ports = NN_NEW(&state->arena, void *, steps->port_count);
    if (!ports)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < steps->port_count; i++) {
        ports[i] = nn_arena_alloc(&state->arena, rows, nn_value_bytes(&steps->ports[i]->base));
        if (!ports[i])
            return NNINFER_ERROR_MEMORY;
        fill_rows(&steps->ports[i]->base, ports[i], rows);
    }
    state->call.ports = ports;
    state->call.rows = rows;
    return NNINFER_OK;
}

/* With no `dispatch`, the group shares the rows. */
static nninfer_status time_call(calibration *state, nn_dispatch_executor *dispatch, size_t rows,
                                double *ns) {
    state->call.end_row = rows;
    uint64_t began_ns = nn_now_ns();
    NN_TRY(dispatch ? nn_dispatch_run(dispatch, &state->call)
                    : nn_device_group_share(state->group, &state->call));
    *ns = (double)(nn_now_ns() - began_ns + 1);
    return NNINFER_OK;
}

/* With fewer groups than units, a device would seem slower than it is. */
static bool fills_device(const nn_dispatch_executor *dispatch, size_t rows) {
    const nn_plan *plan = &dispatch->executable->plan;
    return rows >= (size_t)plan->request.rows ||
           (rows >= (size_t)plan->regions->tile_rows &&
            nn_region_groups(plan->regions, rows) >=
                (size_t)plan->request.limits.target.compute_units);
}

static nninfer_status time_alone(calibration *state, nn_shard *shard) {
    size_t most = state->call.rows, rows = most / 256 + 1, runs = 0;
    double times[MAX_RUNS];
    NN_TRY(time_call(state, shard->dispatch, 1, times)); /* a first call is slow */
    for (;; rows = 2 * rows < most ? 2 * rows : most) {
        NN_TRY(time_call(state, shard->dispatch, rows, times));
        if (rows == most || (times[0] > TRIAL_NS && fills_device(shard->dispatch, rows)))
            break;
    }
    for (double spent = 0; runs < MAX_RUNS && (runs < MIN_RUNS || spent < TRIAL_NS); runs++) {
        NN_TRY(time_call(state, shard->dispatch, rows, &times[runs]));
        spent += times[runs];
    }
    shard->alone_ns = nn_median(times, runs) / (double)rows;
    shard->trial_rows = rows;
    return NNINFER_OK;
}

static nninfer_status give_executor(calibration *state, nn_shard *shard, int64_t rows) {
    const nn_executable *executable = NULL;
    NN_TRY(nn_choose_executable(state->specialization, shard->device, rows, state->listener,
                                &executable));
    return nn_dispatch_create(executable, NULL, &shard->dispatch);
}

static int by_speed(const void *a, const void *b) {
    return nn_ascending(&((const nn_shard *)a)->alone_ns, &((const nn_shard *)b)->alone_ns);
}

static nninfer_status rank_devices(calibration *state) {
    const nn_device_list *devices = state->specialization->devices;
    nn_device_group *group = state->group;
    for (size_t i = 0; i < devices->count; i++) {
        nn_shard *shard = &group->shards[group->count];
        shard->device = &devices->at[i];
        nninfer_status status = give_executor(state, shard, state->rows);
        if (status == NNINFER_ERROR_PLAN) {
            nn_log(&state->specialization->settings->logger, NNINFER_LOG_WARNING,
                   "a device is left out: %s", nninfer_error());
            continue;
        }
        NN_TRY(status);
        group->count++;
        NN_TRY(time_alone(state, shard));
    }
    qsort(group->shards, group->count, sizeof *group->shards, by_speed);
    group->balance.row_ns[NN_ALONE] = group->shards->alone_ns;
    nn_shard *second = &group->shards[1];
    if (group->count > 1 && second->alone_ns < RUNNER_UP_SLOWDOWN * group->shards->alone_ns) {
        group->runner_up = second->dispatch;
        second->dispatch = NULL;
        group->balance.row_ns[NN_RUNNER_UP] = second->alone_ns;
    }
    return group->count ? NNINFER_OK : NNINFER_ERROR_PLAN;
}

/* The leader's time over the group's, in turns, once the shares have settled. A turn's second call
 * counts, since a device that has been idle is slow at first. */
static nninfer_status race(calibration *state, double *gain) {
    size_t rows = state->group->shards->trial_rows;
    double gains[TIMED_ROUNDS], alone_ns = 0, shared_ns = 0;
    for (size_t i = 0; i < SETTLING_ROUNDS; i++)
        NN_TRY(time_call(state, NULL, rows, &shared_ns));
    for (size_t i = 0; i < TIMED_ROUNDS; i++) {
        for (size_t call = 0; call < 4; call++)
            NN_TRY(call < 2 ? time_call(state, state->group->shards->dispatch, rows, &alone_ns)
                            : time_call(state, NULL, rows, &shared_ns));
        gains[i] = alone_ns / shared_ns;
    }
    *gain = nn_median(gains, TIMED_ROUNDS);
    return NNINFER_OK;
}

/* The shard is the first after those in the balance. It keeps a dispatch only if it joins. */
static nninfer_status try_shard(calibration *state, nn_shard *shard) {
    nn_device_group *group = state->group;
    const nn_shard *leader = group->shards;
    double team_ns = leader->alone_ns / state->gain, share = team_ns / (team_ns + shard->alone_ns);
    bool may_pay =
        share >= MIN_SHARE && leader->alone_ns * (double)leader->trial_rows >= MIN_SHARED_NS;
    nn_shard_dismiss(shard);
    if (leader->trial_rows <= group->balance.count || !(may_pay || group->always_shares))
        return NNINFER_OK;
    /* A small share gets a plan of its own, since the whole call's tiles would leave units idle. */
    bool small = share < 0.25 && !group->always_shares;
    NN_TRY(give_executor(
        state, shard, small ? nn_rows_class((size_t)(share * (double)state->rows)) : state->rows));
    NN_TRY(nn_worker_create(&shard->worker));
    nn_balance_add(&group->balance, share);
    NN_TRY(race(state, &shard->gain));
    if (shard->gain > MIN_GAIN * state->gain || group->always_shares) {
        state->gain = shard->gain;
    } else {
        nn_balance_drop(&group->balance);
        nn_shard_dismiss(shard);
    }
    return NNINFER_OK;
}

static nninfer_status recruit(calibration *state) {
    nn_device_group *group = state->group;
    NN_TRY(make_rows(state));
    NN_TRY(rank_devices(state));
    nn_balance_add(&group->balance, 1);
    for (size_t i = 1; i < group->count; i++) {
        nn_shard *place = &group->shards[group->balance.count], next = group->shards[i];
        group->shards[i] = *place;
        *place = next;
        NN_TRY(try_shard(state, place));
    }
    if (group->balance.count > 1)
        group->balance.row_ns[NN_SHARED] = group->shards->alone_ns / state->gain;
    for (size_t i = 0; i < group->count; i++)
        nn_log(&state->specialization->settings->logger, NNINFER_LOG_INFO,
               "calls of %zu row%s: %s takes %.1f us alone, and gets %.0f%% of the rows",
               (size_t)state->rows, state->rows == 1 ? "" : "s",
               group->shards[i].device->device->info.name,
               group->shards[i].alone_ns * (double)state->rows / 1000,
               i < group->balance.count ? 100 * group->balance.shares[i] : 0);
    return NNINFER_OK;
}

nninfer_status nn_calibrate(nn_specialization *specialization, int64_t rows,
                            const nn_listener *listener, nn_device_group **result) {
    nn_device_group *group = NULL;
    NN_TRY(nn_device_group_create(&group));
    group->always_shares = specialization->settings->overrides.always_share;
    atomic_bool cancelled = false;
    const nn_listener none = {0};
    calibration state = {specialization, listener, rows, group, .gain = 1};
    state.call = (nn_call){.graph = &specialization->model->graph,
                           .listener = &none,
                           .cancelled = &cancelled,
                           .ignores_faults = true};
    nninfer_status status = recruit(&state);
    nn_arena_free(&state.arena);
    if (status == NNINFER_OK) {
        group->base.device_name = group->shards->dispatch->base.device_name;
        *result = group;
    } else {
        nn_executor_free(&group->base);
    }
    return status;
}
