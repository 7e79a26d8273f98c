/* Sharing a call among several devices. Each takes a run of rows, the leader the first. The leader
 * works on the calling thread, and each of the others on a thread of its own. */
#ifndef NN_EXEC_TEAM_H
#define NN_EXEC_TEAM_H

#include "core/exec/balance.h"
#include "core/exec/worker.h"

typedef struct {
    nn_candidate *candidate;
    double alone_ns;   /* for a row, as first measured */
    size_t trial_rows; /* in the calls that measured it */
    double gain;       /* of the team over the leader alone, with this member; 0 if untried */
    nn_runner *runner; /* NULL if it takes no part in shared calls */
    nn_worker *worker;
    uint64_t ended_ns;
} nn_member;

typedef struct nn_team {
    nn_runner *rival;                  /* see nn_way; may be NULL */
    nn_member members[NN_MAX_DEVICES]; /* those in the balance come first */
    size_t count;
    nn_balance balance;
    bool always_shares; /* see nn_overrides */
} nn_team;

/* survey.c: times every candidate on calls of `rows` rows, alone and together. The result is the
 * runner of the fastest, which owns the team. */
nninfer_status nn_team_form(nn_engine *engine, int64_t rows, const nn_listener *listener,
                            nn_runner **leader);

/* Frees all but the leader's runner. NULL is allowed. */
void nn_team_free(nn_team *team);
void nn_member_dismiss(nn_member *member);

/* The device that takes a call of this size by itself at present; NULL if the call is shared. */
const nn_runner *nn_team_soloist(const nn_team *team, size_t rows);

nninfer_status nn_team_run(nn_team *team, const nn_call *call);

/* Runs the call's rows on every device in the balance, and adjusts it. */
nninfer_status nn_team_share(nn_team *team, const nn_call *call);

#endif
