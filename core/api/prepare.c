/* The public calls that compile ahead of a run. */
#include "core/api/checks.h"
#include "core/api/internal.h"
#include "core/api/reshape.h"
#include "core/api/step.h"
#include "core/runtime/persistent/choose.h"

nninfer_status nninfer_prepare(nninfer_session *session, size_t rows) {
    if (!session || rows == 0)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "preparing needs a session and at least one row");
    NN_TRY(nn_check_ready(session));
    NN_TRY(nn_session_follow_state(session));
    nn_batch_state *batch = NULL;
    NN_TRY(nn_shape_state_exact(session->shape, rows, &batch));
    session->shape->prepared = session->shape->pinned = true;
    NN_TRY(nn_shape_state_persist(session->shape, nn_batch_executable(batch)));
    return nn_step_prepare(session, batch->executor, rows);
}

nninfer_status nninfer_check_resident(nninfer_session *session, size_t rows) {
    if (!session || rows == 0)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the check needs a session and at least one row");
    NN_TRY(nn_check_alive(session));
    if (!session->compiler->settings.resident)
        return NN_FAIL(NNINFER_ERROR_PLAN, "the session was not opened with `resident`");
    if (!session->shape)
        return NN_FAIL(NNINFER_ERROR_PLAN, NN_OPEN_SIZES_REFUSAL);
    NN_TRY(nn_shape_state_persist(session->shape, NULL));
    const char *refusal = nn_persistent_refusal(session->shape->persistent, rows);
    return refusal ? NN_FAIL(NNINFER_ERROR_PLAN, "%s", refusal) : NNINFER_OK;
}
