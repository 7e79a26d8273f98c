/* A model outlives its files, which a training job may rewrite, so it owns its constants. They are
 * read in blocks, and each block's pages are given back, so no weight is in memory twice. */
#include "core/import/weights/stored.h"

#include "core/base/error.h"
#include "core/ir/constant.h"

#include "core/os/memory.h"
#include <stdlib.h>
#include <string.h>

enum { BLOCK_ELEMENTS = 1 << 20 };

/* Reals of any width are float32 to a model file, so that no output's type depends on them. */
static nninfer_type nearest_type(const nninfer_array *array, nn_integers integers) {
    for (nninfer_type type = 0; (size_t)type < NN_TYPE_COUNT; type++)
        if (nn_types[type].kind == array->kind && nn_types[type].size == array->item_bytes &&
            !nn_is_real(type))
            return integers == NN_INTEGERS_AS_STORED ? type : nn_types[type].computed;
    return NNINFER_FLOAT32;
}

nninfer_status nn_stored_add(nninfer_graph *graph, const char *name, const nninfer_array *array,
                             const unsigned char *data, bool mapped, nn_integers integers,
                             const nninfer_value **value) {
    nninfer_type type = nearest_type(array, integers);
    void *elements = NULL;
    *value = nninfer_add_blank(graph, type, &array->shape, &elements);
    if (!*value)
        return graph->status;
    bool narrow = nn_is_kept_narrow(array, type) && !array->fortran_order;
    unsigned char *stored = narrow ? malloc((size_t)(*value)->count * array->item_bytes) : NULL;
    if (narrow && !stored)
        return NN_OUT_OF_MEMORY();
    nn_constant_name(graph, *value, name, array, stored);
    NN_TRY(graph->status);
    for (int64_t first = 0; first < (*value)->count; first += BLOCK_ELEMENTS) {
        size_t count = (size_t)nninfer_min(BLOCK_ELEMENTS, (*value)->count - first);
        if (nninfer_array_read(array, data, (size_t)first, count, type,
                               (char *)elements + first * nninfer_type_size(type)))
            return NNINFER_ERROR_MODEL;
        if (stored)
            memcpy(stored + first * array->item_bytes, data + first * array->item_bytes,
                   count * array->item_bytes);
        if (mapped && (count == BLOCK_ELEMENTS || first))
            nn_release_pages(data + first * array->item_bytes, count * array->item_bytes);
    }
    return NNINFER_OK;
}

static nninfer_status add_npy(nninfer_graph *graph, const char *name, nn_bytes file,
                              nn_integers integers, const nninfer_value **value) {
    size_t header_size = 0;
    nninfer_array array;
    if (nninfer_npy_header_size(file.data, file.size, &header_size) ||
        nninfer_npy_read_header(file.data, file.size, &array))
        return NNINFER_ERROR_MODEL;
    size_t bytes = (size_t)nninfer_shape_count(&array.shape) * array.item_bytes;
    if (file.size - header_size != bytes)
        return NN_FAIL(NNINFER_ERROR_MODEL, "has %zu bytes of data, but its shape %s needs %zu",
                       file.size - header_size, nninfer_shape_text(&array.shape).text, bytes);
    return nn_stored_add(graph, name, &array, file.data + header_size, file.mapped, integers,
                         value);
}

nninfer_status nn_stored_add_npy(nninfer_graph *graph, const char *name, const nn_files *files,
                                 const char *path, nn_integers integers,
                                 const nninfer_value **value) {
    nn_bytes file;
    NN_TRY(nn_files_open(files, path, &file));
    nninfer_status status = add_npy(graph, name, file, integers, value);
    nn_file_unmap(&file);
    if (status)
        nn_error_context("%s", path);
    return status;
}
