#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    if (!test_support_begin()) {
        perror("cannot set up a scratch folder");
        return EXIT_FAILURE;
    }
    const char *slash = strrchr(argv[0], '/');
    Suite *suite = suite_create(slash ? slash + 1 : argv[0]);
    add_tests(suite);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    test_support_end();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
