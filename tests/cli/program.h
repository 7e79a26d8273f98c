/* Running the program as a user does, from a shell. */
#ifndef NN_TESTS_CLI_PROGRAM_H
#define NN_TESTS_CLI_PROGRAM_H

#include "tests/load/fixtures.h"

#include <jansson.h>

typedef struct {
    int status;
    const char *out, *err;
} outcome;

/* Runs in the scratch folder, with `nninfer` on the path and the sample models in $MODELS. */
outcome shell(const char *command);

/* Standard output of a command that must succeed and write nothing to standard error. */
const char *output_of(const char *command);
json_t *json_of(const char *command);

/* Writes m.yaml, which hands back an input of that shape. */
void write_echo_model(const char *input);

void assert_refused(const char *command, int status, const char *message);

#endif
