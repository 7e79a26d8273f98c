#include "core/base/json.h"

#include "core/base/utf8.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    const char *next;
    size_t left;
    bool out_of_memory;
} feed;

/* When an allocation fails, Jansson drops a character or blames the text, and its next number
 * clears errno. So errno is read at every byte. */
static size_t feed_byte(void *buffer, size_t room, void *user) {
    feed *text = user;
    text->out_of_memory |= errno == ENOMEM;
    if (!text->left)
        return 0;
    text->left--;
    *(char *)buffer = *text->next++;
    return 1;
}

bool nn_json_parse(const void *text, size_t size, size_t flags, json_t **value,
                   json_error_t *error) {
    feed bytes = {text, size, false};
    errno = 0;
    *value = json_load_callback(feed_byte, &bytes, flags, error);
    if (!bytes.out_of_memory && errno != ENOMEM)
        return true;
    json_decref(*value);
    *value = NULL;
    return false;
}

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

json_t *nn_json_text(const char *text) {
    char *valid = nn_utf8_repair(text);
    json_t *string = json_string(valid);
    free(valid);
    return string;
}

void nn_json_set_text(json_t **object, const char *key, const char *text) {
    char *valid = nn_utf8_repair(key);
    nn_json_set(object, valid, nn_json_text(text));
    free(valid);
}

json_t *nn_json_texts(const char *const *texts, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        nn_json_append(&list, nn_json_text(texts[i]));
    return list;
}

/* json_dumps would overlook a failed allocation within a key, and give broken JSON. */
char *nn_json_dump(json_t *value, size_t flags) {
    size_t size = json_dumpb(value, NULL, 0, flags);
    char *text = size ? calloc(size + 1, 1) : NULL;
    if (text && json_dumpb(value, text, size, flags) != size) {
        free(text);
        text = NULL;
    }
    json_decref(value);
    return text;
}
