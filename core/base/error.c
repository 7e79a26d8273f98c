#include "core/base/error.h"

#include "core/base/utf8.h"
#include "core/os/locale.h"

#include <string.h>

static _Thread_local char message[NN_MESSAGE_BYTES];

const char *nninfer_error(void) { return message; }

void nn_set_error(const char *format, va_list arguments) {
    char next[NN_MESSAGE_BYTES] = ""; /* the arguments may point into the current message */
    nn_vformat(next, sizeof next, format, arguments);
    memcpy(message, next, nn_make_printable(next, false) + 1);
}

nninfer_status nninfer_fail(nninfer_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    nn_set_error(format, arguments);
    va_end(arguments);
    return status;
}

void nn_error_context(const char *format, ...) {
    char context[NN_MESSAGE_BYTES / 2] = "";
    va_list arguments;
    va_start(arguments, format);
    nn_vformat(context, sizeof context, format, arguments);
    va_end(arguments);
    char cause[NN_MESSAGE_BYTES];
    memcpy(cause, message, sizeof cause);
    nninfer_fail(NNINFER_OK, "%s: ", context);
    nn_error_append(cause);
}

void nn_error_append(const char *lines) {
    char *end = message + strlen(message);
    nn_format(end, (size_t)(message + sizeof message - end), "%s", lines);
    nn_make_printable(end, true);
}
