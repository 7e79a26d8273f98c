#ifndef NN_EXEC_SESSION_H
#define NN_EXEC_SESSION_H

#include "core/exec/oracle.h"
#include "core/exec/resident.h"
#include "core/exec/worker.h"

struct nninfer_session {
    nn_engine *engine;
    nn_arena arena;
    nn_listener listener;
    nn_runner *runners;
    nn_oracle *oracle; /* instead, for the reference */
    bool prepared;
    const nn_sizing *sizing;  /* on a model with open sizes, once it has been reshaped */
    struct nn_parked *parked; /* the four fields above, for other members of that model */
    void **ports;             /* for the call under way */
    cl_command_queue queue;   /* the caller's, retained; or NULL */
    cl_mem *buffers;          /* by port, for a call on the device */
    nn_extent *extents;       /* by port, for the call under way */
    nninfer_input *bound_inputs;
    nninfer_output *bound_outputs;
    nn_resident resident;
    nn_worker *worker; /* made by the first nninfer_submit */
    nn_runner *runner; /* of the call under way; NULL for the reference, or for no rows */
    bool submitted;    /* and not yet seen to end */
    atomic_bool cancelled;
};

/* nninfer_open_model, with overrides for tests. Either pointer to const may be NULL. */
nninfer_status nn_session_open(nninfer_model *model, const nninfer_options *given,
                               const nn_overrides *overrides, nninfer_session **session);

/* A session on the same engine. `queue` is the caller's, or NULL. */
nninfer_status nn_session_clone(const nninfer_session *session, cl_command_queue queue,
                                nninfer_session **clone);

/* Fails if the session is NULL, or busy with a submitted run. */
nninfer_status nn_check_idle(const nninfer_session *session);

/* reshape.c: fails likewise, or if the session still has open sizes. */
nninfer_status nn_check_ready(const nninfer_session *session);

/* reshape.c: moves to a member that it has left, and forgets the present one. False if none. */
bool nn_session_unpark(nninfer_session *session);

/* The session's sizing, if the device holds its ports with padding. */
static inline const nn_sizing *nn_session_padding(const nninfer_session *session) {
    return session->engine->model->graph.padded ? session->sizing : NULL;
}

/* Inputs first. */
static inline const nninfer_port *nn_session_port(const nninfer_session *session, size_t index) {
    return session->sizing ? &session->sizing->ports[index]
                           : &nn_graph_port(&session->engine->whole->graph, index)->info;
}

/* The runner that was planned for just this many rows, made if need be. */
nninfer_status nn_session_exact_runner(nninfer_session *session, int64_t rows, nn_runner **runner);

/* The runner for a call of `rows` rows, made if the session has none that will do. */
nninfer_status nn_session_runner(nninfer_session *session, size_t rows, nn_runner **runner);

/* nn_resident_prepare, for the runner that would otherwise run, if there is one. */
static inline nninfer_status nn_session_prepare_crew(nninfer_session *session,
                                                     const nn_runner *runner) {
    return nn_resident_prepare(&session->resident, session->engine,
                               runner ? runner->compiled : NULL, &session->listener);
}

/* Runs with a pointer for each port, watched values included. Nothing is checked. */
nninfer_status nn_session_run(nninfer_session *session, void *const *ports, size_t rows);

/* Its two halves: the first compiles, and the second, an nn_task, may run on another thread. */
nninfer_status nn_session_begin(nninfer_session *session, size_t rows, nn_call *call);
nninfer_status nn_session_execute(void *subject, const nn_call *call);

/* Checks the caller's tensors, and puts their addresses in the session's ports. */
nninfer_status nn_session_take(nninfer_session *session, const nninfer_input *inputs,
                               size_t input_count, const nninfer_output *outputs,
                               size_t output_count, size_t rows);

/* The same, for the tensors that are bound. */
nninfer_status nn_session_take_bound(nninfer_session *session, size_t rows);

/* `kind` is "input" or "output". */
nninfer_status nn_check_count(const char *kind, size_t given, size_t wanted, const void *array);
nninfer_status nn_check_tensor(const nninfer_port *port, nninfer_input tensor, size_t rows);

/* nn_session_take, for the inputs alone. */
nninfer_status nn_check_inputs(nninfer_session *session, const nninfer_input *inputs, size_t count,
                               size_t rows);

#endif
