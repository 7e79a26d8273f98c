/* One case of the conformance harness: a model, and the conditions under which it runs. */
#ifndef NN_DIAGNOSE_CONFORMANCE_TRIAL_H
#define NN_DIAGNOSE_CONFORMANCE_TRIAL_H

#include "core/compile/overrides.h"

enum { TRIAL_MAX_TYPES = 32 };

typedef enum {
    TRIAL_ALONE,   /* with a dispatch of its own */
    TRIAL_FIRST,   /* at the start of a fused kernel */
    TRIAL_IN_CHAIN /* between two other stages of one */
} trial_position;

typedef struct {
    const nninfer_layer_type *types[TRIAL_MAX_TYPES]; /* each reads the input and makes an output */
    size_t type_count;
    const nninfer_layer_type *const *all; /* that the model may use; NULL-terminated */
    nninfer_shape shape;
    size_t planned_rows;
    trial_position position;
    nninfer_precision precision;
    nn_overrides overrides;
} trial;

/* Fails if a rewrite changes the results. Release the model even then. */
nninfer_status trial_build(const trial *test, nninfer_model **model);

/* Plans without compiling. `uses_stage` tells whether the overrides' stage is in the plan. */
nninfer_status trial_plan(const trial *test, nninfer_model *model, bool *uses_stage);

/* Whether the device has what the overrides' stage needs, at the trial's precision. */
nninfer_status trial_has_unit(const trial *test, bool *has_unit);

/* Fails if the device differs from the reference on the graph as it was written. */
nninfer_status trial_run(const trial *test, nninfer_model *model);

/* Puts the case before the error's message, unless `status` is NNINFER_OK. */
nninfer_status trial_describe(const trial *test, nninfer_status status);

#endif
