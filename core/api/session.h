/* Opening and closing sessions. */
#ifndef NN_API_SESSION_H
#define NN_API_SESSION_H

#include "core/compile/specialization.h"

/* nninfer_open_model, with overrides. Either pointer to const may be NULL. */
nninfer_status nn_session_open(nninfer_model *model, const nninfer_options *given,
                               const nn_overrides *overrides, nninfer_session **session);

/* A session on the same compiler. `queue` is the caller's, or NULL. */
nninfer_status nn_session_clone(const nninfer_session *session, cl_command_queue queue,
                                nninfer_session **clone);

#endif
