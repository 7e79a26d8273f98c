#include "core/api/step.h"

#include "core/api/internal.h"
#include "core/model/ports.h"
#include "nninfer/tensor.h"

/* Only plain dispatches keep state on their device. Where a persistent kernel may serve the call
 * they take it from the host, as that does, so that it need not move when they change places. */
static const nn_stream *stream_of(const nninfer_session *session, const nn_executor *executor,
                                  size_t rows, bool enqueues) {
    const nn_persistent_executor *persistent = session->shape->persistent;
    if (nn_session_reads_back(session) ||
        (!enqueues && persistent && !persistent->kernel->refusal &&
         rows <= persistent->kernel->max_rows))
        return NULL;
    for (const nn_batch_state *batch = session->shape->batches; batch; batch = batch->next)
        if (batch->dispatch && executor == &batch->dispatch->base)
            return batch->dispatch->streams;
    return NULL;
}

/* Sets the bytes of a port's row without its padding. False if that is not all at the end. */
static bool find_used(const nninfer_session *session, size_t port, size_t *bytes) {
    const nn_shape_binding *binding = nn_session_padding(session);
    if (!binding) {
        *bytes = nn_value_bytes(&nn_graph_port(nn_session_graph(session), port)->value->base);
        return true;
    }
    nn_valid_region valid = nn_binding_region(binding, port, 1);
    *bytes = nn_valid_region_bytes(&valid);
    return *bytes == valid.exact[valid.rank - 1];
}

static nn_slot_use use_of(const nninfer_session *session, const nn_stream *stream, size_t state) {
    const nninfer_graph *graph = nn_session_graph(session);
    size_t input = nn_state_input(graph, state), output = nn_state_output(graph, state);
    const nninfer_port *now = nn_session_port(session, input);
    nn_slot_use use = {.order = graph->states[state].history, .alignment = 1};
    if (nn_session_reads_back(session)) {
        use.input_bytes = use.output_bytes = now->elements * nn_type_size(now->type);
        return use;
    }
    bool plain = find_used(session, input, &use.input_bytes);
    plain &= find_used(session, output, &use.output_bytes);
    use.skipped_bytes =
        use.output_bytes - nn_session_port(session, output)->elements * nn_type_size(now->type);
    if (!stream || !plain)
        return use;
    use.home = (nn_home){stream->executable->context, stream->queues[0].handle};
    use.input_bytes = stream->executable->plan.row_bytes[input];
    use.output_bytes = stream->executable->plan.row_bytes[output];
    use.alignment = nn_stream_alignment(stream, input);
    use.extends = nn_history_extends(graph, state);
    return use;
}

static nninfer_status find_next(const nninfer_session *session, size_t state,
                                const nninfer_shape *output, nninfer_shape *next) {
    const nninfer_model *model = session->compiler->model;
    const nninfer_port *declared = nninfer_model_state(model, state);
    if (!nn_next_shape(&declared->shape, output, next))
        return NN_FAIL(NNINFER_ERROR_INPUT, "the state '%s' is %s, and cannot become %s",
                       declared->name, nninfer_shape_text(&declared->shape).text,
                       nninfer_shape_text(output).text);
    for (int axis = 0; model->state_capacity && axis < next->rank; axis++)
        if (model->graph.states[state].grows >> axis & 1 &&
            next->dims[axis] > model->state_capacity)
            return NN_FAIL(NNINFER_ERROR_INPUT,
                           "the state '%s' would grow to %zu positions, but its capacity is %zu",
                           declared->name, (size_t)next->dims[axis], (size_t)model->state_capacity);
    return NNINFER_OK;
}

static void lend(nninfer_session *session, size_t port, nn_rows rows) {
    session->held[port] = (nn_held_port){rows.memory->buffer, rows.start, rows.pitch};
    session->ports[port] = rows.memory->host ? rows.memory->host + rows.start : (void *)session;
}

static nninfer_status begin_slot(nninfer_session *session, const nn_stream *stream, bool enqueues,
                                 size_t state, size_t rows) {
    size_t output = nn_state_output(session->graph, state);
    nn_slot *slot = &session->slots[state];
    nn_slot_use use = use_of(session, stream, state);
    nninfer_shape next = slot->now.port.shape;
    use.enqueues = enqueues;
    if (enqueues && !use.home.context)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                       "the state '%s' cannot stay on the device, so steps cannot be enqueued",
                       slot->now.port.name);
    if (session->binding && !nn_session_reads_back(session))
        NN_TRY(find_next(session, state, &nn_session_port(session, output)->shape, &next));
    NN_TRY(nn_slot_begin(slot, &use, rows, &next));
    nn_rows written = slot->next.rows;
    written.start -= use.skipped_bytes;
    lend(session, nn_state_input(session->graph, state), slot->now.rows);
    lend(session, output, written);
    return NNINFER_OK;
}

nninfer_status nn_step_begin(nninfer_session *session, const nn_executor *executor, bool enqueues,
                             nn_call *call) {
    if (session->streams && call->rows != session->streams)
        return NN_FAIL(
            NNINFER_ERROR_INPUT,
            "each row is a stream, and the state has %zu, not %zu: reset it to change that",
            session->streams, call->rows);
    const nn_stream *stream = stream_of(session, executor, call->rows, enqueues);
    session->stepping = call->rows;
    call->held = stream ? session->held : NULL;
    for (size_t i = 0; i < session->graph->state_count; i++) {
        nninfer_status status = begin_slot(session, stream, enqueues, i, call->rows);
        if (status != NNINFER_OK)
            return nn_step_end(session, status);
    }
    return NNINFER_OK;
}

nninfer_status nn_step_receive(nninfer_session *session, size_t state, size_t stream,
                               const nninfer_shape *shape, const void *data) {
    nninfer_shape next;
    if (!session->stepping)
        return NNINFER_OK;
    NN_TRY(find_next(session, state, shape, &next));
    return nn_slot_receive(&session->slots[state], stream, session->stepping, &next, data);
}

nninfer_status nn_step_end(nninfer_session *session, nninfer_status status) {
    for (size_t i = 0; session->stepping && i < session->graph->state_count; i++) {
        nn_slot *slot = &session->slots[i];
        if (status == NNINFER_OK)
            nn_slot_commit(slot);
        else if (!session->streams) /* its zeros were for this step's rows */
            nn_slot_clear(slot, &slot->now.port.shape);
    }
    if (session->stepping && status == NNINFER_OK)
        session->streams = session->stepping;
    session->stepping = 0;
    return status;
}

nninfer_status nn_step_prepare(nninfer_session *session, const nn_executor *executor, size_t rows) {
    for (size_t i = 0; i < session->graph->state_count && !session->streams; i++) {
        nn_slot_use use = use_of(session, stream_of(session, executor, rows, false), i);
        NN_TRY(nn_slot_reserve(&session->slots[i], &use, rows));
    }
    return NNINFER_OK;
}
