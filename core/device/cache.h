/* Files in the cache folder, named by a hash of all that their contents depend on. */
#ifndef NN_DEVICE_CACHE_H
#define NN_DEVICE_CACHE_H

#include "core/base/arena.h"
#include "core/base/replace.h"

enum { NN_MAX_CACHE_BYTES = 256 << 20 };

typedef struct {
    char text[PATH_MAX];
} nn_cache_path;

/* `option`, else NNINFER_CACHE_DIR, else the XDG cache folder. NULL if there is to be no cache. */
nninfer_status nn_cache_dir(nn_arena *arena, const char *option, const char **dir);

/* DIR/KIND/HASH.EXTENSION, where the hash covers `key`, the device and its driver. False if there
 * is no cache. */
bool nn_cache_locate(const char *dir, const char *kind, const char *extension,
                     const nninfer_device_info *device, const char *key, nn_cache_path *path);

/* Stores bytes with a checksum. */
nninfer_status nn_cache_store(const nn_cache_path *path, nn_bytes contents);

/* False if the entry is absent or damaged; else it counts as used now. Unmap `file` when done with
 * `contents`. */
bool nn_cache_fetch(const nn_cache_path *path, nn_bytes *file, nn_bytes *contents);

/* eviction.c: removes the least recently used programs beyond NN_MAX_CACHE_BYTES, and the drafts
 * that killed processes left. Tuning results stay. */
void nn_cache_trim(const char *dir);

#endif
