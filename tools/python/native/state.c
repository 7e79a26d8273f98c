/* The state of a session. Arrays come as bytes, so that any type has a buffer. */
#include "native.h"

static PyObject *describe_state(PyObject *module, PyObject *capsule) {
    nninfer_session *session = NULL;
    if (!parse_session(capsule, &session))
        return NULL;
    PyObject *ports = PyList_New(0);
    for (size_t i = 0; ports && nninfer_session_state(session, i); i++)
        push(&ports, describe_port(nninfer_session_state(session, i)));
    return Py_BuildValue("nN", (Py_ssize_t)nninfer_stream_count(session), ports);
}

static int parse_index(PyObject *item, void *result) {
    *(size_t *)result = PyLong_AsSize_t(item);
    return !PyErr_Occurred();
}

static PyObject *reset_state(PyObject *module, PyObject *arguments) {
    nninfer_session *session = NULL;
    PyObject *given = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O", parse_session, &session, &given))
        return NULL;
    size_t count = 0;
    size_t *streams =
        given == Py_None ? NULL : parse_each(given, parse_index, sizeof count, &count);
    nninfer_status status = NNINFER_OK;
    if (!PyErr_Occurred() && (streams || given == Py_None))
        WITHOUT_GIL(status = nninfer_reset_state(session, streams, count));
    PyMem_Free(streams);
    return finish(status);
}

static nninfer_type type_of(const nninfer_session *session, Py_ssize_t index) {
    const nninfer_port *port = nninfer_session_state(session, (size_t)index);
    return port ? port->type : NNINFER_FLOAT32;
}

static PyObject *read_state(PyObject *module, PyObject *arguments) {
    nninfer_session *session = NULL;
    Py_ssize_t index = 0;
    Py_buffer view;
    if (!PyArg_ParseTuple(arguments, "O&nw*", parse_session, &session, &index, &view))
        return NULL;
    nninfer_output tensor = {type_of(session, index), view.len ? view.buf : NULL, (size_t)view.len};
    nninfer_status status = NNINFER_OK;
    WITHOUT_GIL(status = nninfer_read_state(session, (size_t)index, 0,
                                            nninfer_stream_count(session), tensor));
    PyBuffer_Release(&view);
    return finish(status);
}

static PyObject *set_state(PyObject *module, PyObject *arguments) {
    nninfer_session *session = NULL;
    Py_ssize_t index = 0, first = 0, count = 0;
    nninfer_shape shape = {0};
    Py_buffer view;
    if (!PyArg_ParseTuple(arguments, "O&nnnO&y*", parse_session, &session, &index, &first, &count,
                          parse_shape, &shape, &view))
        return NULL;
    nninfer_input tensor = {type_of(session, index), view.len ? view.buf : NULL, (size_t)view.len};
    nninfer_status status = NNINFER_OK;
    WITHOUT_GIL(status = nninfer_set_state(session, (size_t)index, (size_t)first, (size_t)count,
                                           tensor, &shape));
    PyBuffer_Release(&view);
    return finish(status);
}

PyMethodDef state_functions[] = {
    {"describe_state", describe_state, METH_O},
    {"reset_state", reset_state, METH_VARARGS},
    {"read_state", read_state, METH_VARARGS},
    {"set_state", set_state, METH_VARARGS},
    {0},
};
