/* A table from names to pointers, so that loading takes time in step with a model's size. */
#ifndef NN_IMPORT_NAMES_H
#define NN_IMPORT_NAMES_H

#include "core/base/text.h"

/* Start from {0}. */
typedef struct {
    struct json_t *table;
} nn_names;

/* Replaces any earlier entry. `item` is not NULL. */
nninfer_status nn_names_put(nn_names *names, const char *name, const void *item);

/* NULL if the name is not there. */
const void *nn_names_get(const nn_names *names, const char *name);

void nn_names_suggest(const nn_names *names, nn_suggestion *suggestion);
void nn_names_free(nn_names *names);

#endif
