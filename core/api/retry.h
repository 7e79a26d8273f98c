/* Calls on a graph that reads sizes back. They go a row at a time, and a row starts again on
 * another graph if the sizes that it finds do not suit the present one. */
#ifndef NN_API_RETRY_H
#define NN_API_RETRY_H

#include "core/runtime/executor.h"

/* Memory that the session owns, for one output. */
typedef struct {
    void *data;
    size_t capacity;
} nn_room;

nninfer_status nn_room_reserve(nn_room *room, size_t bytes);

typedef struct {
    nn_executor base;
    nninfer_session *session;
    void **ports;         /* of the row under way */
    nn_room *outputs;     /* where it leaves its results */
    nninfer_port *shapes; /* by output: what it left there */
    bool keeps;           /* the call has one row, and no memory of its own for the outputs */
} nn_retry_executor;

/* Free it even if this fails. */
nninfer_status nn_retry_init(nn_retry_executor *retry, nninfer_session *session);
void nn_retry_free(nn_retry_executor *retry);

/* nn_shape_state_executor for such a call. */
nninfer_status nn_retry_begin(nn_retry_executor *retry, const nn_call *call,
                              nn_executor **executor);

#endif
