/* Weights that an ONNX model keeps in a file beside it. */
#include "core/base/error.h"
#include "core/base/file.h"
#include "core/base/path.h"
#include "core/base/text.h"
#include "core/import/onnx/tensor.h"
#include "core/os/files.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Tied weights may share bytes, but a small file must not fill the memory. */
enum { MAX_READS_OF_A_BYTE = 16 };

static const char *entry(const NnOnnx__Tensor *tensor, const char *key) {
    for (size_t i = 0; i < tensor->n_external; i++)
        if (!strcmp(tensor->external[i]->key, key))
            return tensor->external[i]->value;
    return NULL;
}

static nninfer_status read_size(const NnOnnx__Tensor *tensor, const char *key, size_t *size) {
    const char *text = entry(tensor, key);
    double value = (double)*size;
    if (text &&
        !(nn_parse_real(text, &value) && value >= 0 && value < 0x1p53 && value == floor(value)))
        return NN_FAIL(NNINFER_ERROR_MODEL, "its %s, '%s', is not a number of bytes", key, text);
    *size = (size_t)value;
    return NNINFER_OK;
}

/* On Windows a colon also names a drive, or a stream that is hidden in a file. */
static bool is_spelt_outside(const char *location) {
    if (nn_path_root(location) || (NN_WINDOWS_PATHS && strchr(location, ':')))
        return true;
    for (const char *part = location; *part; part += nn_is_separator(*part)) {
        size_t length = nn_path_part_length(part);
        if (length == 2 && !strncmp(part, "..", 2))
            return true;
        part += length;
    }
    return false;
}

/* `path` is absolute, and so are the first `length` characters of `folder`, which end in '/'. */
static bool is_within(const char *path, const char *folder, int length) {
    return !strncmp(path, folder, (size_t)length);
}

/* A Hugging Face cache has ROOT/snapshots/REVISION/..., of links to ROOT/blobs/HASH. */
static bool are_cached_blobs(const char *target, const char *model, const char *folder) {
    static const char blobs[] = "/blobs/", snapshots[] = "/snapshots/";
    int length = nn_path_folder_length(model), root = length - (int)strlen(blobs);
    return root >= 0 && is_within(model + root, blobs, (int)strlen(blobs)) &&
           is_within(folder, model, root) &&
           is_within(folder + root, snapshots, (int)strlen(snapshots)) &&
           nn_path_folder_length(target) == length && is_within(target, model, length);
}

/* Where the model is a link too, its side file may lead to the very file that the model's target
 * would name, as in a build's tree of links, or to a blob of the same cache. */
static bool leads_outside(const char *path, const char *model_path, const char *location) {
    char target[NN_MAX_PATH], model[NN_MAX_PATH], given[NN_MAX_PATH], real[NN_MAX_PATH],
        folder[NN_MAX_PATH + 1];
    if (!nn_path_resolve(path, target))
        return nn_path_exists(path); /* if it is missing, opening it will say so */
    nn_format(given, sizeof given, "%.*s.", nn_path_folder_length(model_path), model_path);
    if (!nn_path_resolve(given, real) || !nn_path_resolve(model_path, model))
        return true;
    if (is_within(target, folder,
                  nn_format(folder, sizeof folder, "%s%s", real, *nn_path_name(real) ? "/" : "")))
        return false;
    while (!strncmp(location, "./", 2))
        location += 2;
    int length = nn_path_folder_length(model);
    return !(is_within(target, model, length) && !strcmp(target + length, location)) &&
           !are_cached_blobs(target, model, folder);
}

static nninfer_status check_place(const nn_onnx_origin *origin, const char *path,
                                  const char *location) {
    bool on_disk = !origin->files.count;
    if (is_spelt_outside(location) || (on_disk && leads_outside(path, origin->path, location)))
        return NN_FAIL(NNINFER_ERROR_MODEL, "its file '%s' lies outside the model's folder",
                       location);
    nn_file_info info;
    if (on_disk && nn_path_info(path, &info) && info.kind == NN_REGULAR_FILE && info.links > 1)
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "its file '%s' is a hard link, so it may be any file outside the model's "
                       "folder; put a copy in its place",
                       location);
    return NNINFER_OK;
}

/* A file is opened for each of its tensors, and all must be of one version. */
static nninfer_status allow_read(nn_onnx_origin *origin, const char *path, const nn_file *file,
                                 size_t size) {
    char identity[NN_MAX_PATH];
    if (origin->files.count || !nn_path_resolve(path, identity))
        nn_format(identity, sizeof identity, "%p %" PRIu64, (const void *)file->memory,
                  file->start);
    const nn_file_info *first = nn_names_get(&origin->side_files, identity);
    if (!first) {
        first = nn_arena_copy(&origin->arena, &file->info, 1, sizeof *first);
        NN_TRY(first ? nn_names_put(&origin->side_files, identity, first) : NNINFER_ERROR_MEMORY);
        origin->allowed_bytes += MAX_READS_OF_A_BYTE * (uint64_t)file->size;
    }
    if (!nn_same_contents(first, &file->info))
        return NN_FAIL(NNINFER_ERROR_FILE, "%s: " NN_FILE_CHANGED, path);
    if (size > origin->allowed_bytes)
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "the tensors overlap, and take more than %d times the size of their files",
                       MAX_READS_OF_A_BYTE);
    origin->allowed_bytes -= size;
    return NNINFER_OK;
}

static nninfer_status copy_range(nn_onnx_origin *origin, const char *path, const nn_file *file,
                                 size_t offset, size_t size, NnOnnx__Tensor *tensor) {
    if (offset > file->size || size > file->size - offset)
        return NN_FAIL(NNINFER_ERROR_MODEL, "%s is cut short: it has %zu bytes, and needs %zu",
                       path, file->size, offset + size);
    NN_TRY(allow_read(origin, path, file, size));
    uint8_t *copy = malloc(size + 1);
    if (!copy)
        return NN_OUT_OF_MEMORY();
    free(tensor->raw.data);
    tensor->raw = (ProtobufCBinaryData){size, copy};
    nninfer_status status = nn_file_read(file, offset, copy, size);
    tensor->is_external = status != NNINFER_OK;
    if (status)
        nn_error_context("%s", path);
    return status;
}

nninfer_status nn_onnx_read_external(NnOnnx__Tensor *tensor, nn_onnx_origin *origin, size_t size) {
    const char *location = entry(tensor, "location"), *model_path = origin->path;
    size_t offset = 0, length = size;
    char path[NN_MAX_PATH];
    if (!location || !model_path ||
        nn_format(path, sizeof path, "%.*s%s", nn_path_folder_length(model_path), model_path,
                  location) >= (int)sizeof path)
        return NN_FAIL(NNINFER_ERROR_MODEL, "it names no usable file for its data");
    NN_TRY(check_place(origin, path, location));
    NN_TRY(read_size(tensor, "offset", &offset));
    NN_TRY(read_size(tensor, "length", &length));
    if (length != size)
        return NN_FAIL(NNINFER_ERROR_MODEL, "it has %zu bytes, but its shape needs %zu", length,
                       size);
    if (!origin->announced || strcmp(origin->announced, location) != 0)
        NN_TRY(nn_notify(&origin->listener, (nninfer_event){NNINFER_EVENT_LOAD, .name = path}));
    origin->announced = location;
    nn_file file;
    NN_TRY(nn_file_open(&origin->files, path, &file));
    nninfer_status status = copy_range(origin, path, &file, offset, size, tensor);
    nn_file_close(&file);
    return status;
}
