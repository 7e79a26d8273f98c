/* Files in the cache folder, named by a hash of all that their contents depend on. */
#ifndef NN_OPENCL_CACHE_H
#define NN_OPENCL_CACHE_H

#include "core/base/arena.h"
#include "core/base/replace.h"
#include "core/os/files.h"

typedef struct {
    char text[NN_MAX_PATH];
} nn_cache_path;

/* `option`, else NNINFER_CACHE_DIR, else the XDG cache folder. NULL if there is to be no cache. */
nninfer_status nn_cache_dir(nn_arena *arena, const char *option, const char **dir);

/* DIR/KIND/HASH.EXTENSION, where the hash covers `key`, the device and its driver. False if there
 * is no cache. */
bool nn_cache_locate(const char *dir, const char *kind, const char *extension,
                     const nninfer_device_info *device, const char *key, nn_cache_path *path);

/* Stores bytes with a checksum. */
nninfer_status nn_cache_store(const nn_cache_path *path, nn_bytes contents);

/* False if the entry is absent or damaged; else it counts as used now. Free `file` when done with
 * `contents`. */
bool nn_cache_fetch(const nn_cache_path *path, nn_bytes *file, nn_bytes *contents);

#endif
