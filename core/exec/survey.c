/* Forming a team by measurement, on made-up rows. Devices are ranked by their speed alone. Each
 * then joins the leader only if that makes calls faster, which it may not: they compete for the
 * host's cores and memory, and two drivers may offer the same CPU. */
#include "core/base/median.h"
#include "core/base/random.h"
#include "core/exec/team.h"
#include "core/os/clock.h"
#include "core/plan/recipe.h"

#include <string.h>

/* A trial has fewer rows than a real call if that would take longer or need more memory. */
static const double TRIAL_NS = 20e6;
static const size_t MAX_TRIAL_BYTES = 256 << 20;
/* Waking a thread takes longer than sharing could save of a shorter call. */
static const double MIN_SHARED_NS = 100e3;
static const double MIN_SHARE = 0.05, MIN_GAIN = 1.05;
/* A survey is short, and its rows are made up, so real calls decide between devices this close. */
static const double RIVAL_SLOWDOWN = 1.3;
enum { MIN_RUNS = 3, MAX_RUNS = 201, SETTLING_ROUNDS = 8, TIMED_ROUNDS = 5, RANDOM_ROWS = 64 };

typedef struct {
    nn_engine *engine;
    const nn_listener *listener;
    int64_t rows;
    nn_team *team;
    nn_arena arena;
    nn_call call;
    double gain; /* of the team so far over its leader */
} survey;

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

static nninfer_status make_rows(survey *state) {
    const nn_steps *steps = &state->engine->steps;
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

/* With no `runner`, the team shares the rows. */
static nninfer_status time_call(survey *state, nn_runner *runner, size_t rows, double *ns) {
    state->call.end_row = rows;
    uint64_t began_ns = nn_now_ns();
    NN_TRY(runner ? nn_runner_run(runner, &state->call) : nn_team_share(state->team, &state->call));
    *ns = (double)(nn_now_ns() - began_ns + 1);
    return NNINFER_OK;
}

/* With fewer groups than units, a device would seem slower than it is. */
static bool fills_device(const nn_runner *runner, size_t rows) {
    const nn_plan *plan = &runner->compiled->plan;
    return rows >= (size_t)plan->request.rows ||
           (rows >= (size_t)plan->regions->tile_rows &&
            nn_region_groups(plan->regions, rows) >=
                (size_t)plan->request.limits.target.compute_units);
}

static nninfer_status time_alone(survey *state, nn_member *member) {
    size_t most = state->call.rows, rows = most / 256 + 1, runs = 0;
    double times[MAX_RUNS];
    NN_TRY(time_call(state, member->runner, 1, times)); /* a first call is slow */
    for (;; rows = 2 * rows < most ? 2 * rows : most) {
        NN_TRY(time_call(state, member->runner, rows, times));
        if (rows == most || (times[0] > TRIAL_NS && fills_device(member->runner, rows)))
            break;
    }
    for (double spent = 0; runs < MAX_RUNS && (runs < MIN_RUNS || spent < TRIAL_NS); runs++) {
        NN_TRY(time_call(state, member->runner, rows, &times[runs]));
        spent += times[runs];
    }
    member->alone_ns = nn_median(times, runs) / (double)rows;
    member->trial_rows = rows;
    return NNINFER_OK;
}

static nninfer_status give_runner(survey *state, nn_member *member, int64_t rows) {
    const nn_compiled *compiled = NULL;
    NN_TRY(nn_engine_plan(state->engine, member->candidate, rows, state->listener, &compiled));
    return nn_runner_create(state->engine, compiled, NULL, &member->runner);
}

static int by_speed(const void *a, const void *b) {
    return nn_ascending(&((const nn_member *)a)->alone_ns, &((const nn_member *)b)->alone_ns);
}

static nninfer_status rank_devices(survey *state) {
    nn_engine *engine = state->engine;
    nn_team *team = state->team;
    for (size_t i = 0; i < engine->candidate_count; i++) {
        nn_member *member = &team->members[team->count];
        member->candidate = &engine->candidates[i];
        nninfer_status status = give_runner(state, member, state->rows);
        if (status == NNINFER_ERROR_PLAN) {
            nn_log(&engine->logger, NNINFER_LOG_WARNING, "a device is left out: %s",
                   nninfer_error());
            continue;
        }
        NN_TRY(status);
        team->count++;
        NN_TRY(time_alone(state, member));
    }
    qsort(team->members, team->count, sizeof *team->members, by_speed);
    team->balance.row_ns[NN_ALONE] = team->members->alone_ns;
    nn_member *second = &team->members[1];
    if (team->count > 1 && second->alone_ns < RIVAL_SLOWDOWN * team->members->alone_ns) {
        team->rival = second->runner;
        second->runner = NULL;
        team->balance.row_ns[NN_RIVAL] = second->alone_ns;
    }
    return team->count ? NNINFER_OK : NNINFER_ERROR_PLAN;
}

/* The leader's time over the team's, in turns, once the shares have settled. A turn's second call
 * counts, since a device that has been idle is slow at first. */
static nninfer_status race(survey *state, double *gain) {
    size_t rows = state->team->members->trial_rows;
    double gains[TIMED_ROUNDS], alone_ns = 0, shared_ns = 0;
    for (size_t i = 0; i < SETTLING_ROUNDS; i++)
        NN_TRY(time_call(state, NULL, rows, &shared_ns));
    for (size_t i = 0; i < TIMED_ROUNDS; i++) {
        for (size_t call = 0; call < 4; call++)
            NN_TRY(call < 2 ? time_call(state, state->team->members->runner, rows, &alone_ns)
                            : time_call(state, NULL, rows, &shared_ns));
        gains[i] = alone_ns / shared_ns;
    }
    *gain = nn_median(gains, TIMED_ROUNDS);
    return NNINFER_OK;
}

/* The member is the first after those in the balance. It keeps a runner only if it joins. */
static nninfer_status try_member(survey *state, nn_member *member) {
    nn_team *team = state->team;
    const nn_member *leader = team->members;
    double team_ns = leader->alone_ns / state->gain, share = team_ns / (team_ns + member->alone_ns);
    bool may_pay =
        share >= MIN_SHARE && leader->alone_ns * (double)leader->trial_rows >= MIN_SHARED_NS;
    nn_member_dismiss(member);
    if (leader->trial_rows <= team->balance.count || !(may_pay || team->always_shares))
        return NNINFER_OK;
    /* A small share gets a plan of its own, since the whole call's tiles would leave units idle. */
    bool small = share < 0.25 && !team->always_shares;
    NN_TRY(give_runner(state, member,
                       small ? nn_rows_class((size_t)(share * (double)state->rows)) : state->rows));
    NN_TRY(nn_worker_create(&member->worker));
    nn_balance_add(&team->balance, share);
    NN_TRY(race(state, &member->gain));
    if (member->gain > MIN_GAIN * state->gain || team->always_shares) {
        state->gain = member->gain;
    } else {
        nn_balance_drop(&team->balance);
        nn_member_dismiss(member);
    }
    return NNINFER_OK;
}

static nninfer_status recruit(survey *state) {
    nn_team *team = state->team;
    NN_TRY(make_rows(state));
    NN_TRY(rank_devices(state));
    nn_balance_add(&team->balance, 1);
    for (size_t i = 1; i < team->count; i++) {
        nn_member *place = &team->members[team->balance.count], next = team->members[i];
        team->members[i] = *place;
        *place = next;
        NN_TRY(try_member(state, place));
    }
    if (team->balance.count > 1)
        team->balance.row_ns[NN_SHARED] = team->members->alone_ns / state->gain;
    for (size_t i = 0; i < team->count; i++)
        nn_log(&state->engine->logger, NNINFER_LOG_INFO,
               "calls of %zu row%s: %s takes %.1f us alone, and gets %.0f%% of the rows",
               (size_t)state->rows, state->rows == 1 ? "" : "s",
               team->members[i].candidate->device->info.name,
               team->members[i].alone_ns * (double)state->rows / 1000,
               i < team->balance.count ? 100 * team->balance.shares[i] : 0);
    return NNINFER_OK;
}

nninfer_status nn_team_form(nn_engine *engine, int64_t rows, const nn_listener *listener,
                            nn_runner **leader) {
    nn_team *team = calloc(1, sizeof *team);
    if (!team)
        return NN_OUT_OF_MEMORY();
    team->always_shares = engine->overrides.always_share;
    atomic_bool cancelled = false;
    const nn_listener none = {0};
    survey state = {.engine = engine, .listener = listener, .rows = rows, .team = team, .gain = 1};
    state.call = (nn_call){.graph = &engine->model->graph,
                           .listener = &none,
                           .cancelled = &cancelled,
                           .ignores_faults = true};
    nninfer_status status = recruit(&state);
    nn_arena_free(&state.arena);
    if (status == NNINFER_OK) {
        *leader = team->members->runner;
        (*leader)->team = team;
    } else {
        nn_member_dismiss(team->members);
        nn_team_free(team);
    }
    return status;
}
