#include "core/exec/team.h"

#include "core/os/clock.h"

#include <stdlib.h>

/* A long call goes in rounds, so that the shares follow the devices' speeds, and progress moves. */
static const double ROUND_NS = 250e6;

void nn_member_dismiss(nn_member *member) {
    nn_worker_free(member->worker);
    nn_runner_free(member->runner);
    member->worker = NULL;
    member->runner = NULL;
}

void nn_team_free(nn_team *team) {
    if (!team)
        return;
    for (size_t i = 1; i < team->count; i++)
        nn_member_dismiss(&team->members[i]);
    nn_runner_free(team->rival);
    free(team);
}

static nninfer_status run_part(void *subject, const nn_call *call) {
    nn_member *member = subject;
    nninfer_status status = nn_runner_run(member->runner, call);
    member->ended_ns = nn_now_ns();
    return status;
}

/* `*started` counts the members that have a part, with the leader. */
static nninfer_status start_helpers(nn_team *team, const nn_call *call, const size_t *parts,
                                    size_t *started) {
    nn_call part = *call;
    part.end_row = call->first_row + parts[0];
    for (*started = 1; *started < team->balance.count; ++*started) {
        nn_member *member = &team->members[*started];
        part.first_row = part.end_row;
        part.end_row += parts[*started];
        NN_TRY(nn_worker_start(member->worker, run_part, member, &part));
    }
    return NNINFER_OK;
}

nninfer_status nn_team_share(nn_team *team, const nn_call *call) {
    size_t parts[NN_MAX_DEVICES], started = 0;
    nn_balance_split(&team->balance, call->end_row - call->first_row, parts);
    uint64_t began_ns = nn_now_ns();
    nninfer_status status = start_helpers(team, call, parts, &started);
    nn_call own = *call;
    own.end_row = call->first_row + parts[0];
    if (status == NNINFER_OK)
        status = run_part(team->members, &own);
    for (size_t i = 1; i < started; i++) { /* in the order of their rows */
        bool ended = false;
        if (status == NNINFER_OK)
            status =
                nn_worker_wait(team->members[i].worker, call->listener, NN_NO_DEADLINE, &ended);
        else
            nn_worker_abandon(team->members[i].worker);
    }
    NN_TRY(status);
    double times_ns[NN_MAX_DEVICES];
    for (size_t i = 0; i < started; i++)
        times_ns[i] = (double)(team->members[i].ended_ns - began_ns);
    nn_balance_adjust(&team->balance, parts, times_ns);
    return NNINFER_OK;
}

/* What was measured says nothing of much smaller calls. */
static bool has_choice(const nn_team *team, size_t rows) {
    return (team->balance.count > 1 || team->rival) && rows >= team->balance.count &&
           2 * rows >= team->members->trial_rows;
}

static nn_runner *runner_of(const nn_team *team, nn_way way) {
    if (way == NN_SHARED || team->always_shares)
        return NULL;
    return way == NN_RIVAL ? team->rival : team->members->runner;
}

const nn_runner *nn_team_soloist(const nn_team *team, size_t rows) {
    return has_choice(team, rows) ? runner_of(team, nn_balance_best(&team->balance))
                                  : team->members->runner;
}

static nninfer_status run_round(nn_team *team, const nn_call *round) {
    nn_runner *soloist = runner_of(team, nn_balance_next(&team->balance));
    uint64_t began_ns = nn_now_ns();
    NN_TRY(soloist ? nn_runner_run(soloist, round) : nn_team_share(team, round));
    nn_balance_record(&team->balance, (double)(nn_now_ns() - began_ns) /
                                          (double)(round->end_row - round->first_row));
    return NNINFER_OK;
}

nninfer_status nn_team_run(nn_team *team, const nn_call *call) {
    if (!has_choice(team, call->rows))
        return nn_runner_run(team->members->runner, call);
    size_t least = (size_t)(ROUND_NS / team->members->alone_ns) + team->balance.count;
    if (least < team->members->trial_rows)
        least = team->members->trial_rows;
    nn_call round = *call;
    for (size_t left = call->rows > least ? call->rows / least : 1; left; left--) {
        round.end_row = round.first_row + (call->rows - round.first_row) / left;
        NN_TRY(run_round(team, &round));
        round.first_row = round.end_row;
    }
    return NNINFER_OK;
}
