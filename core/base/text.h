/* Growing text, and numbers that read and print the same under every locale. */
#ifndef NN_BASE_TEXT_H
#define NN_BASE_TEXT_H

#include "nninfer/nninfer.h"

#include <stdarg.h>

/* Start from {0}. It remembers a failed allocation, so one check at the end is enough. */
typedef struct {
    char *data;
    size_t length, capacity;
    bool failed;
} nn_text;

void nn_text_append(nn_text *text, const char *string);
void nn_text_append_printable(nn_text *text, const char *string); /* for a name from outside */
void nn_text_printf(nn_text *text, const char *format, ...) NNINFER_PRINTF(2, 3);
void nn_text_vprintf(nn_text *text, const char *format, va_list arguments) NNINFER_PRINTF(2, 0);
const char *nn_text_string(const nn_text *text);
nninfer_status nn_text_status(const nn_text *text);
void nn_text_free(nn_text *text);

/* vsnprintf and snprintf in the C locale. */
int nn_vformat(char *buffer, size_t size, const char *format, va_list arguments)
    NNINFER_PRINTF(3, 0);
int nn_format(char *buffer, size_t size, const char *format, ...) NNINFER_PRINTF(3, 4);

/* True if the whole of `string` is a number. */
bool nn_parse_real(const char *string, double *value);

/* Finds the valid name nearest to a mistyped one: start from {.wanted = name}, offer each. */
typedef struct {
    const char *wanted, *nearest;
    size_t distance;
} nn_suggestion;

void nn_suggest(nn_suggestion *suggestion, const char *candidate);

#endif
