#include "core/bundle/bundle.h"

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/path.h"
#include "core/bundle/options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

nninfer_status nn_bundle_create(const nninfer_model_options *options, nn_bundle **bundle) {
    *bundle = calloc(1, sizeof **bundle);
    if (!*bundle)
        return NN_OUT_OF_MEMORY();
    (*bundle)->may_be_saved = options->keep_files;
    (*bundle)->options = nn_load_options_json(options);
    return (*bundle)->options ? NNINFER_OK : NN_OUT_OF_MEMORY();
}

void nn_bundle_free(nn_bundle *bundle) {
    if (!bundle)
        return;
    json_decref(bundle->options);
    json_decref(bundle->manifest);
    nn_archive_close(&bundle->archive);
    nn_arena_free(&bundle->arena);
    free(bundle);
}

static nninfer_status add_file(nn_bundle *bundle, const char *name) {
    nninfer_file *files =
        nn_arena_grow(&bundle->arena, bundle->files, bundle->file_count, sizeof *files);
    if (!files || !name)
        return NNINFER_ERROR_MEMORY;
    files[bundle->file_count++] = (nninfer_file){name};
    bundle->files = files;
    return NNINFER_OK;
}

static nninfer_status copy_contents(nn_bundle *bundle, const nn_file *file, nninfer_file *copy) {
    unsigned char *data = NN_NEW(&bundle->arena, unsigned char, file->size);
    *copy = (nninfer_file){copy->name, data, file->size};
    return data ? nn_file_read(file, 0, data, file->size) : NNINFER_ERROR_MEMORY;
}

/* ---- Saving ---- */

nninfer_status nn_bundle_keep_file(nn_bundle *bundle, const nn_files *files, const char *path) {
    for (size_t i = 0; i < bundle->file_count; i++)
        if (!strcmp(bundle->files[i].name, path))
            return NNINFER_OK;
    nn_file file;
    NN_TRY(add_file(bundle, nn_arena_string(&bundle->arena, path)));
    NN_TRY(nn_file_open(files, path, &file));
    nninfer_status status = copy_contents(bundle, &file, &bundle->files[bundle->file_count - 1]);
    nn_file_info now; /* of the file that the reader is about to open */
    if (!status && file.owned && !(nn_path_info(path, &now) && nn_same_contents(&now, &file.info)))
        status = NN_FAIL(NNINFER_ERROR_FILE, NN_FILE_CHANGED);
    nn_file_close(&file);
    if (status)
        nn_error_context("%s", path);
    return status;
}

static nninfer_status store_file(const nninfer_file *file, const char *name, json_t **names,
                                 nn_archive_draft *draft) {
    json_t *text = nn_json_text(name);
    if (!text)
        return NN_OUT_OF_MEMORY();
    nn_entry_name entry = nn_entry_named("file", json_string_value(text));
    nn_json_append(names, text);
    return nn_archive_add(draft, entry, (nn_bytes){file->data, file->bytes});
}

/* The model's folder is left out of the names, except where a model file spells it out itself. */
static nninfer_status store_files(const nn_bundle *bundle, json_t **names,
                                  nn_archive_draft *draft) {
    const nninfer_file *model = bundle->files;
    size_t folder = (size_t)(nn_path_name(model->name) - model->name);
    for (const nninfer_file *file = model; file < model + bundle->file_count; file++) {
        bool within = folder && !strncmp(file->name, model->name, folder);
        if (within)
            NN_TRY(store_file(file, file->name + folder, names, draft));
        if (!within || (file > model && bundle->spells_folder))
            NN_TRY(store_file(file, file->name, names, draft));
    }
    return NNINFER_OK;
}

nninfer_status nn_bundle_add_model(const nn_bundle *bundle, const nn_bundle_target *target,
                                   nn_archive_draft *draft) {
    json_t *names = json_array();
    nninfer_status status = store_files(bundle, &names, draft);
    char *text = nn_json_dump(json_pack("{so so ss so so si si sI}", "files", names, "load",
                                        json_deep_copy(bundle->options), "release", target->release,
                                        "device", nn_json_text(target->device), "driver",
                                        nn_json_text(target->driver), "strategy",
                                        (int)target->strategy, "precision", (int)target->precision,
                                        "threads", (json_int_t)target->threads),
                              JSON_COMPACT);
    if (status == NNINFER_OK && text && strlen(text) > NN_MAX_MANIFEST_BYTES)
        status = NN_FAIL(NNINFER_ERROR_MODEL, "a bundle's names and options take at most %d bytes",
                         NN_MAX_MANIFEST_BYTES);
    if (status == NNINFER_OK)
        status = text ? nn_archive_add_copy(draft, nn_entry_named("manifest", ""),
                                            (nn_bytes){(unsigned char *)text, strlen(text)})
                      : NN_OUT_OF_MEMORY();
    free(text);
    return status;
}

/* ---- Opening ---- */

static nninfer_status damaged(void) {
    return NN_FAIL(NNINFER_ERROR_MODEL, "the bundle's manifest is missing or damaged");
}

static nninfer_status read_target(nn_bundle *bundle) {
    nn_bundle_target *target = &bundle->target;
    int strategy = 0, precision = 0;
    json_int_t threads = 0;
    errno = 0;
    if (json_unpack(bundle->manifest, "{ss ss ss si si sI}", "release", &target->release, "device",
                    &target->device, "driver", &target->driver, "strategy", &strategy, "precision",
                    &precision, "threads", &threads) ||
        (unsigned)strategy > NNINFER_STRATEGY_LAYERED ||
        (unsigned)precision > NNINFER_PRECISION_F16 || threads < 0)
        return errno == ENOMEM ? NN_OUT_OF_MEMORY() : damaged();
    target->strategy = (nninfer_strategy)strategy;
    target->precision = (nninfer_precision)precision;
    target->threads = (size_t)threads;
    return NNINFER_OK;
}

static nninfer_status read_manifest(nn_bundle *bundle) {
    nn_file entry;
    nn_bytes text;
    if (!nn_archive_find(&bundle->archive, nn_entry_named("manifest", ""), &entry) ||
        entry.size > NN_MAX_MANIFEST_BYTES)
        return damaged();
    NN_TRY(nn_file_view(&entry, SIZE_MAX, &text));
    bool parsed = nn_json_parse(text.data, text.size, 0, &bundle->manifest, NULL);
    nn_bytes_free(&text);
    const json_t *names = json_object_get(bundle->manifest, "files");
    bundle->parts = NN_NEW(&bundle->arena, nn_file, json_array_size(names));
    if (!parsed || !bundle->parts)
        return NN_OUT_OF_MEMORY();
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!name ||
            !nn_archive_find(&bundle->archive, nn_entry_named("file", name), &bundle->parts[i]))
            return damaged();
        NN_TRY(add_file(bundle, name));
    }
    return bundle->file_count ? read_target(bundle) : damaged();
}

/* Two names may share an entry, and then share the copy. */
static nninfer_status keep_parts(nn_bundle *bundle) {
    for (size_t i = 0; i < bundle->file_count; i++) {
        const nn_file *part = &bundle->parts[i];
        nninfer_file *file = &bundle->files[i];
        if (i && part[-1].start == part->start && part[-1].size == part->size)
            *file = (nninfer_file){file->name, file[-1].data, file[-1].bytes};
        else
            NN_TRY(copy_contents(bundle, part, file));
    }
    return NNINFER_OK;
}

static nninfer_status read_bundle(nn_bundle *bundle, nninfer_model_options *options) {
    nn_file *file = &bundle->archive.file;
    if (file->memory) { /* the caller may free it after the load */
        file->memory = nn_arena_copy(&bundle->arena, file->memory, file->size, 1);
        if (!file->memory)
            return NNINFER_ERROR_MEMORY;
    }
    NN_TRY(nn_archive_read_index(&bundle->archive));
    NN_TRY(read_manifest(bundle));
    NN_TRY(nn_load_options_complete(&bundle->arena, json_object_get(bundle->manifest, "load"),
                                    options));
    bundle->may_be_saved = options->keep_files;
    if (bundle->may_be_saved)
        NN_TRY(keep_parts(bundle));
    bundle->options = nn_load_options_json(options);
    return bundle->options ? NNINFER_OK : NN_OUT_OF_MEMORY();
}

nninfer_status nn_bundle_open(const char *path, nn_files *files, nninfer_model_options *options,
                              nn_bundle **bundle) {
    *bundle = calloc(1, sizeof **bundle);
    if (!*bundle)
        return NN_OUT_OF_MEMORY();
    NN_TRY(nn_file_open(files, path, &(*bundle)->archive.file));
    nninfer_status status = read_bundle(*bundle, options);
    *files = (nn_files){(*bundle)->files, (*bundle)->file_count, (*bundle)->parts};
    if (status)
        nn_error_context("%s", path);
    return status;
}
