/* One seed: a graph, a way to run it, and a few calls that the oracle judges. */
#ifndef NN_TESTS_RANDOM_TRIAL_H
#define NN_TESTS_RANDOM_TRIAL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* What the seeds so far have reached. */
typedef struct {
    atomic_ulong seeds, failures, rows, unjudged_rows, rewritten, saved, padded, forced, resident;
} tally;

typedef struct {
    const char *device; /* as in nninfer_options */
    const char *folder; /* for a saved model */
    int64_t most_rows;  /* in a call */
    bool verbose;       /* describes each attempt before it begins */
    tally *counts;
} setup;

/* Describes a failure on standard error, and returns false. */
bool trial_run(uint64_t seed, const setup *given);

/* Lets go of the context that trials keep open, since a GPU is slow to make one. */
void trial_release_device(void);

#endif
