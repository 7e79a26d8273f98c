#include "core/base/text.h"

#include "core/base/error.h"
#include "core/base/utf8.h"

#include <stdlib.h>
#include <string.h>

static bool reserve(nn_text *text, size_t extra) {
    if (text->failed)
        return false;
    if (text->length + extra < text->capacity)
        return true;
    size_t capacity = 2 * (text->length + extra) + 64;
    char *data = realloc(text->data, capacity);
    if (!data) {
        text->failed = true;
        return false;
    }
    text->data = data;
    text->capacity = capacity;
    return true;
}

void nn_text_append(nn_text *text, const char *string) {
    size_t length = strlen(string);
    if (!reserve(text, length))
        return;
    memcpy(text->data + text->length, string, length + 1);
    text->length += length;
}

void nn_text_append_printable(nn_text *text, const char *string) {
    size_t start = text->length;
    nn_text_append(text, string);
    if (!text->failed)
        text->length = start + nn_make_printable(text->data + start, false);
}

void nn_text_vprintf(nn_text *text, const char *format, va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    int length = nn_vformat(NULL, 0, format, copy);
    va_end(copy);
    text->failed |= length < 0;
    if (!reserve(text, (size_t)length))
        return;
    nn_vformat(text->data + text->length, (size_t)length + 1, format, arguments);
    text->length += (size_t)length;
}

void nn_text_printf(nn_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    nn_text_vprintf(text, format, arguments);
    va_end(arguments);
}

const char *nn_text_string(const nn_text *text) { return text->data ? text->data : ""; }

nninfer_status nn_text_status(const nn_text *text) {
    return text->failed ? NN_OUT_OF_MEMORY() : NNINFER_OK;
}

void nn_text_free(nn_text *text) {
    free(text->data);
    *text = (nn_text){0};
}

void nninfer_free(void *text) { free(text); }

static int lower(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

bool nn_equal_ignoring_case(const char *a, const char *b) {
    for (; lower(*a) == lower(*b); a++, b++)
        if (!*a)
            return true;
    return false;
}

/* Levenshtein distance, ignoring case, over the first characters, which is plenty for a hint. */
static size_t edit_distance(const char *a, const char *b) {
    enum { LONGEST = 64 };
    size_t a_length = strnlen(a, LONGEST), b_length = strnlen(b, LONGEST);
    size_t costs[LONGEST + 1];
    for (size_t j = 0; j <= LONGEST; j++)
        costs[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = costs[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t replace = diagonal + (lower(a[i]) != lower(b[j]));
            size_t skip = 1 + (costs[j] < costs[j + 1] ? costs[j] : costs[j + 1]);
            diagonal = costs[j + 1];
            costs[j + 1] = replace < skip ? replace : skip;
        }
    }
    return costs[b_length];
}

void nn_suggest(nn_suggestion *suggestion, const char *candidate) {
    size_t distance = edit_distance(suggestion->wanted, candidate);
    if (!suggestion->nearest || distance < suggestion->distance) {
        suggestion->nearest = candidate;
        suggestion->distance = distance;
    }
}
