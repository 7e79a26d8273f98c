/* Moving a session to another of its model's graphs. If that fails, it stays where it was. */
#ifndef NN_API_RESHAPE_H
#define NN_API_RESHAPE_H

#include "core/compile/specialization.h"

/* Makes a new shape state the session's present one. It takes over the hold. */
nninfer_status nn_session_add_shape(nninfer_session *session, nn_specialization *specialization);

/* To one that serves the sizes that the last attempt at a call read back. */
nninfer_status nn_session_rebind(nninfer_session *session);

/* To one for the shapes that the states have come to. */
nninfer_status nn_session_follow_state(nninfer_session *session);

/* nninfer_reshape with a shape for each state too, which becomes zeros. */
nninfer_status nn_session_assume(nninfer_session *session, const nninfer_shape *shapes);

/* `visible` has the shapes of the inputs that are no states, or is NULL for the declared ones. The
 * first clears each state that is not `sized` to its first shape. The second adds the states'
 * shapes, in memory of the session's. */
void nn_session_start_states(nninfer_session *session, const nninfer_shape *visible);
const nninfer_shape *nn_session_all_shapes(nninfer_session *session, const nninfer_shape *visible);

nninfer_status nn_check_shape(const nninfer_port *port, const nninfer_shape *shape);

#endif
