/* Keeping the cache folder bounded. It may be one that has other uses, so only files with names
 * that the cache gives are ever removed. */
#include "core/base/text.h"
#include "core/device/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A draft is written in milliseconds, so one of this age has lost its process. */
enum { STALE_SECONDS = 3600, HASH_DIGITS = 32 };

typedef struct {
    const char *name;
    uint64_t bytes;
    struct timespec used;
} entry;

typedef struct {
    nn_arena arena;
    entry *entries;
    size_t count;
} listing;

/* False if memory has run out. */
static bool add_entry(listing *list, const char *name, const struct stat *info) {
    entry *entries = nn_arena_grow(&list->arena, list->entries, list->count, sizeof *entries);
    name = nn_arena_string(&list->arena, name);
    if (!entries || !name)
        return false;
    list->entries = entries;
    entries[list->count++] = (entry){name, (uint64_t)info->st_size, info->st_mtim};
    return true;
}

/* Removes stale drafts, and lists the binaries. */
static void sweep(DIR *folder, listing *list) {
    for (const struct dirent *file = NULL; (file = readdir(folder));) {
        const char *name = file->d_name;
        struct stat info;
        if (strspn(name, "0123456789abcdef") != HASH_DIGITS || name[HASH_DIGITS] != '.' ||
            fstatat(dirfd(folder), name, &info, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (!strcmp(strrchr(name, '.'), NN_DRAFT_SUFFIX) &&
            difftime(time(NULL), info.st_mtime) > STALE_SECONDS)
            unlinkat(dirfd(folder), name, 0);
        if (!strcmp(name + HASH_DIGITS, ".bin") && !add_entry(list, name, &info))
            return;
    }
}

static int latest_first(const void *a, const void *b) {
    const struct timespec *x = &((const entry *)a)->used, *y = &((const entry *)b)->used;
    return x->tv_sec != y->tv_sec ? (x->tv_sec < y->tv_sec) - (x->tv_sec > y->tv_sec)
                                  : (x->tv_nsec < y->tv_nsec) - (x->tv_nsec > y->tv_nsec);
}

static void trim_folder(const char *dir, const char *kind, uint64_t max_bytes) {
    nn_cache_path path;
    nn_format(path.text, sizeof path.text, "%s/%s", dir, kind);
    DIR *folder = opendir(path.text);
    if (!folder)
        return;
    listing list = {0};
    sweep(folder, &list);
    if (list.count)
        qsort(list.entries, list.count, sizeof *list.entries, latest_first);
    uint64_t bytes = 0;
    for (size_t i = 0; i < list.count; i++) {
        bytes += list.entries[i].bytes;
        if (bytes > max_bytes)
            unlinkat(dirfd(folder), list.entries[i].name, 0);
    }
    nn_arena_free(&list.arena);
    closedir(folder);
}

void nn_cache_trim(const char *dir) {
    trim_folder(dir, "programs", NN_MAX_CACHE_BYTES);
    trim_folder(dir, "tuning", UINT64_MAX);
}
