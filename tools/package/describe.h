/* The program's syntax, for other programs. Each of these writes to standard output. */
#ifndef NN_PACKAGE_DESCRIBE_H
#define NN_PACKAGE_DESCRIBE_H

#include "tools/cli/syntax.h"

/* Prints `text`, with a backslash before each character that is in `special`. */
void put_escaped(const char *text, const char *special);

void print_manual(void);
void print_bash_completion(void);
void print_zsh_completion(void);
void print_fish_completion(void);

#endif
