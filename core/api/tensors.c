#include "core/api/tensors.h"

#include "core/api/checks.h"
#include "core/api/internal.h"
#include "core/api/reshape.h"

/* Stands for a tensor of no bytes, whose own address may be NULL. */
static max_align_t nothing;

static nninfer_status refuse_tensor(const nninfer_port *port, nninfer_input tensor, size_t rows) {
    size_t size = nn_type_size(port->type);
    if (tensor.type != port->type)
        return NN_FAIL(NNINFER_ERROR_INPUT, "'%s' is %s, not %s", port->name,
                       nninfer_type_name(port->type), nninfer_type_name(tensor.type));
    if ((!tensor.data && rows && port->elements) || (uintptr_t)tensor.data % size)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the memory for '%s' is %s", port->name,
                       tensor.data ? "not aligned for its type" : "NULL");
    return NN_FAIL(NNINFER_ERROR_INPUT, "'%s' has %zu bytes, too few for %zu rows of %zu",
                   port->name, tensor.bytes, rows, port->elements * size);
}

/* Every call runs this for each port, so the messages are kept out of its way. */
static inline bool holds_rows(const nninfer_port *port, nninfer_input tensor, size_t rows,
                              size_t *bytes) {
    size_t size = nn_type_size(port->type);
    return tensor.type == port->type && (tensor.data || !rows || !port->elements) &&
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
    session->ports[index] = port->elements ? (void *)tensor.data : &nothing;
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

nninfer_status nn_check_values(const nninfer_port *port, nninfer_input tensor, size_t rows) {
    NN_TRY(nn_check_tensor(port, tensor, rows));
    return port->type == NNINFER_BOOL ? check_bools(port, tensor.data, rows * port->elements)
                                      : NNINFER_OK;
}

static inline nninfer_status take_inputs(nninfer_session *session, const nninfer_input *inputs,
                                         size_t count, size_t rows) {
    NN_TRY(nn_check_count("input", count, nn_visible_inputs(session->graph), inputs));
    if (session->graph->state_count) {
        NN_TRY(nn_session_follow_state(session));
        for (size_t i = count; i < session->graph->input_count; i++)
            session->ports[i] = NULL;
    }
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

/* Only the caller can know the size of an output that may depend on the data. The run checks it. */
static void take_unsized(nninfer_session *session, size_t index, nninfer_input tensor) {
    if (nninfer_shape_count(&nn_session_port(session, index)->shape) >= 0 || !tensor.data ||
        tensor.bytes == SIZE_MAX)
        return;
    session->ports[index] = (void *)tensor.data;
    session->extents[index].bytes = tensor.bytes;
}

nninfer_status nn_session_take_inputs(nninfer_session *session, const nninfer_input *inputs,
                                      size_t count, size_t rows, void *const **ports) {
    *ports = session->ports;
    return take_inputs(session, inputs, count, rows);
}

nninfer_status nn_session_take(nninfer_session *session, const nninfer_input *inputs,
                               size_t input_count, const nninfer_output *outputs,
                               size_t output_count, size_t rows) {
    NN_TRY(nn_check_ready(session));
    NN_TRY(take_inputs(session, inputs, input_count, rows));
    NN_TRY(nn_check_count("output", output_count, nn_visible_outputs(session->graph), outputs));
    input_count = session->graph->input_count;
    for (size_t i = 0; i < output_count; i++) {
        nninfer_input tensor = {outputs[i].type, outputs[i].data, outputs[i].bytes};
        NN_TRY(take_tensor(session, input_count + i, tensor, rows));
        if (nn_session_reads_back(session))
            take_unsized(session, input_count + i, tensor);
        NN_TRY(check_apart(session, input_count + i));
    }
    return NNINFER_OK;
}
