/* The cache folder may be one that has other uses, so only files with names that the cache gives
 * are ever removed. */
#include "core/opencl/eviction.h"

#include "core/base/text.h"
#include "core/opencl/cache.h"
#include "core/os/files.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A draft is written in milliseconds, so one of this age has lost its process. */
enum { STALE_SECONDS = 3600, HASH_DIGITS = 32 };

typedef struct {
    const char *name;
    nn_file_info info;
} entry;

typedef struct {
    nn_cache_path folder;
    nn_arena arena;
    entry *entries;
    size_t count;
} listing;

static void remove_entry(const listing *list, const char *name) {
    nn_cache_path path;
    if (nn_format(path.text, sizeof path.text, "%s/%s", list->folder.text, name) <
        (int)sizeof path.text)
        nn_path_remove(path.text);
}

/* False if memory has run out. */
static bool add_entry(listing *list, const char *name, const nn_file_info *info) {
    entry *entries = nn_arena_grow(&list->arena, list->entries, list->count, sizeof *entries);
    name = nn_arena_string(&list->arena, name);
    if (!entries || !name)
        return false;
    list->entries = entries;
    entries[list->count++] = (entry){name, *info};
    return true;
}

/* Removes a stale draft, and lists a binary. */
static bool sweep(const char *name, const nn_file_info *info, void *list) {
    if (strspn(name, "0123456789abcdef") != HASH_DIGITS || name[HASH_DIGITS] != '.')
        return true;
    if (!strcmp(strrchr(name, '.'), NN_DRAFT_SUFFIX) &&
        difftime(time(NULL), (time_t)info->changed_seconds) > STALE_SECONDS)
        remove_entry(list, name);
    return strcmp(name + HASH_DIGITS, ".bin") != 0 || add_entry(list, name, info);
}

static int descending(int64_t a, int64_t b) { return (a < b) - (a > b); }

static int latest_first(const void *a, const void *b) {
    const nn_file_info *x = &((const entry *)a)->info, *y = &((const entry *)b)->info;
    int order = descending(x->changed_seconds, y->changed_seconds);
    return order ? order : descending(x->changed_ns, y->changed_ns);
}

static void trim_folder(const char *dir, const char *kind, uint64_t max_bytes) {
    listing list = {0};
    nn_format(list.folder.text, sizeof list.folder.text, "%s/%s", dir, kind);
    nn_folder_visit(list.folder.text, sweep, &list);
    if (list.count)
        qsort(list.entries, list.count, sizeof *list.entries, latest_first);
    uint64_t bytes = 0;
    for (size_t i = 0; i < list.count; i++) {
        bytes += list.entries[i].info.bytes;
        if (bytes > max_bytes)
            remove_entry(&list, list.entries[i].name);
    }
    nn_arena_free(&list.arena);
}

void nn_cache_trim(const char *dir) {
    trim_folder(dir, "programs", NN_MAX_CACHE_BYTES);
    trim_folder(dir, "tuning", UINT64_MAX);
}
