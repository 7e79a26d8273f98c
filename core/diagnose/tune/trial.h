/* Trying a plan: it is built, run on data whose right answer is known, and only then timed. */
#ifndef NN_DIAGNOSE_TUNE_TRIAL_H
#define NN_DIAGNOSE_TUNE_TRIAL_H

#include "core/compile/specialization.h"
#include "core/runtime/dispatch/stream.h"

/* One slice of rows on one device, and what they must give. */
typedef struct {
    nn_arena arena;
    const nn_specialization *specialization;
    nn_device_context *device;
    const nn_listener *listener;
    void **sample;   /* by port: a few rows of input and the reference's output, which repeat */
    void **rows;     /* by port: the whole slice, on the host */
    cl_mem *buffers; /* likewise, on the device */
    size_t row_count;
} nn_bench;

enum { NN_SAMPLE_ROWS = 7 };

typedef struct {
    nn_executable *executable;
    nn_stream stream;
    double time_ns; /* the median so far */
} nn_trial;

/* Fill in the bench's first fields and `row_count`. Close it even if this fails. */
nninfer_status nn_bench_open(nn_bench *bench);
void nn_bench_close(nn_bench *bench);

/* Fails with NNINFER_ERROR_PLAN if the plan does not build, launch or give the right result. The
 * trial must not move until it is closed, which it must be either way. */
nninfer_status nn_trial_open(nn_bench *bench, const nn_plan *plan, nn_trial *trial);
void nn_trial_close(nn_trial *trial);

/* Times two trials in alternate rounds, since a machine's speed drifts, for about `budget_ns`. */
nninfer_status nn_trials_race(const nn_bench *bench, nn_trial *a, nn_trial *b, double budget_ns);

#endif
