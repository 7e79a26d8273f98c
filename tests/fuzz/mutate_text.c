#include "nninfer/layer.h"
#include "tests/fuzz/mutate.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST = 200 };

typedef struct {
    size_t start, length;
} span;

static bool is_in_word(uint8_t c) { return isalnum(c) || c == '_' || c == '-' || c == '.'; }
static bool is_in_line(uint8_t c) { return c != '\n'; }

/* The run of such characters at or after a random place. */
static span some_run(const uint8_t *text, size_t size, bool (*belongs)(uint8_t), uint64_t *seed) {
    size_t start = below(seed, size);
    while (start < size && !belongs(text[start]))
        start++;
    size_t end = start;
    while (start > 0 && belongs(text[start - 1]))
        start--;
    while (end < size && belongs(text[end]))
        end++;
    return (span){start, end - start};
}

static const nninfer_layer_type *some_type(uint64_t *seed) {
    size_t count = 0;
    while (nninfer_layer_type_at(count))
        count++;
    return nninfer_layer_type_at(below(seed, count));
}

static span some_number(const uint8_t *text, size_t size, uint64_t *seed) {
    span word = {0};
    for (int tries = 0; tries < 20; tries++) {
        word = some_run(text, size, is_in_word, seed);
        if (word.length && isdigit(text[word.start + word.length - 1]))
            break;
    }
    return word;
}

/* Writes the new text, and returns what it replaces. */
static span choose(const uint8_t *text, size_t size, char *new, uint64_t *seed) {
    size_t kind = below(seed, 8);
    if (kind < 4) {
        span number = some_number(text, size, seed);
        (void)snprintf(new, LONGEST, "%s%" PRId64, kind ? "" : "1, ", some_integer(seed));
        return number;
    }
    if (kind == 4) {
        (void)snprintf(new, LONGEST, "%s", some_type(seed)->name);
        return some_run(text, size, is_in_word, seed);
    }
    bool lines = kind == 5;
    span from = some_run(text, size, lines ? is_in_line : is_in_word, seed);
    span to = some_run(text, size, lines ? is_in_line : is_in_word, seed);
    (void)snprintf(new, LONGEST, "%.*s%s", (int)from.length, text + from.start, lines ? "\n" : "");
    return (span){to.start, lines ? 0 : to.length};
}

size_t mutate_text(uint8_t *data, size_t size, size_t room, uint64_t *seed) {
    char new[LONGEST];
    span old = choose(data, strnlen((const char *)data, size), new, seed);
    size_t length = strlen(new), end = old.start + old.length;
    if (size - old.length + length > room)
        return 0;
    memmove(data + old.start + length, data + end, size - end);
    memcpy(data + old.start, new, length); /* NOLINT(bugprone-not-null-terminated-result) */
    return size - old.length + length;
}
