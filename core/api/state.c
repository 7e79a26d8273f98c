/* The public calls on a session's state. */
#include "core/api/checks.h"
#include "core/api/internal.h"
#include "core/api/reshape.h"
#include "core/api/tensors.h"

#include <stdlib.h>

size_t nninfer_stream_count(const nninfer_session *session) { return session->streams; }

const nninfer_port *nninfer_session_state(const nninfer_session *session, size_t index) {
    return index < session->graph->state_count ? &session->slots[index].now.port : NULL;
}

static nninfer_status check_streams(const nninfer_session *session, size_t first, size_t count) {
    size_t most = session->streams ? session->streams : UINT32_MAX;
    return first <= most && count <= most - first
               ? NNINFER_OK
               : NN_FAIL(NNINFER_ERROR_ARGUMENT, "there is no stream %zu: the state has %zu",
                         first > most ? first : most, session->streams);
}

nninfer_status nninfer_reset_state(nninfer_session *session, const size_t *streams, size_t count) {
    NN_TRY(nn_check_alive(session));
    const nninfer_graph *graph = session->graph;
    if (!streams) {
        session->streams = 0;
        for (size_t i = 0; i < graph->state_count; i++)
            session->slots[i].sized = false;
        nn_session_start_states(session, session->input_shapes);
        return NNINFER_OK;
    }
    for (size_t i = 0; i < count; i++)
        NN_TRY(check_streams(session, streams[i], 1));
    for (size_t i = 0; i < graph->state_count && count; i++)
        if (graph->states[i].grows && session->slots[i].now.port.elements)
            return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                           "all streams share the length of '%s', so they are reset together",
                           session->slots[i].now.port.name);
    for (size_t i = 0; i < graph->state_count; i++) {
        const nn_contents *now = &session->slots[i].now;
        if (now->rows.memory)
            NN_TRY(nn_rows_zero(now->rows, nn_contents_bytes(now), streams, count));
    }
    return NNINFER_OK;
}

static nninfer_status check_access(const nninfer_session *session, size_t index, size_t first,
                                   size_t count) {
    NN_TRY(nn_check_alive(session));
    if (index >= session->graph->state_count)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "there is no state %zu: the model has %zu", index,
                       session->graph->state_count);
    return check_streams(session, first, count);
}

nninfer_status nninfer_read_state(nninfer_session *session, size_t index, size_t first,
                                  size_t count, nninfer_output tensor) {
    NN_TRY(check_access(session, index, first, count));
    const nn_slot *slot = &session->slots[index];
    NN_TRY(nn_check_tensor(&slot->now.port, (nninfer_input){tensor.type, tensor.data, tensor.bytes},
                           count));
    return nn_slot_read(slot, first, count, tensor.data);
}

nninfer_status nninfer_set_state(nninfer_session *session, size_t index, size_t first, size_t count,
                                 nninfer_input tensor, const nninfer_shape *shape) {
    NN_TRY(check_access(session, index, first, count));
    nn_slot *slot = &session->slots[index];
    nninfer_port port = slot->now.port;
    bool reshapes = shape && !nninfer_shape_equal(shape, &port.shape);
    if (reshapes) {
        NN_TRY(nn_check_shape(nninfer_model_state(session->compiler->model, index), shape));
        if (session->streams && count != session->streams)
            return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                           "to change the shape of '%s', set all its streams", port.name);
        port.shape = *shape;
        port.elements = (size_t)nninfer_shape_count(shape);
    }
    NN_TRY(nn_check_values(&port, tensor, count));
    if (count == 0)
        return NNINFER_OK;
    if (reshapes)
        nn_slot_clear(slot, shape);
    session->streams = session->streams ? session->streams : first + count;
    slot->sized = true;
    return nn_slot_write(slot, session->streams, first, count, tensor.data);
}

static nninfer_status copy_slot(nninfer_session *to, const nninfer_session *from, size_t index) {
    const nn_slot *slot = &from->slots[index];
    size_t bytes = from->streams * nn_contents_bytes(&slot->now);
    if (!slot->sized)
        return NNINFER_OK;
    void *data = malloc(bytes + 1);
    nninfer_status status = data ? nn_slot_read(slot, 0, from->streams, data) : NN_OUT_OF_MEMORY();
    if (status == NNINFER_OK)
        status = nninfer_set_state(to, index, 0, from->streams,
                                   (nninfer_input){slot->now.port.type, data, bytes},
                                   &slot->now.port.shape);
    free(data);
    return status;
}

nninfer_status nninfer_copy_state(nninfer_session *to, nninfer_session *from) {
    NN_TRY(nn_check_alive(to));
    NN_TRY(nn_check_alive(from));
    if (to->graph != from->graph)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the two sessions are not of one model");
    if (to == from)
        return NNINFER_OK;
    NN_TRY(nninfer_reset_state(to, NULL, 0));
    for (size_t i = 0; i < from->graph->state_count; i++)
        NN_TRY(copy_slot(to, from, i));
    return NNINFER_OK;
}
