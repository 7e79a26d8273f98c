#include "tests/sequence/lengths.h"

nninfer_status reshape(nninfer_session *session, const int64_t *lengths) {
    const nninfer_model *model = nninfer_session_model(session);
    nninfer_shape shapes[MAX_PORTS];
    for (size_t i = 0; i < nninfer_model_input_count(model); i++, lengths += lengths[1] != 0) {
        shapes[i] = nninfer_model_input(model, i)->shape;
        for (int axis = 0; axis < shapes[i].rank; axis++)
            if (shapes[i].dims[axis] == NNINFER_OPEN_SIZE)
                shapes[i].dims[axis] = *lengths;
    }
    return nninfer_reshape(session, shapes, nninfer_model_input_count(model));
}

size_t bytes_of(const nninfer_port *port) {
    return ROWS * port->elements * nninfer_type_size(port->type);
}

void **bind_ports(nninfer_session *session) {
    void **ports = (void **)test_alloc(MAX_PORTS, sizeof(void *));
    for (size_t i = 0; i < session->shape->specialization->steps.port_count; i++) {
        const nninfer_port *port = nn_session_port(session, i);
        const float *random = test_random(ROWS * port->elements, i + 1);
        ports[i] = test_alloc(bytes_of(port), 1);
        if (i >= session->shape->specialization->steps.input_count) {
            ASSERT_OK(
                nninfer_bind_output(session, port->name, port->type, ports[i], bytes_of(port)));
            continue;
        }
        for (size_t k = 0; k < ROWS * port->elements; k++)
            nninfer_set_real(port->type, ports[i], (int64_t)k,
                             random[k] + (port->type == NNINFER_FLOAT32 ? 0.0 : 2.0));
        ASSERT_OK(nninfer_bind_input(session, port->name, port->type, ports[i], bytes_of(port)));
    }
    return ports;
}

void assert_exact(const nninfer_session *session, void *const *got) {
    nninfer_session *exact = NULL;
    nninfer_options options = {.size = sizeof options, .device = "reference"};
    ASSERT_OK(nninfer_open_model(session->compiler->model, &options, &exact));
    ASSERT_OK(nninfer_reshape(exact, session->binding->shapes,
                              session->shape->specialization->steps.input_count));
    ck_assert(!exact->shape->specialization->model->graph.padded);
    void **expected = bind_ports(exact);
    ASSERT_OK(nninfer_run_bound(exact, ROWS));
    for (size_t i = exact->shape->specialization->steps.input_count;
         i < exact->shape->specialization->steps.port_count; i++) {
        const nninfer_port *port = nn_session_port(exact, i);
        ck_assert_msg(port->type == NNINFER_FLOAT32
                          ? test_relative_error(got[i], expected[i], ROWS * port->elements) < 1e-5
                          : !memcmp(got[i], expected[i], bytes_of(port)),
                      "'%s' is wrong for rows of %s", port->name,
                      nninfer_shape_text(session->binding->shapes).text);
    }
    nninfer_close(exact);
}

void assert_right(nninfer_session *session, const int64_t *lengths) {
    ASSERT_OK(reshape(session, lengths));
    void **got = bind_ports(session);
    ASSERT_OK(nninfer_run_bound(session, ROWS));
    assert_exact(session, got);
}

bool count_compiles(const nninfer_event *event, void *count) {
    *(size_t *)count += event->kind == NNINFER_EVENT_COMPILE;
    return true;
}
