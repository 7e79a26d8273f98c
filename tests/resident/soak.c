/* soak DEVICE CALLS: two resident sessions side by side each make CALLS calls, with changing inputs
 * and random pauses, and every answer is compared with the reference's. Then sessions and processes
 * end while their kernels run. It prints times, but judges only answers and who gave them. */
#include "core/api/session.h"
#include "core/base/random.h"
#include "core/os/clock.h"
#include "nninfer/graph.h"

#include <jansson.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

/* The reference is too slow to answer a million calls, so they draw from this many rows. */
enum { SAMPLES = 1024, LONG_PAUSES = 40, ENDINGS = 3 };

typedef struct {
    const char *name, *activation;
    int64_t widths[7];
    size_t inputs, outputs;
    nninfer_model *model;
    float *rows, *expected;
} network;

static network networks[] = {
    {"field", "relu", {32, 64, 64, 64, 64, 16}, 32, 16},
    {"policy", "elu", {48, 512, 256, 128, 12}, 48, 12},
};
static const char *device;
static char **first_environment;

#define REQUIRE(condition, ...) \
    do { \
        if (!(condition)) { \
            fprintf(stderr, __VA_ARGS__); \
            fputc('\n', stderr); \
            _exit(EXIT_FAILURE); \
        } \
    } while (0)
#define MUST(call) REQUIRE((call) == NNINFER_OK, "%s: %s", #call, nninfer_error())

static double ms_since(uint64_t began_ns) { return (double)(nn_now_ns() - began_ns) / 1e6; }

static void build(nninfer_graph *graph, void *user) {
    const network *net = user;
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {net->widths[0]}});
    for (const int64_t *units = net->widths + 1; *units; units++) {
        float bound = sqrtf(6.0F / (float)units[-1]);
        uint64_t seed = (uint64_t)(units - net->widths);
        const nninfer_value *weight = nninfer_add_random(
            graph, &(nninfer_shape){2, {*units, units[-1]}}, seed, -bound, bound);
        const nninfer_value *bias =
            nninfer_add_random(graph, &(nninfer_shape){1, {*units}}, seed + 100, -1, 1);
        x = nninfer_add_node(graph, "dense", NNINFER_INPUTS(x, weight, bias),
                             NNINFER_SETTINGS({.name = "units", .number = (double)*units}));
        if (units[1])
            x = nninfer_add_node(graph, net->activation, NNINFER_INPUTS(x), NULL);
    }
    nninfer_add_output(graph, "y", x);
}

static nninfer_session *open_on(const network *net, const char *where, bool resident) {
    nninfer_options options = {.size = sizeof options, .device = where, .resident = resident};
    nninfer_session *session = NULL;
    MUST(nn_session_open(net->model, &options, &(nn_overrides){.holds_on = true}, &session));
    MUST(nninfer_prepare(session, 1));
    if (resident)
        MUST(nninfer_check_resident(session, 1));
    return session;
}

/* Some rows hold bits that a protocol might keep for itself. */
static void load(network *net) {
    static const uint32_t odd_bits[] = {0xFFFFFFFF, 0x7FC00000, 0x80000000, 0, 1, 2, 0x00800000};
    uint64_t seed = net->inputs;
    net->rows = calloc(SAMPLES * net->inputs, sizeof(float));
    net->expected = calloc(SAMPLES * net->outputs, sizeof(float));
    REQUIRE(net->rows && net->expected, "out of memory");
    for (size_t i = 0; i < SAMPLES * net->inputs; i++)
        net->rows[i] = 2 * nn_random(&seed) - 1;
    for (size_t i = 0; i < SAMPLES / 8; i++)
        memcpy(&net->rows[8 * i * net->inputs + i % net->inputs], &odd_bits[i % 7], sizeof(float));
    MUST(nninfer_model_build(net->name, build, net, NULL, &net->model));
    nninfer_session *reference = open_on(net, "reference", false);
    MUST(nninfer_run(reference, net->rows, net->expected, SAMPLES));
    nninfer_close(reference);
}

/* Returns the call's time in microseconds. */
static float call(nninfer_session *session, const network *net, size_t sample) {
    float output[16];
    memset(output, 0x7F, sizeof output);
    uint64_t began_ns = nn_now_ns();
    MUST(nninfer_run(session, net->rows + sample * net->inputs, output, 1));
    float us = (float)(ms_since(began_ns) * 1000);
    for (size_t i = 0; i < net->outputs; i++) {
        float expected = net->expected[sample * net->outputs + i];
        REQUIRE(isnan(expected) ? isnan(output[i]) : fabsf(output[i] - expected) < 1e-4F,
                "%s, row %zu, element %zu: %g, not %g", net->name, sample, i, output[i], expected);
    }
    return us;
}

/* Requires that the resident kernel served all `calls`, and returns how often it was launched. */
static long long launches_after(nninfer_session *session, size_t calls) {
    char *text = NULL;
    json_int_t served = 0, launches = 0;
    MUST(nninfer_explain(session, 1, false, &text));
    json_t *report = json_loads(text, 0, NULL);
    REQUIRE(
        !json_unpack(report, "{s{sI sI}}", "crew", "rows_served", &served, "launches", &launches) &&
            (size_t)served == calls,
        "not all of %zu calls were served by a resident kernel: %s", calls, text);
    json_decref(report);
    nninfer_free(text);
    return launches;
}

typedef struct {
    const network *net;
    nninfer_session *session;
    atomic_size_t calls; /* to make; another thread may lower it */
    size_t long_pauses;
    size_t made;
    float *times; /* NULL to make calls with no pause */
    pthread_t thread;
} caller;

/* Long pauses lie around the idle limit of 50 ms, where a call meets a kernel that is leaving. */
static void pause_now_and_then(caller *self, uint64_t *seed) {
    size_t period = self->calls / LONG_PAUSES < 50 ? 50 : self->calls / LONG_PAUSES;
    if (self->made % period == period / 2) {
        nanosleep(&(struct timespec){.tv_nsec = (long)(30e6F + 60e6F * nn_random(seed))}, NULL);
        self->long_pauses++;
    } else if (nn_random(seed) < 0.05F) {
        double ms = 0.02 * nn_random(seed);
        for (uint64_t began_ns = nn_now_ns(); ms_since(began_ns) < ms;)
            continue;
    }
}

static void *make_calls(void *user) {
    caller *self = user;
    uint64_t seed = self->net->outputs;
    for (size_t sample = 0; self->made < self->calls; self->made++) {
        sample = (sample + 1 + (size_t)(nn_random(&seed) * (SAMPLES - 2))) % SAMPLES;
        float us = call(self->session, self->net, sample);
        if (self->times) {
            self->times[self->made] = us;
            pause_now_and_then(self, &seed);
        }
    }
    return NULL;
}

static void start(caller *self) {
    REQUIRE(!pthread_create(&self->thread, NULL, make_calls, self), "cannot start a thread");
}

static int ascending(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static void side_by_side(size_t calls) {
    caller callers[2];
    for (size_t i = 0; i < 2; i++) {
        callers[i] = (caller){.net = &networks[i],
                              .session = open_on(&networks[i], device, true),
                              .calls = calls,
                              .times = calloc(calls, sizeof(float))};
        REQUIRE(callers[i].times, "out of memory");
    }
    for (size_t i = 0; i < 2; i++)
        start(&callers[i]);
    for (size_t i = 0; i < 2; i++)
        pthread_join(callers[i].thread, NULL);
    for (caller *done = callers; done < callers + 2; done++) {
        qsort(done->times, calls, sizeof(float), ascending);
        printf("%s: %zu calls right, %zu long pauses, %lld launches; p50 %.2f us, p99 %.2f, "
               "p99.99 %.0f, slowest %.0f\n",
               done->net->name, calls, done->long_pauses, launches_after(done->session, calls),
               done->times[calls / 2], done->times[calls * 99 / 100],
               done->times[calls * 9999 / 10000], done->times[calls - 1]);
        nninfer_close(done->session);
        free(done->times);
    }
}

static void time_a_session(const char *what, bool resident) {
    double open_ms = 0, call_us = 0, close_ms = 0;
    for (size_t i = 0; i < ENDINGS; i++) {
        uint64_t began_ns = nn_now_ns();
        nninfer_session *session = open_on(&networks[1], device, resident);
        open_ms = ms_since(began_ns); /* the first may compile */
        call(session, &networks[1], i);
        call_us = fmax(call_us, call(session, &networks[1], i + 1));
        began_ns = nn_now_ns();
        nninfer_close(session);
        close_ms = fmax(close_ms, ms_since(began_ns));
    }
    printf("%s: opening %.1f ms; at worst, a call %.0f us and closing %.2f ms\n", what, open_ms,
           call_us, close_ms);
}

/* Allocating and freeing device memory can wait for a running kernel. */
static void sessions_come_and_go(void) {
    time_a_session("a resident session alone", true);
    time_a_session("an ordinary session alone", false);
    caller busy = {.net = networks, .session = open_on(networks, device, true), .calls = SIZE_MAX};
    start(&busy);
    time_a_session("a resident session beside a busy one", true);
    time_a_session("an ordinary session beside a busy one", false);
    busy.calls = 0;
    pthread_join(busy.thread, NULL);
    launches_after(busy.session, busy.made);
    nninfer_close(busy.session);
}

/* A child ends, by `exit` or a signal, straight after a call. It first says when that is. */
static void end_abruptly(bool killed) {
    static nninfer_session *volatile left_open; /* where a leak checker finds it */
    left_open = open_on(&networks[1], device, true);
    call(left_open, &networks[1], 1);
    uint64_t now_ns = nn_now_ns();
    REQUIRE(write(STDOUT_FILENO, &now_ns, sizeof now_ns) == sizeof now_ns, "cannot write");
    if (killed)
        raise(SIGKILL);
    exit(EXIT_SUCCESS);
}

static void outlive_a_process(char *program, char *ending, nninfer_session *session) {
    int ends[2], status = 0;
    pid_t child = 0;
    uint64_t ended_ns = 0;
    posix_spawn_file_actions_t actions;
    REQUIRE(!pipe(ends) && !posix_spawn_file_actions_init(&actions) &&
                !posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) &&
                !posix_spawnp(&child, program, &actions, NULL,
                              (char *[]){program, (char *)device, ending, NULL}, first_environment),
            "cannot start %s", program);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    REQUIRE(read(ends[0], &ended_ns, sizeof ended_ns) == sizeof ended_ns, "the child failed");
    close(ends[0]);
    REQUIRE(waitpid(child, &status, 0) == child &&
                (strcmp(ending, "kill") ? status == 0 : WTERMSIG(status) == SIGKILL),
            "the child ended with status %d", status);
    double gone_ms = ms_since(ended_ns);
    call(session, &networks[1], 2);
    printf("after %s: the process was gone in %.0f ms, and a call took %.1f us\n", ending, gone_ms,
           call(session, &networks[1], 3));
}

/* Khronos's loader cuts OCL_ICD_FILENAMES short in place, which would hide drivers from a child. */
static void keep_environment(void) {
    size_t count = 0;
    while (environ[count])
        count++;
    first_environment = calloc(count + 1, sizeof(char *));
    REQUIRE(first_environment, "out of memory");
    for (size_t i = 0; i < count; i++) {
        first_environment[i] = strdup(environ[i]);
        REQUIRE(first_environment[i], "out of memory");
    }
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3, "usage: soak DEVICE CALLS");
    device = argv[1];
    setenv("POCL_MAX_PTHREAD_COUNT", "3", 0); /* one for each session, whatever the cores */
    const char *scratch = getenv("TEST_TMPDIR");
    if (scratch)
        setenv("XDG_CACHE_HOME", scratch, 1);
    keep_environment();
    setvbuf(stdout, NULL, _IOLBF, 0);
    load(&networks[1]);
    if (!strcmp(argv[2], "exit") || !strcmp(argv[2], "kill"))
        end_abruptly(!strcmp(argv[2], "kill"));
    size_t calls = strtoul(argv[2], NULL, 10);
    REQUIRE(calls > 0, "CALLS must be a positive number");
    load(&networks[0]);
    side_by_side(calls);
    sessions_come_and_go();
    nninfer_session *survivor = open_on(&networks[1], device, true);
    outlive_a_process(argv[0], "exit", survivor);
    outlive_a_process(argv[0], "kill", survivor);
    launches_after(survivor, 4);
    nninfer_close(survivor);
    return EXIT_SUCCESS;
}
