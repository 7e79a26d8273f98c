/* New parameters from a safetensors file. */
#include "core/api/parameters.h"
#include "core/base/error.h"
#include "core/import/weights/safetensors.h"
#include "nninfer/parameters.h"

typedef struct {
    const char *path;
    bool partial;
} request;

static bool is_real(const nninfer_array *format) {
    return format->kind == NNINFER_NUMBER_FLOAT || format->kind == NNINFER_NUMBER_BFLOAT;
}

/* Whether the file may have a tensor of this name. */
static nninfer_status check_name(const nn_parameters *parameters, const nn_safetensors *file,
                                 const char *name, bool partial) {
    nninfer_array format;
    if (partial)
        return nn_find_parameter(parameters, name, &(const nn_parameter *){NULL})
                   ? NNINFER_ERROR_INPUT
                   : NNINFER_OK;
    if (!nn_exporter_dropped(parameters, name) ||
        nn_safetensors_find(file, name, &format, &(nn_file){0}) || !is_real(&format))
        return NNINFER_OK;
    return NN_FAIL(NNINFER_ERROR_INPUT,
                   "the ONNX model has no initializer '%s'. If its exporter merged or folded that "
                   "weight, it cannot be replaced; if the model does not use it, leave it out",
                   name);
}

static nninfer_status read_tensor(nn_revision *revision, const nn_safetensors *file,
                                  const nn_parameter *parameter) {
    const nninfer_port *port = &parameter->port;
    nninfer_array format;
    nn_file data;
    if (!nn_safetensors_has(file, port->name))
        return NN_FAIL(NNINFER_ERROR_INPUT, "it is missing, and `partial` is not set");
    NN_TRY(nn_safetensors_find(file, port->name, &format, &data));
    if (!is_real(&format))
        return NN_FAIL(NNINFER_ERROR_INPUT, "it must have a real type");
    if (!nninfer_shape_equal(&format.shape, &port->shape))
        return NN_FAIL(NNINFER_ERROR_INPUT, "it is %s, but the parameter is %s",
                       nninfer_shape_text(&format.shape).text,
                       nninfer_shape_text(&port->shape).text);
    nn_bytes bytes;
    NN_TRY(nn_file_view(&data, SIZE_MAX, &bytes));
    nninfer_status status = nn_revision_set(revision, parameter, &format, bytes.data);
    nn_bytes_free(&bytes);
    return status;
}

static nninfer_status read_tensors(nn_revision *revision, const nn_parameters *parameters,
                                   const nn_safetensors *file, bool partial) {
    for (const char *name = nn_safetensors_next(file, NULL); name;
         name = nn_safetensors_next(file, name))
        NN_TRY(check_name(parameters, file, name, partial));
    for (size_t i = 0; i < parameters->count; i++) {
        const char *name = parameters->at[i]->port.name;
        if (partial && !nn_safetensors_has(file, name))
            continue;
        nninfer_status status = read_tensor(revision, file, parameters->at[i]);
        if (status != NNINFER_OK) {
            nn_error_context("tensor '%s'", name);
            return status;
        }
    }
    return NNINFER_OK;
}

static nninfer_status fill_from_file(nn_revision *revision, const nn_parameters *parameters,
                                     const void *source) {
    const request *given = source;
    nn_safetensors file;
    nninfer_status status = nn_safetensors_open(NULL, given->path, &(nn_header_tally){0}, &file);
    if (status == NNINFER_OK) {
        status = read_tensors(revision, parameters, &file, given->partial);
        if (status != NNINFER_OK)
            nn_error_context("%s", given->path);
    }
    nn_safetensors_close(&file);
    return status == NNINFER_ERROR_MODEL ? NNINFER_ERROR_INPUT : status; /* the model is sound */
}

nninfer_status nninfer_load_parameters(nninfer_session *session, const char *path, bool partial) {
    if (!path)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the path of the parameters is NULL");
    return nn_session_replace(session, fill_from_file, &(request){path, partial});
}
