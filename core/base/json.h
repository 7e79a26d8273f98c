/* Building and writing JSON, so that one check at the end finds a failed allocation.
 */
#ifndef NN_BASE_JSON_H
#define NN_BASE_JSON_H

#include "nninfer/nninfer.h"

#include <jansson.h>

/* Appends `item`, which it takes over. If memory has run out, `*array` becomes NULL, which makes
 * whatever is built from it NULL too. */
void nn_json_append(json_t **array, json_t *item);

/* Likewise, for a member of an object. */
void nn_json_set(json_t **object, const char *key, json_t *item);

/* Takes over `value`, which may be such a NULL, and gives text to free. */
nninfer_status nn_json_dump(json_t *value, size_t flags, char **text);

#endif
