/* Growing text, and comparing names. */
#ifndef NN_BASE_TEXT_H
#define NN_BASE_TEXT_H

#include "core/os/locale.h"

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

/* Of ASCII letters, under every locale. */
bool nn_equal_ignoring_case(const char *a, const char *b);

/* Finds the valid name nearest to a mistyped one: start from {.wanted = name}, offer each. */
typedef struct {
    const char *wanted, *nearest;
    size_t distance;
} nn_suggestion;

void nn_suggest(nn_suggestion *suggestion, const char *candidate);

#endif
