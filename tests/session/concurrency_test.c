/* A clone, and a process that forks. tests/faults/threads_test.c has many threads. */
#include "tests/session/children.h"
#include "tests/session/fixtures.h"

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
    char *report = NULL;
    bool passed = false;
    cl_command_queue queue = NULL;
    nninfer_options options = {.size = sizeof options, .device = "cpu"};
    int wrong = !blames_the_fork(nninfer_run(session, input, output, 1));
    wrong += !blames_the_fork(nninfer_prepare(session, 100));
    wrong += !blames_the_fork(nninfer_cl_queue(session, 1, &queue));
    wrong += !blames_the_fork(nninfer_check_resident(session, 1));
    wrong += !blames_the_fork(nninfer_explain(session, 1, false, &report));
    wrong += !blames_the_fork(nninfer_verify(session, NULL, 0, 1, &passed, &report));
    wrong += !blames_the_fork(nninfer_tune(session, 1, 0, &report));
    wrong += !blames_the_fork(nninfer_device_count(&count));
    wrong += !blames_the_fork(
        nninfer_open_model(session->shape->specialization->model, &options, &fresh));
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
    ADD_TEST(suite, a_clone_shares_kernels_and_outlives_its_original);
    ADD_TEST(suite, a_forked_child_gets_an_error_and_the_parent_carries_on);
}
