/* Work in a forked process, which may not use Check's assertions. */
#ifndef NN_TESTS_SESSION_CHILDREN_H
#define NN_TESTS_SESSION_CHILDREN_H

#include "tests/support/support.h"

#include <sys/wait.h>
#include <unistd.h>

static inline pid_t start_child(int (*work)(const void *), const void *argument) {
    pid_t child = fork();
    if (child == 0) {
        alarm(200); /* a hang becomes a failure */
        _exit(work(argument));
    }
    ck_assert_int_gt(child, 0);
    return child;
}

/* What `work` returned. */
static inline int await_child(pid_t child) {
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_msg(WIFEXITED(status), "the child died of signal %d", WTERMSIG(status));
    return WEXITSTATUS(status);
}

#endif
