#include "tools/cli/text.h"

#include "core/base/utf8.h"
#include "tools/cli/cli.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LINE = 8192 };

static const char *put_character(FILE *stream, const char *text, bool keep_newlines) {
    const char *next = text;
    if (nn_is_control(nn_utf8_next(&next)) && !(keep_newlines && *text == '\n'))
        fputc('?', stream);
    else
        fwrite(text, 1, (size_t)(next - text), stream);
    return next;
}

void put_printable(FILE *stream, const char *text, bool keep_newlines) {
    while (*text)
        text = put_character(stream, text, keep_newlines);
}

/* A sign alone, or before a number, is harmless. */
static bool is_formula(const char *text) {
    return *text && strchr("=+-@", *text) && text[1 + strspn(text + 1, "0123456789.")];
}

/* A spreadsheet may also start a cell after a comma or semicolon, and drops quotes and spaces. */
void put_cell(FILE *stream, const char *text) {
    for (bool starts = true; *text; text = put_character(stream, text, false)) {
        if (starts && is_formula(text))
            fputc('\'', stream);
        starts = *text == ',' || *text == ';' || (starts && (*text == ' ' || *text == '"'));
    }
}

void put_message(const char *start, const char *text) {
    fprintf(stderr, "nninfer: %s", start);
    put_printable(stderr, text, false);
    fputc('\n', stderr);
}

void say(const char *format, ...) {
    char text[LONGEST_LINE] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t before = strspn(format, "\n"), length = strlen(text);
    const char *after = format + before + strcspn(format + before, "\n");
    text[length - strlen(after)] = '\0';
    fwrite(format, 1, before, stdout);
    put_printable(stdout, text + before, false);
    fputs(after, stdout);
}

nninfer_status print_json(FILE *stream, json_t *value, size_t flags) {
    char *text = nn_json_dump(value, flags | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    if (!text)
        return OUT_OF_MEMORY();
    fprintf(stream, "%s\n", text);
    free(text);
    return NNINFER_OK;
}
