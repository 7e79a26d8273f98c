#include "core/opencl/cache.h"

#include "core/base/text.h"
#include "core/os/files.h"
#include "core/os/process.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

nninfer_status nn_cache_dir(nn_arena *arena, const char *option, const char **dir) {
    const char *given = option ? option : nn_env("NNINFER_CACHE_DIR");
    const char *suffix = NULL, *folder = nn_user_cache_folder(&suffix);
    nn_cache_path path = {""};
    if (given)
        nn_format(path.text, sizeof path.text, "%s", given);
    else if (folder)
        nn_format(path.text, sizeof path.text, "%s%s/nninfer", folder, suffix);
    *dir = path.text[0] ? nn_arena_string(arena, path.text) : NULL;
    return path.text[0] && !*dir ? NNINFER_ERROR_MEMORY : NNINFER_OK;
}

bool nn_cache_locate(const char *dir, const char *kind, const char *extension,
                     const nninfer_device_info *device, const char *key, nn_cache_path *path) {
    if (!dir)
        return false;
    const char *identity[] = {device->platform, device->name, device->version, device->driver};
    XXH64_hash_t seed = 0;
    for (size_t i = 0; i < sizeof identity / sizeof *identity; i++)
        seed = XXH3_64bits_withSeed(identity[i], strlen(identity[i]), seed);
    XXH128_hash_t hash = XXH3_128bits_withSeed(key, strlen(key), seed);
    return nn_format(path->text, sizeof path->text, "%s/%s/%016" PRIx64 "%016" PRIx64 ".%s", dir,
                     kind, hash.high64, hash.low64, extension) < (int)sizeof path->text;
}

/* Seeded by the file's name, so that an entry under another's name is damaged too. */
static XXH64_hash_t checksum(const nn_cache_path *path, nn_bytes contents) {
    const char *name = strrchr(path->text, '/');
    return XXH3_64bits_withSeed(contents.data, contents.size, XXH3_64bits(name, strlen(name)));
}

nninfer_status nn_cache_store(const nn_cache_path *path, nn_bytes contents) {
    XXH64_hash_t sum = checksum(path, contents);
    const nn_bytes pieces[] = {{(const unsigned char *)&sum, sizeof sum}, contents};
    nninfer_status status = nn_file_make_parents(path->text);
    return status == NNINFER_OK ? nn_file_replace_disposable(path->text, pieces, 2) : status;
}

bool nn_cache_fetch(const nn_cache_path *path, nn_bytes *file, nn_bytes *contents) {
    XXH64_hash_t sum = 0;
    if (nn_file_load(NULL, path->text, file) != NNINFER_OK || file->size <= sizeof sum)
        return false;
    memcpy(&sum, file->data, sizeof sum);
    *contents = (nn_bytes){file->data + sizeof sum, file->size - sizeof sum};
    if (sum != checksum(path, *contents))
        return false;
    nn_path_touch(path->text); /* few file systems keep the time of access */
    return true;
}
