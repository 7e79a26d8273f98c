/* Opening and closing sessions, and the checks that every public call starts with. */
#ifndef NN_API_SESSION_H
#define NN_API_SESSION_H

#include "core/compile/specialization.h"

/* nninfer_open_model, with overrides. Either pointer to const may be NULL. */
nninfer_status nn_session_open(nninfer_model *model, const nninfer_options *given,
                               const nn_overrides *overrides, nninfer_session **session);

/* A session on the same compiler. `queue` is the caller's, or NULL. */
nninfer_status nn_session_clone(const nninfer_session *session, cl_command_queue queue,
                                nninfer_session **clone);

/* Makes a new shape state the session's present one. It takes over the hold. */
nninfer_status nn_session_add_shape(nninfer_session *session, nn_specialization *specialization);

/* Each check includes those before it. The session is not NULL, nor busy with a submitted run; its
 * devices were not lost to a fork; it has no open sizes left; and it can run without its caller's
 * thread, which reading sizes back needs. */
nninfer_status nn_check_idle(const nninfer_session *session);
nninfer_status nn_check_alive(const nninfer_session *session);
nninfer_status nn_check_ready(const nninfer_session *session);
nninfer_status nn_check_unattended(const nninfer_session *session);

#endif
