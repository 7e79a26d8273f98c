/* Eight threads make 100,000 calls, on each of PoCL's devices or on NNINFER_DEVICE. */
#include "tests/faults/layer.h"
#include "tests/session/fixtures.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 8, CALLS = 100000, LAPS = 4, WARM_UP_CALLS = 500 };
enum { INPUTS = 16, OUTPUTS = 4, MANY_ROWS = 2000 };
/* A leak of the smallest block at every twelfth call would pass this. */
enum { SLACK_BYTES = 256 << 10 };

/* The sizes that calls take in turn. Few rows are copied, and many are not. */
static const size_t SIZES[] = {1, 1, 3, 1, MANY_ROWS, 1, 2};

typedef struct {
    const nninfer_session *original;
    const float *input;
    void *serial[COUNT_OF(SIZES)], *output;
    long equal_calls;
    pthread_t thread;
} worker;

/* The threads stop twice at the end of each lap, and are measured in between. */
static pthread_barrier_t barrier;

static bool ignore(const nninfer_event *event, void *user) { return true; }

static bool prepare(nninfer_session *session) {
    return !nninfer_prepare(session, 1) && !nninfer_prepare(session, MANY_ROWS);
}

/* Every third call has a listener, and so events. */
static bool equals_serial(nninfer_session *session, const worker *work, size_t number) {
    size_t turn = number % COUNT_OF(SIZES), bytes = SIZES[turn] * OUTPUTS * sizeof(float);
    memset(work->output, 0, bytes);
    nninfer_listen(session, number % 3 ? NULL : ignore, NULL);
    return !nninfer_run(session, work->input + turn * INPUTS, work->output, SIZES[turn]) &&
           !memcmp(work->output, work->serial[turn], bytes);
}

static void *run_laps(void *argument) {
    worker *work = argument;
    nninfer_session *clone = NULL;
    bool ready = !nninfer_clone(work->original, &clone) && prepare(clone);
    for (int lap = 0; lap <= LAPS; lap++) {
        for (size_t i = 0; ready && i < (lap ? CALLS / THREADS / LAPS : WARM_UP_CALLS); i++)
            work->equal_calls += equals_serial(clone, work, i) && lap;
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
    }
    nninfer_close(clone);
    return NULL;
}

typedef struct {
    live_counts live;
    long heap_bytes, resident_bytes; /* of the whole process, with the driver */
} usage;

static usage measure(void) {
    struct mallinfo2 heap = mallinfo2();
    char text[128] = "";
    FILE *pages = fopen("/proc/self/statm", "r");
    const char *resident = pages && fgets(text, sizeof text, pages) ? strchr(text, ' ') : "";
    if (pages)
        fclose(pages);
    return (usage){layer_live(), (long)(heap.uordblks + heap.hblkhd),
                   strtol(resident, NULL, 10) * sysconf(_SC_PAGESIZE)};
}

static void assert_flat(const usage *laps) {
    for (int lap = 0; lap <= LAPS; lap++) {
        long objects = 0;
        for (int kind = 0; kind < LIVE_KINDS; kind++) {
            ck_assert_msg(laps[lap].live.of[kind] == laps->live.of[kind], "%s pile up",
                          LIVE_NAMES[kind]);
            objects += kind >= LIVE_CONTEXTS ? laps[lap].live.of[kind] : 0;
        }
        printf("%6d calls: %ld OpenCL objects, %ld blocks, heap %ld KiB, resident %ld KiB\n",
               lap * CALLS / LAPS, objects, laps[lap].live.of[LIVE_BLOCKS],
               laps[lap].heap_bytes >> 10, laps[lap].resident_bytes >> 10);
        ck_assert_int_lt(laps[lap].heap_bytes - laps->heap_bytes, SLACK_BYTES);
    }
}

static void run_serially(nninfer_session *session, worker *work) {
    work->output = test_alloc(MANY_ROWS, OUTPUTS * sizeof(float));
    for (size_t turn = 0; turn < COUNT_OF(SIZES); turn++) {
        work->serial[turn] = test_alloc(SIZES[turn], OUTPUTS * sizeof(float));
        ASSERT_OK(
            nninfer_run(session, work->input + turn * INPUTS, work->serial[turn], SIZES[turn]));
    }
}

/* The clones' original has never run, so they also race to plan and build. */
START_TEST(eight_threads_equal_the_serial_run_with_flat_memory_and_objects) {
    nninfer_model *model = MLP(INPUTS, 32, OUTPUTS);
    const char *device = getenv("NNINFER_DEVICE") ? NULL : pocl_device(_i);
    nninfer_session *serial = open_session(model, device, NNINFER_STRATEGY_LAYERED, NULL);
    nninfer_session *original = open_session(model, device, NNINFER_STRATEGY_LAYERED, NULL);
    ck_assert(prepare(serial));
    assert_matches_reference(serial, MANY_ROWS);
    worker workers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){original, test_random((MANY_ROWS + COUNT_OF(SIZES)) * INPUTS, i)};
        run_serially(serial, &workers[i]);
    }
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (size_t i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, run_laps, &workers[i]), 0);
    usage laps[LAPS + 1];
    for (int lap = 0; lap <= LAPS; lap++) {
        pthread_barrier_wait(&barrier);
        laps[lap] = measure();
        pthread_barrier_wait(&barrier);
    }
    long equal_calls = 0;
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        equal_calls += workers[i].equal_calls;
    }
    pthread_barrier_destroy(&barrier);
    printf("%s:\n", executable_for(serial, 1)->context->device->info.name);
    assert_flat(laps);
    ck_assert_int_eq(equal_calls, CALLS);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, eight_threads_equal_the_serial_run_with_flat_memory_and_objects,
                  getenv("NNINFER_DEVICE") ? 1 : 2);
}
