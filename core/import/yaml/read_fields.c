/* Fields of the model file, checked for their kind. */
#include "core/import/yaml/reader.h"

#include <string.h>

size_t nn_item_count(const nn_yaml *node) {
    return !node ? 0 : node->kind == NN_YAML_LIST ? node->count : 1;
}

const nn_yaml *nn_item(const nn_yaml *node, size_t index) {
    return node->kind == NN_YAML_LIST ? node->items[index] : node;
}

void nn_report_mismatch(nn_reader *reader, const nn_yaml *node, const char *what,
                        const char *wanted) {
    reader->line = node->line;
    if (node->text[0])
        nninfer_fail(NNINFER_ERROR_MODEL, "%s must be %s, not '%.80s'", what, wanted, node->text);
    else
        nninfer_fail(NNINFER_ERROR_MODEL, "%s must be %s, not %s", what, wanted,
                     node->kind == NN_YAML_LIST      ? "a list"
                     : node->kind == NN_YAML_MAPPING ? "a mapping"
                                                     : "empty");
}

static int index_of(const char *const *names, const char *name) {
    for (int i = 0; names[i]; i++)
        if (!strcmp(names[i], name))
            return i;
    return -1;
}

static const char *nearest_of(const char *const *names, const char *name) {
    nn_suggestion suggestion = {.wanted = name};
    for (; *names; names++)
        nn_suggest(&suggestion, *names);
    return suggestion.nearest;
}

nninfer_status nn_check_keys(nn_reader *reader, const nn_yaml *mapping, const char *what,
                             const char *const *keys) {
    if (mapping->kind != NN_YAML_MAPPING)
        return NN_MISMATCH(reader, mapping, what, "a mapping of keys to values");
    for (size_t i = 0; i < mapping->count; i++) {
        const nn_yaml *key = mapping->keys[i];
        if (index_of(keys, key->text) < 0)
            return NN_FAIL_AT(reader, key, "unknown key '%s' in %s; the nearest is '%s'", key->text,
                              what, nearest_of(keys, key->text));
    }
    return NNINFER_OK;
}

nninfer_status nn_read_text(nn_reader *reader, const nn_yaml *node, const char *what,
                            const char **text) {
    *text = node->text;
    reader->line = node->line;
    return node->text[0] ? NNINFER_OK : NN_MISMATCH(reader, node, what, "a name");
}

nninfer_status nn_read_bool(nn_reader *reader, const nn_yaml *node, const char *what, bool *value) {
    return nn_yaml_bool(node, value) ? NNINFER_OK
                                     : NN_MISMATCH(reader, node, what, "true or false");
}

nninfer_status nn_read_choice(nn_reader *reader, const nn_yaml *node, const char *what,
                              const char *const *choices, int *index) {
    const char *text = NULL;
    NN_TRY(nn_read_text(reader, node, what, &text));
    *index = index_of(choices, text);
    if (*index >= 0)
        return NNINFER_OK;
    nn_text all = {0};
    for (size_t i = 0; choices[i]; i++)
        nn_text_printf(&all, "%s%s", i ? ", " : "", choices[i]);
    nninfer_status status = NN_FAIL_AT(reader, node, "unknown %s '%s'; the nearest is '%s' (of %s)",
                                       what, text, nearest_of(choices, text), nn_text_string(&all));
    nn_text_free(&all);
    return status;
}

bool nn_read_size(const nn_reader *reader, const nn_yaml *node, nninfer_size *size) {
    const nninfer_size *named = nn_names_get(&reader->sizes, node->text);
    *size = named ? *named : (nninfer_size){0};
    return named || nn_yaml_integer(node, &size->value);
}

nninfer_status nn_read_shape(nn_reader *reader, const nn_yaml *node, nninfer_shape *shape,
                             nninfer_size *sizes) {
    if (nn_item_count(node) > NNINFER_MAX_RANK)
        return NN_FAIL_AT(reader, node, "a shape has at most %d axes", NNINFER_MAX_RANK);
    *shape = (nninfer_shape){.rank = (int)nn_item_count(node)};
    for (int axis = 0; axis < shape->rank; axis++) {
        const nn_yaml *size = nn_item(node, (size_t)axis);
        nninfer_size read;
        if (!nn_read_size(reader, size, &read) || read.value < 0)
            return NN_MISMATCH(reader, size, "a size in one sample's shape",
                               "a positive whole number");
        shape->dims[axis] = sizes ? read.value : nninfer_size_fix(read);
        if (sizes)
            sizes[axis] = read;
    }
    reader->line = node->line;
    return NNINFER_OK;
}

nninfer_status nn_read_element_type(nn_reader *reader, const nn_yaml *mapping, nninfer_type *type) {
    const char *names[NN_TYPE_COUNT + 1] = {0};
    for (int i = 0; i < NN_TYPE_COUNT; i++)
        names[i] = nninfer_type_name((nninfer_type)i);
    const nn_yaml *node = nn_optional(mapping, "type");
    int index = NNINFER_FLOAT32;
    if (node)
        NN_TRY(nn_read_choice(reader, node, "element type", names, &index));
    *type = (nninfer_type)index;
    return NNINFER_OK;
}

const char *nn_reader_format(nn_reader *reader, const char *format, ...) {
    nn_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    nn_text_vprintf(&text, format, arguments);
    va_end(arguments);
    const char *result =
        nn_text_status(&text) ? NULL : nn_arena_string(&reader->arena, nn_text_string(&text));
    nn_text_free(&text);
    return result;
}
