/* Reading files, from disk or from the caller's memory. None is mapped: a trainer that saved over
 * one would then end the process. A read fails if the file has changed since it was opened. */
#ifndef NN_BASE_FILE_H
#define NN_BASE_FILE_H

#include "core/os/files.h"
#include "nninfer/nninfer.h"

typedef struct {
    const unsigned char *data;
    size_t size;
    bool owned; /* else the memory is someone else's */
} nn_bytes;

void nn_bytes_free(nn_bytes *bytes);

/* An open file, or a part of one. {0} is empty. */
typedef struct {
    size_t size;
    const unsigned char *memory; /* NULL if it is on disk, from `start` of `descriptor` */
    uint64_t start;
    int descriptor;
    bool owned;
    nn_file_info info;
} nn_file;

/* Where a model's files are: in the caller's memory, or on disk if there are none. */
typedef struct {
    const nninfer_file *files;
    size_t count;
    const nn_file *parts; /* unless NULL, these have the contents, and `files` only the names */
} nn_files;

/* `files` may be NULL. A failure names the file, and leaves it empty. */
nninfer_status nn_file_open(const nn_files *files, const char *path, nn_file *file);
void nn_file_close(nn_file *file);

/* All of it at once, likewise. */
nninfer_status nn_file_load(const nn_files *files, const char *path, nn_bytes *bytes);

/* It lasts as long as the whole, within which it must lie. */
nn_file nn_file_part(const nn_file *whole, size_t start, size_t size);

#define NN_FILE_CHANGED "was being written as it was read"

/* The failures of these two do not name the file. */
nninfer_status nn_file_read(const nn_file *file, size_t start, void *data, size_t size);

/* The first `size` bytes, or all if there are fewer. They are copied only from disk. */
nninfer_status nn_file_view(const nn_file *file, size_t size, nn_bytes *bytes);

/* Fails with "PATH: cannot ACTION: " and what the errno `code` means. */
nninfer_status nn_file_fail(const char *path, const char *action, int code);

#endif
