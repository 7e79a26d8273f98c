/* Names come from files, drivers and the command line, so they may be any bytes. */
#ifndef NN_BYTES_UTF8_H
#define NN_BYTES_UTF8_H

#include <stdint.h>

enum { NN_NO_CHARACTER = -1 };

/* The character at `*text`, which it moves past. A byte that begins none is NN_NO_CHARACTER. */
int32_t nn_utf8_next(const char **text);

/* A copy, for free, with '?' for each byte that is not UTF-8. NULL if memory runs out. */
char *nn_utf8_repair(const char *text);

#endif
