/* Calls that a crew serves: with no dispatch in low-latency mode, and otherwise with one, where a
 * row would need several. See docs/low-latency.md. */
#ifndef NN_EXEC_RESIDENT_H
#define NN_EXEC_RESIDENT_H

#include "core/exec/mailbox.h"
#include "core/exec/runner.h"

/* An engine's crew, or why it has none. */
typedef struct nn_residence {
    nn_built_crew crew;
    const char *refusal;
    double call_ns;  /* for one row, from host to host */
    size_t max_rows; /* of a call; a dispatch is faster for more */
} nn_residence;

/* A session's use of it. Start from {0}. */
typedef struct {
    const nn_residence *residence;
    nn_mailbox box;
    uint64_t resume_ns; /* until then the device counts as full */
    size_t rows, missed_calls;
} nn_resident;

/* crew.c: plans, builds and tests the engine's crew, once. A refusal is no error. With a
 * `rival`, a plan for one row, the crew is launched for each call and must be faster than that. */
nninfer_status nn_engine_residence(nn_engine *engine, const nn_compiled *rival,
                                   const nn_listener *listener, const nn_residence **residence);
void nn_residence_release(nn_residence *residence);

/* resident.c: sets the crew up if the engine asks for one, or if one might beat `compiled`, the
 * plan that would otherwise run. That is NULL for the reference. */
nninfer_status nn_resident_prepare(nn_resident *resident, nn_engine *engine,
                                   const nn_compiled *compiled, const nn_listener *listener);

/* Why calls of `rows` rows do not go to the crew, or NULL if they do. */
const char *nn_resident_refusal(const nn_resident *resident, size_t rows);

/* With a crew: runs the call and reports its events, or leaves `served` false for dispatches to do
 * that. */
nninfer_status nn_resident_run(nn_resident *resident, const nn_call *call, bool *served);
void nn_resident_close(nn_resident *resident);

#endif
