/* A call on a model with state: lending the executor the state, and committing the next. */
#ifndef NN_API_STEP_H
#define NN_API_STEP_H

#include "core/api/shape_state.h"

/* Puts the states among the ports of a call that has rows, where its executor needs them. */
nninfer_status nn_step_begin(nninfer_session *session, const nn_executor *executor, bool enqueues,
                             nn_call *call);

/* Takes one stream's output for a state, from a call that reads sizes back. */
nninfer_status nn_step_receive(nninfer_session *session, size_t state, size_t stream,
                               const nninfer_shape *shape, const void *data);

/* Commits the step under way, if there is one and `status` is no failure. Returns `status`. */
nninfer_status nn_step_end(nninfer_session *session, nninfer_status status);

/* Allocates for such steps, unless streams are under way. */
nninfer_status nn_step_prepare(nninfer_session *session, const nn_executor *executor, size_t rows);

#endif
