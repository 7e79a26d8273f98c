#include "core/base/replace.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* 0, or the error's code. */
static int write_piece(int descriptor, nn_bytes piece) {
    for (size_t done = 0; done < piece.size;) {
        ssize_t written = write(descriptor, piece.data + done, piece.size - done);
        if (written < 0 && errno != EINTR)
            return errno;
        done += written < 0 ? 0 : (size_t)written;
    }
    return 0;
}

nninfer_status nn_draft_write(nn_draft *draft, const char *path, const nn_bytes *pieces,
                              size_t count) {
    int descriptor = nn_draft_open(draft, path), code = 0;
    if (descriptor < 0)
        return nn_file_fail(path, "write", errno);
    for (size_t i = 0; i < count && !code; i++)
        code = write_piece(descriptor, pieces[i]);
    if (!code && nn_draft_sync(draft, descriptor) != 0)
        code = errno;
    if (close(descriptor) != 0 && !code) /* a network's disk may say only now that it is full */
        code = errno;
    return code ? nn_file_fail(path, "write", code) : NNINFER_OK;
}

static nninfer_status replace(nn_draft *draft, const char *path, const nn_bytes *pieces,
                              size_t count) {
    nninfer_status status = nn_draft_write(draft, path, pieces, count);
    if (!status && nn_draft_commit(draft) != 0)
        status = nn_file_fail(path, "write", errno);
    nn_draft_discard(draft);
    return status;
}

nninfer_status nn_file_replace(const char *path, const nn_bytes *pieces, size_t count) {
    return replace(&(nn_draft){0}, path, pieces, count);
}

nninfer_status nn_file_replace_disposable(const char *path, const nn_bytes *pieces, size_t count) {
    return replace(&(nn_draft){.disposable = true}, path, pieces, count);
}

nninfer_status nn_file_make_parents(const char *path) {
    char folder[PATH_MAX];
    if (nn_format(folder, sizeof folder, "%s", path) >= (int)sizeof folder)
        return nn_file_fail(path, "create", ENAMETOOLONG);
    for (char *slash = strchr(folder, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (slash != folder && mkdir(folder, 0700) != 0 && errno != EEXIST)
            return nn_file_fail(folder, "create", errno);
        *slash = '/';
    }
    return NNINFER_OK;
}
