/* Reading, building and writing JSON, so that one check at the end finds a failed allocation. */
#ifndef NN_BASE_JSON_H
#define NN_BASE_JSON_H

#include <jansson.h>
#include <stdbool.h>

/* False if memory has run out. Text that is not JSON leaves `*value` NULL, and `error` says why.
 */
bool nn_json_parse(const void *text, size_t size, size_t flags, json_t **value,
                   json_error_t *error);

/* Appends `item`, which it takes over. If memory has run out, `*array` becomes NULL, which makes
 * whatever is built from it NULL too. */
void nn_json_append(json_t **array, json_t *item);

/* Likewise, for a member of an object. */
void nn_json_set(json_t **object, const char *key, json_t *item);

/* A string from any bytes: a file's name, say, need not be UTF-8. */
json_t *nn_json_text(const char *text);

/* Sets a member whose key and value are both such strings. */
void nn_json_set_text(json_t **object, const char *key, const char *text);

/* An array of such strings. */
json_t *nn_json_texts(const char *const *texts, size_t count);

/* Takes over `value`, which may be such a NULL. Gives text to free, or NULL if memory has run out.
 */
char *nn_json_dump(json_t *value, size_t flags);

#endif
