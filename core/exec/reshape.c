/* The shapes of a session's calls. */
#include "core/base/error.h"
#include "core/exec/session.h"

nninfer_status nninfer_reshape(nninfer_session *session, const nninfer_shape *shapes,
                               size_t count) {
    if (!session || !shapes || count != nninfer_model_input_count(nninfer_session_model(session)))
        return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                       "reshaping needs a session, and a shape for each input");
    NN_TRY(nn_check_idle(session));
    for (size_t i = 0; i < count; i++) {
        const nninfer_port *port = nninfer_session_input(session, i);
        if (!nninfer_shape_equal(&shapes[i], &port->shape))
            return NN_FAIL(NNINFER_ERROR_INPUT, "the input '%s' takes rows of %s, not %s",
                           port->name, nninfer_shape_text(&port->shape).text,
                           nninfer_shape_text(&shapes[i]).text);
    }
    return NNINFER_OK;
}

const nninfer_port *nninfer_session_input(const nninfer_session *session, size_t index) {
    return nninfer_model_input(nninfer_session_model(session), index);
}

const nninfer_port *nninfer_session_output(const nninfer_session *session, size_t index) {
    return nninfer_model_output(nninfer_session_model(session), index);
}
