/* What streams need beyond C's functions. These set errno where they fail. */
#ifndef NN_OS_STDIO_H
#define NN_OS_STDIO_H

#include "core/os/files.h"

#include <stdio.h>

#ifdef _WIN32
#undef getc_unlocked
#undef putc_unlocked
#define getc_unlocked getc
#define putc_unlocked putc
#endif

/* As fopen, with "rb" or "wb". */
FILE *nn_stdio_open(const char *path, const char *mode);

bool nn_stdio_info(FILE *stream, nn_file_info *info);

/* These pass the stream's buffer by, and give the bytes read or -1. The first waits for only one
 * byte. The second leaves the stream's position undefined. */
ptrdiff_t nn_stdio_read_some(FILE *stream, void *data, size_t bytes);
ptrdiff_t nn_stdio_read_at(FILE *stream, uint64_t start, void *data, size_t bytes);

bool nn_stdio_is_terminal(FILE *stream);

/* 0 if it is not known. */
size_t nn_stdio_columns(FILE *stream);

#endif
