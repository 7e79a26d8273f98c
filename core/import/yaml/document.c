#include "core/import/yaml/document.h"

#include "core/base/error.h"
#include "core/base/sniff.h"
#include "core/import/names.h"

#include <string.h>
#include <yaml.h>

enum { MAX_BYTES = 64 << 20, MAX_DEPTH = 32, MAX_VALUES = 1 << 21 };
enum { VALUE_BYTES = 64 }; /* of a long text, which counts as several values */

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    nn_bytes text;
    nn_arena *arena;
    nn_names anchors;
    size_t line, values; /* with aliases expanded */
} reader;

static nninfer_status read_node(reader *self, int depth, const nn_yaml **result);

/* Causes that cannot be seen in an editor. */
static const char *hint_for(const reader *self) {
    const yaml_char_t *next = self->parser.buffer.pointer;
    if (next && *next == '\t')
        return "; YAML is indented with spaces, not tabs";
    if (next && *next == '`')
        return "; remove the ``` around text that was copied";
    for (size_t i = 1; i < self->text.size; i++)
        if (self->text.data[i - 1] == 0xC2 && self->text.data[i] == 0xA0)
            return "; the file holds a no-break space, which YAML does not take for a space";
    return "";
}

static nninfer_status syntax_error(reader *self) {
    const yaml_parser_t *parser = &self->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        return NN_OUT_OF_MEMORY();
    if (parser->error == YAML_READER_ERROR) {
        self->line = 1;
        for (size_t i = 0; i < parser->problem_offset && i < self->text.size; i++)
            self->line += self->text.data[i] == '\n';
        return NN_FAIL(NNINFER_ERROR_MODEL, "this is not UTF-8 text (%s); save the file as UTF-8",
                       parser->problem);
    }
    self->line = parser->problem_mark.line + 1;
    const char *hint = hint_for(self);
    if (!parser->context)
        return NN_FAIL(NNINFER_ERROR_MODEL, "invalid YAML: %s%s", parser->problem, hint);
    return NN_FAIL(NNINFER_ERROR_MODEL, "invalid YAML: %s (%s, from line %zu)%s", parser->problem,
                   parser->context, parser->context_mark.line + 1, hint);
}

static nninfer_status advance(reader *self) {
    yaml_event_delete(&self->event);
    if (!yaml_parser_parse(&self->parser, &self->event))
        return syntax_error(self);
    self->line = self->event.start_mark.line + 1;
    return NNINFER_OK;
}

static nninfer_status append(reader *self, nn_yaml *parent, const nn_yaml *key,
                             const nn_yaml *item) {
    parent->items = nn_arena_grow(self->arena, parent->items, parent->count, sizeof(nn_yaml *));
    if (key)
        parent->keys = nn_arena_grow(self->arena, parent->keys, parent->count, sizeof(nn_yaml *));
    if (!parent->items || (key && !parent->keys))
        return NNINFER_ERROR_MEMORY;
    if (key)
        parent->keys[parent->count] = key;
    parent->items[parent->count++] = item;
    parent->weight += item->weight;
    return NNINFER_OK;
}

static nninfer_status read_list(reader *self, int depth, nn_yaml *list) {
    for (;;) {
        NN_TRY(advance(self));
        if (self->event.type == YAML_SEQUENCE_END_EVENT)
            return NNINFER_OK;
        const nn_yaml *item = NULL;
        NN_TRY(read_node(self, depth + 1, &item));
        NN_TRY(append(self, list, NULL, item));
    }
}

/* Keys that the mapping has already win. */
static nninfer_status merge(reader *self, nn_yaml *mapping, const nn_yaml *source, nn_names *seen) {
    self->line = source->line;
    if (source->kind != NN_YAML_MAPPING)
        return NN_FAIL(NNINFER_ERROR_MODEL, "<< merges a mapping, or a list of mappings");
    for (size_t i = 0; i < source->count; i++) {
        const nn_yaml *key = source->keys[i];
        if (nn_names_get(seen, key->text))
            continue;
        NN_TRY(nn_names_put(seen, key->text, key));
        NN_TRY(append(self, mapping, key, source->items[i]));
    }
    return NNINFER_OK;
}

static nninfer_status read_key(reader *self, int depth, nn_names *seen, const nn_yaml **key) {
    NN_TRY(read_node(self, depth + 1, key));
    if ((*key)->kind != NN_YAML_SCALAR)
        return NN_FAIL(NNINFER_ERROR_MODEL, "a key must be a name, not a list or mapping");
    const nn_yaml *twin = nn_names_get(seen, (*key)->text);
    if (twin)
        return NN_FAIL(NNINFER_ERROR_MODEL, "the key '%s' is given twice; it is also on line %zu",
                       twin->text, twin->line);
    return nn_names_put(seen, (*key)->text, *key);
}

static nninfer_status read_pairs(reader *self, int depth, nn_yaml *mapping, nn_names *seen) {
    const nn_yaml *merged = NULL;
    for (;;) {
        NN_TRY(advance(self));
        if (self->event.type == YAML_MAPPING_END_EVENT)
            break;
        const nn_yaml *key = NULL, *value = NULL;
        NN_TRY(read_key(self, depth, seen, &key));
        NN_TRY(advance(self));
        NN_TRY(read_node(self, depth + 1, &value));
        if (key->plain && !strcmp(key->text, "<<"))
            merged = value;
        else
            NN_TRY(append(self, mapping, key, value));
    }
    if (merged && merged->kind != NN_YAML_LIST)
        return merge(self, mapping, merged, seen);
    for (size_t i = 0; merged && i < merged->count; i++)
        NN_TRY(merge(self, mapping, merged->items[i], seen));
    return NNINFER_OK;
}

static nninfer_status read_mapping(reader *self, int depth, nn_yaml *mapping) {
    nn_names seen = {0};
    nninfer_status status = read_pairs(self, depth, mapping, &seen);
    nn_names_free(&seen);
    return status;
}

static nninfer_status count_values(reader *self, size_t count) {
    self->values += count;
    if (self->values > MAX_VALUES)
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "the file holds more than %d values, with aliases expanded; keep large "
                       "weights in a safetensors file",
                       MAX_VALUES);
    return NNINFER_OK;
}

/* A scalar's text follows its node. */
static nninfer_status make_node(reader *self, nn_yaml **node) {
    bool scalar = self->event.type == YAML_SCALAR_EVENT;
    const char *text = scalar ? (const char *)self->event.data.scalar.value : "";
    size_t length = strlen(text), weight = 1 + length / VALUE_BYTES;
    if (scalar && length != self->event.data.scalar.length)
        return NN_FAIL(NNINFER_ERROR_MODEL, "text cannot hold a zero byte");
    NN_TRY(count_values(self, weight));
    *node = nn_arena_alloc(self->arena, 1, sizeof **node + length + 1);
    if (!*node)
        return NNINFER_ERROR_MEMORY;
    **node = (nn_yaml){
        .line = self->line, .text = memcpy(*node + 1, text, length + 1), .weight = weight};
    return NNINFER_OK;
}

/* An anchor is known only once its node is whole, so no node can hold itself. */
static nninfer_status read_alias(reader *self, const nn_yaml **result) {
    const char *anchor = (const char *)self->event.data.alias.anchor;
    *result = nn_names_get(&self->anchors, anchor);
    if (!*result)
        return NN_FAIL(NNINFER_ERROR_MODEL, "the alias *%s follows no whole node with that anchor",
                       anchor);
    return count_values(self, (*result)->weight);
}

/* Sets the node's kind, and copies its anchor. */
static nninfer_status read_properties(reader *self, nn_yaml *node, const char **anchor) {
    static const char standard[] = "tag:yaml.org,2002:";
    const yaml_event_t *event = &self->event;
    const yaml_char_t *name = event->data.scalar.anchor, *tag = event->data.scalar.tag;
    if (event->type == YAML_SEQUENCE_START_EVENT) {
        node->kind = NN_YAML_LIST;
        name = event->data.sequence_start.anchor;
        tag = event->data.sequence_start.tag;
    } else if (event->type == YAML_MAPPING_START_EVENT) {
        node->kind = NN_YAML_MAPPING;
        name = event->data.mapping_start.anchor;
        tag = event->data.mapping_start.tag;
    } else {
        node->plain = tag ? strcmp((const char *)tag, YAML_STR_TAG) != 0
                          : event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    }
    if (tag && strncmp((const char *)tag, standard, sizeof standard - 1) != 0)
        return NN_FAIL(NNINFER_ERROR_MODEL, "the tag %s is not supported", (const char *)tag);
    *anchor = name ? nn_arena_string(self->arena, (const char *)name) : NULL;
    return name && !*anchor ? NNINFER_ERROR_MEMORY : NNINFER_OK;
}

/* Reads the node that the current event begins. */
static nninfer_status read_node(reader *self, int depth, const nn_yaml **result) {
    if (depth > MAX_DEPTH)
        return NN_FAIL(NNINFER_ERROR_MODEL, "lists and mappings nest more than %d deep", MAX_DEPTH);
    if (self->event.type == YAML_ALIAS_EVENT)
        return read_alias(self, result);
    nn_yaml *node = NULL;
    NN_TRY(make_node(self, &node));
    *result = node;
    const char *anchor = NULL;
    NN_TRY(read_properties(self, node, &anchor));
    if (node->kind != NN_YAML_SCALAR)
        NN_TRY(node->kind == NN_YAML_LIST ? read_list(self, depth, node)
                                          : read_mapping(self, depth, node));
    return anchor ? nn_names_put(&self->anchors, anchor, node) : NNINFER_OK;
}

/* Empty documents, as a stray "---" makes, do not count. */
static nninfer_status read_stream(reader *self, const nn_yaml **root) {
    do {
        NN_TRY(advance(self));
        if (self->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const nn_yaml *node = NULL;
        NN_TRY(advance(self));
        NN_TRY(read_node(self, 0, &node));
        if (nn_yaml_is_null(node))
            continue;
        self->line = node->line;
        if (*root)
            return NN_FAIL(NNINFER_ERROR_MODEL, "a second document begins; a model file holds one");
        *root = node;
    } while (self->event.type != YAML_STREAM_END_EVENT);
    if (*root)
        return NNINFER_OK;
    self->line = 0;
    return NN_FAIL(NNINFER_ERROR_MODEL, "is empty");
}

nninfer_status nn_yaml_parse(nn_bytes text, nn_arena *arena, const nn_yaml **root, size_t *line) {
    *root = NULL;
    *line = 0;
    const char *kind = nn_sniff_format(text.data, text.size);
    if (kind && text.data[0] < 0xFE) /* YAML may be UTF-16 */
        return NN_FAIL(NNINFER_ERROR_MODEL, "is %s; it is not YAML", kind);
    if (text.size > MAX_BYTES)
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "is larger than %d MiB; keep large weights in a safetensors file",
                       MAX_BYTES >> 20);
    reader self = {.text = text, .arena = arena};
    if (!yaml_parser_initialize(&self.parser))
        return NN_OUT_OF_MEMORY();
    yaml_parser_set_input_string(&self.parser, text.data, text.size);
    nninfer_status status = read_stream(&self, root);
    *line = self.line;
    yaml_event_delete(&self.event);
    yaml_parser_delete(&self.parser);
    nn_names_free(&self.anchors);
    return status;
}

const nn_yaml *nn_yaml_get(const nn_yaml *mapping, const char *key) {
    for (size_t i = 0; mapping->kind == NN_YAML_MAPPING && i < mapping->count; i++)
        if (!strcmp(mapping->keys[i]->text, key))
            return mapping->items[i];
    return NULL;
}

const nn_yaml *nn_optional(const nn_yaml *mapping, const char *key) {
    const nn_yaml *node = nn_yaml_get(mapping, key);
    return nn_yaml_is_null(node) ? NULL : node;
}
