/* Writing whole files. Each is written under another name and then renamed, so that no reader sees
 * a part, and a failure leaves what had the name before. */
#ifndef NN_BASE_REPLACE_H
#define NN_BASE_REPLACE_H

#include "core/base/file.h"

#include <limits.h>

/* How the name of a draft ends. A process that is killed leaves its drafts behind. */
#define NN_DRAFT_SUFFIX ".tmp"

/* A file that is not yet under its name. Start from {.path = path}. */
typedef struct {
    const char *path;
    char temporary[PATH_MAX]; /* empty while nothing is written */
} nn_draft;

nninfer_status nn_draft_write(nn_draft *draft, const nn_bytes *pieces, size_t count);

/* Gives a written draft its name, and with it `companion`, if that is not NULL and was written.
 * If this fails, neither name has changed. */
nninfer_status nn_draft_commit(nn_draft *draft, nn_draft *companion);

/* Removes a draft that was written and not committed. */
void nn_draft_discard(nn_draft *draft);

/* All three, for one file. */
nninfer_status nn_file_replace(const char *path, const nn_bytes *pieces, size_t count);

/* Creates the folders that lead to the file `path`. */
nninfer_status nn_file_make_parents(const char *path);

#endif
