#include "core/api/shape_state.h"

#include "core/compile/choose.h"
#include "core/plan/tuning_record.h"
#include "core/runtime/multi/calibrate.h"
#include "core/runtime/reference/reference.h"

#include <stdlib.h>

/* Round all that builds, allocates or frees on a device: see nn_suspend_persistent. */
static void begin_device_work(const nn_compiler *compiler) {
    if (compiler->devices.count)
        nn_suspend_persistent();
}

static nninfer_status end_device_work(const nn_compiler *compiler, nninfer_status status) {
    if (compiler->devices.count)
        nn_resume_persistent();
    return status;
}

nninfer_status nn_shape_state_create(nn_shape_state like, nn_shape_state **result) {
    nn_shape_state *state = malloc(sizeof *state);
    if (!state) {
        nn_compiler_drop(like.compiler, like.specialization);
        return NN_OUT_OF_MEMORY();
    }
    *state = like;
    *result = state;
    return NNINFER_OK;
}

void nn_shape_state_free(nn_shape_state *state) {
    begin_device_work(state->compiler);
    nn_executor_free(state->persistent ? &state->persistent->base : NULL);
    for (nn_batch_state *batch = state->batches, *next = NULL; batch; batch = next) {
        next = batch->next;
        nn_executor_free(batch->executor);
        free(batch);
    }
    nn_compiler_drop(state->compiler, state->specialization);
    (void)end_device_work(state->compiler, NNINFER_OK);
    free(state);
}

static nninfer_status make_executor(const nn_shape_state *state, nn_batch_state *batch) {
    nn_specialization *specialization = state->specialization;
    if (specialization->devices->count == 0)
        return nn_reference_create(specialization, &batch->executor);
    if (specialization->devices->shares_calls && !specialization->steps.reads_back &&
        !specialization->steps.has_conditions) {
        NN_TRY(nn_calibrate(specialization, batch->rows, state->listener, &batch->group));
        batch->executor = &batch->group->base;
        batch->dispatch = batch->group->shards->dispatch;
        return NNINFER_OK;
    }
    const nn_executable *executable = NULL;
    NN_TRY(nn_choose_executable(specialization, NULL, batch->rows, state->listener, &executable));
    NN_TRY(nn_dispatch_create(executable, state->queue, &batch->dispatch));
    batch->executor = &batch->dispatch->base;
    return NNINFER_OK;
}

static nninfer_status add_batch(nn_shape_state *state, int64_t rows, nn_batch_state **result) {
    nn_batch_state *batch = malloc(sizeof *batch);
    if (!batch)
        return NN_OUT_OF_MEMORY();
    *batch = (nn_batch_state){state->batches, rows};
    begin_device_work(state->compiler);
    nninfer_status status = end_device_work(state->compiler, make_executor(state, batch));
    if (status != NNINFER_OK) {
        free(batch);
        return status;
    }
    batch->may_persist =
        nn_persistent_wanted(&state->compiler->settings, nn_batch_executable(batch));
    *result = state->batches = batch;
    return NNINFER_OK;
}

/* A call that reads sizes back goes a row at a time. */
static inline int64_t rows_at_once(const nn_shape_state *state, int64_t rows) {
    return state->specialization->steps.reads_back ? 1 : rows;
}

/* The reference takes any number of rows. */
static inline nninfer_status find_or_add(nn_shape_state *state, int64_t rows,
                                         nn_batch_state **batch) {
    rows = rows_at_once(state, rows);
    for (*batch = state->batches; *batch; *batch = (*batch)->next)
        if ((*batch)->rows == rows || !(*batch)->dispatch)
            return NNINFER_OK;
    return add_batch(state, rows, batch);
}

nninfer_status nn_shape_state_exact(nn_shape_state *state, size_t rows, nn_batch_state **batch) {
    return find_or_add(state, nn_planned_rows(rows), batch);
}

static double distance(const nn_batch_state *batch, size_t rows) {
    double ratio = (double)batch->rows / (double)rows;
    return ratio < 1 ? 1 / ratio : ratio;
}

nninfer_status nn_shape_state_batch(nn_shape_state *state, size_t rows, nn_batch_state **batch) {
    if (!state->prepared)
        return find_or_add(state, nn_rows_class(rows), batch);
    *batch = state->batches;
    for (nn_batch_state *other = (*batch)->next; other; other = other->next)
        if (distance(other, rows) < distance(*batch, rows))
            *batch = other;
    return NNINFER_OK;
}

nninfer_status nn_shape_state_plan(nn_shape_state *state, size_t rows,
                                   const nn_executable **executable) {
    begin_device_work(state->compiler);
    return end_device_work(state->compiler,
                           nn_choose_executable(state->specialization, NULL,
                                                rows_at_once(state, nn_planned_rows(rows)),
                                                state->listener, executable));
}

nninfer_status nn_shape_state_persist(nn_shape_state *state, const nn_executable *baseline) {
    if (state->persistent || !nn_persistent_wanted(&state->compiler->settings, baseline))
        return NNINFER_OK;
    begin_device_work(state->compiler);
    return end_device_work(
        state->compiler,
        nn_persistent_create(state->specialization, baseline, state->listener, &state->persistent));
}

nninfer_status nn_shape_state_executor(nn_shape_state *state, const nn_call *call,
                                       nn_executor **executor) {
    nn_batch_state *batch = NULL;
    NN_TRY(nn_shape_state_batch(state, call->rows, &batch));
    *executor = batch->executor;
    if (batch->may_persist && !state->persistent)
        NN_TRY(nn_shape_state_persist(state, nn_batch_executable(batch)));
    return state->persistent ? nn_persistent_offer(state->persistent, call, executor) : NNINFER_OK;
}
