#include "core/os/files.h"

#include "core/os/path.h"
#include "core/os/windows/win32.h"

#include <errno.h>
#include <stdio.h>

/* A folder opens too. A device is never opened, since that alone may act on it. */
static HANDLE open_existing(const nn_wide_path *wide, DWORD access) {
    SetLastError(ERROR_ACCESS_DENIED);
    return wide->is_device ? INVALID_HANDLE_VALUE
                           : CreateFileW(wide->text, access, NN_SHARE_ALL, NULL, OPEN_EXISTING,
                                         FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

bool nn_path_exists(const char *path) {
    nn_file_info info;
    return nn_path_info(path, &info);
}

bool nn_path_info(const char *path, nn_file_info *info) {
    nn_wide_path wide;
    if (!nn_widen_path(path, &wide))
        return false;
    if (wide.is_device) {
        *info = nn_anonymous_info(NN_DUPLEX_FILE);
        return true;
    }
    HANDLE file = open_existing(&wide, FILE_READ_ATTRIBUTES);
    if (file == INVALID_HANDLE_VALUE)
        return !nn_win32_errno();
    bool found = nn_handle_info(file, info);
    CloseHandle(file);
    return found;
}

bool nn_path_resolve(const char *path, char absolute[NN_MAX_PATH]) {
    nn_wide_path wide;
    if (!nn_widen_path(path, &wide))
        return false;
    HANDLE file = open_existing(&wide, FILE_READ_ATTRIBUTES);
    if (file == INVALID_HANDLE_VALUE)
        return !nn_win32_errno();
    DWORD length = GetFinalPathNameByHandleW(file, wide.text, NN_MAX_PATH, VOLUME_NAME_DOS);
    bool named = length > 0 ? nn_path_fits((int)length) : !nn_win32_errno();
    CloseHandle(file);
    return named && nn_narrow_path(wide.text, absolute);
}

void nn_path_touch(const char *path) {
    nn_wide_path wide;
    HANDLE file = nn_widen_path(path, &wide) ? open_existing(&wide, FILE_WRITE_ATTRIBUTES)
                                             : INVALID_HANDLE_VALUE;
    if (file == INVALID_HANDLE_VALUE)
        return;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    SetFileTime(file, NULL, NULL, &now);
    CloseHandle(file);
}

void nn_path_remove(const char *path) {
    nn_wide_path wide;
    if (nn_widen_path(path, &wide) && !DeleteFileW(wide.text))
        RemoveDirectoryW(wide.text);
}

/* It has its parent's rights, which under the user's profile are the user's alone. */
static int create_folder(const char *path) {
    nn_wide_path wide;
    if (!nn_widen_path(path, &wide))
        return errno;
    return CreateDirectoryW(wide.text, NULL) ? 0 : nn_win32_errno();
}

int nn_folder_create(const char *path) {
    int code = create_folder(path);
    return code && nn_path_exists(path) ? 0 : code;
}

int nn_folder_create_temporary(char path[NN_MAX_PATH]) {
    wchar_t wide[MAX_PATH + 1];
    char parent[NN_MAX_PATH];
    path[0] = '\0';
    if (!GetTempPathW(ARRAYSIZE(wide), wide) || !nn_narrow_path(wide, parent))
        return nn_win32_errno();
    int code = EEXIST;
    for (unsigned serial = 0; code == EEXIST; serial++)
        code = nn_path_fits(snprintf(path, NN_MAX_PATH, "%snninfer-%lu-%u", parent,
                                     GetCurrentProcessId(), serial))
                   ? create_folder(path)
                   : errno;
    return code;
}

static void visit_matches(const char *pattern,
                          bool (*visit)(const char *name, const nn_file_info *info, void *user),
                          void *user) {
    nn_wide_path wide;
    WIN32_FIND_DATAW entry;
    HANDLE search =
        nn_widen_path(pattern, &wide) ? FindFirstFileW(wide.text, &entry) : INVALID_HANDLE_VALUE;
    if (search == INVALID_HANDLE_VALUE)
        return;
    do {
        DWORD flags = entry.dwFileAttributes;
        bool is_link =
            (flags & FILE_ATTRIBUTE_REPARSE_POINT) && IsReparseTagNameSurrogate(entry.dwReserved0);
        nn_file_info info = nn_anonymous_info(is_link                            ? NN_SPECIAL_FILE
                                              : flags & FILE_ATTRIBUTE_DIRECTORY ? NN_FOLDER
                                                                                 : NN_REGULAR_FILE);
        info.bytes = (uint64_t)entry.nFileSizeHigh << 32 | entry.nFileSizeLow;
        nn_set_changed(&info, entry.ftLastWriteTime);
        char name[NN_MAX_PATH];
        if (nn_narrow_path(entry.cFileName, name) && !visit(name, &info, user))
            break;
    } while (FindNextFileW(search, &entry));
    FindClose(search);
}

void nn_folder_visit(const char *path,
                     bool (*visit)(const char *name, const nn_file_info *info, void *user),
                     void *user) {
    char pattern[NN_MAX_PATH];
    if (nn_path_fits(snprintf(pattern, sizeof pattern, "%s/*", path)))
        visit_matches(pattern, visit, user);
}

typedef struct {
    const char *pattern;
    void (*visit)(const char *path, void *user);
    void *user;
    size_t count;
} path_search;

static bool visit_path(const char *name, const nn_file_info *info, void *user) {
    path_search *search = user;
    char path[NN_MAX_PATH];
    if (name[0] != '.' &&
        nn_path_fits(snprintf(path, sizeof path, "%.*s%s", nn_path_folder_length(search->pattern),
                              search->pattern, name))) {
        search->count++;
        search->visit(path, search->user);
    }
    return true;
}

size_t nn_paths_visit(const char *pattern, void (*visit)(const char *path, void *user),
                      void *user) {
    path_search search = {pattern, visit, user};
    visit_matches(pattern, visit_path, &search);
    return search.count;
}

int nn_path_open(const char *path, nn_file_info *info, int *descriptor) {
    *info = (nn_file_info){0};
    *descriptor = -1;
    nn_wide_path wide;
    if (!nn_widen_path(path, &wide))
        return errno;
    if (wide.is_device) {
        *info = nn_anonymous_info(NN_DUPLEX_FILE);
        return 0;
    }
    HANDLE file = open_existing(&wide, GENERIC_READ);
    if (file == INVALID_HANDLE_VALUE)
        return nn_win32_errno();
    info->kind = NN_SPECIAL_FILE;
    int code = nn_handle_info(file, info) ? 0 : errno;
    if (code || info->kind != NN_REGULAR_FILE) {
        CloseHandle(file);
        return code;
    }
    *descriptor = nn_descriptor_of(file);
    return *descriptor < 0 ? errno : 0;
}

int nn_descriptor_info(int descriptor, nn_file_info *info) {
    return nn_handle_info(nn_handle_of(descriptor), info) ? 0 : errno;
}

int nn_descriptor_read(int descriptor, uint64_t start, void *data, size_t bytes) {
    ptrdiff_t count = nn_read_at(nn_handle_of(descriptor), start, data, bytes);
    return count < 0 ? errno : (size_t)count < bytes ? EIO : 0;
}

void nn_descriptor_close(int descriptor) { _close(descriptor); }

void nn_errno_text(int code, char *text, size_t size) { (void)strerror_s(text, size, code); }
