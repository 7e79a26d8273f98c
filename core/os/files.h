/* Files and folders. A function that returns int gives 0, or an errno code. */
#ifndef NN_OS_FILES_H
#define NN_OS_FILES_H

#include "core/os/types.h"

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    NN_REGULAR_FILE = 1,
    NN_FOLDER,
    NN_DUPLEX_FILE, /* a terminal, device or socket: what is written is not what is read */
    NN_SPECIAL_FILE
} nn_file_kind;

typedef struct {
    nn_file_kind kind;
    uint64_t bytes, links;
    uint64_t volume, number;             /* together, the file's identity */
    int64_t changed_seconds, changed_ns; /* since 1970, as time() counts */
} nn_file_info;

static inline bool nn_same_file(const nn_file_info *a, const nn_file_info *b) {
    return a->volume == b->volume && a->number == b->number;
}

static inline bool nn_same_contents(const nn_file_info *a, const nn_file_info *b) {
    return nn_same_file(a, b) && a->bytes == b->bytes && a->changed_seconds == b->changed_seconds &&
           a->changed_ns == b->changed_ns;
}

/* For the length that snprintf gives. It sets errno. */
static inline bool nn_path_fits(int length) {
    errno = ENAMETOOLONG;
    return length < NN_MAX_PATH;
}

/* These follow links, and are false if there is no such file. A resolved path has only '/' between
 * its parts. */
bool nn_path_exists(const char *path);
bool nn_path_info(const char *path, nn_file_info *info);
bool nn_path_resolve(const char *path, char absolute[NN_MAX_PATH]);

/* Sets its time of change to now, if it can. */
void nn_path_touch(const char *path);
void nn_path_remove(const char *path); /* a file, or an empty folder */

/* For this user alone. One that exists is no error. */
int nn_folder_create(const char *path);

/* A new one, where the system keeps such things. */
int nn_folder_create_temporary(char path[NN_MAX_PATH]);

/* Visits each entry, without following links, until `visit` returns false. It may remove them. */
void nn_folder_visit(const char *path,
                     bool (*visit)(const char *name, const nn_file_info *info, void *user),
                     void *user);

/* Visits the paths that match a pattern with wildcards, and counts them. Windows takes them only in
 * the last part. */
size_t nn_paths_visit(const char *pattern, void (*visit)(const char *path, void *user), void *user);

/* Opens a regular file to be read; for any other, `*descriptor` is -1. Never waits on a pipe.
 * `info->kind` stays 0 if the file cannot be opened. */
int nn_path_open(const char *path, nn_file_info *info, int *descriptor);
int nn_descriptor_info(int descriptor, nn_file_info *info);

/* Any thread may call it. EIO if the file ends too soon. */
int nn_descriptor_read(int descriptor, uint64_t start, void *data, size_t bytes);
void nn_descriptor_close(int descriptor);

/* What an errno code means. */
void nn_errno_text(int code, char *text, size_t size);

#endif
