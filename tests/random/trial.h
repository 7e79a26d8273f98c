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

/* `device` is as in nninfer_options, and `folder` takes a saved model. Describes a failure on
 * standard error, and returns false. With `verbose`, it describes each attempt before it begins. */
bool trial_run(uint64_t seed, const char *device, const char *folder, bool verbose, tally *counts);

#endif
