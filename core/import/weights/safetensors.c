#include "core/import/weights/safetensors.h"

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/sniff.h"
#include "core/import/weights/stored.h"
#include "core/ir/constant.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH_BYTES = 8, MAX_HEADER_BYTES = 100000000, MAX_HEADER_VALUES = 1 << 21 };

static const struct {
    const char *name;
    nninfer_number_kind kind;
    size_t bytes;
} dtypes[] = {
    {"F32", NNINFER_NUMBER_FLOAT, 4},    {"F16", NNINFER_NUMBER_FLOAT, 2},
    {"BF16", NNINFER_NUMBER_BFLOAT, 2},  {"F64", NNINFER_NUMBER_FLOAT, 8},
    {"I8", NNINFER_NUMBER_SIGNED, 1},    {"I16", NNINFER_NUMBER_SIGNED, 2},
    {"I32", NNINFER_NUMBER_SIGNED, 4},   {"I64", NNINFER_NUMBER_SIGNED, 8},
    {"U8", NNINFER_NUMBER_UNSIGNED, 1},  {"U16", NNINFER_NUMBER_UNSIGNED, 2},
    {"U32", NNINFER_NUMBER_UNSIGNED, 4}, {"U64", NNINFER_NUMBER_UNSIGNED, 8},
    {"BOOL", NNINFER_NUMBER_BOOL, 1},
};

enum { DTYPE_COUNT = sizeof dtypes / sizeof dtypes[0] };

/* ---- Reading ---- */

static nninfer_status not_safetensors(nn_bytes bytes) {
    const char *kind = nn_sniff_format(bytes.data, bytes.size);
    if (bytes.size > LENGTH_BYTES && bytes.data[LENGTH_BYTES] == '{' && !bytes.data[4])
        return NN_FAIL(NNINFER_ERROR_MODEL, "is cut short within its header");
    if (!kind)
        kind = bytes.size == 0 ? "empty" : "not a safetensors file";
    return NN_FAIL(NNINFER_ERROR_MODEL,
                   "is %s; `weights` takes what safetensors' save_file writes, and a layer's "
                   "own key a .npy file",
                   kind);
}

static nninfer_status read_length(const nn_file *file, uint64_t *length) {
    nn_bytes head;
    NN_TRY(nn_file_view(file, NN_SNIFFED_BYTES, &head));
    if (head.size >= LENGTH_BYTES)
        memcpy(length, head.data, LENGTH_BYTES);
    bool sound = head.size >= LENGTH_BYTES && *length <= file->size - LENGTH_BYTES;
    nninfer_status status = sound ? NNINFER_OK : not_safetensors(head);
    nn_bytes_free(&head);
    return status;
}

static nninfer_status check_tally(const nn_header_tally *tally) {
    return tally->bytes > MAX_HEADER_BYTES || tally->values > MAX_HEADER_VALUES
               ? NN_FAIL(NNINFER_ERROR_MODEL,
                         "the headers of the weights exceed %d MB or %d values",
                         MAX_HEADER_BYTES / 1000000, MAX_HEADER_VALUES)
               : NNINFER_OK;
}

/* A parsed value takes a hundred times the bytes that it may take in the file. */
static nninfer_status parse_header(nn_bytes text, nn_header_tally *tally, json_t **header) {
    for (size_t i = 0; i < text.size; i++)
        tally->values += text.data[i] == ',' || text.data[i] == '[' || text.data[i] == '{';
    NN_TRY(check_tally(tally));
    json_error_t error;
    if (!nn_json_parse(text.data, text.size, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, header,
                       &error))
        return NN_OUT_OF_MEMORY();
    if (!json_is_object(*header))
        return NN_FAIL(NNINFER_ERROR_MODEL, "has a damaged header: %s",
                       *header ? "it is not a JSON object" : error.text);
    json_object_del(*header, NN_SAFETENSORS_METADATA);
    return NNINFER_OK;
}

typedef struct {
    json_int_t begin, end;
    const char *name;
} extent;

static int earliest_first(const void *a, const void *b) {
    json_int_t x = ((const extent *)a)->begin, y = ((const extent *)b)->begin;
    return (x > y) - (x < y);
}

/* The format forbids it, and a small file could otherwise fill any memory. */
static nninfer_status refuse_overlap(const nn_safetensors *file) {
    extent *extents = calloc(json_object_size(file->header) + 1, sizeof *extents);
    if (!extents)
        return NN_OUT_OF_MEMORY();
    size_t count = 0;
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (file->header, name, entry) {
        const json_t *offsets = json_object_get(entry, "data_offsets");
        extents[count] = (extent){json_integer_value(json_array_get(offsets, 0)),
                                  json_integer_value(json_array_get(offsets, 1)), name};
        count += extents[count].begin < extents[count].end;
    }
    qsort(extents, count, sizeof *extents, earliest_first);
    nninfer_status status = NNINFER_OK;
    for (size_t i = 1; i < count && !status; i++)
        if (extents[i].begin < extents[i - 1].end)
            status = NN_FAIL(NNINFER_ERROR_MODEL, "the tensors '%s' and '%s' overlap",
                             extents[i - 1].name, extents[i].name);
    free(extents);
    return status;
}

static nninfer_status read_header(nn_safetensors *file, nn_header_tally *tally) {
    uint64_t length = 0;
    NN_TRY(read_length(&file->file, &length));
    tally->bytes += length;
    NN_TRY(check_tally(tally));
    nn_file header = nn_file_part(&file->file, LENGTH_BYTES, length);
    file->data =
        nn_file_part(&file->file, LENGTH_BYTES + length, file->file.size - LENGTH_BYTES - length);
    nn_bytes text;
    NN_TRY(nn_file_view(&header, SIZE_MAX, &text));
    nninfer_status status = parse_header(text, tally, &file->header);
    nn_bytes_free(&text);
    return status ? status : refuse_overlap(file);
}

nninfer_status nn_safetensors_open(const nn_files *files, const char *path, nn_header_tally *tally,
                                   nn_safetensors *file) {
    *file = (nn_safetensors){.path = path};
    NN_TRY(nn_file_open(files, path, &file->file));
    nninfer_status status = read_header(file, tally);
    if (status)
        nn_error_context("%s", path);
    return status;
}

void nn_safetensors_close(nn_safetensors *file) {
    json_decref(file->header);
    nn_file_close(&file->file);
    *file = (nn_safetensors){0};
}

bool nn_safetensors_has(const nn_safetensors *file, const char *name) {
    return json_object_get(file->header, name) != NULL;
}

void nn_safetensors_suggest(const nn_safetensors *file, nn_suggestion *suggestion) {
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (file->header, name, entry)
        nn_suggest(suggestion, name);
}

const char *nn_safetensors_next(const nn_safetensors *file, const char *name) {
    return json_object_iter_key(
        name ? json_object_iter_next(file->header, json_object_key_to_iter(name))
             : json_object_iter(file->header));
}

static nninfer_status describe(const char *dtype, const json_t *sizes, nninfer_array *array) {
    size_t i = 0;
    while (i < DTYPE_COUNT && strcmp(dtypes[i].name, dtype) != 0)
        i++;
    if (i == DTYPE_COUNT)
        return NN_FAIL(NNINFER_ERROR_MODEL, "the type %s is not supported", dtype);
    if (!json_is_array(sizes) || json_array_size(sizes) > NNINFER_MAX_RANK)
        return NN_FAIL(NNINFER_ERROR_MODEL, "its shape is no list of at most %d sizes",
                       NNINFER_MAX_RANK);
    *array = (nninfer_array){.kind = dtypes[i].kind, .item_bytes = dtypes[i].bytes};
    const json_t *size = NULL;
    json_array_foreach (sizes, i, size)
        array->shape.dims[array->shape.rank++] =
            json_is_integer(size) ? json_integer_value(size) : -1;
    return NNINFER_OK;
}

nninfer_status nn_safetensors_find(const nn_safetensors *file, const char *name,
                                   nninfer_array *array, nn_file *data) {
    json_t *entry = json_object_get(file->header, name);
    const char *dtype = NULL;
    json_t *sizes = NULL;
    json_int_t begin = 0, end = 0;
    json_error_t error;
    if (json_unpack_ex(entry, &error, 0, "{s:s, s:o, s:[II!]}", "dtype", &dtype, "shape", &sizes,
                       "data_offsets", &begin, &end))
        return json_error_code(&error) == json_error_out_of_memory
                   ? NN_OUT_OF_MEMORY()
                   : NN_FAIL(NNINFER_ERROR_MODEL, "its entry is damaged: %s", error.text);
    NN_TRY(describe(dtype, sizes, array));
    int64_t count = nninfer_shape_count(&array->shape);
    if (begin < 0 || end < begin || count < 0 || count > INT64_MAX / 8 ||
        count * (int64_t)array->item_bytes != end - begin)
        return NN_FAIL(NNINFER_ERROR_MODEL, "its offsets do not match its shape %s",
                       nninfer_shape_text(&array->shape).text);
    if ((uint64_t)end > file->data.size)
        return NN_FAIL(NNINFER_ERROR_MODEL, "the file is cut short before its end");
    *data = nn_file_part(&file->data, (size_t)begin, (size_t)(end - begin));
    return NNINFER_OK;
}

nninfer_status nn_safetensors_add(nn_safetensors *file, const char *name, nninfer_graph *graph,
                                  nn_integers integers, const nninfer_value **value) {
    nninfer_array array;
    nn_file data;
    nninfer_status status = nn_safetensors_find(file, name, &array, &data);
    if (status == NNINFER_OK)
        status = nn_stored_add(graph, name, &array, &data, integers, value);
    if (status)
        nn_error_context("%s: tensor '%s'", file->path, name);
    return status;
}

/* ---- Writing ---- */

static json_t *entry_for(const nninfer_value *value, size_t begin) {
    nninfer_array array = nninfer_array_of(value->type, &value->shape);
    size_t i = 0;
    while (i + 1 < DTYPE_COUNT &&
           (dtypes[i].kind != array.kind || dtypes[i].bytes != array.item_bytes))
        i++;
    json_t *sizes = json_array();
    for (int axis = 0; axis < value->shape.rank; axis++)
        if (json_array_append_new(sizes, json_integer(value->shape.dims[axis]))) {
            json_decref(sizes);
            return NULL;
        }
    size_t end = begin + nn_value_bytes(value);
    return json_pack("{s:s, s:o, s:[II]}", "dtype", dtypes[i].name, "shape", sizes, "data_offsets",
                     (json_int_t)begin, (json_int_t)end);
}

/* The widest types go first, which aligns every tensor. */
static nninfer_status lay_out(const nn_named_value *tensors, const void *const *elements,
                              size_t count, json_t *header, nn_bytes *pieces) {
    size_t offset = 0;
    for (size_t width = 8; width; width /= 2)
        for (size_t i = 0; i < count; i++) {
            const nninfer_value *value = tensors[i].value;
            if (nninfer_type_size(value->type) != width)
                continue;
            if (json_object_set_new(header, tensors[i].name, entry_for(value, offset)))
                return NN_OUT_OF_MEMORY();
            *pieces++ = (nn_bytes){elements[i], nn_value_bytes(value)};
            offset += nn_value_bytes(value);
        }
    return NNINFER_OK;
}

static nninfer_status write_file(nn_draft *draft, const char *path, const nn_named_value *tensors,
                                 const void *const *elements, size_t count, json_t *header,
                                 nn_arena *arena) {
    nn_bytes *pieces = NN_NEW(arena, nn_bytes, count + 1);
    if (!pieces || !header)
        return NN_OUT_OF_MEMORY();
    NN_TRY(lay_out(tensors, elements, count, header, pieces + 1));
    size_t size = json_dumpb(header, NULL, 0, JSON_COMPACT);
    uint64_t length = (uint64_t)nninfer_round_up((int64_t)size, 8);
    char *start = NN_NEW(arena, char, LENGTH_BYTES + length);
    if (!start || !size || json_dumpb(header, start + LENGTH_BYTES, size, JSON_COMPACT) != size)
        return NN_OUT_OF_MEMORY();
    memcpy(start, &length, LENGTH_BYTES);
    memset(start + LENGTH_BYTES + size, ' ', length - size);
    pieces[0] = (nn_bytes){(const unsigned char *)start, LENGTH_BYTES + length};
    return nn_draft_write(draft, path, pieces, count + 1);
}

nninfer_status nn_safetensors_write(nn_draft *draft, const char *path,
                                    const nn_named_value *tensors, size_t count) {
    nn_arena arena = {0};
    json_t *header = json_object();
    const void **elements = NN_NEW(&arena, const void *, count);
    nninfer_status status = elements ? NNINFER_OK : NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < count && !status; i++)
        status = nn_constant_read(tensors[i].value, &elements[i]);
    if (status == NNINFER_OK)
        status = write_file(draft, path, tensors, elements, count, header, &arena);
    for (size_t i = 0; elements && i < count && elements[i]; i++)
        nn_constant_done(tensors[i].value);
    json_decref(header);
    nn_arena_free(&arena);
    return status;
}
