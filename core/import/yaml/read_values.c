/* The values that a model file names or spells out. */
#include "core/base/path.h"
#include "core/import/weights/stored.h"
#include "core/import/yaml/reader.h"
#include "core/ir/constant.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_WEIGHTS_FILES = 1024 };

/* Resolves a path against the model file's folder, and announces the file. */
static nninfer_status locate(nn_reader *reader, const char *name, const char **path) {
    int folder = nn_path_folder_length(reader->path);
    bool absolute = nn_path_root(name) > 0;
    reader->document->spells_folder |= absolute && !strncmp(name, reader->path, (size_t)folder);
    *path = nn_reader_format(reader, "%.*s%s", absolute ? 0 : folder, reader->path, name);
    if (!*path)
        return NNINFER_ERROR_MEMORY;
    return nn_notify(&reader->listener, (nninfer_event){.kind = NNINFER_EVENT_LOAD, .name = *path});
}

nninfer_status nn_open_weights(nn_reader *reader, const nn_yaml *paths) {
    nn_header_tally tally = {0};
    if (nn_item_count(paths) > MAX_WEIGHTS_FILES)
        return NN_FAIL_AT(reader, paths, "a model has at most %d files of weights",
                          MAX_WEIGHTS_FILES);
    reader->weights = NN_NEW(&reader->arena, nn_safetensors, nn_item_count(paths));
    if (!reader->weights)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < nn_item_count(paths); i++) {
        const char *name = NULL, *path = NULL;
        NN_TRY(nn_read_text(reader, nn_item(paths, i), "weights", &name));
        NN_TRY(locate(reader, name, &path));
        NN_TRY(nn_safetensors_open(reader->document->files, path, &tally,
                                   &reader->weights[reader->weights_count++]));
    }
    return NNINFER_OK;
}

nninfer_status nn_define(nn_reader *reader, const nn_yaml *name, const nninfer_value *value) {
    if (nn_names_get(&reader->values, name->text))
        return NN_FAIL_AT(reader, name,
                          "the name '%s' is taken by an earlier layer, input or constant",
                          name->text);
    reader->names =
        nn_arena_grow(&reader->arena, reader->names, reader->name_count, sizeof *reader->names);
    if (!reader->names)
        return NNINFER_ERROR_MEMORY;
    reader->names[reader->name_count++] = name->text;
    return nn_names_put(&reader->values, name->text, value);
}

static const nninfer_value HIDDEN;

nninfer_status nn_hide_names(nn_reader *reader, size_t kept) {
    for (size_t i = kept; i < reader->name_count; i++)
        NN_TRY(nn_names_put(&reader->values, reader->names[i], &HIDDEN));
    return NNINFER_OK;
}

/* Where tensors from files go: an open model keeps them for all its graphs. */
static nninfer_graph *home_of_tensors(const nn_reader *reader) {
    return reader->symbols ? &reader->document->tensors : reader->graph;
}

static nninfer_status name_tensor(nn_reader *reader, const char *name,
                                  const nninfer_value **value) {
    if (reader->symbols) {
        NN_TRY(nn_names_put(&reader->document->stored, name, *value));
        reader->graph->budget.weight_bytes += (double)nn_value_bytes(*value);
        *value = nn_graph_import(reader->graph, *value);
        NN_TRY(reader->graph->status);
    }
    return nn_names_put(&reader->tensors, name, *value);
}

nninfer_status nn_find_value(nn_reader *reader, const char *name, const nninfer_value **value) {
    *value = nn_names_get(&reader->values, name);
    if (*value == &HIDDEN)
        return NN_FAIL(NNINFER_ERROR_MODEL, "'%s' is inside a loop: list it under `gives`", name);
    if (!*value)
        *value = nn_names_get(&reader->tensors, name);
    if (*value)
        return NNINFER_OK;
    *value = nn_names_get(&reader->document->stored, name);
    if (*value)
        return name_tensor(reader, name, value);
    nn_safetensors *home = NULL;
    for (size_t i = 0; i < reader->weights_count; i++) {
        if (!nn_safetensors_has(&reader->weights[i], name))
            continue;
        if (home)
            return NN_FAIL(NNINFER_ERROR_MODEL, "both %s and %s hold a tensor '%s'", home->path,
                           reader->weights[i].path, name);
        home = &reader->weights[i];
    }
    if (!home)
        return NNINFER_OK;
    NN_TRY(nn_safetensors_add(home, name, home_of_tensors(reader), reader->integers, value));
    return name_tensor(reader, name, value);
}

static void suggest_tensors(const nn_reader *reader, nn_suggestion *suggestion) {
    for (size_t i = 0; i < reader->weights_count; i++)
        nn_safetensors_suggest(&reader->weights[i], suggestion);
}

const char *nn_nearest_tensor(const nn_reader *reader, const char *name) {
    nn_suggestion suggestion = {.wanted = name};
    suggest_tensors(reader, &suggestion);
    return suggestion.nearest;
}

static nninfer_status read_named(nn_reader *reader, const nn_yaml *node,
                                 const nninfer_value **value) {
    NN_TRY(nn_find_value(reader, node->text, value));
    if (*value)
        return NNINFER_OK;
    if (nn_path_is(node->text, ".npy")) {
        const char *path = NULL;
        NN_TRY(locate(reader, node->text, &path));
        NN_TRY(nn_stored_add_npy(home_of_tensors(reader), node->text, reader->document->files, path,
                                 reader->integers, value));
        return name_tensor(reader, node->text, value);
    }
    if (nn_path_is(node->text, ".npz") || nn_path_is(node->text, ".pt") ||
        nn_path_is(node->text, ".safetensors"))
        return NN_FAIL_AT(reader, node,
                          "'%s' is no .npy file; for several arrays, list a safetensors file under "
                          "`weights`, and name its tensor here",
                          node->text);
    nn_suggestion suggestion = {.wanted = node->text};
    nn_names_suggest(&reader->values, &suggestion);
    suggest_tensors(reader, &suggestion);
    return NN_FAIL_AT(reader, node,
                      "'%s' is no input, constant, tensor or earlier layer; the nearest is '%s'",
                      node->text, suggestion.nearest ? suggestion.nearest : "");
}

/* ---- Inline arrays ---- */

typedef struct {
    nninfer_type type;
    nninfer_shape shape; /* as the lists nest */
    void *data;
    int64_t filled;
} inline_array;

static nninfer_status read_element(nn_reader *reader, const nn_yaml *node, inline_array *array) {
    int64_t index = array->filled++, integer = 0;
    double real = 0;
    bool truth = false;
    if (nn_is_real(array->type)) {
        bool is_number = nn_yaml_real(node, &real);
        nninfer_set_real(array->type, array->data, index, real);
        if (is_number && (!isinf(nninfer_get_real(array->type, array->data, index)) || isinf(real)))
            return NNINFER_OK;
        const char *wanted =
            nn_reader_format(reader, "a number that %s can hold", nninfer_type_name(array->type));
        return wanted ? NN_MISMATCH(reader, node, "an element", wanted) : NNINFER_ERROR_MEMORY;
    }
    bool valid = nn_yaml_integer(node, &integer) && (integer >= 0 || array->type != NNINFER_UINT64);
    if (array->type == NNINFER_BOOL && nn_yaml_bool(node, &truth)) {
        valid = true;
        integer = truth;
    }
    nninfer_set_integer(array->type, array->data, index, integer);
    if (!valid || nninfer_get_integer(array->type, array->data, index) != integer)
        return NN_MISMATCH(reader, node, "an element", nninfer_type_name(array->type));
    return NNINFER_OK;
}

static nninfer_status read_elements(nn_reader *reader, const nn_yaml *node, int axis,
                                    inline_array *array) {
    if (axis == array->shape.rank)
        return read_element(reader, node, array);
    if (node->kind != NN_YAML_LIST)
        return NN_MISMATCH(reader, node, "this item", "a list, like the first");
    if ((int64_t)node->count != array->shape.dims[axis])
        return NN_FAIL_AT(reader, node, "this list has %zu items, but the first has %" PRId64,
                          node->count, array->shape.dims[axis]);
    for (size_t i = 0; i < node->count; i++)
        NN_TRY(read_elements(reader, node->items[i], axis + 1, array));
    return NNINFER_OK;
}

/* `shape` is NULL, or a shape to use in place of the one in which the lists nest. */
static nninfer_status read_inline(nn_reader *reader, const nn_yaml *node, nninfer_type type,
                                  const nninfer_shape *shape, const nninfer_value **value) {
    inline_array array = {.type = type};
    for (const nn_yaml *list = node; list && list->kind == NN_YAML_LIST;
         list = list->count ? list->items[0] : NULL) {
        if (array.shape.rank == NNINFER_MAX_RANK)
            return NN_FAIL_AT(reader, node, "an array has at most %d axes", NNINFER_MAX_RANK);
        array.shape.dims[array.shape.rank++] = (int64_t)list->count;
    }
    if (shape && nninfer_shape_count(shape) != nninfer_shape_count(&array.shape))
        return NN_FAIL_AT(reader, node, "%" PRId64 " values do not fill the shape %s",
                          nninfer_shape_count(&array.shape), nninfer_shape_text(shape).text);
    *value = nninfer_add_blank(reader->graph, type, shape ? shape : &array.shape, &array.data);
    return *value ? read_elements(reader, node, 0, &array) : reader->graph->status;
}

static nninfer_status read_typed(nn_reader *reader, const nn_yaml *node,
                                 const nninfer_value **value) {
    NN_TRY(nn_check_keys(reader, node, "an array",
                         (const char *const[]){"type", "shape", "values", NULL}));
    const nn_yaml *values = nn_optional(node, "values"), *sizes = nn_optional(node, "shape");
    if (!values)
        return NN_FAIL_AT(reader, node, "an array needs `values`");
    nninfer_type type = NNINFER_FLOAT32;
    nninfer_shape shape = {0};
    NN_TRY(nn_read_element_type(reader, node, &type));
    if (sizes)
        NN_TRY(nn_read_shape(reader, sizes, &shape, NULL));
    return read_inline(reader, values, type, sizes ? &shape : NULL, value);
}

nninfer_status nn_read_value(nn_reader *reader, const nn_yaml *node, const nninfer_value **value) {
    double number = 0;
    reader->line = node->line;
    if (node->kind == NN_YAML_MAPPING)
        return read_typed(reader, node, value);
    if (node->kind == NN_YAML_LIST || (node->plain && nn_yaml_real(node, &number)))
        return read_inline(reader, node, NNINFER_FLOAT32, NULL, value);
    if (nn_yaml_is_null(node))
        return NN_MISMATCH(reader, node, "a value", "a name, a .npy path, a number or a list");
    return read_named(reader, node, value);
}

nninfer_status nn_read_source(nn_reader *reader, const nn_yaml *node, const nninfer_value **value) {
    return nn_names_get(&reader->values, node->text) ? nn_find_value(reader, node->text, value)
                                                     : nn_read_value(reader, node, value);
}
