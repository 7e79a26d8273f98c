/* Tuning records on disk: one JSON file for a model's structure, a size of call and a device. */
#ifndef NN_COMPILE_TUNING_STORE_H
#define NN_COMPILE_TUNING_STORE_H

#include "core/compile/device_context.h"
#include "core/opencl/cache.h"
#include "core/plan/plan.h"

/* What a record is for. */
typedef struct {
    const nn_device_context *device;
    const nninfer_graph *graph; /* before any weights were split */
    nn_request request;
} nn_tuning_subject;

/* False if there is no record that suits. The plan's cost is the time that was measured. */
bool nn_tuning_load(nn_arena *arena, const nn_tuning_subject *subject, nn_plan *plan);

/* `time_ns` is what one slice took. */
nninfer_status nn_tuning_store(const nn_tuning_subject *subject, const nn_plan *plan,
                               double time_ns, nn_cache_path *path);

#endif
