/* Numbers that read and print the same under every locale. */
#ifndef NN_OS_LOCALE_H
#define NN_OS_LOCALE_H

#include "nninfer/nninfer.h"

#include <stdarg.h>

/* vsnprintf and snprintf in the C locale. */
int nn_vformat(char *buffer, size_t size, const char *format, va_list arguments)
    NNINFER_PRINTF(3, 0);
int nn_format(char *buffer, size_t size, const char *format, ...) NNINFER_PRINTF(3, 4);

/* True if the whole of `string` is a number. */
bool nn_parse_real(const char *string, double *value);

#endif
