/* A command that ends with a negative status fails its call. The call before it had other data, and
 * its results are still in the session's buffers. On PoCL, or the device that NNINFER_DEVICE names.
 */
#include "core/runtime/dispatch/transfer.h"
#include "tests/faults/layer.h"
#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { WIDTH = 8 };

static atomic_int commands_left; /* before the one that fails */

static verdict terminate_one(call_kind kind, const char *function) {
    return strstr(function, "clEnqueue") && commands_left-- == 0 ? VERDICT_TERMINATE : VERDICT_PASS;
}

static nninfer_status run(nninfer_session *session, const batch *data) {
    return nninfer_run(session, data->input, data->output, data->rows);
}

static nninfer_status submit(nninfer_session *session, const batch *data) {
    bind_batch(session, data);
    NN_TRY(nninfer_submit(session, data->rows));
    return nninfer_wait(session);
}

static cl_context context_of(cl_command_queue queue) {
    cl_context context = NULL;
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    return context;
}

/* As a caller would: the run has failed if the call or its event says so. */
static nninfer_status enqueue_after(nninfer_session *session, const batch *data, cl_event gate,
                                    bool fails_gate) {
    cl_command_queue queue = NULL;
    ASSERT_OK(nninfer_cl_queue(session, data->rows, &queue));
    size_t bytes = data->rows * WIDTH * sizeof(float);
    cl_mem x = clCreateBuffer(context_of(queue), CL_MEM_COPY_HOST_PTR, bytes, data->input, NULL);
    cl_mem y = clCreateBuffer(context_of(queue), 0, bytes, NULL, NULL);
    cl_event done = NULL;
    nninfer_status status = nninfer_cl_enqueue(session, &x, 1, &y, 1, data->rows, gate != NULL,
                                               gate ? &gate : NULL, &done);
    if (fails_gate)
        clSetUserEventStatus(gate, -1);
    layer_set_hook(NULL);
    clFinish(queue);
    if (status == NNINFER_OK)
        status = nn_event_poll(done, &(bool){0});
    if (status == NNINFER_OK)
        clEnqueueReadBuffer(queue, y, CL_TRUE, 0, bytes, data->output, 0, NULL, NULL);
    nn_event_release(&done);
    clReleaseMemObject(x);
    clReleaseMemObject(y);
    return status;
}

static nninfer_status enqueue(nninfer_session *session, const batch *data) {
    return enqueue_after(session, data, NULL, false);
}

static bool ignore(const nninfer_event *event, void *user) { return true; }

static nninfer_model *look_up(void) {
    return load_onnx("in x f32[batch,8]; t f32[4]; i = Cast x to=7; z = Gather t,i; y = Add z,x; "
                     "out y",
                     NULL);
}

#define LAYERED .options.strategy = NNINFER_STRATEGY_LAYERED

static const struct path {
    const char *name;
    nninfer_status (*call)(nninfer_session *, const batch *);
    size_t rows;
    nninfer_options options;
    nn_overrides overrides;
    nninfer_model *(*build)(void);
    bool polled, on_caller;
} PATHS[] = {
    {"one dispatch", run, 1, .on_caller = true},
    {"mapped", run, 3, LAYERED},
    {"polled", run, 3, LAYERED, .polled = true},
    {"one polled dispatch", run, 1, .polled = true},
    {"in place", run, 4096, LAYERED},
    {"staged slices", run, 9, LAYERED, .overrides = {.staged = true, .max_slice_rows = 3}},
    {"a listener", run, 3, LAYERED, .options.listener = ignore},
    {"asleep", run, 3, LAYERED, .options.wait = NNINFER_WAIT_LOW_CPU,
     .overrides.device.shape = NN_GPU_SHAPE},
    {"checked indices", run, 3, .build = look_up},
    {"submitted", submit, 3, LAYERED},
    {"several devices", run, 8, .options.device = "all", .overrides.always_share = true},
    {"buffers", enqueue, 9, LAYERED, .overrides.max_slice_rows = 3},
    {"resident", run, 1, .options.resident = true},
};

static nninfer_session *open_path(const struct path *path, batch *data) {
    nninfer_model *model = path->build ? path->build() : MLP(WIDTH, 9, WIDTH);
    nninfer_options options = path->options;
    options.size = sizeof options;
    if (!options.device && !getenv("NNINFER_DEVICE"))
        options.device = pocl_device(path->on_caller);
    nninfer_session *session = NULL;
    ASSERT_OK(nn_session_open(model, &options, &path->overrides, &session));
    nn_device *device = (nn_device *)session->compiler->devices.at->device;
    bool pretends = path->polled && !device->has_host_buffers;
    layer_offer_host_buffers(pretends);
    device->has_host_buffers ^= pretends;
    ASSERT_OK(nninfer_prepare(session, path->rows));
    device->has_host_buffers ^= pretends;
    if (pretends) { /* on a busy machine the probe may find polling too slow */
        nn_dispatch_executor *dispatch = session->shape->batches->dispatch;
        ((nn_context *)dispatch->executable->context)->sharing.polls = true;
        dispatch->polls = nn_transfer_can_poll(dispatch->executable);
        dispatch->streams[0].yield_ns = 0; /* as for a GPU */
    }
    batch both = make_batch(model, 2 * path->rows);
    for (size_t i = 0, count = path->rows * WIDTH; i < 2; i++)
        data[i] = (batch){path->rows, count, both.input + i * count, both.output + i * count,
                          both.expected + i * count};
    if (path->build)
        nninfer_model_release(model);
    return session;
}

static void set_halting(nninfer_session *session, bool halts) {
    for (size_t i = 0; i < session->compiler->devices.count; i++)
        ((nn_device *)session->compiler->devices.at[i].device)->halts_on_fault = halts;
}

static void assert_right(const struct path *path, nninfer_session *session, const batch *data) {
    memset(data->output, 0, data->output_count * sizeof(float));
    ASSERT_OK(path->call(session, data));
    assert_batch_right(data);
}

START_TEST(each_command_of_a_call_fails_it) {
    const struct path *path = &PATHS[_i];
    batch data[2];
    long events = layer_live().of[LIVE_EVENTS];
    nninfer_session *session = open_path(path, data);
    ck_assert(!path->polled || session->shape->batches->dispatch->polls);
    set_halting(session, false); /* the mock runs what follows a failed command */
    if (path->options.resident)
        ASSERT_OK(nninfer_check_resident(session, 1));
    int failed = 0;
    for (;; failed++) {
        assert_right(path, session, &data[0]);
        if (session->shape->persistent) /* so that the next call launches */
            ASSERT_OK(nn_channel_stop(&session->shape->persistent->channel));
        commands_left = failed;
        layer_set_hook(terminate_one);
        nninfer_status status = path->call(session, &data[1]);
        layer_set_hook(NULL);
        if (commands_left >= 0 || (path->options.resident && failed > 0))
            break;
        ASSERT_FAILS(status, NNINFER_ERROR_DEVICE, "lost or reset");
        assert_right(path, session, &data[1]);
    }
    ck_assert_int_gt(failed, 0);
    ck_assert(!session->shape->persistent || session->shape->persistent->missed_calls == 0);
    nninfer_close(session);
    ck_assert_int_eq(layer_live().of[LIVE_EVENTS], events);
}
END_TEST

static int polls;

static verdict count_polls(call_kind kind, const char *function) {
    polls += !strcmp(function, "clGetEventInfo");
    return VERDICT_PASS;
}

static int events_checked(const struct path *path, nninfer_session *session, const batch *data) {
    polls = 0;
    layer_set_hook(count_polls);
    assert_right(path, session, data);
    layer_set_hook(NULL);
    return polls;
}

START_TEST(a_driver_that_halts_gets_events_only_where_they_can_tell) {
    const struct path path = {"", run, 1, .polled = true};
    batch data[2];
    nninfer_session *session = open_path(&path, data);
    set_halting(session, true);
    ck_assert_int_eq(events_checked(&path, session, &data[0]), 1);
    ck_assert_int_eq(events_checked(&path, session, &data[1]), 0);
    commands_left = 0; /* a result that is missing all the same is computed again */
    layer_set_hook(terminate_one);
    assert_right(&path, session, &data[0]);
    ck_assert_int_eq(commands_left, -2);
    ASSERT_OK(nninfer_cl_queue(session, 1, &(cl_command_queue){NULL}));
    ck_assert_int_eq(events_checked(&path, session, &data[1]), 1);
    set_halting(session, false);
    nninfer_close(session);
}
END_TEST

/* More than a queue keeps events for. */
START_TEST(any_of_very_many_commands_fails_a_call) {
    const struct path path = {"", enqueue, 3 * (size_t)NN_MAX_WATCHED,
                              .overrides.max_slice_rows = 1};
    batch data[2];
    nninfer_session *session = open_path(&path, data);
    const int places[] = {0, NN_MAX_WATCHED - 1, NN_MAX_WATCHED, 2 * NN_MAX_WATCHED + 9};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        assert_right(&path, session, &data[0]);
        commands_left = places[i];
        layer_set_hook(terminate_one);
        ASSERT_FAILS(enqueue(session, &data[1]), NNINFER_ERROR_DEVICE, "command ended with");
    }
    nninfer_close(session);
}
END_TEST

/* ---- With no mock: the caller's own event fails ---- */

static cl_event gate;

/* Once the call's commands are all behind it. */
static verdict fail_gate_at_the_wait(call_kind kind, const char *function) {
    if (!strcmp(function, "clFinish") || !strcmp(function, "clFlush")) {
        layer_set_hook(NULL);
        clSetUserEventStatus(gate, -1);
    }
    return VERDICT_PASS;
}

static const struct path GATED[] = {{"", run, 3}, {"", run, 4096}, {"", submit, 3}};

static cl_command_queue make_gate(nninfer_session *session, size_t rows) {
    cl_command_queue queue = NULL;
    ASSERT_OK(nninfer_cl_queue(session, rows, &queue));
    gate = clCreateUserEvent(context_of(queue), NULL);
    return queue;
}

START_TEST(a_run_behind_an_event_that_fails_is_an_error) {
    const struct path *path = &GATED[_i];
    batch data[2];
    nninfer_session *session = open_path(path, data);
    assert_right(path, session, &data[0]);
    cl_command_queue queue = make_gate(session, path->rows);
    cl_event barrier = NULL;
    clEnqueueBarrierWithWaitList(queue, 1, &gate, &barrier);
    layer_set_hook(fail_gate_at_the_wait);
    ASSERT_FAILS(path->call(session, &data[1]), NNINFER_ERROR_DEVICE, "lost or reset");
    nn_event_release(&barrier);
    nn_event_release(&gate);
    assert_right(path, session, &data[1]);
    nninfer_close(session);
}
END_TEST

START_TEST(an_event_in_the_wait_list_that_fails_early_or_late_fails_the_run) {
    const struct path path = {"", enqueue, 3};
    batch data[2];
    nninfer_session *session = open_path(&path, data);
    make_gate(session, path.rows);
    if (!_i)
        clSetUserEventStatus(gate, -1);
    ASSERT_FAILS(enqueue_after(session, data, gate, _i), NNINFER_ERROR_DEVICE, "waited for failed");
    nn_event_release(&gate);
    assert_right(&path, session, data);
    nninfer_close(session);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, a_run_behind_an_event_that_fails_is_an_error, COUNT_OF(GATED));
    ADD_LOOP_TEST(suite, an_event_in_the_wait_list_that_fails_early_or_late_fails_the_run, 2);
    /* Those below change what is known of the driver. */
    for (int i = 0; i < (int)COUNT_OF(PATHS); i++)
        tcase_add_loop_test(test_case(suite, PATHS[i].name), each_command_of_a_call_fails_it, i,
                            i + 1);
    ADD_TEST(suite, a_driver_that_halts_gets_events_only_where_they_can_tell);
    ADD_TEST(suite, any_of_very_many_commands_fails_a_call);
}
