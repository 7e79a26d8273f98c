/* A model outlives its files, which a training job may rewrite, so it owns its constants. They are
 * read in place, or converted in blocks, so no weight is in memory twice. */
#include "core/import/weights/stored.h"

#include "core/base/error.h"
#include "core/base/sniff.h"
#include "core/ir/constant.h"

#include <stdlib.h>

enum { BLOCK_ELEMENTS = 1 << 16 };

/* Reals of any width are float32 to a model file, so that no output's type depends on them. */
static nninfer_type nearest_type(const nninfer_array *array, nn_integers integers) {
    for (nninfer_type type = 0; (size_t)type < NN_TYPE_COUNT; type++)
        if (nn_types[type].kind == array->kind && nn_types[type].size == array->item_bytes &&
            !nn_is_real(type))
            return integers == NN_INTEGERS_AS_STORED ? type : nn_types[type].computed;
    return NNINFER_FLOAT32;
}

/* In Fortran order a block's elements are from all over the file. */
static nninfer_status convert(const nninfer_array *array, const nn_file *data, nninfer_type type,
                              size_t count, char *elements) {
    size_t block = array->fortran_order ? count : BLOCK_ELEMENTS;
    for (size_t first = 0; first < count; first += block) {
        size_t size = count - first < block ? count - first : block;
        nn_file part = nn_file_part(data, first * array->item_bytes, size * array->item_bytes);
        nn_bytes bytes;
        NN_TRY(nn_file_view(&part, SIZE_MAX, &bytes));
        bool fits = !nninfer_array_read(array, bytes.data, 0, size, type,
                                        elements + first * nninfer_type_size(type));
        nn_bytes_free(&bytes);
        if (!fits)
            return NNINFER_ERROR_MODEL;
    }
    return NNINFER_OK;
}

nninfer_status nn_stored_add(nninfer_graph *graph, const char *name, const nninfer_array *array,
                             const nn_file *data, nn_integers integers,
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
    if (stored)
        NN_TRY(nn_file_read(data, 0, stored, data->size));
    return nninfer_array_is_native(array, type)
               ? nn_file_read(data, 0, elements, data->size)
               : convert(array, stored ? &(nn_file){data->size, stored} : data, type,
                         (size_t)(*value)->count, elements);
}

static nninfer_status read_npy_header(const nn_file *file, size_t *size, nninfer_array *array) {
    nn_bytes head;
    NN_TRY(nn_file_view(file, NN_SNIFFED_BYTES, &head));
    nninfer_status status = nninfer_npy_header_size(head.data, head.size, size);
    nn_bytes_free(&head);
    if (status)
        return NNINFER_ERROR_MODEL;
    NN_TRY(nn_file_view(file, *size, &head));
    status = nninfer_npy_read_header(head.data, head.size, array);
    nn_bytes_free(&head);
    return status ? NNINFER_ERROR_MODEL : NNINFER_OK;
}

static nninfer_status add_npy(nninfer_graph *graph, const char *name, const nn_file *file,
                              nn_integers integers, const nninfer_value **value) {
    size_t header_size = 0;
    nninfer_array array;
    NN_TRY(read_npy_header(file, &header_size, &array));
    size_t bytes = (size_t)nninfer_shape_count(&array.shape) * array.item_bytes;
    nn_file data = nn_file_part(file, header_size, file->size - header_size);
    if (data.size != bytes)
        return NN_FAIL(NNINFER_ERROR_MODEL, "has %zu bytes of data, but its shape %s needs %zu",
                       data.size, nninfer_shape_text(&array.shape).text, bytes);
    return nn_stored_add(graph, name, &array, &data, integers, value);
}

nninfer_status nn_stored_add_npy(nninfer_graph *graph, const char *name, const nn_files *files,
                                 const char *path, nn_integers integers,
                                 const nninfer_value **value) {
    nn_file file;
    NN_TRY(nn_file_open(files, path, &file));
    nninfer_status status = add_npy(graph, name, &file, integers, value);
    nn_file_close(&file);
    if (status)
        nn_error_context("%s", path);
    return status;
}
