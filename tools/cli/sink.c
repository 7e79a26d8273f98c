#include "tools/cli/sink.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A handler may walk the list on any of the driver's threads, so entries are never freed. */
typedef struct pending_file {
    struct pending_file *next;
    atomic_bool exists;
    char target[PATH_MAX], temporary[PATH_MAX + 16];
} pending_file;

static pending_file *_Atomic pending_files;

/* NOT_HOLDING, or HOLDING, or the number of a signal that is being held back. */
enum { NOT_HOLDING = -1, HOLDING = 0 };
static atomic_int held = NOT_HOLDING;

/* Ends the program at once, since a kernel's build cannot be cancelled. */
static void on_signal(int number) {
    int state = HOLDING;
    if (atomic_compare_exchange_strong(&held, &state, number) || state != NOT_HOLDING)
        return;
    for (pending_file *file = pending_files; file; file = file->next)
        if (file->exists)
            unlink(file->temporary);
    if (number == SIGINT)
        _exit(128 + SIGINT);
    signal(number, SIG_DFL);
    raise(number);
}

void sink_catch_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, before;
        sigaction(numbers[i], NULL, &before);
        if (before.sa_handler != SIG_IGN || numbers[i] == SIGINT)
            sigaction(numbers[i], &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead */
}

void sink_hold_signals(void) { held = HOLDING; }

void sink_release_signals(void) {
    int number = atomic_exchange(&held, NOT_HOLDING);
    if (number > HOLDING)
        on_signal(number);
}

static bool is_standard_output(const struct stat *file) {
    struct stat output;
    return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file->st_dev &&
           output.st_ino == file->st_ino;
}

static mode_t default_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* Follows links, so that they stay links and two spellings of one file compare equal. */
static bool resolve(const char *path, char target[PATH_MAX]) {
    if (realpath(path, target))
        return true;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char folder[PATH_MAX], resolved[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    if (!*name || !realpath(folder, resolved))
        return false;
    errno = ENAMETOOLONG;
    return snprintf(target, PATH_MAX, "%s/%s", resolved, name) < PATH_MAX;
}

static nninfer_status open_temporary(file_sink *sink, mode_t mode) {
    pending_file *file = calloc(1, sizeof *file);
    if (!file)
        return OUT_OF_MEMORY();
    file->next = pending_files;
    pending_files = sink->pending = file;
    if (!resolve(sink->path, file->target))
        return fail_on_file(sink->path, "write");
    for (const pending_file *other = file->next; other; other = other->next)
        if (other->exists && !strcmp(other->target, file->target))
            return BAD_USAGE("%s is named as an output twice", sink->path);
    snprintf(file->temporary, sizeof file->temporary, "%s.tmp-XXXXXX", file->target);
    sink_hold_signals();
    int descriptor = mkstemp(file->temporary);
    file->exists = descriptor >= 0;
    sink_release_signals();
    if (descriptor < 0)
        return fail_on_file(sink->path, "write");
    (void)fchmod(descriptor, mode); /* some file systems have no modes */
    sink->stream = fdopen(descriptor, "wb");
    if (!sink->stream)
        close(descriptor);
    return sink->stream ? NNINFER_OK : OUT_OF_MEMORY();
}

nninfer_status sink_open(file_sink *sink, const char *path) {
    struct stat info;
    bool dash = !strcmp(path, "-"), found = !dash && stat(path, &info) == 0;
    *sink = (file_sink){.path = dash ? "standard output" : path};
    if (dash || (found && is_standard_output(&info)))
        sink->stream = stdout;
    else if (!found)
        return open_temporary(sink, default_mode());
    else if (!S_ISREG(info.st_mode))
        sink->stream = fopen(path, "wb");
    else if (access(path, W_OK) == 0)
        return open_temporary(sink, info.st_mode & 0777);
    return sink->stream ? NNINFER_OK : fail_on_file(path, "write");
}

nninfer_status sink_flush(file_sink *sink) {
    if (fflush(sink->stream) != 0 || ferror(sink->stream))
        return fail_on_file(sink->path, "write");
    return NNINFER_OK;
}

nninfer_status sink_commit(file_sink *sink) {
    TRY(sink_flush(sink));
    if (!sink->pending)
        return NNINFER_OK;
    int closed = fclose(sink->stream);
    sink->stream = NULL;
    if (closed != 0 || rename(sink->pending->temporary, sink->pending->target) != 0)
        return fail_on_file(sink->path, "write");
    sink->pending->exists = false;
    return NNINFER_OK;
}

void sink_close(file_sink *sink) {
    if (sink->stream && sink->stream != stdout)
        fclose(sink->stream);
    if (sink->pending && sink->pending->exists) {
        unlink(sink->pending->temporary);
        sink->pending->exists = false;
    }
    *sink = (file_sink){0};
}
