/* Names and labels come from files. These keep them text on a terminal, in a spreadsheet and in
 * JSON. */
#ifndef NN_CLI_TEXT_H
#define NN_CLI_TEXT_H

#include "core/base/json.h"
#include "nninfer/nninfer.h"

#include <jansson.h>
#include <stdio.h>

/* Writes '?' for each control character, and for each byte that is not UTF-8. */
void put_printable(FILE *stream, const char *text, bool keep_newlines);

/* The same, and with an apostrophe before whatever a spreadsheet would take for a formula. */
void put_cell(FILE *stream, const char *text);

/* A line on standard error, from the program. */
void put_message(const char *start, const char *text);

/* Prints printable text on standard output. Only the ends of `format` may hold newlines. */
void say(const char *format, ...) NNINFER_PRINTF(1, 2);

/* Prints a value in ASCII and a newline, and releases it. NULL is a failed allocation. */
nninfer_status print_json(FILE *stream, json_t *value, size_t flags);

#endif
