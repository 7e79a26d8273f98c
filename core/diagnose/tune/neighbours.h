/* The plans that differ from a given one in one decision, for the tuner to try. */
#ifndef NN_DIAGNOSE_TUNE_NEIGHBOURS_H
#define NN_DIAGNOSE_TUNE_NEIGHBOURS_H

#include "core/plan/plan.h"

/* Names the plans that have been offered, so that none comes twice. Start from {0}. */
typedef struct {
    nn_arena arena; /* holds those plans too */
    uint64_t *hashes;
    size_t count;
} nn_history;

/* Sets `*is_new`, and remembers the plan. */
nninfer_status nn_history_add(nn_history *history, const nn_plan *plan, bool *is_new);

/* The most promising untried plan next to `best`, by the kind of change that `turn` picks: the
 * cut, geometry or one stage of some region. `*found` is false if that kind is exhausted. */
nninfer_status nn_next_neighbour(nn_history *history, const nn_plan *best, size_t turn,
                                 nn_plan *plan, bool *found);

/* How many turns it takes to go through every kind of change once. */
size_t nn_neighbour_turns(const nn_plan *best);

#endif
