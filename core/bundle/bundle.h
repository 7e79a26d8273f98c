/* What a model keeps of where it came from, so as to be saved as a bundle or to run from one. */
#ifndef NN_BUNDLE_BUNDLE_H
#define NN_BUNDLE_BUNDLE_H

#include "core/bundle/archive.h"

#include <jansson.h>

enum { NN_MAX_MANIFEST_BYTES = 4 << 20 };

/* What a bundle was compiled for. */
typedef struct {
    const char *release, *device, *driver;
    nninfer_strategy strategy;
    nninfer_precision precision;
    size_t threads;
} nn_bundle_target;

/* Immutable once its model is loaded. */
typedef struct nn_bundle {
    nn_arena arena;
    nninfer_file *files; /* the model's own is the first */
    size_t file_count;
    json_t *options;    /* with which they were loaded */
    bool spells_folder; /* the model names some of them by absolute paths within its folder */
    bool may_be_saved;
    /* The rest is empty unless the model was read from a bundle. */
    nn_archive archive;
    nn_file *parts; /* of it: one for each of `files`, which have no data unless it may be saved */
    json_t *manifest;
    nn_bundle_target target;
} nn_bundle;

/* With no files yet. Free the bundle even if this or the next fails. */
nninfer_status nn_bundle_create(const nninfer_model_options *options, nn_bundle **bundle);

/* Completes `options` from the bundle's own, and makes `*files`, among which it is, those within
 * it. Both then point into it. */
nninfer_status nn_bundle_open(const char *path, nn_files *files, nninfer_model_options *options,
                              nn_bundle **bundle);

static inline bool nn_bundle_was_read(const nn_bundle *bundle) {
    return bundle && bundle->archive.file.size;
}

void nn_bundle_free(nn_bundle *bundle);

/* Keeps a copy of a file that is about to be read. */
nninfer_status nn_bundle_keep_file(nn_bundle *bundle, const nn_files *files, const char *path);

/* Adds all that any release needs to load the model again. */
nninfer_status nn_bundle_add_model(const nn_bundle *bundle, const nn_bundle_target *target,
                                   nn_archive_draft *draft);

#endif
