/* The extension nninfer._native, which nninfer/_native.pyi describes. It only carries calls to the
 * library; the package's Python checks and converts what users give it.
 *
 * Callbacks take the GIL while the library may hold a lock, so every call that may need that lock
 * is made without the GIL. */
#ifndef NN_PYTHON_NATIVE_H
#define NN_PYTHON_NATIVE_H

/* One wheel then serves Python 3.11 and every later one. */
#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "nninfer/nninfer.h"

#define WITHOUT_GIL(statement) \
    do { \
        PyThreadState *saved_thread = PyEval_SaveThread(); \
        statement; \
        PyEval_RestoreThread(saved_thread); \
    } while (0)

/* A callback may have raised an exception where the library could no longer fail. */
static inline bool failed(nninfer_status status) { return status || PyErr_Occurred(); }

/* Sets the exception that stands for `status`, unless a callback has raised one. Returns NULL. */
PyObject *raise_status(nninfer_status status);

/* None, or the exception. */
static inline PyObject *finish(nninfer_status status) {
    return failed(status) ? raise_status(status) : Py_NewRef(Py_None);
}

/* Names come from files and drivers, so they may be any bytes. */
PyObject *decode(const char *text);

/* These suit "O&": from a sequence of integers, and from capsules. */
int parse_shape(PyObject *sizes, void *result);
int parse_model(PyObject *capsule, void *model);
int parse_session(PyObject *capsule, void *session);

/* Parses each item of a tuple into an array, for PyMem_Free. NULL if it is empty. The caller looks
 * for an exception, and once there is one this does nothing. */
void *parse_each(PyObject *tuple, int (*parse)(PyObject *, void *), size_t size, size_t *count);

/* The text of a report, which it frees, or the exception. */
PyObject *take_report(nninfer_status status, char *json);

/* (name, type, shape, constant, batch_axis, features) */
PyObject *describe_port(const nninfer_port *port);

/* Appends `item`, which it takes. After any failure, the list is NULL. */
void push(PyObject **list, PyObject *item);

/* An nninfer_listener whose `user` is a Python function. An exception cancels the call. */
bool call_listener(const nninfer_event *event, void *user);

/* An nninfer_logger that writes to Python's logger "nninfer". */
void log_message(nninfer_log_level level, const char *message, void *user);

/* Finds what run_functions need of NumPy. False, with an exception, if it cannot. */
bool set_up_runs(void);

extern PyMethodDef model_functions[], session_functions[], state_functions[], run_functions[];
extern PyMethodDef parameter_functions[];

#endif
