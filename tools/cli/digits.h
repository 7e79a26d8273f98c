#ifndef NN_CLI_DIGITS_H
#define NN_CLI_DIGITS_H

#include <stddef.h>

enum { FLOAT_TEXT_BYTES = 24 };

/* Writes few digits that read back as exactly `value`, with no zero byte, and returns their
 * length. printf would take longer than a small network does to compute the value. */
size_t format_float(float value, char text[FLOAT_TEXT_BYTES]);

#endif
