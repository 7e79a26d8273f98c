/* Sizes that a model file names, as in `input: [length, 64]`. */
#include "core/import/yaml/reader.h"

#include <string.h>

typedef struct {
    nninfer_size size; /* first, for nn_read_size */
    bool open;
} named_size;

static bool is_name(const nn_yaml *node) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    return node->text[0] && strchr(letters, node->text[0]) && !nn_yaml_is_null(node);
}

/* NULL unless the input's shape is a list. */
static const nn_yaml *shape_of(const nn_yaml *entry) {
    const nn_yaml *shape = entry->kind == NN_YAML_MAPPING ? nn_optional(entry, "shape") : entry;
    return shape && shape->kind == NN_YAML_LIST && shape->count <= NNINFER_MAX_RANK ? shape : NULL;
}

static nninfer_status bind(nn_reader *reader, const nn_yaml *name, named_size size) {
    if (!strcmp(name->text, "batch") || !strcmp(name->text, "None"))
        return NN_FAIL_AT(reader, name, "a shape is that of one sample: leave out '%s'",
                          name->text);
    if (nn_names_get(&reader->sizes, name->text))
        return NNINFER_OK;
    if (!reader->graph->algebra)
        nn_graph_open_sizes(reader->graph, 0);
    if (size.open)
        size.size = nn_graph_symbol(reader->graph, size.size.value);
    const named_size *kept = nn_arena_copy(&reader->arena, &size, 1, sizeof size);
    return kept ? nn_names_put(&reader->sizes, name->text, kept) : NNINFER_ERROR_MEMORY;
}

/* A hint may have a batch axis before the row's. */
static nninfer_status bind_given(nn_reader *reader, const nn_yaml *inputs, size_t input) {
    const nn_yaml *shape = shape_of(inputs->items[input]);
    const nninfer_shape *given =
        reader->shapes ? &reader->shapes[input]
                       : nn_hint_for(reader->options, inputs->keys[input]->text, !input);
    if (!shape || !given || (size_t)given->rank < shape->count)
        return NNINFER_OK;
    const int64_t *dims = given->dims + given->rank - shape->count;
    bool open = reader->shapes || reader->options->keep_sizes_open;
    for (size_t axis = 0; axis < shape->count; axis++)
        if (is_name(shape->items[axis]))
            NN_TRY(bind(reader, shape->items[axis], (named_size){{dims[axis]}, open}));
    return NNINFER_OK;
}

static nninfer_status bind_rest(nn_reader *reader, const nn_yaml *inputs, size_t input) {
    const nn_yaml *shape = shape_of(inputs->items[input]);
    for (size_t axis = 0; shape && axis < shape->count; axis++) {
        const nn_yaml *name = shape->items[axis];
        if (!is_name(name))
            continue;
        NN_TRY(bind(reader, name, (named_size){{reader->guess}, true}));
        if (!((const named_size *)nn_names_get(&reader->sizes, name->text))->open)
            continue;
        if (!reader->symbols)
            reader->symbols = nn_graph_alloc(reader->graph, inputs->count, sizeof *reader->symbols);
        if (!reader->symbols)
            return reader->graph->status;
        reader->symbols[input].of[axis] = name->text;
    }
    return NNINFER_OK;
}

nninfer_status nn_bind_sizes(nn_reader *reader, const nn_yaml *inputs) {
    for (size_t i = 0; i < inputs->count; i++)
        NN_TRY(bind_given(reader, inputs, i));
    for (size_t i = 0; i < inputs->count; i++)
        NN_TRY(bind_rest(reader, inputs, i));
    return NNINFER_OK;
}
