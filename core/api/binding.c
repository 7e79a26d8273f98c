#include "core/api/binding.h"

#include "core/api/checks.h"
#include "core/api/internal.h"
#include "core/api/run.h"
#include "core/api/tensors.h"

nninfer_status nninfer_bind_input(nninfer_session *session, const char *name, nninfer_type type,
                                  const void *data, size_t bytes) {
    size_t index = 0;
    NN_TRY(nn_check_idle(session));
    const nninfer_model *model = nninfer_session_model(session);
    NN_TRY(nninfer_model_find_input(model, name, &index));
    NN_TRY(nn_check_tensor(nninfer_session_input(session, index),
                           (nninfer_input){type, data, bytes}, 0));
    session->bound_inputs[index] = (nninfer_input){type, data, bytes};
    return NNINFER_OK;
}

nninfer_status nninfer_bind_output(nninfer_session *session, const char *name, nninfer_type type,
                                   void *data, size_t bytes) {
    size_t index = 0;
    NN_TRY(nn_check_idle(session));
    const nninfer_model *model = nninfer_session_model(session);
    NN_TRY(nninfer_model_find_output(model, name, &index));
    NN_TRY(nn_check_tensor(nninfer_session_output(session, index),
                           (nninfer_input){type, data, bytes}, 0));
    session->bound_outputs[index] = (nninfer_output){type, data, bytes};
    return NNINFER_OK;
}

/* A port of no bytes needs no binding. */
nninfer_status nn_session_take_bound(nninfer_session *session, size_t rows) {
    NN_TRY(nn_check_ready(session));
    const nninfer_graph *graph = session->graph;
    for (size_t i = 0; i < nn_visible_inputs(graph); i++) {
        if (session->bound_inputs[i].data)
            continue;
        const nninfer_port *port = nn_session_port(session, i);
        if (port->elements)
            return NN_FAIL(NNINFER_ERROR_ARGUMENT, "nothing is bound to the input '%s'",
                           port->name);
        session->bound_inputs[i].type = port->type;
    }
    for (size_t i = 0; i < nn_visible_outputs(graph); i++) {
        if (session->bound_outputs[i].data)
            continue;
        const nninfer_port *port = nn_session_port(session, graph->input_count + i);
        if (port->elements)
            return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                           "nothing is bound to the output '%s'; to do without it, list the "
                           "others in `outputs` when loading the model",
                           port->name);
        session->bound_outputs[i].type = port->type;
    }
    return nn_session_take(session, session->bound_inputs, nn_visible_inputs(graph),
                           session->bound_outputs, nn_visible_outputs(graph), rows);
}

nninfer_status nninfer_run_bound(nninfer_session *session, size_t rows) {
    NN_TRY(nn_session_take_bound(session, rows));
    return nn_session_step(session, rows);
}
