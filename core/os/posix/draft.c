#include "core/os/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

/* For what snprintf returns. */
static bool fits(int length) {
    errno = ENAMETOOLONG;
    return length < PATH_MAX;
}

/* With the final slash. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* As realpath, but the file need not exist, even at the end of a link. */
static bool resolve(const char *path, char target[PATH_MAX]) {
    char next[PATH_MAX], folder[PATH_MAX];
    for (int links = 0; links < MAX_LINKS; links++, path = next) {
        int length = folder_length(path);
        if (!fits(snprintf(target, PATH_MAX, "%.*s.", length, path)) || !realpath(target, folder) ||
            !fits(snprintf(target, PATH_MAX, "%s/%s", folder, path + length)))
            return false;
        ssize_t size = readlink(target, folder, sizeof folder);
        if (size <= 0)
            return true;
        length = folder[0] == '/' ? 0 : folder_length(target);
        if (!fits(snprintf(next, sizeof next, "%.*s%.*s", length, target, (int)size, folder)))
            return false;
    }
    errno = ELOOP;
    return false;
}

/* A name that is free, unless a process of the same number is at work on another machine. */
static bool name_beside(const char *path, char name[PATH_MAX]) {
    static atomic_uint serial;
    do {
        if (!fits(snprintf(name, PATH_MAX, "%s.%ld-%u" NN_DRAFT_SUFFIX, path, (long)getpid(),
                           atomic_fetch_add(&serial, 1))))
            return false;
    } while (access(name, F_OK) == 0);
    return true;
}

/* Some file systems have no modes. What the old group might do is not granted to another. */
static void inherit(int descriptor, const struct stat *old) {
    bool same_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                      fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    mode_t mode = old->st_mode & 0777;
    (void)fchmod(descriptor, same_group ? mode : (mode & 0707) | (mode & 07) << 3);
}

int nn_draft_open(nn_draft *draft, const char *path) {
    struct stat old;
    bool replaces = !draft->disposable && stat(path, &old) == 0;
    bool named = draft->disposable ? fits(snprintf(draft->target, PATH_MAX, "%s", path))
                                   : resolve(path, draft->target);
    if (!named || (replaces && access(path, W_OK) != 0))
        return -1;
    char name[PATH_MAX];
    int descriptor = -1;
    while (descriptor < 0) {
        if (!name_beside(draft->target, name))
            return -1;
        descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
        if (descriptor < 0 && errno != EEXIST)
            return -1;
    }
    memcpy(draft->temporary, name, strlen(name) + 1);
    if (replaces)
        inherit(descriptor, &old);
    return descriptor;
}

int nn_draft_append(int descriptor, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return -1;
        done += written < 0 ? 0 : (size_t)written;
    }
    return 0;
}

int nn_draft_close(int descriptor) { return close(descriptor); }

int nn_draft_sync(const nn_draft *draft, int descriptor) {
    return draft->disposable || fsync(descriptor) == 0 || errno == EINVAL ? 0 : -1;
}

/* The name has changed by now, so nothing here is a failure. */
static void settle(nn_draft *draft) {
    draft->temporary[0] = '\0';
    if (draft->disposable)
        return;
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s", folder_length(draft->target), draft->target);
    int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        (void)fsync(descriptor);
        close(descriptor);
    }
}

int nn_draft_commit(nn_draft *draft) {
    if (rename(draft->temporary, draft->target) != 0)
        return -1;
    settle(draft);
    return 0;
}

/* Two names cannot change at once, so the old files step aside before the new ones come. */
int nn_draft_commit_pair(nn_draft *draft, nn_draft *companion, bool *stranded) {
    enum { ASIDE = 2, STEPS = 4 };
    char old[ASIDE][PATH_MAX];
    *stranded = false;
    if (!name_beside(companion->target, old[0]) || !name_beside(draft->target, old[1]))
        return -1;
    const char *from[STEPS] = {companion->target, draft->target, draft->temporary,
                               companion->temporary};
    const char *to[STEPS] = {old[0], old[1], draft->target, companion->target};
    for (int step = 0; step < STEPS; step++) {
        if (rename(from[step], to[step]) == 0)
            continue;
        int code = errno;
        if (step < ASIDE && code == ENOENT) {
            to[step] = NULL;
            continue;
        }
        while (step-- && !*stranded)
            *stranded = to[step] && rename(to[step], from[step]) != 0;
        errno = code;
        return -1;
    }
    settle(draft);
    settle(companion);
    for (int step = 0; step < ASIDE; step++)
        unlink(old[step]);
    return 0;
}

void nn_draft_discard(nn_draft *draft) {
    if (draft->temporary[0])
        unlink(draft->temporary);
    draft->temporary[0] = '\0';
}
