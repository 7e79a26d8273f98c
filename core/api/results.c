#include "core/api/results.h"

#include "core/api/checks.h"
#include "core/api/internal.h"
#include "core/api/run.h"
#include "core/api/tensors.h"

nninfer_status nn_session_run_and_keep(nninfer_session *session, bool steps) {
    nn_retry_executor *retry = &session->retry;
    retry->keeps = true;
    nninfer_status status =
        steps ? nn_session_step(session, 1) : nn_session_run(session, session->ports, 1);
    retry->keeps = false;
    for (size_t i = 0; i < session->graph->output_count; i++)
        session->results[i] =
            (nninfer_tensor){&retry->shapes[i], retry->outputs[i].data,
                             retry->shapes[i].elements * nn_type_size(retry->shapes[i].type)};
    return status;
}

static nninfer_status run_into_rooms(nninfer_session *session, size_t rows) {
    const nninfer_graph *graph = session->graph;
    for (size_t i = 0; i < nn_visible_outputs(graph); i++) {
        const nninfer_port *port = nn_session_port(session, graph->input_count + i);
        size_t bytes = 0;
        if (__builtin_mul_overflow(rows, port->elements * nn_type_size(port->type), &bytes))
            return NN_OUT_OF_MEMORY();
        if (nninfer_shape_count(&port->shape) < 0)
            return NN_FAIL(NNINFER_ERROR_INPUT,
                           "the size of the output '%s' depends on the data, so a call takes one "
                           "row, not %zu",
                           port->name, rows);
        NN_TRY(nn_room_reserve(&session->rooms[i], bytes));
        session->extents[graph->input_count + i].bytes = bytes;
        session->ports[graph->input_count + i] = session->rooms[i].data;
        session->results[i] = (nninfer_tensor){port, session->rooms[i].data, bytes};
    }
    return nn_session_step(session, rows);
}

static bool is_within(const nn_room *room, const void *data) {
    return room->data && (uintptr_t)data - (uintptr_t)room->data < room->capacity;
}

/* Feeding a result back is natural, but the run would overwrite or free it. */
static nninfer_status check_inputs_apart(const nninfer_session *session) {
    for (size_t i = 0; i < session->graph->input_count; i++)
        for (size_t k = 0; k < session->graph->output_count; k++)
            if (is_within(&session->rooms[k], session->ports[i]) ||
                is_within(&session->retry.outputs[k], session->ports[i]))
                return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                               "the input '%s' is a result of this session: copy it first",
                               nn_session_port(session, i)->name);
    return NNINFER_OK;
}

nninfer_status nninfer_run_results(nninfer_session *session, const nninfer_input *inputs,
                                   size_t input_count, size_t rows) {
    NN_TRY(nn_check_ready(session));
    session->has_results = false;
    NN_TRY(nn_session_take_inputs(session, inputs, input_count, rows, &(void *const *){NULL}));
    NN_TRY(check_inputs_apart(session));
    NN_TRY(rows == 1 && nn_session_reads_back(session) ? nn_session_run_and_keep(session, true)
                                                       : run_into_rooms(session, rows));
    session->has_results = true;
    return NNINFER_OK;
}

const nninfer_tensor *nninfer_session_result(const nninfer_session *session, size_t index) {
    return session->has_results && index < nn_visible_outputs(session->graph)
               ? &session->results[index]
               : NULL;
}
