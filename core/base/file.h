/* Reading whole files, from disk or from the caller's memory. */
#ifndef NN_BASE_FILE_H
#define NN_BASE_FILE_H

#include "nninfer/nninfer.h"

typedef struct {
    const unsigned char *data;
    size_t size;
    bool mapped; /* by nn_file_map; else the memory is someone else's */
} nn_bytes;

nninfer_status nn_file_map(const char *path, nn_bytes *file);
void nn_file_unmap(nn_bytes *file);

/* A copy to free, for a file that someone may be writing: cutting a mapped one short ends the
 * process. It fails if the file changes meanwhile. */
nninfer_status nn_file_read(const char *path, void **data, size_t *size);

/* Where a model's files are: in the caller's memory, or on disk if there are none. */
typedef struct {
    const nninfer_file *files;
    size_t count;
} nn_files;

/* Give the result to nn_file_unmap either way. */
nninfer_status nn_files_open(const nn_files *files, const char *path, nn_bytes *file);

/* Fails with "PATH: cannot ACTION: " and what the errno `code` means. */
nninfer_status nn_file_fail(const char *path, const char *action, int code);

#endif
