/* The caller's memory, bound to ports by name. */
#ifndef NN_API_BINDING_H
#define NN_API_BINDING_H

#include "nninfer/nninfer.h"

/* nn_session_take, for the tensors that are bound. */
nninfer_status nn_session_take_bound(nninfer_session *session, size_t rows);

#endif
