/* A call. The usual one has arrays just like the last, and takes a few microseconds, so checking
 * them and making the results happens here rather than in Python. */
#include "native.h"

#include <string.h>

static PyObject *make_empty, *array_type, *shape_name, *dtype_name;

bool set_up_runs(void) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    make_empty = numpy ? PyObject_GetAttrString(numpy, "empty") : NULL;
    array_type = make_empty ? PyObject_GetAttrString(numpy, "ndarray") : NULL;
    Py_XDECREF(numpy);
    shape_name = array_type ? PyUnicode_InternFromString("shape") : NULL;
    dtype_name = shape_name ? PyUnicode_InternFromString("dtype") : NULL;
    return dtype_name != NULL;
}

/* The views keep the arrays' memory in place while other threads run. */
typedef struct {
    Py_ssize_t input_count, output_count;
    Py_buffer *views; /* of the inputs, and then of the outputs */
    nninfer_input *inputs;
    nninfer_output *outputs;
} tensors;

/* One block holds all three arrays. */
static bool allocate(tensors *call) {
    size_t inputs = (size_t)call->input_count, outputs = (size_t)call->output_count;
    call->views =
        PyMem_Calloc(1, (inputs + outputs) * sizeof(Py_buffer) + inputs * sizeof(nninfer_input) +
                            outputs * sizeof(nninfer_output));
    if (!call->views)
        return false;
    call->inputs = (nninfer_input *)(call->views + inputs + outputs);
    call->outputs = (nninfer_output *)(call->inputs + inputs);
    return true;
}

static void release(const tensors *call) {
    for (Py_ssize_t i = 0; i < call->input_count + call->output_count; i++)
        PyBuffer_Release(&call->views[i]);
    PyMem_Free(call->views);
}

static bool attribute_is(PyObject *object, PyObject *name, PyObject *expected) {
    PyObject *value = PyObject_GetAttr(object, name);
    bool equal = value && PyObject_RichCompareBool(value, expected, Py_EQ) == 1;
    Py_XDECREF(value);
    return equal;
}

/* NumPy takes any other byte for true as well. */
static bool is_zeros_and_ones(const unsigned char *bytes, Py_ssize_t size) {
    unsigned char bits = 0;
    for (Py_ssize_t i = 0; i < size; i++)
        bits |= bytes[i];
    return bits <= 1;
}

/* False unless each array has its (shape, dtype) in `forms`, and can be used as it lies. */
static bool view_inputs(const nninfer_model *model, PyObject *arrays, PyObject *forms,
                        const tensors *call) {
    for (Py_ssize_t i = 0; i < call->input_count; i++) {
        PyObject *array = PyTuple_GetItem(arrays, i), *form = PyTuple_GetItem(forms, i);
        nninfer_type type = nninfer_model_input(model, (size_t)i)->type;
        Py_buffer *view = &call->views[i];
        if ((PyObject *)Py_TYPE(array) != array_type || /* any other may have a mask, or names */
            !attribute_is(array, dtype_name, PyTuple_GetItem(form, 1)) ||
            !attribute_is(array, shape_name, PyTuple_GetItem(form, 0)) ||
            PyObject_GetBuffer(array, view, PyBUF_SIMPLE) != 0 ||
            (view->len && (uintptr_t)view->buf % nninfer_type_size(type)) ||
            (type == NNINFER_BOOL && !is_zeros_and_ones(view->buf, view->len)))
            return false;
        call->inputs[i] = (nninfer_input){type, view->len ? view->buf : NULL, (size_t)view->len};
    }
    return true;
}

static PyObject *make_outputs(const nninfer_model *model, PyObject *forms, const tensors *call) {
    PyObject *arrays = PyTuple_New(call->output_count);
    for (Py_ssize_t i = 0; arrays && i < call->output_count; i++) {
        PyObject *array = PyObject_Call(make_empty, PyTuple_GetItem(forms, i), NULL);
        Py_buffer *view = &call->views[call->input_count + i];
        if (!array || PyTuple_SetItem(arrays, i, array) != 0 ||
            PyObject_GetBuffer(array, view, PyBUF_WRITABLE) != 0)
            Py_CLEAR(arrays);
        else
            call->outputs[i] = (nninfer_output){nninfer_model_output(model, (size_t)i)->type,
                                                view->buf, (size_t)view->len};
    }
    return arrays;
}

/* The axes of `form` that come before a row's, and then those that the row turned out to have. */
static PyObject *shape_of_result(PyObject *form, const nninfer_port *told,
                                 const nninfer_port *got) {
    PyObject *before = PyTuple_GetItem(form, 0), *shape = PyList_New(0);
    for (Py_ssize_t i = 0; shape && i < PyTuple_Size(before) - told->shape.rank; i++)
        push(&shape, Py_NewRef(PyTuple_GetItem(before, i)));
    for (int axis = 0; shape && axis < got->shape.rank; axis++)
        push(&shape, PyLong_FromLongLong(got->shape.dims[axis]));
    return shape;
}

static PyObject *copy_results(const nninfer_session *session, PyObject *forms,
                              const tensors *call) {
    PyObject *arrays = PyTuple_New(call->output_count);
    for (Py_ssize_t i = 0; arrays && i < call->output_count; i++) {
        const nninfer_tensor *result = nninfer_session_result(session, (size_t)i);
        PyObject *form = PyTuple_GetItem(forms, i);
        PyObject *shape =
            shape_of_result(form, nninfer_session_output(session, (size_t)i), result->port);
        PyObject *array =
            shape ? PyObject_CallFunction(make_empty, "NO", shape, PyTuple_GetItem(form, 1)) : NULL;
        Py_buffer *view = &call->views[call->input_count + i];
        if (!array || PyTuple_SetItem(arrays, i, array) != 0 ||
            PyObject_GetBuffer(array, view, PyBUF_WRITABLE) != 0)
            Py_CLEAR(arrays);
        else
            memcpy(view->buf, result->data, result->bytes);
    }
    return arrays;
}

/* Where sizes depend on the data, the arrays can be made only after the run. */
static PyObject *execute(nninfer_session *session, const tensors *call, size_t rows,
                         PyObject *forms, PyObject *listener) {
    const nninfer_model *model = nninfer_session_model(session);
    size_t inputs = (size_t)call->input_count;
    bool later = nninfer_model_reads_back(model);
    PyObject *results = later ? NULL : make_outputs(model, forms, call);
    if (!later && !results)
        return NULL;
    nninfer_status status = NNINFER_OK;
    nninfer_listen(session, listener == Py_None ? NULL : call_listener, listener);
    WITHOUT_GIL(status = later ? nninfer_run_results(session, call->inputs, inputs, rows)
                               : nninfer_run_tensors(session, call->inputs, inputs, call->outputs,
                                                     (size_t)call->output_count, rows));
    nninfer_listen(session, NULL, NULL);
    if (!failed(status))
        return later ? copy_results(session, forms, call) : results;
    raise_status(status);
    Py_XDECREF(results);
    return NULL;
}

/* Arrays that do not fit are no error, but Ctrl-C while looking at them is. */
static PyObject *decline(void) {
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
        return NULL;
    PyErr_Clear();
    Py_RETURN_NONE;
}

static bool has_arguments(Py_ssize_t count, Py_ssize_t wanted) {
    return count == wanted || PyErr_Format(PyExc_TypeError, "this takes %zd arguments", wanted);
}

static PyObject *run(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    enum { SESSION, ROWS, INPUT_FORMS, OUTPUT_FORMS, ARRAYS, LISTENER, COUNT };
    nninfer_session *session = NULL;
    if (!has_arguments(count, COUNT) || !parse_session(arguments[SESSION], &session))
        return NULL;
    size_t rows = PyLong_AsSize_t(arguments[ROWS]);
    tensors call = {PyTuple_Size(arguments[INPUT_FORMS]), PyTuple_Size(arguments[OUTPUT_FORMS])};
    if (call.output_count <= 0 || call.input_count != PyTuple_Size(arguments[ARRAYS]))
        return decline();
    if (!allocate(&call))
        return PyErr_NoMemory();
    const nninfer_model *model = nninfer_session_model(session);
    PyObject *results =
        view_inputs(model, arguments[ARRAYS], arguments[INPUT_FORMS], &call)
            ? execute(session, &call, rows, arguments[OUTPUT_FORMS], arguments[LISTENER])
            : decline();
    release(&call);
    return results;
}

/* ---- By name. In Python these two would add more than the rest of a call. ---- */

static PyObject *pick(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    if (!has_arguments(count, 2))
        return NULL;
    Py_ssize_t length = PyTuple_Size(arguments[0]);
    PyObject *values = PyTuple_New(length);
    for (Py_ssize_t i = 0; values && i < length; i++) {
        PyObject *value = PyObject_GetItem(arguments[1], PyTuple_GetItem(arguments[0], i));
        if (!value || PyTuple_SetItem(values, i, value) != 0)
            Py_CLEAR(values);
    }
    return values;
}

static PyObject *label(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    PyObject *named = has_arguments(count, 2) ? PyDict_New() : NULL;
    for (Py_ssize_t i = 0; named && i < PyTuple_Size(arguments[0]); i++) {
        PyObject *value = PyTuple_GetItem(arguments[1], i);
        if (!value || PyDict_SetItem(named, PyTuple_GetItem(arguments[0], i), value) != 0)
            Py_CLEAR(named);
    }
    return named;
}

#define FAST_CALL(function) \
    { #function, (PyCFunction)(void (*)(void))(function), METH_FASTCALL }

PyMethodDef run_functions[] = {FAST_CALL(run), FAST_CALL(pick), FAST_CALL(label), {0}};
