/* Runs whose outputs stay in the session's memory. */
#ifndef NN_API_RESULTS_H
#define NN_API_RESULTS_H

#include "nninfer/nninfer.h"

/* Runs the first row of the inputs that the session has taken, on a graph that reads sizes back.
 * The session is then on a graph that serves that row. Only a step advances the state. */
nninfer_status nn_session_run_and_keep(nninfer_session *session, bool steps);

#endif
