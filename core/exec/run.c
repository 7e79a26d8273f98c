/* The public calls that run a session. */
#include "core/base/error.h"
#include "core/exec/session.h"

static nninfer_status check_count(const char *kind, size_t given, size_t wanted,
                                  const void *array) {
    if (given == wanted && array)
        return NNINFER_OK;
    return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the model has %zu %s%s, but the call gives %zu", wanted,
                   kind, wanted == 1 ? "" : "s", array ? given : 0);
}

static nninfer_status check_tensor(const nninfer_port *port, nninfer_type type, const void *data,
                                   size_t bytes, size_t rows) {
    size_t size = nninfer_type_size(port->type), row_bytes = port->elements * size;
    if (type != port->type)
        return NN_FAIL(NNINFER_ERROR_INPUT, "'%s' is %s, not %s", port->name,
                       nninfer_type_name(port->type), nninfer_type_name(type));
    if ((!data && rows) || (uintptr_t)data % size)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the memory for '%s' is %s", port->name,
                       data ? "not aligned for its type" : "NULL");
    if (bytes / row_bytes < rows)
        return NN_FAIL(NNINFER_ERROR_INPUT, "'%s' has %zu bytes, too few for %zu rows of %zu",
                       port->name, bytes, rows, row_bytes);
    return NNINFER_OK;
}

nninfer_status nn_check_inputs(const nninfer_graph *graph, const nninfer_input *inputs,
                               size_t count, size_t rows, void **ports) {
    NN_TRY(check_count("input", count, graph->input_count, inputs));
    for (size_t i = 0; i < count; i++) {
        NN_TRY(check_tensor(&graph->inputs[i].info, inputs[i].type, inputs[i].data, inputs[i].bytes,
                            rows));
        ports[i] = (void *)inputs[i].data;
    }
    return NNINFER_OK;
}

static nninfer_status check_apart(const nninfer_session *session, size_t rows) {
    const nn_steps *steps = &session->engine->steps;
    for (size_t output = steps->input_count; output < steps->port_count; output++)
        for (size_t other = 0; other < output; other++) {
            uintptr_t a = (uintptr_t)session->ports[output], b = (uintptr_t)session->ports[other];
            if (a < b + rows * nn_value_bytes(&steps->ports[other]->base) &&
                b < a + rows * nn_value_bytes(&steps->ports[output]->base))
                return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                               "an output's memory overlaps another tensor's");
        }
    return NNINFER_OK;
}

nninfer_status nn_session_run(nninfer_session *session, void *const *ports, size_t rows) {
    const nn_listener listener = session->listener; /* it may replace itself */
    nn_call call = {&session->engine->model->graph, ports, rows, &listener};
    nn_runner *runner = NULL;
    if (!session->oracle && rows)
        NN_TRY(nn_session_runner(session, rows, &runner));
    nninfer_event event = {.kind = NNINFER_EVENT_START, .rows = rows};
    if (listener.function) {
        event.name =
            runner ? runner->compiled->context->device->info.name : session->engine->device;
        event.count = nn_live_layers(call.graph);
        NN_TRY(nn_notify(&listener, event));
    }
    if (rows)
        NN_TRY(runner ? nn_runner_run(runner, &call) : nn_oracle_run(session->oracle, &call));
    if (listener.function) {
        event.kind = NNINFER_EVENT_DONE;
        event.rows_done = rows;
        (void)nn_notify(&listener, event); /* there is nothing left to cancel */
    }
    return NNINFER_OK;
}

nninfer_status nninfer_run_tensors(nninfer_session *session, const nninfer_input *inputs,
                                   size_t input_count, const nninfer_output *outputs,
                                   size_t output_count, size_t rows) {
    if (!session)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the session is NULL");
    const nninfer_graph *graph = &session->engine->model->graph;
    NN_TRY(nn_check_inputs(graph, inputs, input_count, rows, session->ports));
    NN_TRY(check_count("output", output_count, graph->output_count, outputs));
    for (size_t i = 0; i < output_count; i++) {
        NN_TRY(check_tensor(&graph->outputs[i].info, outputs[i].type, outputs[i].data,
                            outputs[i].bytes, rows));
        session->ports[input_count + i] = outputs[i].data;
    }
    NN_TRY(check_apart(session, rows));
    return nn_session_run(session, session->ports, rows);
}

nninfer_status nninfer_run(nninfer_session *session, const float *input, float *output,
                           size_t rows) {
    return nninfer_run_tensors(session, &(nninfer_input){NNINFER_FLOAT32, input, SIZE_MAX}, 1,
                               &(nninfer_output){NNINFER_FLOAT32, output, SIZE_MAX}, 1, rows);
}

nninfer_status nninfer_cl_queue(nninfer_session *session, size_t rows, cl_command_queue *queue) {
    if (!session || !queue || rows == 0)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "a queue needs a session and at least one row");
    nn_runner *runner = NULL;
    NN_TRY(nn_session_runner(session, rows, &runner));
    return nn_lane_queue(runner->lanes, false, queue);
}

static nninfer_status take_buffers(const nn_port *ports, const cl_mem *given, size_t count,
                                   size_t rows, cl_mem *buffers) {
    for (size_t i = 0; i < count; i++) {
        size_t bytes = 0;
        if (given[i])
            NN_TRY(nn_buffer_size(given[i], &bytes));
        NN_TRY(check_tensor(&ports[i].info, ports[i].info.type, given[i], bytes, rows));
        buffers[i] = given[i];
    }
    return NNINFER_OK;
}

static nninfer_status check_buffers_apart(const nninfer_session *session) {
    const nn_steps *steps = &session->engine->steps;
    for (size_t output = steps->input_count; output < steps->port_count; output++)
        for (size_t other = 0; other < output; other++)
            if (session->buffers[output] == session->buffers[other])
                return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                               "an output's buffer overlaps another tensor's");
    return NNINFER_OK;
}

static nninfer_status enqueue_slices(nninfer_session *session, nn_lane *lane, size_t rows) {
    size_t slice_rows = (size_t)lane->compiled->plan.request.rows;
    NN_TRY(nn_lane_reserve(lane, slice_rows));
    NN_TRY(nn_lane_bind(lane, session->buffers));
    for (size_t row = 0; row < rows; row += slice_rows) {
        NN_TRY(nn_lane_launch(lane, false, row, rows - row < slice_rows ? rows - row : slice_rows));
        if (lane->fault) {
            NN_TRY(nn_queue_finish(lane->queues[0]));
            NN_TRY(nn_lane_check_fault(lane, &session->engine->model->graph));
        }
    }
    return NNINFER_OK;
}

nninfer_status nninfer_cl_enqueue(nninfer_session *session, const cl_mem *inputs,
                                  size_t input_count, const cl_mem *outputs, size_t output_count,
                                  size_t rows) {
    if (!session || rows > UINT32_MAX)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "a run needs a session, and fewer than 2^32 rows");
    const nninfer_graph *graph = &session->engine->model->graph;
    NN_TRY(check_count("input", input_count, graph->input_count, inputs));
    NN_TRY(check_count("output", output_count, graph->output_count, outputs));
    if (rows == 0)
        return NNINFER_OK;
    nn_runner *runner = NULL;
    NN_TRY(nn_session_runner(session, rows, &runner));
    NN_TRY(take_buffers(graph->inputs, inputs, input_count, rows, session->buffers));
    NN_TRY(
        take_buffers(graph->outputs, outputs, output_count, rows, session->buffers + input_count));
    NN_TRY(check_buffers_apart(session));
    return enqueue_slices(session, runner->lanes, rows);
}
