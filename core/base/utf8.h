/* Names come from files, drivers and the command line, so they may be any bytes. */
#ifndef NN_BASE_UTF8_H
#define NN_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NN_NO_CHARACTER = -1 };

/* The character at `*text`, which it moves past. A byte that begins none is NN_NO_CHARACTER. */
int32_t nn_utf8_next(const char **text);

/* A copy, for free, with '?' for each byte that is not UTF-8. NULL if memory runs out. */
char *nn_utf8_repair(const char *text);

/* True for what could act on a terminal or start a line, and for NN_NO_CHARACTER. */
bool nn_is_control(int32_t character);

/* Puts '?' in place of each of those. Returns the new length, which is no greater. */
size_t nn_make_printable(char *text, bool keep_newlines);

#endif
