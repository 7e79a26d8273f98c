#ifndef NN_EXEC_SESSION_H
#define NN_EXEC_SESSION_H

#include "core/exec/oracle.h"

struct nninfer_session {
    nn_engine *engine;
    nn_arena arena;
    nn_listener listener;
    nn_runner *runners;
    nn_oracle *oracle; /* instead, for the reference */
    bool prepared;
    void **ports;    /* for the call under way */
    cl_mem *buffers; /* likewise, for data on the device */
};

/* nninfer_open_model, with overrides for tests. Either pointer to const may be NULL. */
nninfer_status nn_session_open(nninfer_model *model, const nninfer_options *given,
                               const nn_overrides *overrides, nninfer_session **session);

/* The runner for a call of `rows` rows, made if the session has none that will do. */
nninfer_status nn_session_runner(nninfer_session *session, size_t rows, nn_runner **runner);

/* Runs with a pointer for each port, watched values included. Nothing is checked. */
nninfer_status nn_session_run(nninfer_session *session, void *const *ports, size_t rows);

/* Checks the caller's inputs against the model, and puts their addresses in `ports`. */
nninfer_status nn_check_inputs(const nninfer_graph *graph, const nninfer_input *inputs,
                               size_t count, size_t rows, void **ports);

#endif
