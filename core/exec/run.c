/* Running a session on the caller's memory. */
#include "core/exec/session.h"
#include "core/exec/team.h"

nninfer_status nn_check_count(const char *kind, size_t given, size_t wanted, const void *array) {
    if (given == wanted && array)
        return NNINFER_OK;
    return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the model has %zu %s%s, but the call gives %zu", wanted,
                   kind, wanted == 1 ? "" : "s", array ? given : 0);
}

static nninfer_status refuse_tensor(const nninfer_port *port, nninfer_input tensor, size_t rows) {
    size_t size = nn_type_size(port->type);
    if (tensor.type != port->type)
        return NN_FAIL(NNINFER_ERROR_INPUT, "'%s' is %s, not %s", port->name,
                       nninfer_type_name(port->type), nninfer_type_name(tensor.type));
    if ((!tensor.data && rows) || (uintptr_t)tensor.data % size)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the memory for '%s' is %s", port->name,
                       tensor.data ? "not aligned for its type" : "NULL");
    return NN_FAIL(NNINFER_ERROR_INPUT, "'%s' has %zu bytes, too few for %zu rows of %zu",
                   port->name, tensor.bytes, rows, port->elements * size);
}

/* Every call runs this for each port, so the messages are kept out of its way. */
static inline bool holds_rows(const nninfer_port *port, nninfer_input tensor, size_t rows,
                              size_t *bytes) {
    size_t size = nn_type_size(port->type);
    return tensor.type == port->type && (tensor.data || !rows) &&
           !((uintptr_t)tensor.data & (size - 1)) &&
           !__builtin_mul_overflow(rows, port->elements * size, bytes) && *bytes <= tensor.bytes;
}

nninfer_status nn_check_tensor(const nninfer_port *port, nninfer_input tensor, size_t rows) {
    size_t bytes = 0;
    return holds_rows(port, tensor, rows, &bytes) ? NNINFER_OK : refuse_tensor(port, tensor, rows);
}

static inline nninfer_status take_tensor(nninfer_session *session, size_t index,
                                         nninfer_input tensor, size_t rows) {
    const nninfer_port *port = nn_session_port(session, index);
    session->ports[index] = (void *)tensor.data;
    return holds_rows(port, tensor, rows, &session->extents[index].bytes)
               ? NNINFER_OK
               : refuse_tensor(port, tensor, rows);
}

/* Kernels compute with a bool's byte as it is, so 255 would count as that. */
static nninfer_status check_bools(const nninfer_port *port, const unsigned char *bytes,
                                  size_t size) {
    unsigned char bits = 0;
    for (size_t i = 0; i < size; i++)
        bits |= bytes[i];
    return bits > 1 ? NN_FAIL(NNINFER_ERROR_INPUT, "'%s' is bool, but has a byte other than 0 or 1",
                              port->name)
                    : NNINFER_OK;
}

nninfer_status nn_check_inputs(nninfer_session *session, const nninfer_input *inputs, size_t count,
                               size_t rows) {
    NN_TRY(nn_check_count("input", count, session->engine->steps.input_count, inputs));
    for (size_t i = 0; i < count; i++) {
        NN_TRY(take_tensor(session, i, inputs[i], rows));
        if (inputs[i].type == NNINFER_BOOL)
            NN_TRY(check_bools(nn_session_port(session, i), inputs[i].data,
                               session->extents[i].bytes));
    }
    return NNINFER_OK;
}

static nninfer_status check_apart(const nninfer_session *session, size_t output) {
    for (size_t other = 0; other < output; other++) {
        uintptr_t a = (uintptr_t)session->ports[output], b = (uintptr_t)session->ports[other];
        if (a < b + session->extents[other].bytes && b < a + session->extents[output].bytes)
            return NN_FAIL(NNINFER_ERROR_ARGUMENT, "an output's memory overlaps another tensor's");
    }
    return NNINFER_OK;
}

nninfer_status nn_session_begin(nninfer_session *session, size_t rows, nn_call *call) {
    atomic_store_explicit(&session->cancelled, false, memory_order_relaxed);
    *call = (nn_call){.graph = &session->engine->model->graph,
                      .ports = session->ports,
                      .sizing = nn_session_padding(session),
                      .rows = rows,
                      .listener = &session->listener,
                      .cancelled = &session->cancelled,
                      .end_row = rows};
    session->runner = NULL;
    if (!session->oracle && rows)
        NN_TRY(nn_session_runner(session, rows, &session->runner));
    return rows ? nn_session_prepare_crew(session, session->runner) : NNINFER_OK;
}

static nninfer_status run_rows(const nninfer_session *session, const nn_call *call) {
    nn_runner *runner = session->runner;
    if (!runner)
        return call->rows ? nn_oracle_run(session->oracle, call) : NNINFER_OK;
    return runner->team ? nn_team_run(runner->team, call) : nn_runner_run(runner, call);
}

nninfer_status nn_session_execute(void *subject, const nn_call *call) {
    nninfer_session *session = subject;
    bool served = false;
    if (session->resident.box.crew)
        NN_TRY(nn_resident_run(&session->resident, call, &served));
    if (served)
        return NNINFER_OK;
    if (!call->listener->function)
        return run_rows(session, call);
    nninfer_event event = {.kind = NNINFER_EVENT_START,
                           .name = session->runner
                                       ? session->runner->compiled->context->device->info.name
                                       : session->engine->device,
                           .count = nn_live_layers(call->graph),
                           .rows = call->rows};
    NN_TRY(nn_notify(call->listener, event));
    NN_TRY(run_rows(session, call));
    event.kind = NNINFER_EVENT_DONE;
    event.rows_done = call->rows;
    (void)nn_notify(call->listener, event); /* there is nothing left to cancel */
    return NNINFER_OK;
}

nninfer_status nn_session_run(nninfer_session *session, void *const *ports, size_t rows) {
    const nn_listener listener = session->listener; /* it may replace itself */
    nn_call call;
    NN_TRY(nn_session_begin(session, rows, &call));
    call.ports = ports;
    call.listener = &listener;
    return nn_session_execute(session, &call);
}

nninfer_status nn_session_take(nninfer_session *session, const nninfer_input *inputs,
                               size_t input_count, const nninfer_output *outputs,
                               size_t output_count, size_t rows) {
    NN_TRY(nn_check_ready(session));
    const nninfer_graph *graph = &session->engine->model->graph;
    NN_TRY(nn_check_inputs(session, inputs, input_count, rows));
    NN_TRY(nn_check_count("output", output_count, graph->output_count, outputs));
    for (size_t i = 0; i < output_count; i++) {
        nninfer_input tensor = {outputs[i].type, outputs[i].data, outputs[i].bytes};
        NN_TRY(take_tensor(session, input_count + i, tensor, rows));
        NN_TRY(check_apart(session, input_count + i));
    }
    return NNINFER_OK;
}

nninfer_status nninfer_run_tensors(nninfer_session *session, const nninfer_input *inputs,
                                   size_t input_count, const nninfer_output *outputs,
                                   size_t output_count, size_t rows) {
    NN_TRY(nn_session_take(session, inputs, input_count, outputs, output_count, rows));
    return nn_session_run(session, session->ports, rows);
}

nninfer_status nninfer_run(nninfer_session *session, const float *input, float *output,
                           size_t rows) {
    return nninfer_run_tensors(session, &(nninfer_input){NNINFER_FLOAT32, input, SIZE_MAX}, 1,
                               &(nninfer_output){NNINFER_FLOAT32, output, SIZE_MAX}, 1, rows);
}
