/* Whole files: mapped for reading, and replaced atomically. */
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

/* Where a model's files are: in the caller's memory, or on disk if there are none. */
typedef struct {
    const nninfer_file *files;
    size_t count;
} nn_files;

/* Give the result to nn_file_unmap either way. */
nninfer_status nn_files_open(const nn_files *files, const char *path, nn_bytes *file);

/* Writes the pieces to a new file beside `path` and renames it, so no reader sees a part. */
nninfer_status nn_file_replace(const char *path, const nn_bytes *pieces, size_t count);

/* Creates the folders that lead to the file `path`. */
nninfer_status nn_file_make_parents(const char *path);

#endif
