/* What YAML's scalars mean. Both YAML 1.1's spellings and 1.2's are read. */
#include "core/base/text.h"
#include "core/import/yaml/document.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 400 };

/* `words` has a space before and after each. */
static bool is_one_of(const char *text, const char *words) {
    char word[8];
    return !strchr(text, ' ') && nn_format(word, sizeof word, " %s ", text) < (int)sizeof word &&
           strstr(words, word);
}

bool nn_yaml_is_null(const nn_yaml *node) {
    return !node ||
           (node->plain && (!node->text[0] || is_one_of(node->text, " ~ null Null NULL ")));
}

bool nn_yaml_bool(const nn_yaml *node, bool *value) {
    *value = is_one_of(node->text, " true True TRUE yes Yes YES on On ON ");
    return *value || is_one_of(node->text, " false False FALSE no No NO off Off OFF ");
}

/* Drops the underscores that group digits. */
static bool ungroup(const char *text, char digits[LONGEST_NUMBER]) {
    size_t length = 0;
    for (; *text && length + 1 < LONGEST_NUMBER; text++)
        if (*text != '_' || length == 0)
            digits[length++] = *text;
    digits[length] = '\0';
    return !*text;
}

bool nn_yaml_real(const nn_yaml *node, double *value) {
    char digits[LONGEST_NUMBER];
    if (ungroup(node->text, digits) && nn_parse_real(digits, value))
        return !isinf(*value) || strpbrk(digits, "iI"); /* not an overflow */
    bool negative = node->text[0] == '-';
    const char *word = node->text + (negative || node->text[0] == '+');
    bool infinite = is_one_of(word, " .inf .Inf .INF ");
    *value = !infinite ? NAN : negative ? -INFINITY : INFINITY;
    return infinite || is_one_of(word, " .nan .NaN .NAN ");
}

bool nn_yaml_integer(const nn_yaml *node, int64_t *value) {
    char digits[LONGEST_NUMBER], *end = NULL;
    if (!ungroup(node->text, digits))
        return false;
    errno = 0;
    *value = strtoll(digits, &end, 10);
    if (end != digits && !*end)
        return errno == 0;
    double real = 0;
    if (!nn_yaml_real(node, &real) || !(fabs(real) <= 0x1p53) || real != floor(real))
        return false;
    *value = (int64_t)real;
    return true;
}
