/* What a file is, from its first bytes, so that a message can name a file given by mistake. */
#ifndef NN_BASE_SNIFF_H
#define NN_BASE_SNIFF_H

#include <stdbool.h>
#include <stddef.h>

/* No signature is longer. */
enum { NN_SNIFFED_BYTES = 256 };

/* Words that follow "is", such as "a PNG image". NULL if no known format begins so. */
const char *nn_sniff_format(const unsigned char *head, size_t size);

/* True for text, and false for raw numbers. */
bool nn_sniff_text(const unsigned char *head, size_t size);

/* The same for UTF-16 of either byte order, with or without its mark. */
bool nn_sniff_utf16(const unsigned char *head, size_t size);

#endif
