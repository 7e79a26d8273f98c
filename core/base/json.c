#include "core/base/json.h"

#include "core/base/error.h"
#include "core/base/text.h"

void nn_json_append(json_t **array, json_t *item) {
    if (json_array_append_new(*array, item) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

void nn_json_set(json_t **object, const char *key, json_t *item) {
    if (json_object_set_new(*object, key, item) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

static int collect(const char *piece, size_t size, void *text) {
    nn_text_printf(text, "%.*s", (int)size, piece);
    return 0;
}

/* json_dumps would overlook a failed allocation within a key, and give broken JSON. */
nninfer_status nn_json_dump(json_t *value, size_t flags, char **text) {
    nn_text whole = {0};
    bool dumped = value && json_dump_callback(value, collect, &whole, flags) == 0 && !whole.failed;
    json_decref(value);
    if (!dumped)
        nn_text_free(&whole);
    *text = whole.data;
    return dumped ? NNINFER_OK : NN_OUT_OF_MEMORY();
}
