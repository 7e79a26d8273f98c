#include "tests/cli/program.h"

#include <stdlib.h>
#include <sys/wait.h>

outcome shell(const char *command) {
    const char *script = test_format("PATH=$PWD/tools:$PATH MODELS=$PWD/models; cd '%s' && "
                                     "{ %s\n} </dev/null >.out 2>.err",
                                     test_path(""), command);
    int status = system(script); /* NOLINT(cert-env33-c): the shell is part of the test */
    ck_assert_msg(WIFEXITED(status), "%s was killed", command);
    return (outcome){WEXITSTATUS(status), test_read(test_path(".out"), NULL),
                     test_read(test_path(".err"), NULL)};
}

const char *output_of(const char *command) {
    outcome result = shell(command);
    ck_assert_msg(result.status == 0 && !result.err[0], "%s gave %d: %.1000s", command,
                  result.status, result.err);
    return result.out;
}

json_t *json_of(const char *command) {
    json_error_t error;
    json_t *value = json_loads(output_of(command), 0, &error);
    ck_assert_msg(value != NULL, "%s gave bad JSON: %s", command, error.text);
    return value;
}

void assert_refused(const char *command, int status, const char *message) {
    outcome result = shell(command);
    ck_assert_msg(result.status == status, "%s gave %d: %.1000s", command, result.status,
                  result.err);
    ASSERT_CONTAINS(result.err, message);
    ck_assert_str_eq(result.out, "");
}

void write_echo_model(const char *input) {
    test_write_text("m.yaml", test_format("input: %s\noutputs: [input]", input));
}
