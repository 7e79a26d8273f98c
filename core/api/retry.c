#include "core/api/retry.h"

#include "core/api/internal.h"
#include "core/api/reshape.h"
#include "core/api/step.h"
#include "core/model/ports.h"
#include "nninfer/tensor.h"

#include <stdlib.h>
#include <string.h>

nninfer_status nn_room_reserve(nn_room *room, size_t bytes) {
    if (room->data && bytes <= room->capacity)
        return NNINFER_OK;
    free(room->data);
    *room = (nn_room){malloc(bytes ? bytes : 1), bytes};
    return room->data ? NNINFER_OK : NN_OUT_OF_MEMORY();
}

static size_t bytes_of(const nninfer_port *port) {
    return port->elements * nn_type_size(port->type);
}

static nninfer_status attempt(nn_retry_executor *retry, const nn_call *whole) {
    nninfer_session *session = retry->session;
    nn_call call = *whole;
    nn_executor *executor = NULL;
    call.graph = nn_session_graph(session);
    call.ports = retry->ports;
    call.binding = nn_session_padding(session);
    call.produced = session->binding;
    call.rows = call.end_row = 1;
    nn_binding_restart(session->binding);
    for (size_t i = 0; i < call.graph->output_count; i++) {
        NN_TRY(nn_room_reserve(&retry->outputs[i], bytes_of(&call.graph->outputs[i].info)));
        retry->ports[call.graph->input_count + i] = retry->outputs[i].data;
    }
    NN_TRY(nn_shape_state_executor(session->shape, &call, &executor));
    return executor->run(executor, &call);
}

/* Each attempt gets further than the last, unless rounding makes two graphs count differently. */
static nninfer_status settle(nn_retry_executor *retry, const nn_call *call) {
    enum { MAX_SETBACKS = 8 };
    nninfer_session *session = retry->session;
    for (size_t furthest = 0, setbacks = 0;;) {
        nninfer_status status = attempt(retry, call);
        size_t known = session->binding->sizes.known;
        setbacks += known <= furthest;
        furthest = known > furthest ? known : furthest;
        if (!session->binding->outgrown || setbacks > MAX_SETBACKS)
            return status;
        NN_TRY(nn_session_rebind(session));
    }
}

static bool is_unsized(const nninfer_port *port) { return nninfer_shape_count(&port->shape) < 0; }

static nninfer_status deliver(const nn_retry_executor *retry, const nn_call *call, size_t output,
                              size_t row) {
    size_t index = retry->session->graph->input_count + output;
    const nninfer_port *told = nn_session_port(retry->session, index);
    const nninfer_port *got = &retry->shapes[output];
    size_t bytes = retry->session->extents[index].bytes;
    if (bytes != call->rows * bytes_of(got) ||
        (!is_unsized(told) && !nninfer_shape_equal(&told->shape, &got->shape)))
        return NN_FAIL(NNINFER_ERROR_INPUT,
                       "for this data the output '%s' is %s, which is not what its memory is for: "
                       "use nninfer_run_results, on one row",
                       told->name, nninfer_shape_text(&got->shape).text);
    memcpy((char *)call->ports[index] + row * bytes_of(got), retry->outputs[output].data,
           bytes_of(got));
    return NNINFER_OK;
}

static nninfer_status run(nn_executor *executor, const nn_call *call) {
    nn_retry_executor *retry = (nn_retry_executor *)executor;
    const nninfer_session *session = retry->session;
    size_t inputs = session->graph->input_count;
    for (size_t row = 0; row < call->rows; row++) {
        for (size_t i = 0; i < inputs; i++)
            retry->ports[i] = (char *)call->ports[i] + row * bytes_of(nn_session_port(session, i));
        nn_call one = *call;
        one.row_number += row;
        NN_TRY(settle(retry, &one));
        for (size_t i = 0; i < session->graph->output_count; i++) {
            retry->shapes[i] = nn_port_in_call(&session->binding->bucket->graph, inputs + i,
                                               &session->binding->sizes);
            retry->shapes[i].name = session->graph->outputs[i].info.name;
            size_t visible = nn_visible_outputs(session->graph);
            if (i >= visible)
                NN_TRY(nn_step_receive(retry->session, i - visible, row, &retry->shapes[i].shape,
                                       retry->outputs[i].data));
            else if (!retry->keeps)
                NN_TRY(deliver(retry, call, i, row));
        }
    }
    return NNINFER_OK;
}

nninfer_status nn_retry_init(nn_retry_executor *retry, nninfer_session *session) {
    const nninfer_graph *graph = session->graph;
    *retry = (nn_retry_executor){
        .base = {run},
        .session = session,
        .ports = NN_NEW(&session->arena, void *, graph->input_count + graph->output_count),
        .outputs = NN_NEW(&session->arena, nn_room, graph->output_count),
        .shapes = NN_NEW(&session->arena, nninfer_port, graph->output_count)};
    return retry->ports && retry->outputs && retry->shapes ? NNINFER_OK : NNINFER_ERROR_MEMORY;
}

void nn_retry_free(nn_retry_executor *retry) {
    for (size_t i = 0; retry->outputs && i < retry->session->graph->output_count; i++)
        free(retry->outputs[i].data);
}

nninfer_status nn_retry_begin(nn_retry_executor *retry, const nn_call *call,
                              nn_executor **executor) {
    const nninfer_session *session = retry->session;
    for (size_t i = 0; i < nn_visible_outputs(session->graph) && !retry->keeps; i++) {
        size_t index = session->graph->input_count + i;
        if (is_unsized(nn_session_port(session, index)) && !session->extents[index].bytes)
            return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                           "the size of the output '%s' depends on the data: use "
                           "nninfer_run_results, on one row",
                           nn_session_port(session, index)->name);
    }
    NN_TRY(nn_shape_state_executor(retry->session->shape, call, executor));
    retry->base.device_name = (*executor)->device_name;
    *executor = &retry->base;
    return NNINFER_OK;
}
