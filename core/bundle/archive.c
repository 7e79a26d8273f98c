#include "core/bundle/archive.h"

#include "core/base/error.h"
#include "core/base/replace.h"
#include "core/base/sniff.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static const unsigned char MAGIC[8] = {0x89, 'N', 'N', 'B', '\r', '\n', 0x1a, '\n'};

enum { ALIGNMENT = 64, CHECKED_BLOCK_BYTES = 256 << 10 };

typedef struct {
    char magic[8];
    uint64_t checksum; /* of all that follows it */
    uint32_t version, count;
    uint64_t bytes;
} header;

enum { UNCHECKED_BYTES = offsetof(header, version) };

typedef struct {
    nn_entry_name name;
    uint64_t start, bytes;
} index_entry;

nn_entry_name nn_entry_within(nn_entry_name name, const char *key) {
    XXH128_hash_t hash = XXH3_128bits_withSeed(key, strlen(key), name.high ^ name.low);
    return (nn_entry_name){hash.high64, hash.low64};
}

nn_entry_name nn_entry_named(const char *kind, const char *key) {
    return nn_entry_within(nn_entry_within((nn_entry_name){0}, kind), key);
}

nn_entry_name nn_entry_for(const nninfer_device_info *device, const char *kind, const char *key) {
    const char *parts[] = {NNINFER_VERSION,
                           device->platform,
                           device->name,
                           device->version,
                           device->driver,
                           kind,
                           key};
    nn_entry_name name = {0, device->compute_units};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        name = nn_entry_within(name, parts[i]);
    return name;
}

static int compare_names(nn_entry_name a, nn_entry_name b) {
    return a.high != b.high ? (a.high > b.high) - (a.high < b.high)
                            : (a.low > b.low) - (a.low < b.low);
}

/* Of a file that is open, or else of the pieces of a new one. */
static nninfer_status checksum(const nn_file *file, const nn_bytes *pieces, size_t count,
                               uint64_t *sum) {
    XXH3_state_t *state = XXH3_createState();
    if (!state)
        return NN_OUT_OF_MEMORY();
    XXH3_64bits_reset(state);
    nninfer_status status = NNINFER_OK;
    for (size_t at = UNCHECKED_BYTES; at < file->size && !status; at += CHECKED_BLOCK_BYTES) {
        nn_file rest = nn_file_part(file, at, file->size - at);
        nn_bytes block;
        status = nn_file_view(&rest, CHECKED_BLOCK_BYTES, &block);
        XXH3_64bits_update(state, block.data, block.size);
        nn_bytes_free(&block);
    }
    for (size_t i = 0, at = UNCHECKED_BYTES; i < count; i++, at = 0)
        if (pieces[i].size)
            XXH3_64bits_update(state, pieces[i].data + at, pieces[i].size - at);
    *sum = XXH3_64bits_digest(state);
    XXH3_freeState(state);
    return status;
}

/* ---- Reading. The caller's memory need not be aligned. ---- */

static index_entry entry_at(const nn_archive *archive, size_t index) {
    index_entry entry;
    memcpy(&entry, archive->index.data + index * sizeof entry, sizeof entry);
    return entry;
}

static nninfer_status read_header(const nn_file *file, header *head) {
    nn_bytes start;
    NN_TRY(nn_file_view(file, NN_SNIFFED_BYTES, &start));
    memcpy(head, start.data, start.size < sizeof *head ? start.size : sizeof *head);
    const char *format = nn_sniff_format(start.data, start.size);
    nn_bytes_free(&start);
    if (memcmp(head->magic, MAGIC, sizeof MAGIC) != 0)
        return format ? NN_FAIL(NNINFER_ERROR_MODEL, "is %s, not a bundle", format)
                      : NN_FAIL(NNINFER_ERROR_MODEL, "is not a bundle, or its start is damaged");
    if (file->size >= sizeof *head && head->version > NN_ARCHIVE_VERSION)
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "the bundle is of version %" PRIu32
                       ", or damaged; nninfer %s reads up to version %d",
                       head->version, NNINFER_VERSION, NN_ARCHIVE_VERSION);
    if (file->size < sizeof *head || file->size < head->bytes)
        return NN_FAIL(NNINFER_ERROR_MODEL, "the bundle is cut short, or damaged");
    return NNINFER_OK;
}

nninfer_status nn_archive_read_index(nn_archive *archive) {
    const nn_file *file = &archive->file;
    header head = {0};
    uint64_t sum = 0;
    NN_TRY(read_header(file, &head));
    NN_TRY(checksum(file, NULL, 0, &sum));
    if (sum != head.checksum || file->size != head.bytes)
        return NN_FAIL(NNINFER_ERROR_MODEL, "the bundle is damaged: its checksum differs");
    nn_file rest = nn_file_part(file, sizeof head, file->size - sizeof head);
    size_t bytes = head.count * sizeof(index_entry);
    bool sound = head.count <= NN_MAX_ARCHIVE_ENTRIES && bytes <= rest.size;
    if (sound)
        NN_TRY(nn_file_view(&rest, bytes, &archive->index));
    for (size_t i = 0; sound && i < head.count; i++) {
        index_entry entry = entry_at(archive, i);
        sound = entry.start <= file->size && entry.bytes <= file->size - entry.start &&
                (!i || compare_names(entry_at(archive, i - 1).name, entry.name) < 0);
    }
    return sound ? NNINFER_OK : NN_FAIL(NNINFER_ERROR_MODEL, "the bundle's index is damaged");
}

void nn_archive_close(nn_archive *archive) {
    nn_bytes_free(&archive->index);
    nn_file_close(&archive->file);
}

bool nn_archive_find(const nn_archive *archive, nn_entry_name name, nn_file *entry) {
    for (size_t low = 0, high = archive->index.size / sizeof(index_entry); low < high;) {
        size_t middle = (low + high) / 2;
        index_entry found = entry_at(archive, middle);
        int order = compare_names(found.name, name);
        if (order == 0) {
            *entry = nn_file_part(&archive->file, (size_t)found.start, (size_t)found.bytes);
            return true;
        }
        low = order < 0 ? middle + 1 : low;
        high = order < 0 ? high : middle;
    }
    return false;
}

nninfer_status nn_archive_view(const nn_archive *archive, nn_entry_name name, nn_bytes *entry) {
    nn_file part = {0};
    nn_archive_find(archive, name, &part);
    nninfer_status status = nn_file_view(&part, SIZE_MAX, entry);
    return status == NNINFER_ERROR_FILE ? NNINFER_OK : status;
}

/* ---- Writing ---- */

static bool has(const nn_archive_draft *draft, nn_entry_name name) {
    for (size_t i = 0; i < draft->count; i++)
        if (compare_names(draft->items[i].name, name) == 0)
            return true;
    return false;
}

nninfer_status nn_archive_add(nn_archive_draft *draft, nn_entry_name name, nn_bytes contents) {
    if (has(draft, name))
        return NNINFER_OK;
    if (draft->count == NN_MAX_ARCHIVE_ENTRIES)
        return NN_FAIL(NNINFER_ERROR_MODEL, "a bundle has at most %d entries",
                       NN_MAX_ARCHIVE_ENTRIES);
    struct nn_archive_item *items =
        nn_arena_grow(&draft->arena, draft->items, draft->count, sizeof *items);
    if (!items)
        return NNINFER_ERROR_MEMORY;
    items[draft->count++] = (struct nn_archive_item){name, {contents.data, contents.size}};
    draft->items = items;
    return NNINFER_OK;
}

nninfer_status nn_archive_add_copy(nn_archive_draft *draft, nn_entry_name name, nn_bytes contents) {
    if (has(draft, name))
        return NNINFER_OK;
    contents.data = nn_arena_copy(&draft->arena, contents.data, contents.size, 1);
    return contents.data ? nn_archive_add(draft, name, contents) : NNINFER_ERROR_MEMORY;
}

static int compare_items(const void *a, const void *b) {
    return compare_names(((const struct nn_archive_item *)a)->name,
                         ((const struct nn_archive_item *)b)->name);
}

nninfer_status nn_archive_write(nn_archive_draft *draft, const char *path) {
    static const unsigned char zeros[ALIGNMENT];
    index_entry *index = NN_NEW(&draft->arena, index_entry, draft->count);
    nn_bytes *pieces = NN_NEW(&draft->arena, nn_bytes, 2 + 2 * draft->count);
    if (!index || !pieces)
        return NNINFER_ERROR_MEMORY;
    qsort(draft->items, draft->count, sizeof *draft->items, compare_items);
    header head = {.version = NN_ARCHIVE_VERSION, .count = (uint32_t)draft->count};
    memcpy(head.magic, MAGIC, sizeof MAGIC);
    size_t count = 0;
    pieces[count++] = (nn_bytes){(const unsigned char *)&head, sizeof head};
    pieces[count++] = (nn_bytes){(const unsigned char *)index, draft->count * sizeof *index};
    head.bytes = pieces[0].size + pieces[1].size;
    for (size_t i = 0; i < draft->count; i++) {
        nn_bytes contents = draft->items[i].contents;
        size_t twin = 0, gap = (size_t)(-head.bytes % ALIGNMENT);
        while (draft->items[twin].contents.data != contents.data ||
               draft->items[twin].contents.size != contents.size)
            twin++;
        index[i] = (index_entry){draft->items[i].name,
                                 twin < i ? index[twin].start : head.bytes + gap, contents.size};
        if (twin < i)
            continue;
        pieces[count++] = (nn_bytes){zeros, gap};
        pieces[count++] = contents;
        head.bytes += gap + contents.size;
    }
    NN_TRY(checksum(&(nn_file){0}, pieces, count, &head.checksum));
    return nn_file_replace(path, pieces, count);
}
