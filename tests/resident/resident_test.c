/* Low-latency mode, on PoCL's threaded device or on the one that NNINFER_DEVICE names. */
#include "core/base/text.h"
#include "core/plan/persistent.h"
#include "tests/session/fixtures.h"

#include <stdlib.h>

/* The threads outnumber the cores, so a kernel of several groups needs patience. */
enum { THREADS = 5, PATIENT_POLLS = 1 << 26 };
#define SEVERAL .persistent_groups = THREADS, .idle_polls = PATIENT_POLLS

static nninfer_session *open_with(nninfer_model *model, nninfer_options options,
                                  nn_overrides overrides) {
    options.size = sizeof options;
    options.resident = true;
    if (!options.device && !getenv("NNINFER_DEVICE"))
        options.device = pocl_device(false);
    overrides.guard = overrides.holds_on = true;
    nninfer_session *session = NULL;
    ASSERT_OK(nn_session_open(model, &options, &overrides, &session));
    return session;
}

/* The session's persistent kernel, to look at or to tamper with. */
static nn_persistent_kernel *kernel_of(nninfer_session *session) {
    ASSERT_OK(nninfer_check_resident(session, 1));
    return session->shape->specialization->persistent;
}

static size_t rows_served(const nninfer_session *session) {
    return session->shape->persistent ? session->shape->persistent->rows : 0;
}

static void assert_served(nninfer_session *session, size_t calls) {
    size_t before = rows_served(session);
    for (size_t i = 0; i < calls; i++)
        assert_matches_reference(session, 1);
    ck_assert_uint_eq(rows_served(session), before + calls);
}

static nninfer_model *small_model(void) { return MLP(7, 19, 3); }

/* A later step reads the second output. */
static void build_top_k(nninfer_graph *graph, void *user) {
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {7}});
    const nninfer_value *best = nninfer_add_node(graph, "top_k", &x, 1, NNINFER_SETTINGS({"k", 3}));
    const nninfer_value *places = nninfer_output_of(best, 1);
    nninfer_add_output(graph, "best", best);
    nninfer_add_output(graph, "picked",
                       nninfer_add_node(graph, "gather", NNINFER_INPUTS(x, places), NULL));
}

START_TEST(a_node_with_several_outputs_is_served) {
    nninfer_session *session =
        open_with(build_model(build_top_k, NULL, NULL), (nninfer_options){0}, (nn_overrides){0});
    assert_served(session, 2);
    nninfer_close(session);
}
END_TEST

START_TEST(a_kernel_leaves_when_idle_and_the_next_call_restarts_it) {
    nninfer_session *session = open_with(small_model(), (nninfer_options){0}, (nn_overrides){0});
    assert_served(session, 2);
    nn_channel *channel = &session->shape->persistent->channel;
    uint32_t launches = channel->launches;
    ASSERT_OK(nn_queue_finish(&channel->queue)); /* which would never end if it stayed */
    assert_served(session, 1);
    ck_assert_uint_eq(channel->launches, launches + 1);
    nninfer_close(session);
}
END_TEST

START_TEST(a_busy_kernel_is_replaced_after_its_life) {
    nninfer_session *session = open_with(small_model(), (nninfer_options){0}, (nn_overrides){0});
    kernel_of(session)->idle_polls *= 10;
    assert_served(session, 1);
    nn_channel *channel = &session->shape->persistent->channel;
    uint32_t launches = channel->launches;
    channel->launched_ns -= NN_LIFE_NS;
    channel->tag = UINT32_MAX - 1; /* and its tags wrap round */
    assert_served(session, 3);
    ck_assert_uint_gt(channel->launches, launches);
    nninfer_close(session);
}
END_TEST

/* With so little patience, kernels leave at every point of a call. */
START_TEST(calls_that_meet_a_leaving_kernel_are_answered) {
    nninfer_model *model = small_model();
    nninfer_session *session = open_with(model, (nninfer_options){0}, (nn_overrides){0});
    nn_persistent_kernel *kernel = kernel_of(session);
    batch data = make_batch(model, 500);
    for (size_t row = 0; row < data.rows; row++) {
        kernel->idle_polls = (uint32_t)(row % 25 * (row % 25));
        ASSERT_OK(nninfer_run(session, data.input + 7 * row, data.output + 3 * row, 1));
    }
    assert_batch_right(&data);
    ck_assert_uint_eq(rows_served(session), data.rows);
    ck_assert_uint_gt(session->shape->persistent->channel.launches, 2);
    nninfer_close(session);
}
END_TEST

/* Two inputs, two outputs, and values that skip over groups. */
START_TEST(groups_pass_values_on) {
    nn_overrides overrides = {SEVERAL};
    overrides.persistent_groups++; /* a GPU keeps one back, for a relay */
    nninfer_session *session = open_with(
        build_branching(), (nninfer_options){.strategy = NNINFER_STRATEGY_LAYERED}, overrides);
    ck_assert_uint_eq(kernel_of(session)->executable->plan.region_count, 5);
    assert_served(session, 3);
    nninfer_close(session);
}
END_TEST

/* As across a slow bus, where the parts of a layer should not each fetch the input. */
START_TEST(a_wide_layer_is_held_in_parts_behind_a_relay) {
    nninfer_precision precision = _i ? NNINFER_PRECISION_F16 : NNINFER_PRECISION_F32;
    nninfer_model *model = MLP(301, 45, 5);
    nninfer_session *session =
        open_with(model, (nninfer_options){.precision = precision},
                  (nn_overrides){.device.shape = NN_GPU_SHAPE, .device.max_items = 64, SEVERAL});
    session->compiler->devices.at->limits.transfer_bytes_per_ns = 1;
    const nn_plan *plan = &kernel_of(session)->executable->plan;
    ck_assert_uint_eq(plan->persistent->relayed_count, 1);
    ck_assert_int_gt(plan->regions->parts, 1);
    ck_assert_int_gt(plan->regions->choices->plan.held_vectors, 0);
    batch data = make_batch(model, 4);
    for (size_t row = 0; row < data.rows; row++) {
        ASSERT_OK(nninfer_run(session, data.input + 301 * row, data.output + 5 * row, 1));
        if (row == 1)
            ASSERT_OK(nn_channel_stop(&session->shape->persistent->channel));
    }
    double error = test_relative_error(data.output, data.expected, data.output_count);
    ck_assert_msg(_i ? error > 1e-5 && error < 2e-3 : error < 1e-5, "the error is %g", error);
    ck_assert_uint_eq(rows_served(session), data.rows);
    nninfer_close(session);
}
END_TEST

START_TEST(no_kernel_stays_while_others_need_the_driver) {
    nninfer_session *session = open_with(small_model(), (nninfer_options){0}, (nn_overrides){0});
    kernel_of(session)->idle_polls = PATIENT_POLLS;
    assert_served(session, 1);
    nn_channel *channel = &session->shape->persistent->channel;
    nn_suspend_persistent();
    ASSERT_OK(nn_queue_finish(&channel->queue));
    uint32_t launches = channel->launches;
    assert_served(session, 3);
    ck_assert_uint_eq(channel->launches, launches + 3);
    nn_resume_persistent();
    assert_served(session, 1);
    ck_assert(channel->staying);
    nninfer_close(session);
}
END_TEST

/* Layers that are pinned apart would otherwise be a dispatch each. */
START_TEST(a_persistent_kernel_saves_dispatches_unasked_unless_there_is_a_listener) {
    const nninfer_strategy apart = NNINFER_STRATEGY_LAYERED;
    nninfer_model *model =
        build_mlp(&(mlp_spec){WIDTHS(8, 8, 8, 8), .pins = {apart, apart, apart}});
    nninfer_session *session =
        open_session(model, pocl_device(false), NNINFER_STRATEGY_AUTO, &(nn_overrides){SEVERAL});
    assert_served(session, 3);
    ck_assert_uint_eq(session->shape->persistent->channel.launches, 1 + 3);
    ASSERT_FAILS(nninfer_check_resident(session, 1), NNINFER_ERROR_PLAN, "not opened");
    event_log log = {0};
    nninfer_listen(session, log_event, &log);
    assert_matches_reference(session, 1);
    ck_assert_uint_eq(rows_served(session), 3);
    ck_assert_uint_eq(count_events(&log, NNINFER_EVENT_LAYER), 3);
    nninfer_listen(session, NULL, NULL);
}
END_TEST

START_TEST(a_persistent_kernel_shrinks_to_the_groups_that_run_together) {
    nninfer_session *session =
        open_with(MLP(128, 2048), (nninfer_options){.device = pocl_device(false)},
                  (nn_overrides){.persistent_groups = 32});
    nn_request request =
        nn_specialization_request(session->shape->specialization, session->compiler->devices.at, 1);
    nn_plan wanted;
    ASSERT_OK(nn_plan_persistent(&session->arena, &request, 32, &wanted));
    ck_assert_int_gt(wanted.persistent->groups, THREADS);
    ck_assert_int_le(kernel_of(session)->layout->groups, THREADS);
    assert_served(session, 2);
    nninfer_close(session);
}
END_TEST

START_TEST(a_call_is_dispatched_while_other_work_fills_the_device) {
    nninfer_options options = {.device = pocl_device(false), .strategy = NNINFER_STRATEGY_LAYERED};
    nninfer_session *first = open_with(MLP(8, 8, 8, 8), options, (nn_overrides){SEVERAL});
    nninfer_session *second = NULL;
    ASSERT_OK(nninfer_clone(first, &second));
    ASSERT_OK(nninfer_prepare(second, 1));
    kernel_of(first)->idle_polls = 1 << 27;
    assert_served(first, 1);
    nn_persistent_kernel *kernel = kernel_of(second);
    kernel->idle_polls = 1000; /* the first's kernel already has its own limit */
    assert_matches_reference(second, 1);
    ck_assert_uint_eq(second->shape->persistent->missed_calls, 1);
    ck_assert_uint_eq(second->shape->persistent->rows, 0);
    second->shape->persistent->resume_ns = UINT64_MAX;
    ASSERT_FAILS(nninfer_check_resident(second, 1), NNINFER_ERROR_PLAN, "too few units");
    nninfer_close(first);
    kernel->idle_polls = PATIENT_POLLS;
    second->shape->persistent->resume_ns = 1;
    assert_served(second, 1);
    nninfer_close(second);
}
END_TEST

static void add_look_up(nninfer_graph *graph, void *user) {
    const nninfer_shape three = {1, {3}};
    const nninfer_value *index = nninfer_add_input(graph, "index", NNINFER_INT64, &three);
    const nninfer_value *any = nninfer_add_input(graph, "any", NNINFER_INT64, &three);
    const nninfer_value *bits = nninfer_add_input(graph, "bits", NNINFER_FLOAT32, &three);
    const nninfer_value *flag = nninfer_add_input(graph, "flag", NNINFER_BOOL, &three);
    const nninfer_value *table =
        nninfer_add_constant(graph, NNINFER_FLOAT32, &three, (const float[]){10, 20, 30});
    nninfer_begin_layer(graph, "look_up", NNINFER_STRATEGY_AUTO);
    nninfer_add_output(graph, "found",
                       nninfer_add_node(graph, "gather", NNINFER_INPUTS(table, index), NULL));
    nninfer_add_output(graph, "same_any", any);
    nninfer_add_output(graph, "same_bits", bits);
    nninfer_add_output(graph, "same_flag", flag);
}

START_TEST(any_bits_of_any_type_pass_and_a_fault_is_reported) {
    nninfer_session *session =
        open_with(build_model(add_look_up, NULL, NULL), (nninfer_options){0}, (nn_overrides){0});
    int64_t index[3] = {2, 0, 1}, any[3] = {-1, INT64_MIN, 0x100000002}, same_any[3] = {0};
    uint32_t bits[3] = {0xFFFFFFFF, 0x7F800000, 1}, same_bits[3] = {0};
    uint8_t flag[3] = {1, 0, 1}, same_flag[3] = {0};
    float found[3] = {0};
#define TENSOR(type, array) \
    { NNINFER_##type, array, sizeof(array) }
    const nninfer_input inputs[] = {TENSOR(INT64, index), TENSOR(INT64, any), TENSOR(FLOAT32, bits),
                                    TENSOR(BOOL, flag)};
    const nninfer_output outputs[] = {TENSOR(FLOAT32, found), TENSOR(INT64, same_any),
                                      TENSOR(FLOAT32, same_bits), TENSOR(BOOL, same_flag)};
    index[1] = 3;
    ASSERT_FAILS(nninfer_run_tensors(session, inputs, 4, outputs, 4, 1), NNINFER_ERROR_INPUT,
                 "look_up");
    index[1] = 0;
    ASSERT_OK(nninfer_run_tensors(session, inputs, 4, outputs, 4, 1));
    ck_assert_uint_eq(rows_served(session), 1);
    ck_assert(found[0] == 30 && found[1] == 10 && found[2] == 20);
    ck_assert_mem_eq(same_any, any, sizeof any);
    ck_assert_mem_eq(same_bits, bits, sizeof bits);
    ck_assert_mem_eq(same_flag, flag, sizeof flag);
    nninfer_close(session);
}
END_TEST

static void add_embedding(nninfer_graph *graph, void *user) {
    const nninfer_value *index =
        nninfer_add_input(graph, "index", NNINFER_INT64, &(nninfer_shape){1, {1}});
    const nninfer_value *table =
        nninfer_add_random(graph, &(nninfer_shape){2, {1 << 16, 4}}, 1, -1, 1);
    *(const float **)user = table->data;
    nninfer_add_output(graph, "found",
                       nninfer_add_node(graph, "gather", NNINFER_INPUTS(table, index), NULL));
}

START_TEST(a_large_constant_is_shared_with_dispatches) {
    const float *table = NULL;
    nninfer_session *session =
        open_with(build_model(add_embedding, (void *)&table, NULL),
                  (nninfer_options){.device = pocl_device(false)}, (nn_overrides){0});
    int64_t index = 54321;
    float found[4] = {0};
    ASSERT_OK(nninfer_run_tensors(session, &(nninfer_input){NNINFER_INT64, &index, sizeof index}, 1,
                                  &(nninfer_output){NNINFER_FLOAT32, found, sizeof found}, 1, 1));
    ck_assert_uint_eq(rows_served(session), 1);
    ck_assert_mem_eq(found, table + 4 * index, sizeof found);
    cl_mem buffer = kernel_of(session)->executable->kernels->large_constants[0];
    ck_assert(buffer && buffer == executable_for(session, 1)->kernels->large_constants[0]);
    nninfer_close(session);
}
END_TEST

static json_t *explain(nninfer_session *session, size_t rows) {
    char *text = NULL;
    ASSERT_OK(nninfer_explain(session, rows, false, &text));
    return parse_report(text);
}

static void assert_dispatched(nninfer_session *session, size_t rows, const char *why) {
    ASSERT_FAILS(nninfer_check_resident(session, rows), NNINFER_ERROR_PLAN, why);
    json_t *report = explain(session, rows);
    ck_assert(json_is_false(json_object_get(report, "resident")));
    ASSERT_CONTAINS(json_string_value(json_object_get(report, "not_resident_because")), why);
    assert_matches_reference(session, rows);
    ck_assert_uint_eq(rows_served(session), 0);
    nninfer_close(session);
}

START_TEST(what_cannot_be_resident_is_dispatched_with_the_reason) {
    nninfer_model *model = small_model();
    const nninfer_options usual = {0};
    const nn_overrides none = {0};
    assert_dispatched(open_with(model, (nninfer_options){.device = "reference"}, none), 1,
                      "calling thread");
    assert_dispatched(open_with(model, (nninfer_options){.device = pocl_device(true)}, none), 1,
                      "calling thread");
    assert_dispatched(open_with(model, usual, none), 1024, "a dispatch is faster");
    assert_dispatched(open_with(MLP(2048, 2), usual, (nn_overrides){.device.local_bytes = 4096}), 1,
                      "local memory");
}
END_TEST

static bool copies_host_memory;

/* NOLINTBEGIN: the linker's names */
__typeof__(clCreateBuffer) __real_clCreateBuffer, __wrap_clCreateBuffer;
cl_mem __wrap_clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *memory,
                             cl_int *code) {
    if (copies_host_memory && flags & CL_MEM_USE_HOST_PTR)
        flags ^= CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
    return __real_clCreateBuffer(context, flags, size, memory, code);
}
/* NOLINTEND */

static void keep_warning(nninfer_log_level level, const char *message, void *kept) {
    if (level == NNINFER_LOG_WARNING)
        nn_format(kept, NN_MESSAGE_BYTES, "%s", message);
}

/* The driver here makes a copy of the mail, as one without shared memory would. */
START_TEST(a_driver_that_fails_the_self_test_gets_dispatches_and_a_warning) {
    char warning[NN_MESSAGE_BYTES] = "";
    nninfer_options options = {
        .device = pocl_device(false), .logger = keep_warning, .logger_user = warning};
    nninfer_session *session = open_with(small_model(), options, (nn_overrides){0});
    ASSERT_OK(nn_device_context_open(session->compiler->devices.at, session->graph));
    ck_assert(nn_mapping_works(&session->compiler->devices.at->context));
    copies_host_memory = true;
    nninfer_status status = nninfer_check_resident(session, 1);
    copies_host_memory = false;
    ck_assert_int_eq(status, NNINFER_ERROR_PLAN);
    ASSERT_CONTAINS(warning, "failed the self-test");
    assert_dispatched(session, 1, "failed the self-test");
}
END_TEST

START_TEST(a_listener_hears_of_each_layer_and_explain_of_the_kernel) {
    nninfer_session *session = open_with(small_model(), (nninfer_options){0}, (nn_overrides){0});
    json_t *report = explain(session, 2);
    ck_assert(json_is_true(json_object_get(report, "resident")));
    ck_assert_int_eq(json_integer_value(json_object_get(report, "dispatches")), 0);
    event_log log = {0};
    nninfer_listen(session, log_event, &log);
    assert_matches_reference(session, 2);
    ck_assert_uint_eq(rows_served(session), 2);
    ck_assert_uint_eq(log.count, 4);
    ck_assert_str_eq(log.events[2].name, "fc2");
    ck_assert_uint_eq(log.events[2].rows_done, 2);
    ck_assert_int_eq(log.events[3].kind, NNINFER_EVENT_DONE);
    nninfer_close(session);
}
END_TEST

void add_tests(Suite *suite) {
    char threads[] = {'0' + THREADS, 0};
    setenv("POCL_MAX_PTHREAD_COUNT", threads, 1);
    nninfer_set_up_pocl();
    ADD_TEST(suite, a_node_with_several_outputs_is_served);
    ADD_TEST(suite, a_kernel_leaves_when_idle_and_the_next_call_restarts_it);
    ADD_TEST(suite, a_busy_kernel_is_replaced_after_its_life);
    ADD_TEST(suite, calls_that_meet_a_leaving_kernel_are_answered);
    ADD_TEST(suite, groups_pass_values_on);
    ADD_LOOP_TEST(suite, a_wide_layer_is_held_in_parts_behind_a_relay, 2);
    ADD_TEST(suite, no_kernel_stays_while_others_need_the_driver);
    ADD_TEST(suite, a_persistent_kernel_saves_dispatches_unasked_unless_there_is_a_listener);
    ADD_TEST(suite, a_persistent_kernel_shrinks_to_the_groups_that_run_together);
    ADD_TEST(suite, a_call_is_dispatched_while_other_work_fills_the_device);
    ADD_TEST(suite, any_bits_of_any_type_pass_and_a_fault_is_reported);
    ADD_TEST(suite, a_large_constant_is_shared_with_dispatches);
    ADD_TEST(suite, what_cannot_be_resident_is_dispatched_with_the_reason);
    ADD_TEST(suite, a_driver_that_fails_the_self_test_gets_dispatches_and_a_warning);
    ADD_TEST(suite, a_listener_hears_of_each_layer_and_explain_of_the_kernel);
}
