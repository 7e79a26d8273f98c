#include "core/base/api.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/utf8.h"

#include <string.h>

const char *nninfer_version(void) { return NNINFER_VERSION; }

nninfer_status nn_read_options(void *options, size_t size, const void *given) {
    memset(options, 0, size);
    if (!given)
        return NNINFER_OK;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size || given_size > 4096)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "set the struct's `size` field to its sizeof");
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return NN_FAIL(NNINFER_ERROR_ARGUMENT, "a field is set that nninfer %s does not know",
                           NNINFER_VERSION);
    memcpy(options, given, given_size < size ? given_size : size);
    return NNINFER_OK;
}

nninfer_status nn_notify(const nn_listener *listener, nninfer_event event) {
    if (!event.name)
        event.name = "";
    if (!listener->function || listener->function(&event, listener->user))
        return NNINFER_OK;
    return NN_FAIL(NNINFER_CANCELLED, "cancelled");
}

void nn_log(const nn_logger *logger, nninfer_log_level level, const char *format, ...) {
    if (!logger->function)
        return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    nn_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    nn_make_printable(message, false);
    logger->function(level, message, logger->user);
}
