/* The sanitizers ask a program for its settings. These are linked into every sanitized program, so
 * that one that is run by hand is checked as it is under Bazel. */
#define SETTING(name, text) \
    __attribute__((visibility("default"))) const char *name(void); \
    const char *name(void) { return text; }

/* The default status is 1, which a test would take for the program's own refusal. */
#define STOP "halt_on_error=1:exitcode=66:"

/* NOLINTBEGIN(bugprone-reserved-identifier) */
/* GCC 12's runtime guesses the size of a library's thread-local block from its address, and the
 * leak check crashes on a wrong guess. */
SETTING(__asan_default_options, STOP "allocator_may_return_null=1:intercept_tls_get_addr=0")
SETTING(__ubsan_default_options, STOP "print_stacktrace=1")
SETTING(__tsan_default_options, STOP "allocator_may_return_null=1")
SETTING(__lsan_default_options, "print_suppressions=0")

/* PoCL's compiler leaks, and is the only C++ here. OpenCL objects come from PoCL's C, so one that
 * is not released is still reported. */
SETTING(__lsan_default_suppressions, "leak:^operator new\nleak:libLLVM\n")
/* NOLINTEND(bugprone-reserved-identifier) */
