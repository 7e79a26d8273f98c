#include "tools/cli/cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { PAGE_BYTES = 4096, LONGEST_TEXT = 8192 };

nninfer_status fail_on_file(const char *path, const char *action) {
    return FAIL(NNINFER_ERROR_FILE, "%s: cannot %s: %s", path, action, strerror(errno));
}

bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

size_t row_bytes(const nninfer_port *port) {
    return port->elements * nninfer_type_size(port->type);
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void *allocate_rows(const nninfer_port *port, size_t rows) {
    void *memory = NULL;
    if (rows > SIZE_MAX / row_bytes(port) ||
        posix_memalign(&memory, PAGE_BYTES, rows * row_bytes(port)))
        return NULL;
    return memory;
}

void put_printable(FILE *stream, const char *text, bool keep_newlines) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool wide_control = at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0;
        bool control = (*at < ' ' && !(keep_newlines && *at == '\n')) || *at == 0x7F;
        at += wide_control;
        fputc(control || wide_control ? '?' : *at, stream);
    }
}

void say(const char *format, ...) {
    char text[LONGEST_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    put_printable(stdout, text, true);
}

json_t *json_text(const char *text) {
    json_t *string = json_string(text);
    if (string)
        return string;
    char ascii[LONGEST_TEXT] = "";
    for (size_t i = 0; text[i] && i + 1 < sizeof ascii; i++)
        ascii[i] = (char)((unsigned char)text[i] < 0x80 ? text[i] : '?');
    return json_string(ascii);
}

void json_push(json_t **array, json_t *item) {
    if (json_array_append_new(*array, item) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

nninfer_status print_json(FILE *stream, json_t *value, size_t flags) {
    char *text = json_dumps(value, flags | JSON_REAL_PRECISION(12));
    json_decref(value);
    if (!text)
        return OUT_OF_MEMORY();
    fprintf(stream, "%s\n", text);
    free(text);
    return NNINFER_OK;
}
