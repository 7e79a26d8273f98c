/* The calling thread's error message. nninfer_fail (layer.h) sets it. */
#ifndef NN_BASE_ERROR_H
#define NN_BASE_ERROR_H

#include "nninfer/layer.h"

#include <stdarg.h>

#define NN_TRY(call) \
    do { \
        nninfer_status try_status = (call); \
        if (__builtin_expect(try_status != NNINFER_OK, 0)) \
            return try_status; \
    } while (0)

enum { NN_MESSAGE_BYTES = 8192 };

/* One printable line, whatever the names in it hold. */
void nn_set_error(const char *format, va_list arguments) NNINFER_PRINTF(1, 0);

/* Puts "CONTEXT: " before the message. */
void nn_error_context(const char *format, ...) NNINFER_PRINTF(1, 2);

/* The one way to give the message further lines. Names in them must be printable already. */
void nn_error_append(const char *lines);

/* Macros, so that static analysis sees which status comes back. */
#define NN_FAIL(status, ...) ((void)nninfer_fail((status), __VA_ARGS__), (status))
#define NN_OUT_OF_MEMORY() NN_FAIL(NNINFER_ERROR_MEMORY, "out of memory")

#endif
