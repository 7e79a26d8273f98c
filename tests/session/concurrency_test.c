/* Threads that share a model, and a process that forks. */
#include "tests/session/children.h"
#include "tests/session/fixtures.h"

enum { THREADS = 8, REPEATS = 50, ROWS = 37, INPUTS = 19, OUTPUTS = 3 };

typedef struct {
    const nninfer_session *original;
    const float *input;
    float serial[ROWS * OUTPUTS];
    int equal_runs;
} worker;

static void *run_clone(void *argument) {
    worker *work = argument;
    nninfer_session *clone = NULL;
    if (nninfer_clone(work->original, &clone) != NNINFER_OK)
        return NULL;
    for (int i = 0; i < REPEATS; i++) {
        uint32_t bits[ROWS * OUTPUTS] = {0};
        work->equal_runs += nninfer_run(clone, work->input, (float *)bits, ROWS) == NNINFER_OK &&
                            !memcmp(bits, (const char *)work->serial, sizeof bits);
    }
    nninfer_close(clone);
    return NULL;
}

/* The clones' original has never run, so they also race to plan and build. */
START_TEST(eight_clones_equal_the_serial_run_bit_for_bit) {
    nninfer_model *model = MLP(INPUTS, 131, 67, OUTPUTS);
    const char *device = pocl_device(_i);
    nninfer_session *serial = open_session(model, device, NNINFER_STRATEGY_LAYERED, NULL);
    nninfer_session *original = open_session(model, device, NNINFER_STRATEGY_LAYERED, NULL);
    worker workers[THREADS];
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){original, test_random((size_t)ROWS * INPUTS, i)};
        ASSERT_OK(nninfer_run(serial, workers[i].input, workers[i].serial, ROWS));
    }
    for (size_t i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_clone, &workers[i]), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < THREADS; i++)
        ck_assert_int_eq(workers[i].equal_runs, REPEATS);
}
END_TEST

START_TEST(a_clone_shares_kernels_and_outlives_its_original) {
    nninfer_options options = {.size = sizeof options, .device = "cpu", .cache_dir = ""};
    nninfer_session *original = NULL, *clone = NULL;
    ASSERT_OK(nninfer_open_model(MLP(4, 8, 2), &options, &original));
    assert_matches_reference(original, 1);
    ASSERT_OK(nninfer_clone(original, &clone));
    nninfer_close(original);
    event_log log = {0};
    nninfer_listen(clone, log_event, &log);
    assert_matches_reference(clone, 1);
    ck_assert_uint_eq(count_events(&log, NNINFER_EVENT_LAYER), 2);
    ck_assert_uint_eq(count_events(&log, NNINFER_EVENT_COMPILE), 0);
    nninfer_close(clone);
}
END_TEST

static bool blames_the_fork(nninfer_status status) {
    return status == NNINFER_ERROR_DEVICE && strstr(nninfer_error(), "fork");
}

/* Returns the number of calls that did not fail as they should. */
static int use_after_fork(const void *inherited) {
    nninfer_session *session = (nninfer_session *)inherited, *fresh = NULL;
    float input[4] = {0}, output[2];
    size_t count = 0;
    cl_command_queue queue = NULL;
    nninfer_options options = {.size = sizeof options, .device = "cpu"};
    int wrong = !blames_the_fork(nninfer_run(session, input, output, 1));
    wrong += !blames_the_fork(nninfer_prepare(session, 100));
    wrong += !blames_the_fork(nninfer_cl_queue(session, 1, &queue));
    wrong += !blames_the_fork(nninfer_device_count(&count));
    wrong += !blames_the_fork(nninfer_open_model(session->engine->model, &options, &fresh));
    nninfer_close(session);
    return wrong;
}

START_TEST(a_forked_child_gets_an_error_and_the_parent_carries_on) {
    nninfer_session *session =
        open_session(MLP(4, 8, 2), pocl_device(false), NNINFER_STRATEGY_AUTO, NULL);
    assert_matches_reference(session, 1);
    ck_assert_int_eq(await_child(start_child(use_after_fork, session)), 0);
    assert_matches_reference(session, 1);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, eight_clones_equal_the_serial_run_bit_for_bit, 2);
    ADD_TEST(suite, a_clone_shares_kernels_and_outlives_its_original);
    ADD_TEST(suite, a_forked_child_gets_an_error_and_the_parent_carries_on);
}
