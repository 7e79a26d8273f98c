/* Live weights. Elements come and go as bytes, of float32 or else of float64. */
#include "native.h"

#include "nninfer/parameters.h"

static nninfer_type type_of(int is_double) { return is_double ? NNINFER_FLOAT64 : NNINFER_FLOAT32; }

static PyObject *describe_parameters(PyObject *module, PyObject *capsule) {
    nninfer_model *model = NULL;
    PyObject *ports = parse_model(capsule, &model) ? PyList_New(0) : NULL;
    for (size_t i = 0; ports && nninfer_model_parameter(model, i); i++)
        push(&ports, describe_port(nninfer_model_parameter(model, i)));
    return ports;
}

static PyObject *read_parameter(PyObject *module, PyObject *arguments) {
    nninfer_session *session = NULL;
    const char *name = NULL;
    int is_double = 0;
    Py_buffer view;
    if (!PyArg_ParseTuple(arguments, "O&ypw*", parse_session, &session, &name, &is_double, &view))
        return NULL;
    nninfer_output tensor = {type_of(is_double), view.len ? view.buf : NULL, (size_t)view.len};
    nninfer_status status = NNINFER_OK;
    WITHOUT_GIL(status = nninfer_read_parameter(session, name, tensor));
    PyBuffer_Release(&view);
    return finish(status);
}

/* It points into the item, which the caller's tuple keeps alive. */
static int parse_replacement(PyObject *item, void *result) {
    nninfer_replacement *replacement = result;
    int is_double = 0;
    Py_ssize_t bytes = 0;
    int parsed = PyArg_ParseTuple(item, "ypy#", &replacement->name, &is_double,
                                  &replacement->tensor.data, &bytes);
    replacement->tensor.type = type_of(is_double);
    replacement->tensor.bytes = (size_t)bytes;
    return parsed;
}

static PyObject *replace_parameters(PyObject *module, PyObject *arguments) {
    nninfer_session *session = NULL;
    PyObject *given = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O", parse_session, &session, &given))
        return NULL;
    size_t count = 0;
    nninfer_replacement *all = parse_each(given, parse_replacement, sizeof *all, &count);
    nninfer_status status = NNINFER_OK;
    if (!PyErr_Occurred())
        WITHOUT_GIL(status = nninfer_replace_parameters(session, all, count));
    PyMem_Free(all);
    return finish(status);
}

static PyObject *load_parameters(PyObject *module, PyObject *arguments) {
    nninfer_session *session = NULL;
    const char *path = NULL;
    int partial = 0;
    if (!PyArg_ParseTuple(arguments, "O&yp", parse_session, &session, &path, &partial))
        return NULL;
    nninfer_status status = NNINFER_OK;
    WITHOUT_GIL(status = nninfer_load_parameters(session, path, partial));
    return finish(status);
}

PyMethodDef parameter_functions[] = {
    {"describe_parameters", describe_parameters, METH_O},
    {"read_parameter", read_parameter, METH_VARARGS},
    {"replace_parameters", replace_parameters, METH_VARARGS},
    {"load_parameters", load_parameters, METH_VARARGS},
    {0},
};
