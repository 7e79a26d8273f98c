/* A YAML document as a tree that knows its lines, with aliases and merge keys resolved. */
#ifndef NN_IMPORT_YAML_DOCUMENT_H
#define NN_IMPORT_YAML_DOCUMENT_H

#include "core/base/arena.h"
#include "core/base/file.h"

typedef enum { NN_YAML_SCALAR, NN_YAML_LIST, NN_YAML_MAPPING } nn_yaml_kind;

typedef struct nn_yaml {
    nn_yaml_kind kind;
    bool plain; /* a scalar with no quotes, which may be a number, a bool or null */
    size_t line;
    const char *text;             /* "" unless it is a scalar */
    const struct nn_yaml **keys;  /* of a mapping: distinct scalars */
    const struct nn_yaml **items; /* a list's items, or a mapping's values */
    size_t count;
    size_t weight; /* values in the tree, with aliases expanded */
} nn_yaml;

/* The tree lives in `arena`. On failure, `line` says where. */
nninfer_status nn_yaml_parse(nn_bytes text, nn_arena *arena, const nn_yaml **root, size_t *line);

/* NULL if the key is missing, or the node is no mapping. */
const nn_yaml *nn_yaml_get(const nn_yaml *mapping, const char *key);

/* scalar.c: each is true if the node is of that kind. A missing node is null. */
bool nn_yaml_is_null(const nn_yaml *node);
bool nn_yaml_bool(const nn_yaml *node, bool *value);
bool nn_yaml_real(const nn_yaml *node, double *value);
bool nn_yaml_integer(const nn_yaml *node, int64_t *value);

/* The value of `key`; NULL if it is missing or null. */
const nn_yaml *nn_optional(const nn_yaml *mapping, const char *key);

#endif
