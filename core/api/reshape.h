/* Moving a session to another of its model's graphs. If that fails, it stays where it was. */
#ifndef NN_API_RESHAPE_H
#define NN_API_RESHAPE_H

#include "core/compile/specialization.h"

/* Makes a new shape state the session's present one. It takes over the hold. */
nninfer_status nn_session_add_shape(nninfer_session *session, nn_specialization *specialization);

/* To one that serves the sizes that the last attempt at a call read back. */
nninfer_status nn_session_rebind(nninfer_session *session);

#endif
