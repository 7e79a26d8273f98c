/* What a listener hears, and what happens when it says stop. */
#include "tests/session/fixtures.h"

enum { LAYERS = 3, SLICE = 8, SLICES = 4, ROWS = 3 * SLICE + 5, EVENTS = 2 + SLICES * LAYERS };

static const struct {
    nninfer_strategy strategy;
    bool on_caller, staged;
} SETUPS[] = {
    {NNINFER_STRATEGY_FUSED, true, false},
    {NNINFER_STRATEGY_LAYERED, false, false},
    {NNINFER_STRATEGY_LAYERED, false, true},
};

static nninfer_model *network(void) { return MLP(5, 33, 17, 3); }

static nninfer_session *sliced_session(nninfer_model *model, int setup) {
    nninfer_session *session =
        open_session(model, pocl_device(SETUPS[setup].on_caller), SETUPS[setup].strategy,
                     &(nn_overrides){.staged = SETUPS[setup].staged});
    ASSERT_OK(nninfer_prepare(session, SLICE));
    return session;
}

static void run_with_log(nninfer_session *session, batch *data, event_log *log) {
    nninfer_listen(session, log_event, log);
    memset(data->output, 0, data->output_count * sizeof(float));
    ASSERT_OK(nninfer_run(session, data->input, data->output, data->rows));
    assert_batch_right(data);
}

static void assert_slice_events(const nninfer_event *events, size_t rows_done, bool fused) {
    for (size_t i = 0; i < LAYERS; i++) {
        const nninfer_event *event = &events[i];
        ck_assert_int_eq(event->kind, NNINFER_EVENT_LAYER);
        ck_assert_str_eq(event->name, test_format("fc%zu", i + 1));
        ck_assert(event->index == i && event->count == LAYERS);
        ck_assert(event->rows_done == rows_done && event->rows == ROWS);
        ck_assert(event->fused == fused && event->dispatch == (fused ? 0 : i));
        ck_assert_uint_gt(event->device_ns, 0);
        if (i > 0 && fused)
            ck_assert(event->start_ns == events->start_ns && event->device_ns == events->device_ns);
        else if (i > 0)
            ck_assert_uint_ge(event->start_ns, event[-1].start_ns + event[-1].device_ns);
    }
}

START_TEST(each_layer_reports_each_slice_once_in_order) {
    nninfer_model *model = network();
    batch data = make_batch(model, ROWS);
    event_log log = {0};
    run_with_log(sliced_session(model, _i), &data, &log);
    ck_assert_uint_eq(log.count, EVENTS);
    const nninfer_event *start = log.events, *done = &log.events[EVENTS - 1];
    ck_assert(start->kind == NNINFER_EVENT_START && start->rows == ROWS && start->count == LAYERS);
    for (size_t slice = 0; slice < SLICES; slice++)
        assert_slice_events(&log.events[1 + slice * LAYERS],
                            slice + 1 < SLICES ? (slice + 1) * SLICE : ROWS,
                            SETUPS[_i].strategy == NNINFER_STRATEGY_FUSED);
    ck_assert(done->kind == NNINFER_EVENT_DONE && done->rows_done == ROWS);
}
END_TEST

START_TEST(a_run_may_be_cancelled_at_any_event_and_then_repeated) {
    nninfer_model *model = network();
    nninfer_session *session = sliced_session(model, _i);
    batch data = make_batch(model, ROWS);
    for (size_t at = 1; at < EVENTS; at++) {
        event_log cancelled = {.cancel_at = at}, repeated = {0};
        nninfer_listen(session, log_event, &cancelled);
        ASSERT_FAILS(nninfer_run(session, data.input, data.output, ROWS), NNINFER_CANCELLED,
                     "cancel");
        ck_assert_uint_eq(cancelled.count, at);
        run_with_log(session, &data, &repeated);
        ck_assert_uint_eq(repeated.count, EVENTS);
    }
}
END_TEST

START_TEST(a_removed_listener_hears_nothing) {
    nninfer_model *model = network();
    nninfer_session *session = sliced_session(model, 0);
    batch data = make_batch(model, ROWS);
    event_log log = {0};
    run_with_log(session, &data, &log);
    nninfer_listen(session, NULL, NULL);
    assert_matches_reference(session, ROWS);
    ck_assert_uint_eq(log.count, EVENTS);
}
END_TEST

START_TEST(a_layer_that_folds_into_another_is_still_reported) {
    static const char *const names[] = {"embed", "join", "inner", "skip", "gate", "gated", "head"};
    nninfer_session *session =
        open_session(build_branching(), _i ? "reference" : "cpu", NNINFER_STRATEGY_FUSED, NULL);
    event_log log = {0};
    ASSERT_OK(nninfer_prepare(session, 1));
    nninfer_listen(session, log_event, &log);
    assert_matches_reference(session, 1);
    ck_assert_uint_eq(log.count, 2 + COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ck_assert_str_eq(log.events[1 + i].name, names[i]);
}
END_TEST

START_TEST(compiling_is_reported_and_may_be_cancelled) {
    nninfer_session *session =
        open_session(MLP(3, 6, 2), pocl_device(true), NNINFER_STRATEGY_LAYERED,
                     &(nn_overrides){.device.shape = NN_GPU_SHAPE});
    event_log log = {.cancel_at = 2};
    nninfer_listen(session, log_event, &log);
    ASSERT_FAILS(nninfer_prepare(session, 1), NNINFER_CANCELLED, "cancel");
    ck_assert_uint_eq(count_events(&log, NNINFER_EVENT_COMPILE), 2);
    for (size_t i = 0; i < 2; i++) {
        ck_assert_str_eq(log.events[i].name, test_format("fc%zu", i + 1));
        ck_assert(log.events[i].index == i && log.events[i].count == 2);
    }
    ASSERT_OK(nninfer_prepare(session, 1));
    ck_assert_uint_eq(log.count, 3); /* only the kernel that was left */
    assert_matches_reference(session, 1);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, each_layer_reports_each_slice_once_in_order, COUNT_OF(SETUPS));
    ADD_LOOP_TEST(suite, a_run_may_be_cancelled_at_any_event_and_then_repeated, COUNT_OF(SETUPS));
    ADD_TEST(suite, a_removed_listener_hears_nothing);
    ADD_LOOP_TEST(suite, a_layer_that_folds_into_another_is_still_reported, 2);
    ADD_TEST(suite, compiling_is_reported_and_may_be_cancelled);
}
