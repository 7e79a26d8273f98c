#ifndef NN_REPORT_JSON_H
#define NN_REPORT_JSON_H

#include "core/base/error.h"
#include "core/bytes/utf8.h"

#include <jansson.h>
#include <stdlib.h>

/* Appends `item`, which it takes over. If memory has run out, `*array` becomes NULL, which makes
 * whatever is built from it NULL too. */
static inline void nn_json_append(json_t **array, json_t *item) {
    if (json_array_append_new(*array, item) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

/* Likewise, for a member of an object. */
static inline void nn_json_set(json_t **object, const char *key, json_t *item) {
    if (json_object_set_new(*object, key, item) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

/* Text from outside, such as a file's name, need not be UTF-8. */
static inline json_t *nn_json_text(const char *text) {
    char *valid = nn_utf8_repair(text);
    json_t *string = json_string(valid);
    free(valid);
    return string;
}

/* Takes over `report`. */
static inline nninfer_status nn_json_finish(json_t *report, char **text) {
    *text = report ? json_dumps(report, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) : NULL;
    json_decref(report);
    return *text ? NNINFER_OK : NN_OUT_OF_MEMORY();
}

#endif
