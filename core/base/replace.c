#include "core/base/replace.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* False, with errno set, if the name is too long. */
static bool name_beside(const char *path, char name[PATH_MAX]) {
    static atomic_uint serial;
    int length = nn_format(name, PATH_MAX, "%s.%ld-%u" NN_DRAFT_SUFFIX, path, (long)getpid(),
                           atomic_fetch_add(&serial, 1));
    errno = ENAMETOOLONG;
    return length < PATH_MAX;
}

static int create_beside(const char *path, char name[PATH_MAX]) {
    int descriptor = -1;
    while (descriptor < 0 && name_beside(path, name)) {
        descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor < 0 && errno != EEXIST)
            break;
    }
    return descriptor;
}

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

nninfer_status nn_draft_write(nn_draft *draft, const nn_bytes *pieces, size_t count) {
    int descriptor = create_beside(draft->path, draft->temporary), code = 0;
    if (descriptor < 0) {
        draft->temporary[0] = '\0';
        return nn_file_fail(draft->path, "write", errno);
    }
    for (size_t i = 0; i < count && !code; i++)
        code = write_piece(descriptor, pieces[i]);
    if (close(descriptor) != 0 && !code) /* a network's disk may say only now that it is full */
        code = errno;
    return code ? nn_file_fail(draft->path, "write", code) : NNINFER_OK;
}

static nninfer_status take_name(nn_draft *draft) {
    if (rename(draft->temporary, draft->path) != 0)
        return nn_file_fail(draft->path, "write", errno);
    draft->temporary[0] = '\0';
    return NNINFER_OK;
}

/* Two names cannot change at once. So the companion's old file gets a second name, by which it can
 * be put back, wherever the file system allows that. */
nninfer_status nn_draft_commit(nn_draft *draft, nn_draft *companion) {
    if (!companion || !companion->temporary[0])
        return take_name(draft);
    nn_draft old = {.path = companion->path};
    bool kept = name_beside(old.path, old.temporary) && link(old.path, old.temporary) == 0;
    bool is_new = !kept && errno == ENOENT;
    nninfer_status status = take_name(companion);
    if (status == NNINFER_OK && (status = take_name(draft)) != NNINFER_OK) {
        if (is_new)
            unlink(old.path);
        else if (kept && rename(old.temporary, old.path) != 0)
            nn_error_context("the old %s is now %s", old.path, old.temporary);
        return status;
    }
    if (kept)
        nn_draft_discard(&old);
    return status;
}

void nn_draft_discard(nn_draft *draft) {
    if (draft->temporary[0])
        unlink(draft->temporary);
    draft->temporary[0] = '\0';
}

nninfer_status nn_file_replace(const char *path, const nn_bytes *pieces, size_t count) {
    nn_draft draft = {.path = path};
    nninfer_status status = nn_draft_write(&draft, pieces, count);
    if (status == NNINFER_OK)
        status = nn_draft_commit(&draft, NULL);
    nn_draft_discard(&draft);
    return status;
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
