/* Runs in the background, cancelling, and the low-CPU wait. A user event at the head of the
 * session's queue holds a run back for as long as a test needs, so nothing here depends on time. */
#include "tests/session/children.h"
#include "tests/session/fixtures.h"

enum { SLICE_ROWS = 8, ROWS = 10 * SLICE_ROWS };

typedef struct {
    nninfer_session *session;
    batch data;
    cl_event gate;
} held_run;

static nninfer_session *open_sliced(nninfer_model *model, bool sleeps) {
    nninfer_options options = {.size = sizeof options,
                               .device = pocl_device(false),
                               .strategy = NNINFER_STRATEGY_FUSED,
                               .wait = sleeps ? NNINFER_WAIT_LOW_CPU : NNINFER_WAIT_FASTEST};
    nn_overrides overrides = {.device.shape = sleeps ? NN_GPU_SHAPE : NN_OWN_SHAPE};
    nninfer_session *session = NULL;
    ASSERT_OK(nn_session_open(model, &options, &overrides, &session));
    ASSERT_OK(nninfer_prepare(session, SLICE_ROWS));
    return session;
}

static held_run hold(bool sleeps) {
    nninfer_model *model = MLP(16, 32, 4);
    held_run run = {open_sliced(model, sleeps), make_batch(model, ROWS)};
    bind_batch(run.session, &run.data);
    cl_command_queue queue = NULL;
    ASSERT_OK(nninfer_cl_queue(run.session, ROWS, &queue));
    run.gate = clCreateUserEvent(executable_for(run.session, ROWS)->context->handle, NULL);
    ck_assert_int_eq(clEnqueueBarrierWithWaitList(queue, 1, &run.gate, NULL), CL_SUCCESS);
    return run;
}

static void let_go(const held_run *run) {
    ck_assert_int_eq(clSetUserEventStatus(run->gate, CL_COMPLETE), CL_SUCCESS);
    clReleaseEvent(run->gate);
}

static void assert_busy(nninfer_session *session, const batch *data) {
    const nninfer_status wrong = NNINFER_ERROR_ARGUMENT;
    char *text = NULL;
    bool passed = false;
    ASSERT_FAILS(nninfer_submit(session, 1), wrong, "busy");
    ASSERT_FAILS(nninfer_run(session, data->input, data->output, 1), wrong, "busy");
    ASSERT_FAILS(nninfer_prepare(session, 1), wrong, "busy");
    ASSERT_FAILS(nninfer_reshape(session, &nninfer_session_input(session, 0)->shape, 1), wrong,
                 "busy");
    ASSERT_FAILS(nninfer_bind_input(session, "x", NNINFER_FLOAT32, data->input, 64), wrong, "busy");
    ASSERT_FAILS(nninfer_cl_enqueue(session, NULL, 0, NULL, 0, 1, 0, NULL, NULL), wrong, "busy");
    ASSERT_FAILS(nninfer_explain(session, 1, false, &text), wrong, "busy");
    ASSERT_FAILS(nninfer_verify(session, NULL, 0, 1, &passed, &text), wrong, "busy");
    ASSERT_FAILS(nninfer_tune(session, 1, 0, &text), wrong, "busy");
}

START_TEST(submit_returns_before_the_run_and_polling_sees_it_end) {
    held_run run = hold(_i);
    bool done = true;
    ASSERT_OK(nninfer_submit(run.session, ROWS));
    ASSERT_OK(nninfer_poll(run.session, 0, &done));
    ck_assert(!done);
    ASSERT_OK(nninfer_poll(run.session, 0.01, &done));
    ck_assert(!done);
    assert_busy(run.session, &run.data);
    let_go(&run);
    while (!done)
        ASSERT_OK(nninfer_poll(run.session, 0.001, &done));
    assert_batch_right(&run.data);
    ASSERT_OK(nninfer_wait(run.session));
    ck_assert_int_eq(run.session->shape->batches->dispatch->streams->sleeps, _i);

    event_log log = {0};
    nninfer_listen(run.session, log_event, &log);
    ASSERT_OK(nninfer_submit(run.session, ROWS));
    ck_assert_uint_eq(log.count, 0); /* events wait for this thread */
    ASSERT_OK(nninfer_wait(run.session));
    ck_assert_uint_eq(log.count, 2 + 2 * ROWS / SLICE_ROWS);
    ck_assert_int_eq(log.events[log.count - 1].kind, NNINFER_EVENT_DONE);
    assert_batch_right(&run.data);
    nninfer_close(run.session);
}
END_TEST

START_TEST(cancelling_stops_this_run_and_no_other) {
    held_run run = hold(false);
    ASSERT_OK(nninfer_submit(run.session, ROWS));
    nninfer_cancel(run.session);
    let_go(&run);
    ASSERT_FAILS(nninfer_wait(run.session), NNINFER_CANCELLED, "cancelled");
    for (size_t i = run.data.output_count / 10; i < run.data.output_count; i++)
        ck_assert(run.data.output[i] == 0);
    nninfer_cancel(run.session);
    ASSERT_OK(nninfer_run_bound(run.session, ROWS));
    assert_batch_right(&run.data);
    ASSERT_OK(nninfer_submit(run.session, ROWS));
    nninfer_close(run.session); /* with the run under way */
}
END_TEST

static void *cancel_session(void *session) {
    nninfer_cancel(session);
    return NULL;
}

static bool cancel_from_a_thread(const nninfer_event *event, void *session) {
    pthread_t thread;
    if (event->kind == NNINFER_EVENT_START &&
        !pthread_create(&thread, NULL, cancel_session, session))
        pthread_join(thread, NULL);
    return true;
}

START_TEST(another_thread_cancels_a_blocking_run) {
    nninfer_model *model = MLP(16, 32, 4);
    nninfer_session *session =
        open_session(model, _i ? "reference" : pocl_device(false), NNINFER_STRATEGY_FUSED, NULL);
    batch data = make_batch(model, SLICE_ROWS);
    nninfer_listen(session, cancel_from_a_thread, session);
    ASSERT_FAILS(nninfer_run(session, data.input, data.output, data.rows), NNINFER_CANCELLED,
                 "cancelled");
}
END_TEST

static int submit_after_fork(const void *inherited) {
    nninfer_session *session = (nninfer_session *)inherited;
    bool refused =
        nninfer_submit(session, 1) == NNINFER_ERROR_DEVICE && strstr(nninfer_error(), "fork");
    nninfer_close(session);
    return !refused;
}

START_TEST(a_forked_child_does_not_wait_for_a_thread_that_it_lacks) {
    nninfer_model *model = MLP(16, 32, 4);
    nninfer_session *session = open_session(model, "reference", NNINFER_STRATEGY_AUTO, NULL);
    batch data = make_batch(model, 3);
    bind_batch(session, &data);
    ASSERT_OK(nninfer_submit(session, data.rows));
    ASSERT_OK(nninfer_wait(session));
    assert_batch_right(&data);
    ck_assert_int_eq(await_child(start_child(submit_after_fork, session)), 0);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, submit_returns_before_the_run_and_polling_sees_it_end, 2);
    ADD_TEST(suite, cancelling_stops_this_run_and_no_other);
    ADD_LOOP_TEST(suite, another_thread_cancels_a_blocking_run, 2);
    ADD_TEST(suite, a_forked_child_does_not_wait_for_a_thread_that_it_lacks);
}
