#include "tests/support/support.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Whether every device's platform and driver match the pattern. */
static bool devices_match(const char *wanted) {
    for (size_t i = 0; i == 0 || nninfer_device_at(i); i++) {
        const nninfer_device_info *device = nninfer_device_at(i);
        char found[512] = "none";
        if (device)
            (void)snprintf(found, sizeof found, "%s %s", device->platform, device->driver);
        bool matches = fnmatch(wanted, found, 0) == 0;
        printf("The driver is %s%s%s\n", found, matches ? "" : ", not ", matches ? "" : wanted);
        if (!matches)
            return false;
    }
    return true;
}

/* A child looks, because a test that forks must not have used OpenCL before. */
static bool has_right_driver(void) {
    const char *wanted = getenv("NNINFER_TEST_DRIVER");
    if (!wanted)
        return true;
    pid_t child = fork();
    if (child == 0) {
        bool matches = devices_match(wanted);
        (void)fflush(stdout);
        _exit(matches ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool passes(const char *name) {
    Suite *suite = suite_create(name);
    add_tests(suite);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed;
}

int main(int argc, char **argv) {
    if (!test_support_begin()) {
        perror("cannot set up a scratch folder");
        return EXIT_FAILURE;
    }
    const char *slash = strrchr(argv[0], '/');
    bool passed = has_right_driver() && passes(slash ? slash + 1 : argv[0]);
    test_support_end();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
