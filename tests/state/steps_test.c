/* Steps on every executor: what they give, what they cost, and what a failed one leaves. */
#include "core/os/clock.h"
#include "nninfer/opencl.h"
#include "tests/faults/layer.h"
#include "tests/state/streams.h"

typedef enum { REFERENCE, CALLER, SLICED, GPU_SHAPE, FUSED, RESIDENT, SHARED, SETUPS } setup;

static twins open_on(setup how, model_kind kind, size_t streams) {
    nninfer_options options = {.device = pocl_device(how == CALLER || how == FUSED),
                               .strategy = how == FUSED && kind != BRANCHING
                                               ? NNINFER_STRATEGY_FUSED
                                               : NNINFER_STRATEGY_AUTO,
                               .resident = how == RESIDENT};
    if (how == REFERENCE || how == SHARED)
        options.device = how == SHARED ? "all" : "reference";
    return open_twins(kind, streams, options,
                      &(nn_overrides){.staged = how == SLICED,
                                      .max_slice_rows = how == SLICED ? 2 : 0,
                                      .always_share = how == SHARED,
                                      .holds_on = true,
                                      .device.shape = how == GPU_SHAPE ? NN_GPU_SHAPE : 0});
}

static const struct {
    model_kind kind;
    setup how;
    size_t streams;
} cases[] = {
    {RECURRENT, REFERENCE, 2}, {RECURRENT, CALLER, 1},    {RECURRENT, SLICED, 5},
    {RECURRENT, GPU_SHAPE, 3}, {RECURRENT, RESIDENT, 1},  {RECURRENT, SHARED, 64},
    {WINDOW, REFERENCE, 2},    {WINDOW, CALLER, 1},       {WINDOW, SLICED, 5},
    {WINDOW, GPU_SHAPE, 3},    {WINDOW, FUSED, 2},        {WINDOW, RESIDENT, 1},
    {OPEN_WINDOW, CALLER, 2},  {CACHE, REFERENCE, 2},     {CACHE, CALLER, 1},
    {CACHE, SLICED, 3},        {CACHE, GPU_SHAPE, 2},     {OTHER_CACHE, CALLER, 2},
    {BRANCHING, CALLER, 1},    {BRANCHING, REFERENCE, 1},
};

START_TEST(steps_give_what_a_loop_on_the_host_gives) {
    twins pair = open_on(cases[_i].how, cases[_i].kind, cases[_i].streams);
    for (int step = 0; step < 40; step++)
        step_twins(&pair, step % 16 ? 1 : 5 + step / 16);
    assert_states_agree(&pair);
    if (cases[_i].how == RESIDENT && cases[_i].kind == RECURRENT)
        ck_assert_uint_eq(pair.session->shape->persistent->rows, 40);
    close_twins(&pair);
}
END_TEST

START_TEST(a_history_is_neither_copied_nor_repeated_for_its_heads) {
    twins pair = open_on(CALLER, _i ? CACHE : WINDOW, 1);
    for (int step = 0; step < 3; step++)
        step_twins(&pair, 1);
    const char *nodes = nodes_of(pair.session->shape->specialization->model);
    ck_assert_str_eq(nodes, _i ? "dense append dense append attention"
                               : "transpose append conv1d transpose");
    const nn_memory *memory = pair.session->slots->now.rows.memory;
    ck_assert_ptr_nonnull(memory->buffer);
    for (int step = 0; step < 5; step++) {
        step_twins(&pair, 1);
        ck_assert_ptr_eq(pair.session->slots->now.rows.memory, memory);
    }
    close_twins(&pair);
}
END_TEST

static bool count_compiles(const nninfer_event *event, void *count) {
    *(int *)count += event->kind == NNINFER_EVENT_COMPILE;
    return true;
}

START_TEST(a_cache_outgrows_its_first_room_with_few_kernels) {
    twins pair = open_on(CALLER, CACHE, 1);
    int compiles = 0;
    nninfer_listen(pair.session, count_compiles, &compiles);
    for (int step = 0; step < 520; step++)
        step_twins(&pair, 1);
    assert_states_agree(&pair);
    ck_assert(compiles > 0 && compiles <= 20);
    close_twins(&pair);
}
END_TEST

START_TEST(a_relaunch_loses_nothing) {
    twins pair = open_on(RESIDENT, RECURRENT, 1);
    for (int step = 0; step < 12; step++) {
        step_twins(&pair, 1);
        if (step % 4 == 1)
            nn_sleep_ns(3 * (uint64_t)NN_IDLE_NS);
        if (step % 4 == 3)
            nn_channel_dismiss(&pair.session->shape->persistent->channel);
    }
    assert_states_agree(&pair);
    close_twins(&pair);
}
END_TEST

/* The kernel is kept from the device's threads by its own launch, which waits behind a gate. */
static cl_event gate;

static verdict open_gate_once_late(call_kind kind, const char *function) {
    if (gate && !strcmp(function, "nanosleep")) {
        layer_set_hook(NULL);
        nn_sleep_ns(1000000);
        clSetUserEventStatus(gate, CL_COMPLETE);
        nn_event_release(&gate);
    }
    return VERDICT_PASS;
}

START_TEST(a_resident_kernel_that_is_late_gives_way_and_comes_back) {
    twins pair =
        open_twins(RECURRENT, 1, (nninfer_options){.device = "cpu", .resident = true}, NULL);
    ASSERT_OK(nninfer_prepare(pair.session, 1));
    nn_persistent_executor *persistent = pair.session->shape->persistent;
    for (size_t late = 0; late < 2; late++) {
        ASSERT_OK(nn_channel_stop(&persistent->channel));
        gate = clCreateUserEvent(persistent->kernel->context->handle, NULL);
        ck_assert(!clEnqueueBarrierWithWaitList(persistent->channel.queue.handle, 1, &gate, NULL));
        layer_set_hook(open_gate_once_late);
        step_twins(&pair, 1);
        ck_assert_uint_eq(persistent->yields, late);
    }
    persistent->yields_until_ns = UINT64_MAX;
    step_twins(&pair, 1);
    ck_assert_uint_eq(persistent->rows, 2);
    persistent->yields_until_ns = 0;
    step_twins(&pair, 1);
    ck_assert_uint_eq(persistent->rows, 3);
    close_twins(&pair);
}
END_TEST

static long calls[CALL_KINDS], refused_launch;

static verdict count_calls(call_kind kind, const char *function) {
    calls[kind] += strcmp(function, "nanosleep") != 0 && (kind || strstr(function, "clCreate"));
    return !strcmp(function, "clEnqueueNDRangeKernel") && --refused_launch == 0 ? VERDICT_REFUSE
                                                                                : VERDICT_PASS;
}

START_TEST(a_prepared_step_neither_allocates_nor_locks_nor_touches_a_file) {
    twins pair = open_on(_i < 2 ? CALLER : RESIDENT, _i % 2 ? WINDOW : RECURRENT, _i < 2 ? 3 : 1);
    float *x = test_random(1024, 1), *y = test_alloc(1024, sizeof *y);
    ASSERT_OK(nninfer_prepare(pair.session, pair.streams));
    memset(calls, 0, sizeof calls);
    refused_launch = 0;
    long locks = layer_locks(), failures = 0;
    layer_set_hook(count_calls);
    for (int step = 1; step <= 100; step++) {
        failures += nninfer_run(pair.session, x, y, pair.streams) != NNINFER_OK;
        if (step % 30 == 0)
            failures += nninfer_reset_state(pair.session, step % 60 ? &(size_t){0} : NULL, 1) != 0;
    }
    layer_set_hook(NULL);
    ck_assert_int_eq(layer_locks() - locks, 0);
    ck_assert_int_eq(failures, 0);
    for (int kind = 0; kind < CALL_KINDS; kind++)
        ck_assert_msg(calls[kind] == 0, "%ld calls of kind %d", calls[kind], kind);
    close_twins(&pair);
}
END_TEST

START_TEST(a_step_that_fails_or_is_cancelled_changes_nothing) {
    twins pair = open_on(SLICED, (model_kind[]){RECURRENT, WINDOW, CACHE}[_i], _i < 2 ? 5 : 3);
    float *x = test_random(1024, 99), *y = test_alloc(1024, sizeof *y);
    for (int step = 0; step < 16; step++) {
        step_twins(&pair, 1);
        static event_log log;
        log = (event_log){.cancel_at = 3};
        nninfer_listen(pair.session, step % 2 ? log_event : NULL, &log);
        refused_launch = step % 2 ? 0 : 2;
        layer_set_hook(count_calls);
        nninfer_status status = nninfer_run(pair.session, x, y, pair.streams);
        layer_set_hook(NULL);
        nninfer_listen(pair.session, NULL, NULL);
        ck_assert_int_eq(status, step % 2 ? NNINFER_CANCELLED : NNINFER_ERROR_DEVICE);
        assert_states_agree(&pair);
    }
    close_twins(&pair);
}
END_TEST

START_TEST(reports_do_not_advance_the_state) {
    twins pair = open_on(CALLER, (model_kind)_i, 1);
    for (int step = 0; step < 3; step++)
        step_twins(&pair, 1);
    bool passed = false;
    char *json = NULL;
    nninfer_input input = {NNINFER_FLOAT32, pair.x, pair.x_count * sizeof(float)};
    ASSERT_OK(nninfer_verify(pair.session, &input, 1, 1, &passed, &json));
    ck_assert_msg(passed, "%s", json);
    nninfer_free(json);
    ASSERT_OK(nninfer_explain(pair.session, 1, false, &json));
    nninfer_free(json);
    if (_i == WINDOW) {
        ASSERT_OK(nninfer_tune(pair.session, 1, 0.01, &json));
        nninfer_free(json);
    }
    ASSERT_OK(nninfer_prepare(pair.session, 1));
    assert_states_agree(&pair);
    step_twins(&pair, 1);
    close_twins(&pair);
}
END_TEST

START_TEST(steps_may_be_enqueued_or_submitted) {
    twins pair = open_on(SLICED, (model_kind[]){RECURRENT, WINDOW, CACHE}[_i], _i < 2 ? 5 : 3);
    for (int step = 0; step < 24; step++) {
        step_oracle(&pair, 1);
        size_t in = pair.x_count * sizeof(float), out = pair.y_count * sizeof(float);
        float *y = test_alloc(out, 1);
        if (step % 4 == 3) {
            ASSERT_OK(nninfer_bind_input(pair.session, NULL, NNINFER_FLOAT32, pair.x, in));
            ASSERT_OK(nninfer_bind_output(pair.session, NULL, NNINFER_FLOAT32, y, out));
            ASSERT_OK(nninfer_submit(pair.session, pair.streams));
            ASSERT_FAILS(nninfer_reset_state(pair.session, NULL, 0), NNINFER_ERROR_ARGUMENT,
                         "busy");
            ASSERT_OK(nninfer_wait(pair.session));
        } else {
            cl_command_queue queue = NULL;
            ASSERT_OK(nninfer_cl_queue(pair.session, pair.streams, &queue));
            cl_context context = executable_for(pair.session, pair.streams)->context->handle;
            cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, in, pair.x, NULL);
            cl_mem result = clCreateBuffer(context, 0, out, NULL, NULL);
            ASSERT_OK(
                nninfer_cl_enqueue(pair.session, &x, 1, &result, 1, pair.streams, 0, NULL, NULL));
            ck_assert(!clEnqueueReadBuffer(queue, result, CL_TRUE, 0, out, y, 0, NULL, NULL));
            clReleaseMemObject(x);
            clReleaseMemObject(result);
        }
        assert_output(&pair, y);
    }
    assert_states_agree(&pair);
    close_twins(&pair);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, steps_give_what_a_loop_on_the_host_gives, COUNT_OF(cases));
    ADD_LOOP_TEST(suite, a_history_is_neither_copied_nor_repeated_for_its_heads, 2);
    ADD_TEST(suite, a_cache_outgrows_its_first_room_with_few_kernels);
    ADD_TEST(suite, a_relaunch_loses_nothing);
    ADD_TEST(suite, a_resident_kernel_that_is_late_gives_way_and_comes_back);
    ADD_LOOP_TEST(suite, a_prepared_step_neither_allocates_nor_locks_nor_touches_a_file, 4);
    ADD_LOOP_TEST(suite, a_step_that_fails_or_is_cancelled_changes_nothing, 3);
    ADD_LOOP_TEST(suite, reports_do_not_advance_the_state, KINDS);
    ADD_LOOP_TEST(suite, steps_may_be_enqueued_or_submitted, 3);
}
