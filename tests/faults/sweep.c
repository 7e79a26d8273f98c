#include "tests/faults/sweep.h"

#include "core/base/error.h"

#include <execinfo.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_CALLS = 1 << 15, MAX_STACKS = 1 << 16, MAX_FUNCTIONS = 64, MAX_FRAMES = 48 };
enum { REPEATS = 2, MAX_COMPLAINTS = 12, PATIENCE_SECONDS = 120 };

/* Calls are numbered for each function, so a loop that runs by the clock shifts few others. */
typedef struct {
    call_kind kind;
    const char *function;
    long number;
} call;

typedef enum {
    ONCE,
    LASTING,
    TERMINATED, /* a command is accepted, and ends with a negative status */
    WATCHDOG    /* a launch seems to succeed, and the device is lost under it */
} manner;

static const char *const MANNERS[] = {"once", "from then on", "by its event alone",
                                      "unseen, and then everything"};

/* How the library must report a fault of each kind. */
static const struct {
    const char *name;
    nninfer_status status;
    const char *words;
} KINDS[CALL_KINDS] = {{"OpenCL", NNINFER_ERROR_DEVICE, "lost or reset"},
                       {"memory", NNINFER_ERROR_MEMORY, "memory"},
                       {"thread", NNINFER_ERROR_MEMORY, "cannot start a thread"},
                       {"file", NNINFER_ERROR_FILE, "No space left on device"}};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of `trial` and `census` */

static struct {
    call_hook hook;
    call target;
    manner how;
    call made[MAX_FUNCTIONS]; /* the last call of each function */
    bool injected, reported;
    void *stack[MAX_FRAMES]; /* of the fault */
    int depth;
} trial;

static struct {
    call calls[MAX_CALLS];
    size_t count;
    bool samples;
    struct {
        uint64_t hash;
        long count;
    } stacks[MAX_STACKS];
} census;

static int complaints;

static call number_call(call_kind kind, const char *function) {
    call *last = trial.made;
    while (last->function && last->function != function)
        last++;
    return *last = (call){kind, function, last->number + 1};
}

/* How often a call has come from this stack, with this one. */
static long count_stack(void) {
    void *frames[MAX_FRAMES];
    uint64_t hash = 1;
    for (int i = backtrace(frames, MAX_FRAMES); i--;)
        hash = (hash ^ (uintptr_t)frames[i]) * 0x9E3779B97F4A7C15U;
    size_t slot = hash >> 32;
    while (census.stacks[slot %= MAX_STACKS].count && census.stacks[slot].hash != hash)
        slot++;
    census.stacks[slot].hash = hash;
    return ++census.stacks[slot].count;
}

static verdict list_call(call_kind kind, const char *function) {
    pthread_mutex_lock(&lock);
    call made = number_call(kind, function);
    if (census.count < MAX_CALLS && (!census.samples || count_stack() <= REPEATS))
        census.calls[census.count++] = made;
    pthread_mutex_unlock(&lock);
    return VERDICT_PASS;
}

static verdict fail_call(call_kind kind, const char *function) {
    if (kind != trial.target.kind)
        return VERDICT_PASS;
    pthread_mutex_lock(&lock);
    bool hit = function == trial.target.function &&
               number_call(kind, function).number == trial.target.number;
    if (hit)
        trial.depth = backtrace(trial.stack, MAX_FRAMES);
    bool injected = trial.injected |= hit;
    pthread_mutex_unlock(&lock);
    if (trial.how == ONCE || trial.how == TERMINATED)
        return !hit ? VERDICT_PASS : trial.how == ONCE ? VERDICT_REFUSE : VERDICT_TERMINATE;
    return hit && trial.how == WATCHDOG ? VERDICT_VANISH : injected ? VERDICT_LOST : VERDICT_PASS;
}

void start_faults(void) { layer_set_hook(trial.hook); }
void stop_faults(void) { layer_set_hook(NULL); }

void complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complaints++;
    if (trial.injected)
        fprintf(stderr, "call %ld of %s failed, %s: ", trial.target.number, trial.target.function,
                MANNERS[trial.how]);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    backtrace_symbols_fd(trial.stack, trial.depth, STDERR_FILENO);
}

void begin_step(void) { nninfer_fail(NNINFER_OK, "(no message)"); }

bool end_step(const char *text, nninfer_status status) {
    if (status == NNINFER_OK)
        return true;
    pthread_mutex_lock(&lock);
    bool has_cause =
        trial.injected && !((trial.how == ONCE || trial.how == TERMINATED) && trial.reported);
    trial.reported = true;
    pthread_mutex_unlock(&lock);
    call_kind kind = trial.target.kind;
    if (!has_cause)
        complain("%s fails with no new fault: %s", text, nninfer_error());
    else if (status != KINDS[kind].status || !strstr(nninfer_error(), KINDS[kind].words))
        complain("%s hides the cause: status %d, %s", text, (int)status, nninfer_error());
    return false;
}

/* A driver may free the host's memory of a buffer a little late, on a thread of its own. */
static void check_leaks(live_counts before) {
    live_counts after = layer_live();
    for (int naps = 0; naps < 1000 && after.of[LIVE_BLOCKS] != before.of[LIVE_BLOCKS]; naps++) {
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
        after = layer_live();
    }
    for (int kind = 0; kind < LIVE_KINDS; kind++)
        if (after.of[kind] != before.of[kind])
            complain("%ld %s are left", after.of[kind] - before.of[kind], LIVE_NAMES[kind]);
}

/* False if the call was not made this time. */
static bool play(const scenario *plot, call_hook hook, call target, manner how) {
    memset(&trial, 0, sizeof trial);
    trial.hook = hook;
    trial.target = target;
    trial.how = how;
    live_counts before = layer_live();
    alarm(PATIENCE_SECONDS); /* a hang becomes a failure */
    plot->play(plot->user);
    alarm(0);
    stop_faults();
    if (hook)
        check_leaks(before);
    return trial.injected;
}

void sweep(scenario plot) {
    memset(&census, 0, sizeof census);
    census.samples = plot.has_timed_loops;
    complaints = 0;
    play(&plot, NULL, (call){0}, ONCE); /* fills the caches */
    play(&plot, list_call, (call){0}, ONCE);
    ck_assert_msg(complaints == 0, "%s goes wrong with no fault", plot.name);
    ck_assert(census.count > 0 && census.count < MAX_CALLS);
    size_t faults[CALL_KINDS] = {0};
    for (size_t i = 0; i < census.count && complaints < MAX_COMPLAINTS; i++) {
        call target = census.calls[i];
        manner last = !strcmp(target.function, "clEnqueueNDRangeKernel") ? WATCHDOG
                      : strstr(target.function, "clEnqueue")             ? TERMINATED
                                                                         : LASTING;
        for (manner how = ONCE; how <= last; how++)
            if (how != TERMINATED || !plot.halts_on_fault)
                faults[target.kind] += play(&plot, fail_call, target, how);
    }
    printf("faults injected into %s:", plot.name);
    for (int kind = 0; kind < CALL_KINDS; kind++)
        printf(" %zu %s%s", faults[kind], KINDS[kind].name, kind + 1 < CALL_KINDS ? "," : "\n");
    fflush(stdout);
    ck_assert_msg(complaints == 0, "%s handles faults wrongly", plot.name);
}
