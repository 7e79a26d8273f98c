#include "core/base/file.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

nninfer_status nn_file_fail(const char *path, const char *action, int code) {
    char reason[128] = "unknown error";
    (void)strerror_r(code, reason, sizeof reason);
    return NN_FAIL(code == ENOMEM ? NNINFER_ERROR_MEMORY : NNINFER_ERROR_FILE, "%s: cannot %s: %s",
                   path, action, reason);
}

static nninfer_status map_descriptor(const char *path, int descriptor, nn_bytes *file) {
    struct stat info;
    if (fstat(descriptor, &info) != 0)
        return nn_file_fail(path, "read", errno);
    if (!S_ISREG(info.st_mode))
        return NN_FAIL(NNINFER_ERROR_FILE, "%s: is %s", path,
                       S_ISDIR(info.st_mode) ? "a folder, not a file" : "not a regular file");
    if (info.st_size == 0)
        return NNINFER_OK;
    void *data = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED)
        return nn_file_fail(path, "read", errno);
    *file = (nn_bytes){data, (size_t)info.st_size, true};
    return NNINFER_OK;
}

nninfer_status nn_file_map(const char *path, nn_bytes *file) {
    *file = (nn_bytes){(const unsigned char *)"", 0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* never wait on a pipe */
    if (descriptor < 0)
        return nn_file_fail(path, "open", errno);
    nninfer_status status = map_descriptor(path, descriptor, file);
    close(descriptor);
    return status;
}

void nn_file_unmap(nn_bytes *file) {
    if (file->mapped)
        munmap((void *)file->data, file->size);
    *file = (nn_bytes){0};
}

/* The next character of a path, past any "./" that begins one of its parts. */
static const char *skip_dots(const char *at, bool begins_part) {
    while (begins_part && at[0] == '.' && at[1] == '/')
        at += 2;
    return at;
}

static bool same_path(const char *a, const char *b) {
    for (bool begins_part = true;; begins_part = *a == '/', a++, b++) {
        a = skip_dots(a, begins_part);
        b = skip_dots(b, begins_part);
        if (*a != *b || !*a)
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
