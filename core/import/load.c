/* Loading a model: the file's extension picks its reader. */
#include "core/import/load.h"

#include "core/base/api.h"
#include "core/base/error.h"
#include "core/base/path.h"
#include "core/base/text.h"
#include "core/import/names.h"
#include "core/import/onnx/load.h"
#include "core/import/yaml/model_file.h"
#include "core/model/model.h"
#include "core/os/files.h"

#include <stdlib.h>

typedef struct {
    const char *path;
    nninfer_model_options options;
    nn_files sources;
    json_t **report;
    nn_bundle *bundle;
    bool from_disk;
    bool was_read;
    nn_listener listener; /* the caller's */
    nn_arena arena;
    nn_names seen;
    const char **files;
    size_t file_count;
    nninfer_status noting;
} request;

static nninfer_status note_file(request *load, const char *name) {
    char path[NN_MAX_PATH];
    if (load->sources.count || !nn_path_resolve(name, path) || nn_names_get(&load->seen, path))
        return NNINFER_OK;
    const char *copy = nn_arena_string(&load->arena, path);
    const char **files = nn_arena_grow(&load->arena, load->files, load->file_count, sizeof copy);
    if (!copy || !files)
        return NN_OUT_OF_MEMORY();
    files[load->file_count++] = copy;
    load->files = files;
    return nn_names_put(&load->seen, copy, copy);
}

/* A reader announces each file before it opens it. Those within a bundle are nobody's business. */
static bool on_file(const nninfer_event *event, void *user) {
    request *load = user;
    if (nn_bundle_was_read(load->bundle))
        return true;
    if (!load->noting)
        load->noting = note_file(load, event->name);
    if (!load->noting && load->bundle)
        load->noting = nn_bundle_keep_file(load->bundle, &load->sources, event->name);
    return nn_notify(&load->listener, *event) == NNINFER_OK;
}

static const char *advice_for(const char *path) {
    nn_file_info info;
    if (nn_path_info(path, &info) && info.kind == NN_FOLDER)
        return ", not a folder";
    if (nn_path_is(path, ".safetensors") || nn_path_is(path, ".npy") || nn_path_is(path, ".npz"))
        return "; arrays alone have no layers, so list those in a .yaml file";
    if (nn_path_is(path, ".pt") || nn_path_is(path, ".pth"))
        return "; export it with torch.onnx.export";
    return "";
}

/* A reader names the file in its errors. */
static void build(nninfer_graph *graph, void *user) {
    request *load = user;
    load->options.listener = on_file;
    load->options.user = load;
    if (load->from_disk) /* what was given in memory may be meant to stay off a disk */
        nn_store_allow_spilling(graph->store);
    nn_parameters_begin(graph, &load->options);
    bool spells_folder = false;
    load->was_read = nn_graph_check(
        graph,
        nn_path_is_yaml(load->path)
            ? nn_model_file_read(graph, &load->sources, load->path, &load->options, &spells_folder)
            : nn_onnx_load(graph, &load->sources, load->path, &load->options, load->report));
    if (load->bundle)
        load->bundle->spells_folder = spells_folder;
    if (load->was_read && load->noting == NNINFER_ERROR_MEMORY)
        nninfer_graph_out_of_memory(graph);
    else if (load->was_read && load->noting)
        nn_graph_check(
            graph, NN_FAIL(load->noting, "one of its files changed, or failed, as it was copied"));
}

static nninfer_status read_model(request *load, nninfer_model **model) {
    const char *path = load->path;
    if (!nn_path_is_yaml(path) && !nn_path_is(path, ".onnx"))
        return NN_FAIL(NNINFER_ERROR_MODEL, "%s: a model is a .yaml, .yml, .onnx or .nnb file%s",
                       path, advice_for(path));
    char name[256];
    nn_format(name, sizeof name, "%.*s", (int)(nn_path_extension(path) - nn_path_name(path)),
              nn_path_name(path));
    nninfer_status status = nninfer_model_build(name, build, load, &load->options, model);
    if (status && load->was_read)
        nn_error_context("%s", path);
    return status;
}

static nninfer_status read_any(request *load, nninfer_model **model) {
    const char *path = load->path;
    NN_TRY(nn_check_model_options(&load->options));
    if (!nn_path_is(path, ".nnb")) {
        if (load->options.keep_files)
            NN_TRY(nn_bundle_create(&load->options, &load->bundle));
        return read_model(load, model);
    }
    if (!on_file(&(nninfer_event){NNINFER_EVENT_LOAD, .name = path}, load))
        return NNINFER_CANCELLED;
    NN_TRY(nn_bundle_open(path, &load->sources, &load->options, &load->bundle));
    load->path = load->bundle->files->name;
    nninfer_status status = read_model(load, model);
    if (status)
        nn_error_context("%s", path);
    return status == NNINFER_ERROR_ARGUMENT ? NNINFER_ERROR_MODEL : status;
}

nninfer_status nn_load(const char *path, const nninfer_model_options *options, json_t **report,
                       nninfer_model **model) {
    *model = NULL;
    request load = {.path = path, .report = report};
    NN_TRY(nn_read_options(&load.options, sizeof load.options, options));
    load.options.size = sizeof load.options;
    load.sources = (nn_files){load.options.files, load.options.file_count};
    load.from_disk = !load.options.file_count;
    load.listener = (nn_listener){load.options.listener, load.options.user};
    nninfer_status status = read_any(&load, model);
    nn_names_free(&load.seen);
    if (status) {
        nn_arena_free(&load.arena);
        nn_bundle_free(load.bundle);
        return status;
    }
    (*model)->file_names = load.arena;
    (*model)->files = load.files;
    (*model)->file_count = load.file_count;
    (*model)->bundle = load.bundle;
    return NNINFER_OK;
}

nninfer_status nninfer_model_load(const char *path, const nninfer_model_options *options,
                                  nninfer_model **model) {
    if (!path || !model)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "nninfer_model_load was given NULL");
    return nn_load(path, options, NULL, model);
}
