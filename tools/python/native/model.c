/* Loading and describing a model, which Python holds in a capsule. */
#include "native.h"

static const char CAPSULE[] = "nninfer_model";

int parse_model(PyObject *capsule, void *model) {
    *(nninfer_model **)model = PyCapsule_GetPointer(capsule, CAPSULE);
    return *(nninfer_model **)model != NULL;
}

static void release(PyObject *capsule) {
    nninfer_model_release(PyCapsule_GetPointer(capsule, CAPSULE));
}

/* Each of these points into the item, which the caller's tuple keeps alive. */
static int parse_name(PyObject *item, void *name) { return PyArg_Parse(item, "y", name); }

static int parse_hint(PyObject *item, void *result) {
    nninfer_shape_hint *hint = result;
    return PyArg_ParseTuple(item, "yO&", &hint->name, parse_shape, &hint->shape);
}

static int parse_pair(PyObject *item, void *result) {
    nninfer_state_pair *pair = result;
    return PyArg_ParseTuple(item, "yy", &pair->input, &pair->output);
}

static int parse_file(PyObject *item, void *result) {
    nninfer_file *file = result;
    Py_ssize_t bytes = 0;
    int parsed = PyArg_ParseTuple(item, "yy#", &file->name, &file->data, &bytes);
    file->bytes = (size_t)bytes;
    return parsed;
}

static PyObject *load_with(const char *path, const nninfer_model_options *options) {
    nninfer_model *model = NULL;
    nninfer_status status = NNINFER_OK;
    WITHOUT_GIL(status = nninfer_model_load(path, options, &model));
    PyObject *capsule = status ? raise_status(status) : PyCapsule_New(model, CAPSULE, release);
    if (!capsule)
        nninfer_model_release(model);
    return capsule;
}

static PyObject *inspect_with(const char *path, const nninfer_model_options *options) {
    char *json = NULL;
    nninfer_status status = NNINFER_OK;
    WITHOUT_GIL(status = nninfer_inspect(path, options, &json));
    return take_report(status, json);
}

static PyObject *with_options(PyObject *arguments,
                              PyObject *(*use)(const char *path, const nninfer_model_options *)) {
    const char *path = NULL, *jacobian = NULL, *vjp = NULL;
    PyObject *files = NULL, *inputs = NULL, *outputs = NULL, *hints = NULL, *listener = NULL;
    PyObject *states = NULL, *last = NULL, *replaceable = NULL;
    int half = 0, keep_open = 0, keep_files = 0;
    Py_ssize_t capacity = 0, length = 0;
    if (!PyArg_ParseTuple(arguments, "yOOOppOOnOpOz#z#O", &path, &files, &outputs, &hints, &half,
                          &keep_open, &inputs, &states, &capacity, &last, &keep_files, &replaceable,
                          &jacobian, &length, &vjp, &length, &listener))
        return NULL;
    nninfer_model_options options = {.size = sizeof options,
                                     .keep_sizes_open = keep_open,
                                     .half_tensors = half,
                                     .keep_files = keep_files,
                                     .state_capacity = (size_t)capacity,
                                     .jacobian = jacobian,
                                     .vjp = vjp,
                                     .listener = call_listener,
                                     .user = listener};
    options.files = parse_each(files, parse_file, sizeof(nninfer_file), &options.file_count);
    options.inputs = parse_each(inputs, parse_name, sizeof(char *), &options.input_count);
    options.outputs = parse_each(outputs, parse_name, sizeof(char *), &options.output_count);
    options.shape_hints =
        parse_each(hints, parse_hint, sizeof(nninfer_shape_hint), &options.shape_hint_count);
    options.states = parse_each(states, parse_pair, sizeof *options.states, &options.state_count);
    options.last_position =
        parse_each(last, parse_name, sizeof(char *), &options.last_position_count);
    options.replaceable =
        parse_each(replaceable, parse_name, sizeof(char *), &options.replaceable_count);
    PyObject *result = PyErr_Occurred() ? NULL : use(path, &options);
    PyMem_Free((void *)options.files);
    PyMem_Free((void *)options.inputs);
    PyMem_Free((void *)options.outputs);
    PyMem_Free((void *)options.shape_hints);
    PyMem_Free((void *)options.states);
    PyMem_Free((void *)options.last_position);
    PyMem_Free((void *)options.replaceable);
    return result;
}

static PyObject *load(PyObject *module, PyObject *arguments) {
    return with_options(arguments, load_with);
}

static PyObject *inspect(PyObject *module, PyObject *arguments) {
    return with_options(arguments, inspect_with);
}

static PyObject *list_ports(const nninfer_model *model,
                            const nninfer_port *(*port_at)(const nninfer_model *, size_t)) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && port_at(model, i); i++)
        push(&list, describe_port(port_at(model, i)));
    return list;
}

static PyObject *list_names(const nninfer_model *model,
                            const char *(*name_at)(const nninfer_model *, size_t)) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && name_at(model, i); i++)
        push(&list, decode(name_at(model, i)));
    return list;
}

static PyObject *list_metadata(const nninfer_model *model) {
    PyObject *list = PyList_New(0);
    const char *key = NULL;
    for (size_t i = 0; list && (key = nninfer_model_metadata_key(model, i)); i++)
        push(&list, Py_BuildValue("NN", decode(key), decode(nninfer_model_metadata(model, key))));
    return list;
}

static PyObject *describe(PyObject *module, PyObject *capsule) {
    nninfer_model *model = NULL;
    if (!parse_model(capsule, &model))
        return NULL;
    return Py_BuildValue(
        "NNNNNNN", decode(nninfer_model_name(model)), list_ports(model, nninfer_model_input),
        list_ports(model, nninfer_model_output), list_ports(model, nninfer_model_state),
        list_names(model, nninfer_model_label), list_names(model, nninfer_model_optional_input),
        list_metadata(model));
}

static PyObject *emit(PyObject *module, PyObject *arguments) {
    nninfer_model *model = NULL;
    const char *path = NULL;
    int precision = 0;
    if (!PyArg_ParseTuple(arguments, "O&yi", parse_model, &model, &path, &precision))
        return NULL;
    const nninfer_emit_options options = {sizeof options, (nninfer_precision)precision};
    nninfer_status status = NNINFER_OK;
    WITHOUT_GIL(status = nninfer_model_emit(model, path, &options));
    return finish(status);
}

static PyObject *doctor(PyObject *module, PyObject *capsule) {
    nninfer_model *model = NULL;
    if (!parse_model(capsule, &model))
        return NULL;
    char *json = NULL;
    nninfer_status status = NNINFER_OK;
    WITHOUT_GIL(status = nninfer_doctor(model, &(bool){0}, &json));
    return take_report(status, json);
}

PyMethodDef model_functions[] = {
    {"load", load, METH_VARARGS},   {"inspect", inspect, METH_VARARGS},
    {"describe", describe, METH_O}, {"emit", emit, METH_VARARGS},
    {"doctor", doctor, METH_O},     {0},
};
