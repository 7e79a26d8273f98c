/* What a prepared session asks of the driver and of the allocator, and what it does not. */
#include "tests/faults/layer.h"
#include "tests/session/fixtures.h"

static long allocations, builds, callbacks;

static verdict count_calls(call_kind kind, const char *function) {
    allocations += kind == CALL_MEMORY;
    builds += !strcmp(function, "clBuildProgram");
    callbacks += !strcmp(function, "clSetEventCallback");
    return VERDICT_PASS;
}

static long live_objects(void) {
    long count = 0;
    for (int kind = LIVE_CONTEXTS; kind < LIVE_KINDS; kind++)
        count += layer_live().of[kind];
    return count;
}

/* One for each kind of transfer. */
static const struct {
    size_t rows;
    nn_overrides overrides;
} SETUPS[] = {{1, {0}}, {4000, {0}}, {1, {.staged = true}}};

static nninfer_session *open_prepared(nninfer_model *model, int setup) {
    nninfer_options options = {
        .size = sizeof options, .device = pocl_device(true), .strategy = NNINFER_STRATEGY_LAYERED};
    nninfer_session *session = NULL;
    ASSERT_OK(nn_session_open(model, &options, &SETUPS[setup].overrides, &session));
    ASSERT_OK(nninfer_prepare(session, SETUPS[setup].rows));
    return session;
}

static bool ignore(const nninfer_event *event, void *user) { return true; }

START_TEST(a_prepared_session_neither_compiles_nor_allocates) {
    nninfer_model *model = MLP(16, 32, 4);
    batch data = make_batch(model, 5000);
    allocations = builds = 0;
    layer_set_hook(count_calls);
    nninfer_session *session = open_prepared(model, _i);
    ck_assert(allocations > 0 && builds > 0);
    allocations = builds = 0;
    int failures = 0; /* Check's assertions allocate */
    for (int listening = 0; listening < 2; listening++) {
        nninfer_listen(session, listening ? ignore : NULL, NULL);
        for (size_t rows = 1; rows < data.rows; rows *= 7)
            failures += nninfer_run(session, data.input, data.output, rows) != NNINFER_OK;
        failures += nninfer_run(session, data.input, data.output, data.rows) != NNINFER_OK;
    }
    layer_set_hook(NULL);
    ck_assert_int_eq(allocations, 0);
    ck_assert_int_eq(failures, 0);
    ck_assert_int_eq(builds, 0);
    assert_batch_right(&data);
    nninfer_close(session);
}
END_TEST

/* Listens to every other run, and cancels every third of those after its first layer. */
static nninfer_status run_varied(nninfer_session *session, const batch *data, int number) {
    static event_log log;
    log.count = 0;
    log.cancel_at = number % 3 ? 0 : 2;
    nninfer_listen(session, number % 2 ? log_event : NULL, &log);
    nninfer_status status = nninfer_run(session, data->input, data->output, data->rows);
    return status == NNINFER_CANCELLED ? NNINFER_OK : status;
}

START_TEST(live_objects_are_flat_with_no_callback_and_closing_releases_them) {
    nninfer_model *model = MLP(16, 32, 4);
    batch data = make_batch(model, 2);
    long before = live_objects();
    layer_set_hook(count_calls);
    nninfer_session *session = open_prepared(model, _i);
    ASSERT_OK(run_varied(session, &data, 1)); /* makes the queues that profile */
    long settled = live_objects();
    ck_assert_int_gt(settled, before);
    nninfer_status status = NNINFER_OK;
    for (int number = 0; number < 100000 && status == NNINFER_OK; number++)
        status = run_varied(session, &data, number);
    ASSERT_OK(status);
    layer_set_hook(NULL);
    ck_assert_int_eq(callbacks, 0);
    ck_assert_int_eq(live_objects(), settled);
    nninfer_close(session);
    ck_assert_int_eq(live_objects(), before);
}
END_TEST

enum { DISPATCHES = 2, SLICE_ROWS = 4, SLICES = 50 };
static long launches, queued, most_queued;

static verdict watch_queue(call_kind kind, const char *function) {
    bool launch = !strcmp(function, "clEnqueueNDRangeKernel");
    launches += launch;
    queued += launch ? 1 : strcmp(function, "clFinish") ? 0 : -DISPATCHES;
    most_queued = queued > most_queued ? queued : most_queued;
    return VERDICT_PASS;
}

/* plan_test shows that a slice is short. */
START_TEST(at_most_two_slices_are_queued) {
    nninfer_model *model = MLP(16, 32, 4);
    batch data = make_batch(model, (size_t)SLICES * SLICE_ROWS);
    nninfer_session *session =
        open_session(model, pocl_device(true), NNINFER_STRATEGY_LAYERED,
                     &(nn_overrides){.staged = _i, .max_slice_rows = SLICE_ROWS});
    ASSERT_OK(nninfer_prepare(session, data.rows));
    launches = queued = most_queued = 0;
    layer_set_hook(watch_queue);
    ASSERT_OK(nninfer_run(session, data.input, data.output, data.rows));
    layer_set_hook(NULL);
    assert_batch_right(&data);
    ck_assert_int_eq(launches, (long)SLICES * DISPATCHES);
    ck_assert_int_eq(most_queued, (_i ? 2L : 1L) * DISPATCHES);
}
END_TEST

enum { NAPS = 5 };
static cl_event gate;
static int naps, early_waits;

/* The device is held back until the library has slept several times, or calls a driver's wait. */
static verdict open_gate_after_naps(call_kind kind, const char *function) {
    bool waits = !strcmp(function, "clFinish") || !strcmp(function, "clWaitForEvents");
    if (naps == NAPS || early_waits)
        return VERDICT_PASS;
    naps += !strcmp(function, "nanosleep");
    early_waits += waits;
    if (naps == NAPS || early_waits)
        clSetUserEventStatus(gate, CL_COMPLETE);
    return VERDICT_PASS;
}

START_TEST(the_low_cpu_wait_sleeps_where_the_driver_would_spin) {
    nninfer_model *model = MLP(16, 4);
    batch data = make_batch(model, 1);
    nninfer_options options = {.size = sizeof options,
                               .device = pocl_device(false),
                               .wait = _i ? NNINFER_WAIT_LOW_CPU : NNINFER_WAIT_FASTEST};
    nninfer_session *session = NULL;
    cl_command_queue queue = NULL;
    ASSERT_OK(
        nn_session_open(model, &options, &(nn_overrides){.device.shape = NN_GPU_SHAPE}, &session));
    ASSERT_OK(nninfer_cl_queue(session, 1, &queue));
    gate = clCreateUserEvent(executable_for(session, 1)->context->handle, NULL);
    ck_assert_int_eq(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL), CL_SUCCESS);
    naps = early_waits = 0;
    layer_set_hook(open_gate_after_naps);
    ASSERT_OK(nninfer_run(session, data.input, data.output, 1));
    layer_set_hook(NULL);
    assert_batch_right(&data);
    ck_assert(_i ? naps == NAPS && !early_waits : naps == 0 && early_waits);
    nn_event_release(&gate);
    nninfer_close(session);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, a_prepared_session_neither_compiles_nor_allocates, COUNT_OF(SETUPS));
    ADD_LOOP_TEST(suite, live_objects_are_flat_with_no_callback_and_closing_releases_them,
                  COUNT_OF(SETUPS));
    ADD_LOOP_TEST(suite, at_most_two_slices_are_queued, 2);
    ADD_LOOP_TEST(suite, the_low_cpu_wait_sleeps_where_the_driver_would_spin, 2);
}
