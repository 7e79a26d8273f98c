/* Sessions, which Python holds in capsules and gives to one thread at a time. */
#include "native.h"

static const char CAPSULE[] = "nninfer_session";

int parse_session(PyObject *capsule, void *session) {
    *(nninfer_session **)session = PyCapsule_GetPointer(capsule, CAPSULE);
    return *(nninfer_session **)session != NULL;
}

static void close_session(PyObject *capsule) {
    nninfer_session *session = PyCapsule_GetPointer(capsule, CAPSULE);
    WITHOUT_GIL(nninfer_close(session));
}

static PyObject *wrap(nninfer_status status, nninfer_session *session) {
    PyObject *capsule =
        failed(status) ? raise_status(status) : PyCapsule_New(session, CAPSULE, close_session);
    if (!capsule)
        WITHOUT_GIL(nninfer_close(session));
    return capsule;
}

static PyObject *open_session(PyObject *module, PyObject *arguments) {
    nninfer_model *model = NULL;
    nninfer_options options = {.size = sizeof options, .logger = log_message};
    int strategy = 0, precision = 0, resident = 0, waiting = 0, no_compile = 0;
    Py_ssize_t threads = 0;
    if (!PyArg_ParseTuple(arguments, "O&ziipiz#np", parse_model, &model, &options.device, &strategy,
                          &precision, &resident, &waiting, &options.cache_dir, &(Py_ssize_t){0},
                          &threads, &no_compile))
        return NULL;
    options.strategy = (nninfer_strategy)strategy;
    options.precision = (nninfer_precision)precision;
    options.resident = resident;
    options.no_compile = no_compile;
    options.threads = (size_t)threads;
    options.wait = (nninfer_waiting)waiting;
    nninfer_session *session = NULL;
    nninfer_status status = NNINFER_OK;
    WITHOUT_GIL(status = nninfer_open_model(model, &options, &session));
    return wrap(status, session);
}

static PyObject *clone_session(PyObject *module, PyObject *capsule) {
    nninfer_session *session = NULL, *copy = NULL;
    if (!parse_session(capsule, &session))
        return NULL;
    nninfer_status status = NNINFER_OK;
    WITHOUT_GIL(status = nninfer_clone(session, &copy));
    return wrap(status, copy);
}

static PyObject *reshape(PyObject *module, PyObject *arguments) {
    nninfer_session *session = NULL;
    PyObject *given = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O", parse_session, &session, &given))
        return NULL;
    size_t count = 0;
    nninfer_shape *shapes = parse_each(given, parse_shape, sizeof *shapes, &count);
    nninfer_status status = NNINFER_OK;
    if (!PyErr_Occurred())
        WITHOUT_GIL(status = nninfer_reshape(session, shapes, count));
    PyMem_Free(shapes);
    if (failed(status))
        return raise_status(status);
    PyObject *ports = PyList_New(0);
    for (size_t i = 0; ports && nninfer_session_output(session, i); i++)
        push(&ports, describe_port(nninfer_session_output(session, i)));
    return ports;
}

static PyObject *prepare(PyObject *module, PyObject *arguments) {
    nninfer_session *session = NULL;
    Py_ssize_t fewest = 0, most = 0;
    PyObject *from = NULL, *to = NULL;
    if (!PyArg_ParseTuple(arguments, "O&nnOO", parse_session, &session, &fewest, &most, &from, &to))
        return NULL;
    size_t counts[2] = {0};
    nninfer_shape *shortest = parse_each(from, parse_shape, sizeof *shortest, &counts[0]);
    nninfer_shape *longest = parse_each(to, parse_shape, sizeof *longest, &counts[1]);
    size_t count = counts[0] < counts[1] ? counts[0] : counts[1];
    nninfer_status status = NNINFER_OK;
    if (!PyErr_Occurred())
        WITHOUT_GIL(status = nninfer_prepare_range(session, (size_t)fewest, (size_t)most, shortest,
                                                   longest, count));
    PyMem_Free(shortest);
    PyMem_Free(longest);
    return finish(status);
}

static PyObject *save_bundle(PyObject *module, PyObject *arguments) {
    nninfer_session *session = NULL;
    const char *path = NULL;
    if (!PyArg_ParseTuple(arguments, "O&y", parse_session, &session, &path))
        return NULL;
    nninfer_status status = NNINFER_OK;
    WITHOUT_GIL(status = nninfer_save_bundle(session, path));
    return finish(status);
}

static PyObject *explain(PyObject *module, PyObject *arguments) {
    nninfer_session *session = NULL;
    Py_ssize_t rows = 0;
    if (!PyArg_ParseTuple(arguments, "O&n", parse_session, &session, &rows))
        return NULL;
    char *json = NULL;
    nninfer_status status = NNINFER_OK;
    WITHOUT_GIL(status = nninfer_explain(session, (size_t)rows, false, &json));
    return take_report(status, json);
}

static PyObject *verify(PyObject *module, PyObject *arguments) {
    nninfer_session *session = NULL;
    Py_ssize_t rows = 0;
    if (!PyArg_ParseTuple(arguments, "O&n", parse_session, &session, &rows))
        return NULL;
    char *json = NULL;
    nninfer_status status = NNINFER_OK;
    WITHOUT_GIL(status = nninfer_verify(session, NULL, 0, (size_t)rows, &(bool){0}, &json));
    return take_report(status, json);
}

PyMethodDef session_functions[] = {
    {"open", open_session, METH_VARARGS},       {"clone", clone_session, METH_O},
    {"reshape", reshape, METH_VARARGS},         {"prepare", prepare, METH_VARARGS},
    {"save_bundle", save_bundle, METH_VARARGS}, {"explain", explain, METH_VARARGS},
    {"verify", verify, METH_VARARGS},           {0},
};
