#include "core/base/utf8.h"

#include <stdlib.h>
#include <string.h>

/* mbrtowc would depend on the locale. */
int32_t nn_utf8_next(const char **text) {
    static const int32_t lowest[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8)
        return NN_NO_CHARACTER;
    int more = bytes[0] < 0xE0 ? 1 : bytes[0] < 0xF0 ? 2 : 3;
    int32_t character = bytes[0] & 0x3F >> more;
    for (int i = 1; i <= more; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return NN_NO_CHARACTER;
        character = character << 6 | (bytes[i] & 0x3F);
    }
    if (character < lowest[more] || character > 0x10FFFF ||
        (character >= 0xD800 && character <= 0xDFFF))
        return NN_NO_CHARACTER;
    *text += more;
    return character;
}

char *nn_utf8_repair(const char *text) {
    char *copy = strdup(text);
    for (const char *at = text; copy && *at;)
        if (nn_utf8_next(&at) == NN_NO_CHARACTER)
            copy[at - 1 - text] = '?';
    return copy;
}

/* The last two ranges break lines, and reverse the text that follows. */
bool nn_is_control(int32_t character) {
    return character < ' ' || (character >= 0x7F && character < 0xA0) ||
           (character >= 0x2028 && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069);
}

size_t nn_make_printable(char *text, bool keep_newlines) {
    size_t length = 0;
    for (const char *at = text, *next = text; *at; at = next) {
        if (nn_is_control(nn_utf8_next(&next)) && !(keep_newlines && *at == '\n'))
            text[length++] = '?';
        else
            while (at < next)
                text[length++] = *at++;
    }
    text[length] = '\0';
    return length;
}
