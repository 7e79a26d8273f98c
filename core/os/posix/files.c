#include "core/os/files.h"

#include "core/os/posix/info.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool nn_path_exists(const char *path) { return access(path, F_OK) == 0; }

bool nn_path_info(const char *path, nn_file_info *info) {
    struct stat found;
    if (stat(path, &found) != 0)
        return false;
    *info = info_from(&found);
    return true;
}

bool nn_path_resolve(const char *path, char absolute[NN_MAX_PATH]) {
    return realpath(path, absolute) != NULL;
}

void nn_path_touch(const char *path) { (void)utimensat(AT_FDCWD, path, NULL, 0); }
void nn_path_remove(const char *path) { (void)remove(path); }

int nn_folder_create(const char *path) {
    return mkdir(path, 0700) == 0 || errno == EEXIST ? 0 : errno;
}

int nn_folder_create_temporary(char path[NN_MAX_PATH]) {
    const char *parent = getenv("TMPDIR");
#ifdef __ANDROID__
    const char *usual = "/data/local/tmp";
#else
    const char *usual = "/tmp";
#endif
    int length =
        snprintf(path, NN_MAX_PATH, "%s/nninfer-XXXXXX", parent && *parent ? parent : usual);
    return nn_path_fits(length) && mkdtemp(path) ? 0 : errno;
}

void nn_folder_visit(const char *path,
                     bool (*visit)(const char *name, const nn_file_info *info, void *user),
                     void *user) {
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        struct stat found;
        if (fstatat(dirfd(folder), entry->d_name, &found, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        nn_file_info info = info_from(&found);
        if (!visit(entry->d_name, &info, user))
            break;
    }
    closedir(folder);
}

size_t nn_paths_visit(const char *pattern, void (*visit)(const char *path, void *user),
                      void *user) {
    glob_t matches = {0};
    size_t count = glob(pattern, 0, NULL, &matches) == 0 ? matches.gl_pathc : 0;
    for (size_t i = 0; i < count; i++)
        visit(matches.gl_pathv[i], user);
    globfree(&matches);
    return count;
}

int nn_path_open(const char *path, nn_file_info *info, int *descriptor) {
    *info = (nn_file_info){0};
    *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*descriptor < 0)
        return errno;
    info->kind = NN_SPECIAL_FILE;
    int code = nn_descriptor_info(*descriptor, info);
    if (info->kind != NN_REGULAR_FILE) {
        close(*descriptor);
        *descriptor = -1;
    }
    return code;
}

int nn_descriptor_info(int descriptor, nn_file_info *info) {
    struct stat found;
    if (fstat(descriptor, &found) != 0)
        return errno;
    *info = info_from(&found);
    return 0;
}

int nn_descriptor_read(int descriptor, uint64_t start, void *data, size_t bytes) {
    enum { MAX_PIECE = 1 << 30 }; /* macOS refuses more than INT_MAX */
    for (size_t done = 0; done < bytes;) {
        size_t piece = bytes - done < MAX_PIECE ? bytes - done : MAX_PIECE;
        ssize_t count = pread(descriptor, (char *)data + done, piece, (off_t)(start + done));
        if (count == 0 || (count < 0 && errno != EINTR))
            return count ? errno : EIO;
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

void nn_descriptor_close(int descriptor) { close(descriptor); }

void nn_errno_text(int code, char *text, size_t size) { (void)strerror_r(code, text, size); }
