/* Plays a scenario over and over, and makes another of its calls fail each time: just that call,
 * and then that call with all later ones of its kind, as when memory stays short, a disk stays
 * full or a device is lost. A command also fails once by its event alone. Every failure must be
 * reported with its cause, or leave a right result. After a single one, the same step must succeed.
 * Nothing may be left alive at the end.
 *
 * A scenario may not use Check or test_alloc, whose allocations the layer cannot tell apart. */
#ifndef NN_TESTS_FAULTS_SWEEP_H
#define NN_TESTS_FAULTS_SWEEP_H

#include "tests/faults/layer.h"
#include "tests/support/support.h"

typedef struct {
    const char *name;
    void (*play)(const void *user);
    const void *user;
    /* It times thousands of calls in loops, so only the first two from each stack are to fail. */
    bool has_timed_loops;
    bool halts_on_fault; /* a device does, so no command fails there by its event alone */
} scenario;

/* Prints how many faults it injected, and fails the test if any was handled wrongly. */
void sweep(scenario plot);

/* Calls fail only between these two. The end of the scenario stops them too. */
void start_faults(void);
void stop_faults(void);

/* True if the call succeeds, at the first try or the second. */
#define STEP(call) (TRY_STEP(call) || TRY_STEP(call))
#define TRY_STEP(call) (begin_step(), end_step(#call, (call)))
void begin_step(void);
bool end_step(const char *text, nninfer_status status);

/* Reports a wrong result. */
void complain(const char *format, ...) NNINFER_PRINTF(1, 2);

#endif
