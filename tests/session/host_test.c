/* The library leaves the host's process as it found it. Drivers start once in a process, so each
 * case runs in a child, and this one never uses OpenCL. */
#define _GNU_SOURCE /* NOLINT: for NSIG and sched_setaffinity */
#include "tests/session/children.h"
#include "tests/session/fixtures.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define REQUIRE(condition) \
    do { \
        if (!(condition)) { \
            fprintf(stderr, "line %d: %s; %s\n", __LINE__, #condition, nninfer_error()); \
            _exit(1); \
        } \
    } while (0)

static void in_child(int (*work)(const void *), const void *argument) {
    ck_assert_int_eq(await_child(start_child(work, argument)), 0);
}

static volatile sig_atomic_t heard[NSIG];
static void hear(int number) { heard[number]++; }

typedef struct {
    struct sigaction actions[NSIG];
    sigset_t mask;
    stack_t stack;
} signal_state;

static void read_state(signal_state *state) {
    memset(state, 0, sizeof *state);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &state->actions[number]);
    pthread_sigmask(SIG_BLOCK, NULL, &state->mask);
    sigaltstack(NULL, &state->stack);
}

static bool is_as_found(const signal_state *found) {
    const int flags = SA_RESTART | SA_SIGINFO | SA_ONSTACK | SA_NODEFER | (int)SA_RESETHAND;
    signal_state now;
    read_state(&now);
    for (int number = 1; number < NSIG; number++) {
        const struct sigaction *a = &now.actions[number], *b = &found->actions[number];
        if (a->sa_handler != b->sa_handler || (a->sa_flags ^ b->sa_flags) & flags ||
            sigismember(&now.mask, number) != sigismember(&found->mask, number)) {
            fprintf(stderr, "signal %d has changed\n", number);
            return false;
        }
    }
    return now.stack.ss_sp == found->stack.ss_sp && now.stack.ss_size == found->stack.ss_size;
}

static void set_handlers(void) {
    static char stack[1 << 15]; /* smaller than LLVM wants */
    const int handled[] = {SIGABRT, SIGFPE, SIGUSR1, SIGINT, SIGSEGV};
    for (size_t i = 0; i < COUNT_OF(handled); i++)
        sigaction(handled[i], &(struct sigaction){.sa_handler = hear, .sa_flags = SA_RESTART},
                  NULL);
    signal(SIGHUP, SIG_IGN);
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &mask, NULL);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
}

static nninfer_model *model;
static batch data;

static bool runs_right(nninfer_session *session) {
    return nninfer_run(session, data.input, data.output, data.rows) == NNINFER_OK &&
           test_relative_error(data.output, data.expected, data.output_count) < 1e-5;
}

static void make_model(void) {
    model = MLP(5, 3);
    data = make_batch(model, 1);
}

static const struct host {
    const char *variable, *value;
    bool has_handlers, resident, starts_drivers;
} HOSTS[] = {
    {.has_handlers = true},
    {.resident = true},
    /* LLVM then takes the signals only when it first compiles. */
    {"POCL_SIGFPE_HANDLER", "0", .has_handlers = true},
    {"POCL_SIGFPE_HANDLER", "0", .has_handlers = true, .starts_drivers = true},
};

static int use_the_library(const void *user) {
    const struct host *host = user;
    if (host->variable) {
        setenv(host->variable, host->value, 1);
        setenv("POCL_KERNEL_CACHE", "0", 1);
    }
    cl_platform_id platform = NULL;
    if (host->starts_drivers)
        REQUIRE(!clGetPlatformIDs(1, &platform, NULL) &&
                !clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &(cl_uint){0}));
    if (host->has_handlers)
        set_handlers();
    signal_state found;
    read_state(&found);
    nninfer_options options = {.size = sizeof options, .cache_dir = "", .resident = host->resident};
    nninfer_session *session = NULL;
    REQUIRE(!nninfer_device_count(&(size_t){0}) && is_as_found(&found));
    REQUIRE(!nninfer_open_model(model, &options, &session) && is_as_found(&found));
    REQUIRE(!nninfer_prepare(session, 1) && is_as_found(&found));
    REQUIRE(runs_right(session) && is_as_found(&found));
    nninfer_close(session);
    REQUIRE(is_as_found(&found));
    return 0;
}

START_TEST(handlers_mask_and_stack_are_as_they_were_after_every_call) {
    make_model();
    in_child(use_the_library, &HOSTS[_i]);
}
END_TEST

static void leave_with_seven(int number) { _exit(7); }

static int divide_by_zero(const void *unused) {
    static volatile int seven = 7, zero;
    signal(SIGFPE, leave_with_seven);
    REQUIRE(!nninfer_device_count(&(size_t){0}));
#ifndef __x86_64__ /* others do not trap */
    raise(SIGFPE);
#endif
    return seven / zero + 1; /* NOLINT */
}

START_TEST(the_hosts_own_fault_reaches_its_handler) {
    ck_assert_int_eq(await_child(start_child(divide_by_zero, NULL)), 7);
}
END_TEST

/* Runs once, when the drivers have just taken the signals. */
static void (*meanwhile)(void);

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(clGetDeviceInfo) __real_clGetDeviceInfo, __wrap_clGetDeviceInfo;
cl_int __wrap_clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void *value,
                              size_t *needed) {
    void (*action)(void) = meanwhile;
    meanwhile = NULL;
    if (action)
        action();
    return __real_clGetDeviceInfo(device, what, size, value, needed);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void *set_two_handlers(void *unused) {
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = hear}, NULL);
    signal(SIGQUIT, SIG_IGN);
    return NULL;
}

static void set_handlers_on_a_thread(void) {
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, set_two_handlers, NULL) && !pthread_join(thread, NULL));
}

static int race_with_another_thread(const void *unused) {
    meanwhile = set_handlers_on_a_thread;
    REQUIRE(!nninfer_device_count(&(size_t){0}));
    REQUIRE(signal(SIGTERM, SIG_DFL) == hear && signal(SIGQUIT, SIG_DFL) == SIG_IGN);
    REQUIRE(signal(SIGBUS, SIG_DFL) == SIG_DFL);
    return 0;
}

START_TEST(what_another_thread_sets_meanwhile_stays) { in_child(race_with_another_thread, NULL); }
END_TEST

static void send_signals(void) {
    kill(getpid(), SIGUSR1);
    kill(getpid(), SIGHUP);
}

static int get_signals_early_and_late(const void *unused) {
    set_handlers();
    signal(SIGTERM, SIG_DFL);
    meanwhile = send_signals;
    REQUIRE(!nninfer_device_count(&(size_t){0}) && heard[SIGUSR1] == 1);
    /* A thread of the driver's would die of this one, and the process with it. */
    sigset_t awaited;
    int number = 0;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &awaited, NULL);
    kill(getpid(), SIGTERM);
    REQUIRE(!sigwait(&awaited, &number) && number == SIGTERM);
    return 0;
}

START_TEST(no_signal_goes_to_a_driver) { in_child(get_signals_early_and_late, NULL); }
END_TEST

/* ---- nninfer_set_up_pocl ---- */

static const char *const THREAD_COUNTS[] = {"POCL_MAX_PTHREAD_COUNT", "POCL_PTHREAD_MIN_THREADS",
                                            "POCL_CPU_MAX_CU_COUNT", "POCL_CPU_MIN_CU_COUNT",
                                            "POCL_MAX_COMPUTE_UNITS"};

static bool pins(void) {
    const char *value = getenv("POCL_AFFINITY");
    return value && *value == '1';
}

static void ask_for_many_threads(const char *variable) {
    char count[32];
    (void)snprintf(count, sizeof count, "%ld", sysconf(_SC_NPROCESSORS_CONF) + 3);
    setenv(variable, count, 1);
}

static int start_with_many_threads(const void *variable) {
    ask_for_many_threads(variable);
    nninfer_set_up_pocl();
    REQUIRE(!pins() && !nninfer_device_count(&(size_t){0}));
    return 0;
}

static int ask_for_many_threads_late(const void *variable) {
    nninfer_set_up_pocl();
    ask_for_many_threads(variable);
    REQUIRE(!nninfer_device_count(&(size_t){0}));
    return 0;
}

START_TEST(more_threads_than_cores_are_not_pinned) {
    in_child(start_with_many_threads, THREAD_COUNTS[_i]);
    in_child(ask_for_many_threads_late, THREAD_COUNTS[_i]);
}
END_TEST

static int pin_only_with_every_core(const void *restricts) {
    cpu_set_t allowed;
    long cores = sysconf(_SC_NPROCESSORS_CONF);
    CPU_ZERO(&allowed);
    CPU_SET(sched_getcpu(), &allowed);
    REQUIRE(!restricts || !sched_setaffinity(0, sizeof allowed, &allowed));
    REQUIRE(!sched_getaffinity(0, sizeof allowed, &allowed));
    nninfer_set_up_pocl();
    REQUIRE(pins() == (CPU_COUNT(&allowed) == cores));
    REQUIRE(!nninfer_device_count(&(size_t){0}));
    REQUIRE(!pins()); /* for a child, which may have other cores or threads */
    return 0;
}

START_TEST(threads_are_pinned_only_with_every_core) {
    in_child(pin_only_with_every_core, _i ? "" : NULL);
}
END_TEST

/* A library that loads stands in for PoCL and for each driver; one that is "broken" does not. */
static const struct installation {
    const char *drivers[3], *broken;
    bool names_devices, by_bare_name;
} INSTALLATIONS[] = {
    {{"basic", "pthread"}, .names_devices = true},
    {{"basic", "pthread"}, .names_devices = true, .by_bare_name = true},
    {{"basic", "pthread", "remote"}, .names_devices = true},
    {{"basic", "pthread"}, "cuda", .names_devices = true},
    {{"basic", "pthread", "cuda"}},
    {{"basic", "pthread", "level0"}, .by_bare_name = true},
    {{"basic", "tbb"}},
    {{NULL}},
};

static int names_devices(const void *folder) {
    unsetenv("OCL_ICD_FILENAMES");
    setenv("OCL_ICD_VENDORS", folder, 1);
    setenv("LD_LIBRARY_PATH", folder, 1);
    nninfer_set_up_pocl();
    return getenv("POCL_DEVICES") != NULL;
}

START_TEST(devices_are_named_only_where_that_hides_no_driver) {
    const struct installation *pocl = &INSTALLATIONS[_i];
    const char *name = test_format("pocl%d", _i), *folder = test_path(name);
    const char *library = test_format("%s/libpocl.so.2", folder);
    Dl_info loadable;
    ck_assert(dladdr(dlsym(RTLD_DEFAULT, "clFinish"), &loadable));
    ck_assert(!mkdir(folder, 0700) && !mkdir(test_format("%s/pocl", folder), 0700) &&
              !symlink(loadable.dli_fname, library));
    for (size_t i = 0; i < COUNT_OF(pocl->drivers) && pocl->drivers[i]; i++)
        ck_assert(!symlink(loadable.dli_fname,
                           test_format("%s/pocl/libpocl-devices-%s.so", folder, pocl->drivers[i])));
    if (pocl->broken)
        test_write_text(test_format("%s/pocl/libpocl-devices-%s.so", name, pocl->broken), "");
    test_write_text(test_format("%s/pocl.icd", name),
                    test_format("%s\n", pocl->by_bare_name ? "libpocl.so.2" : library));
    ck_assert_int_eq(await_child(start_child(names_devices, folder)), pocl->names_devices);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, handlers_mask_and_stack_are_as_they_were_after_every_call,
                  COUNT_OF(HOSTS));
    ADD_TEST(suite, the_hosts_own_fault_reaches_its_handler);
    ADD_TEST(suite, what_another_thread_sets_meanwhile_stays);
    ADD_TEST(suite, no_signal_goes_to_a_driver);
    ADD_LOOP_TEST(suite, more_threads_than_cores_are_not_pinned, COUNT_OF(THREAD_COUNTS));
    ADD_LOOP_TEST(suite, threads_are_pinned_only_with_every_core, 2);
    ADD_LOOP_TEST(suite, devices_are_named_only_where_that_hides_no_driver,
                  COUNT_OF(INSTALLATIONS));
}
