/* A bundle's container: runs of bytes under hashed names, with an index that is searched where it
 * lies. docs/bundles.md has the format. */
#ifndef NN_BUNDLE_ARCHIVE_H
#define NN_BUNDLE_ARCHIVE_H

#include "core/base/arena.h"
#include "core/base/file.h"

enum { NN_ARCHIVE_VERSION = 1, NN_MAX_ARCHIVE_ENTRIES = 1 << 20 };

typedef struct {
    uint64_t high, low;
} nn_entry_name;

/* For an entry that any release reads on any device. */
nn_entry_name nn_entry_named(const char *kind, const char *key);

/* For one that suits only this release, and this device under its driver. */
nn_entry_name nn_entry_for(const nninfer_device_info *device, const char *kind, const char *key);

/* The same name, narrowed by a further key. */
nn_entry_name nn_entry_within(nn_entry_name name, const char *key);

/* ---- Reading ---- */

/* {0} has no entries. */
typedef struct {
    nn_file file;
    nn_bytes index;
} nn_archive;

/* Checks all of `archive->file`, and reads its index. Its messages do not name the file. */
nninfer_status nn_archive_read_index(nn_archive *archive);
void nn_archive_close(nn_archive *archive);

bool nn_archive_find(const nn_archive *archive, nn_entry_name name, nn_file *entry);

/* Empty if there is no such entry, or the file has been written to: all that a bundle holds beside
 * the model can be made again. */
nninfer_status nn_archive_view(const nn_archive *archive, nn_entry_name name, nn_bytes *entry);

/* ---- Writing ---- */

/* Start from {0}. */
typedef struct {
    nn_arena arena;
    struct nn_archive_item {
        nn_entry_name name;
        nn_bytes contents;
    } * items;
    size_t count;
} nn_archive_draft;

/* It borrows the contents. Entries with the same pointer share their place in the file, and one
 * whose name is taken is left out. */
nninfer_status nn_archive_add(nn_archive_draft *draft, nn_entry_name name, nn_bytes contents);
nninfer_status nn_archive_add_copy(nn_archive_draft *draft, nn_entry_name name, nn_bytes contents);

nninfer_status nn_archive_write(nn_archive_draft *draft, const char *path);

#endif
