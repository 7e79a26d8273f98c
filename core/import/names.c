#include "core/import/names.h"

#include "core/base/error.h"

#include <jansson.h>

nninfer_status nn_names_put(nn_names *names, const char *name, const void *item) {
    if (!names->table)
        names->table = json_object();
    json_t *address = json_integer((json_int_t)(intptr_t)item);
    return json_object_set_new_nocheck(names->table, name, address) ? NN_OUT_OF_MEMORY()
                                                                    : NNINFER_OK;
}

const void *nn_names_get(const nn_names *names, const char *name) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it was a pointer */
    return (const void *)(intptr_t)json_integer_value(json_object_get(names->table, name));
}

void nn_names_suggest(const nn_names *names, nn_suggestion *suggestion) {
    const char *name = NULL;
    json_t *item = NULL;
    json_object_foreach (names->table, name, item)
        nn_suggest(suggestion, name);
}

void nn_names_free(nn_names *names) {
    json_decref(names->table);
    names->table = NULL;
}
