#include "core/base/file.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/os/path.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

nninfer_status nn_file_fail(const char *path, const char *action, int code) {
    char reason[128] = "unknown error";
    nn_errno_text(code, reason, sizeof reason);
    return NN_FAIL(code == ENOMEM ? NNINFER_ERROR_MEMORY : NNINFER_ERROR_FILE, "%s: cannot %s: %s",
                   path, action, reason);
}

void nn_bytes_free(nn_bytes *bytes) {
    if (bytes->owned)
        free((void *)bytes->data);
    *bytes = (nn_bytes){0};
}

/* ---- Opening ---- */

static nninfer_status open_on_disk(const char *path, nn_file *file) {
    int code = nn_path_open(path, &file->info, &file->descriptor);
    file->owned = file->descriptor >= 0;
    file->size = (size_t)file->info.bytes;
    if (code || file->size != file->info.bytes)
        return nn_file_fail(path, file->info.kind ? "read" : "open", code ? code : EFBIG);
    return file->owned ? NNINFER_OK
                       : NN_FAIL(NNINFER_ERROR_FILE, "%s: is %s", path,
                                 file->info.kind == NN_FOLDER ? "a folder, not a file"
                                                              : "not a regular file");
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

static nninfer_status find_given(const nn_files *files, const char *path, nn_file *file) {
    nn_suggestion suggestion = {.wanted = path};
    for (size_t i = 0; i < files->count; i++) {
        const nninfer_file *given = files->files ? &files->files[i] : NULL;
        if (!given || !given->name || (given->bytes && !given->data))
            return NN_FAIL(NNINFER_ERROR_ARGUMENT, "file %zu in memory lacks its name or data", i);
        if (same_path(given->name, path)) {
            *file = files->parts ? files->parts[i] : (nn_file){given->bytes, given->data};
            return NNINFER_OK;
        }
        nn_suggest(&suggestion, given->name);
    }
    return NN_FAIL(NNINFER_ERROR_FILE, "%s: is not among the files in memory; the nearest is '%s'",
                   path, suggestion.nearest ? suggestion.nearest : files->files->name);
}

nninfer_status nn_file_open(const nn_files *files, const char *path, nn_file *file) {
    *file = (nn_file){0};
    nninfer_status status =
        files && files->count ? find_given(files, path, file) : open_on_disk(path, file);
    if (status)
        nn_file_close(file);
    return status;
}

void nn_file_close(nn_file *file) {
    if (file->owned)
        nn_descriptor_close(file->descriptor);
    *file = (nn_file){0};
}

nn_file nn_file_part(const nn_file *whole, size_t start, size_t size) {
    return (nn_file){size, whole->memory ? whole->memory + start : NULL, whole->start + start,
                     whole->descriptor, .info = whole->info};
}

/* ---- Reading ---- */

nninfer_status nn_file_read(const nn_file *file, size_t start, void *data, size_t size) {
    if (start > file->size || size > file->size - start)
        return NN_FAIL(NNINFER_ERROR_MODEL, "is cut short");
    if (size == 0)
        return NNINFER_OK;
    if (file->memory) {
        memcpy(data, file->memory + start, size);
        return NNINFER_OK;
    }
    nn_file_info now = {0};
    int code = nn_descriptor_read(file->descriptor, file->start + start, data, size);
    int unknown = nn_descriptor_info(file->descriptor, &now);
    if (!unknown && !nn_same_contents(&now, &file->info))
        return NN_FAIL(NNINFER_ERROR_FILE, NN_FILE_CHANGED);
    if (!code && !unknown)
        return NNINFER_OK;
    char reason[128] = "unknown error";
    nn_errno_text(code ? code : unknown, reason, sizeof reason);
    return NN_FAIL(NNINFER_ERROR_FILE, "cannot read: %s", reason);
}

nninfer_status nn_file_view(const nn_file *file, size_t size, nn_bytes *bytes) {
    size = size < file->size ? size : file->size;
    *bytes = (nn_bytes){size ? file->memory : (const unsigned char *)"", size};
    if (!size || file->memory)
        return NNINFER_OK;
    unsigned char *copy = malloc(size);
    *bytes = (nn_bytes){copy, size, true};
    nninfer_status status = copy ? nn_file_read(file, 0, copy, size) : NN_OUT_OF_MEMORY();
    if (status)
        nn_bytes_free(bytes);
    return status;
}

nninfer_status nn_file_load(const nn_files *files, const char *path, nn_bytes *bytes) {
    nn_file file;
    *bytes = (nn_bytes){0};
    NN_TRY(nn_file_open(files, path, &file));
    nninfer_status status = nn_file_view(&file, SIZE_MAX, bytes);
    nn_file_close(&file);
    if (status)
        nn_error_context("%s", path);
    return status;
}
