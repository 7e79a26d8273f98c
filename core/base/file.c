#include "core/base/file.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/stdio.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

nninfer_status nn_file_fail(const char *path, const char *action, int code) {
    char reason[128] = "unknown error";
    nn_errno_text(code, reason, sizeof reason);
    return NN_FAIL(code == ENOMEM ? NNINFER_ERROR_MEMORY : NNINFER_ERROR_FILE, "%s: cannot %s: %s",
                   path, action, reason);
}

static nninfer_status check_regular(const char *path, const nn_file_info *info) {
    return info->kind == NN_REGULAR_FILE
               ? NNINFER_OK
               : NN_FAIL(NNINFER_ERROR_FILE, "%s: is %s", path,
                         info->kind == NN_FOLDER ? "a folder, not a file" : "not a regular file");
}

nninfer_status nn_file_map(const char *path, nn_bytes *file) {
    *file = (nn_bytes){(const unsigned char *)"", 0};
    nn_file_info info;
    const void *data = NULL;
    int code = nn_path_map(path, &info, &data);
    if (code)
        return nn_file_fail(path, info.kind ? "read" : "open", code);
    NN_TRY(check_regular(path, &info));
    if (data)
        *file = (nn_bytes){data, (size_t)info.bytes, true};
    return NNINFER_OK;
}

void nn_file_unmap(nn_bytes *file) {
    if (file->mapped)
        nn_path_unmap(file->data, file->size);
    *file = (nn_bytes){0};
}

static nninfer_status read_stream(const char *path, FILE *stream, void **data, size_t *size) {
    nn_file_info before, after;
    if (!nn_stdio_info(stream, &before))
        return nn_file_fail(path, "read", errno);
    if (before.bytes >= SIZE_MAX || !(*data = malloc((size_t)before.bytes + 1)))
        return NN_OUT_OF_MEMORY();
    *size = fread(*data, 1, (size_t)before.bytes, stream);
    if (ferror(stream) || !nn_stdio_info(stream, &after))
        return nn_file_fail(path, "read", errno);
    if (after.bytes != *size || after.changed_seconds != before.changed_seconds ||
        after.changed_ns != before.changed_ns)
        return NN_FAIL(NNINFER_ERROR_FILE, "%s: was being written as it was read", path);
    return NNINFER_OK;
}

nninfer_status nn_file_read(const char *path, void **data, size_t *size) {
    nn_file_info info;
    *data = NULL;
    if (nn_path_info(path, &info)) /* opening a pipe would wait */
        NN_TRY(check_regular(path, &info));
    FILE *stream = nn_stdio_open(path, "rb");
    if (!stream)
        return nn_file_fail(path, "open", errno);
    nninfer_status status = read_stream(path, stream, data, size);
    fclose(stream);
    if (status) {
        free(*data);
        *data = NULL;
    }
    return status;
}

/* The next character of a path, past any "./" that begins one of its parts. */
static const char *skip_dots(const char *at, bool begins_part) {
    while (begins_part && at[0] == '.' && nn_is_separator(at[1]))
        at += 2;
    return at;
}

static bool same_path(const char *a, const char *b) {
    for (bool begins_part = true;; begins_part = nn_is_separator(*a), a++, b++) {
        a = skip_dots(a, begins_part);
        b = skip_dots(b, begins_part);
        if (!*a || (*a != *b && !(nn_is_separator(*a) && nn_is_separator(*b))))
            return *a == *b;
    }
}

nninfer_status nn_files_open(const nn_files *files, const char *path, nn_bytes *file) {
    if (files->count == 0)
        return nn_file_map(path, file);
    *file = (nn_bytes){(const unsigned char *)"", 0};
    nn_suggestion suggestion = {.wanted = path};
    for (size_t i = 0; i < files->count; i++) {
        const nninfer_file *given = files->files ? &files->files[i] : NULL;
        if (!given || !given->name || (given->bytes && !given->data))
            return NN_FAIL(NNINFER_ERROR_ARGUMENT, "file %zu in memory lacks its name or data", i);
        if (same_path(given->name, path)) {
            if (given->bytes)
                *file = (nn_bytes){given->data, given->bytes};
            return NNINFER_OK;
        }
        nn_suggest(&suggestion, given->name);
    }
    return NN_FAIL(NNINFER_ERROR_FILE, "%s: is not among the files in memory; the nearest is '%s'",
                   path, suggestion.nearest ? suggestion.nearest : files->files->name);
}
