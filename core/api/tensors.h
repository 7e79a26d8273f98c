/* Checking the caller's tensors, and taking their addresses for a call. */
#ifndef NN_API_TENSORS_H
#define NN_API_TENSORS_H

#include "nninfer/nninfer.h"

nninfer_status nn_check_tensor(const nninfer_port *port, nninfer_input tensor, size_t rows);

/* The same, and that each bool is 0 or 1. */
nninfer_status nn_check_values(const nninfer_port *port, nninfer_input tensor, size_t rows);

/* Checks the session and the tensors, and puts their addresses in the session's ports. */
nninfer_status nn_session_take(nninfer_session *session, const nninfer_input *inputs,
                               size_t input_count, const nninfer_output *outputs,
                               size_t output_count, size_t rows);

/* The same for the inputs alone, on a session that is ready. */
nninfer_status nn_session_take_inputs(nninfer_session *session, const nninfer_input *inputs,
                                      size_t count, size_t rows, void *const **ports);

#endif
