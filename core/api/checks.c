#include "core/api/checks.h"

#include "core/api/internal.h"
#include "core/os/process.h"

bool nn_lost_to_fork(const nninfer_session *session) {
    return session->compiler->devices.count && nn_forked();
}

nninfer_status nn_check_idle(const nninfer_session *session) {
    if (session && !session->submitted)
        return NNINFER_OK;
    return NN_FAIL(NNINFER_ERROR_ARGUMENT, "%s",
                   session ? "the session is busy with a submitted run: call nninfer_wait first"
                           : "the session is NULL");
}

nninfer_status nn_check_alive(const nninfer_session *session) {
    NN_TRY(nn_check_idle(session));
    return nn_lost_to_fork(session) ? nn_check_fork() : NNINFER_OK;
}

nninfer_status nn_check_ready(const nninfer_session *session) {
    NN_TRY(nn_check_alive(session));
    return session->shape
               ? NNINFER_OK
               : NN_FAIL(NNINFER_ERROR_ARGUMENT,
                         "the model has open sizes: give them first, with nninfer_reshape");
}

nninfer_status nn_check_unattended(const nninfer_session *session) {
    NN_TRY(nn_check_ready(session));
    return nn_session_reads_back(session)
               ? NN_FAIL(NNINFER_ERROR_ARGUMENT,
                         "some of the model's sizes depend on the data, so it cannot be submitted "
                         "or enqueued: use nninfer_run_results")
               : NNINFER_OK;
}

nninfer_status nn_check_count(const char *kind, size_t given, size_t wanted, const void *array) {
    if (given == wanted && array)
        return NNINFER_OK;
    return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the model has %zu %s%s, but the call gives %zu", wanted,
                   kind, wanted == 1 ? "" : "s", array ? given : 0);
}
