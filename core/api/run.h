/* Running a session on the caller's memory. */
#ifndef NN_API_RUN_H
#define NN_API_RUN_H

#include "core/runtime/executor.h"

/* Describes a call on the session's ports, and finds its executor, which may compile. The call may
 * then run on any thread, and nn_step_end must follow. */
nninfer_status nn_session_begin(nninfer_session *session, size_t rows, nn_call *call,
                                nn_executor **executor);

/* Runs on the tensors that the session has taken, and advances its state. */
nninfer_status nn_session_step(nninfer_session *session, size_t rows);

/* Runs with a pointer for each port, states and watched values included. Nothing is checked. */
nninfer_status nn_session_run(nninfer_session *session, void *const *ports, size_t rows);

#endif
