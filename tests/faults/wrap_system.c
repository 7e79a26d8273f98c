/* The layer under memory, threads and files. A refused call on a file finds the disk full. */
#include "tests/faults/wrap.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#define REFUSED(kind) (ASK(kind) && (errno = (kind) == CALL_FILE ? ENOSPC : ENOMEM))

static void *counted(live_kind kind, void *made) {
    layer_count(kind, made != NULL);
    return made;
}

WRAP(void *, malloc, size_t size) {
    return REFUSED(CALL_MEMORY) ? NULL : counted(LIVE_BLOCKS, REAL(malloc)(size));
}

WRAP(void *, calloc, size_t count, size_t size) {
    return REFUSED(CALL_MEMORY) ? NULL : counted(LIVE_BLOCKS, REAL(calloc)(count, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size) {
    return REFUSED(CALL_MEMORY) ? NULL : counted(LIVE_BLOCKS, REAL(aligned_alloc)(alignment, size));
}

WRAP(char *, strdup, const char *text) {
    return REFUSED(CALL_MEMORY) ? NULL : counted(LIVE_BLOCKS, REAL(strdup)(text));
}

WRAP(void *, realloc, void *old, size_t size) {
    if (REFUSED(CALL_MEMORY))
        return NULL;
    return old ? REAL(realloc)(old, size) : counted(LIVE_BLOCKS, REAL(realloc)(NULL, size));
}

WRAP(void, free, void *block) {
    layer_count(LIVE_BLOCKS, -(block != NULL));
    REAL(free)(block);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *argument) {
    int code = ASK(CALL_THREAD) ? EAGAIN : REAL(pthread_create)(thread, attributes, run, argument);
    layer_count(LIVE_THREADS, code == 0);
    return code;
}

WRAP(int, pthread_join, pthread_t thread, void **result) {
    layer_count(LIVE_THREADS, -1);
    return REAL(pthread_join)(thread, result);
}

static _Thread_local long locks;

long layer_locks(void) { return locks; }

WRAP(int, pthread_mutex_lock, pthread_mutex_t *mutex) {
    locks++;
    return REAL(pthread_mutex_lock)(mutex);
}

WRAP(int, nanosleep, const struct timespec *time, struct timespec *left) {
    return ASK(CALL_THREAD) ? (errno = EINTR, -1) : REAL(nanosleep)(time, left);
}

WRAP(int, open, const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    int descriptor = REFUSED(CALL_FILE) ? -1 : REAL(open)(path, flags, mode);
    layer_count(LIVE_DESCRIPTORS, descriptor >= 0);
    return descriptor;
}

/* As on Linux, the descriptor is gone even if this fails. */
WRAP(int, close, int descriptor) {
    layer_count(LIVE_DESCRIPTORS, -1);
    int result = REAL(close)(descriptor);
    return REFUSED(CALL_FILE) ? -1 : result;
}

WRAP(DIR *, opendir, const char *path) {
    return REFUSED(CALL_FILE) ? NULL : counted(LIVE_DESCRIPTORS, REAL(opendir)(path));
}

WRAP(int, closedir, DIR *folder) {
    layer_count(LIVE_DESCRIPTORS, -1);
    return REAL(closedir)(folder);
}

/* Long writes are cut short, as the system may cut them, so faults fall within a file too. */
WRAP(ssize_t, write, int descriptor, const void *data, size_t size) {
    return REFUSED(CALL_FILE) ? -1 : REAL(write)(descriptor, data, size > 64 ? size / 2 : size);
}

WRAP(int, fstat, int descriptor, struct stat *info) {
    return REFUSED(CALL_FILE) ? -1 : REAL(fstat)(descriptor, info);
}

WRAP(int, mkdir, const char *path, mode_t mode) {
    return REFUSED(CALL_FILE) ? -1 : REAL(mkdir)(path, mode);
}

WRAP(int, fsync, int descriptor) { return REFUSED(CALL_FILE) ? -1 : REAL(fsync)(descriptor); }

WRAP(int, rename, const char *from, const char *to) {
    return REFUSED(CALL_FILE) ? -1 : REAL(rename)(from, to);
}
