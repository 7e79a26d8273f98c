/* Replacing parameters: from where, for whom, and when. */
#include "tests/parameters/weights.h"
#include "tests/session/plain_signals.cl.h"

#include <pthread.h>
#include <stdlib.h>

enum { REFERENCE, FUSED, CHAINED, RESIDENT, SHARED, WAYS };

static nninfer_session *open_way(nninfer_model *model, int way) {
    nninfer_options options = {.size = sizeof options, .resident = way == RESIDENT};
    options.strategy = way == CHAINED ? NNINFER_STRATEGY_LAYERED : NNINFER_STRATEGY_AUTO;
    options.device = way == REFERENCE           ? "reference"
                     : getenv("NNINFER_DEVICE") ? NULL
                     : way == SHARED            ? "all"
                                                : pocl_device(way == FUSED);
    nninfer_session *session = NULL;
    ASSERT_OK(nn_session_open(model, &options,
                              &(nn_overrides){.holds_on = true, .always_share = true}, &session));
    return session;
}

static nninfer_session *open_zeros(int way) { return open_way(load_live(TWO_LAYERS, ALL(0)), way); }

static size_t rows_for(int way) { return way == SHARED ? 2 : 1; }

START_TEST(clones_switch_together_and_other_sessions_do_not) {
    nninfer_model *model = load_live(TWO_LAYERS, ALL(0));
    nninfer_session *session = open_way(model, _i), *other = open_way(model, _i), *early, *late;
    size_t rows = rows_for(_i);
    event_log log = {0};
    ASSERT_OK(nninfer_clone(session, &early));
    assert_has(session, TWO_LAYERS, ALL(0), rows);
    nninfer_listen(session, log_event, &log);
    for (uint64_t seed = 1; seed < 4; seed++) {
        replace_with(seed % 2 ? early : session, TWO_LAYERS, SEEDED(seed));
        assert_has(session, TWO_LAYERS, SEEDED(seed), rows);
    }
    ck_assert_uint_eq(count_events(&log, NNINFER_EVENT_COMPILE), 0);
    if (_i == RESIDENT)
        ck_assert_uint_ge(session->shape->persistent->rows, 4);
    ASSERT_OK(nninfer_clone(session, &late));
    nninfer_close(session);
    assert_has(early, TWO_LAYERS, SEEDED(3), rows);
    assert_has(late, TWO_LAYERS, SEEDED(3), rows);
    assert_has(other, TWO_LAYERS, ALL(0), rows);
    nninfer_close(early);
    nninfer_close(late);
    nninfer_close(other);
}
END_TEST

/* The kernels are built only once the first has been replaced. */
START_TEST(parameters_that_are_left_out_stay) {
    nninfer_session *session = open_way(load_live(TWO_LAYERS, ALL(1)), _i ? CHAINED : REFERENCE);
    weight_set twos = weights_of(TWO_LAYERS, ALL(2));
    static const float EXPECTED[] = {8 * 9, 16 * 9, 16 * 10};
    for (size_t i = 0; i < COUNT_OF(EXPECTED); i++) {
        float y[3] = {0};
        ASSERT_OK(nninfer_replace_parameters(session, &twos.at[i], 1));
        ASSERT_OK(nninfer_run(session, (float[]){1, 1, 1, 1}, y, 1));
        ck_assert_float_eq(y[0], EXPECTED[i]);
    }
    uint16_t halves[8];
    ASSERT_OK(nninfer_read_parameter(session, "wb",
                                     (nninfer_output){NNINFER_FLOAT16, halves, sizeof halves}));
    ck_assert_uint_eq(halves[7], 0x4000);
    nninfer_close(session);
}
END_TEST

typedef struct {
    nninfer_session *session;
    weight_set sets[2];
    atomic_bool stops;
    atomic_size_t rounds;
} trainer;

static void *keep_replacing(void *user) {
    trainer *self = user;
    nninfer_status status = NNINFER_OK;
    while (!self->stops && !status) {
        const weight_set *set = &self->sets[self->rounds++ % 2];
        status = nninfer_replace_parameters(self->session, set->at, set->count);
    }
    self->stops = true;
    return status ? self : NULL;
}

START_TEST(a_call_sees_one_set_of_weights_while_another_thread_replaces_them) {
    nninfer_session *session = open_way(load_live(TWO_LAYERS, SEEDED(1)), _i);
    size_t rows = rows_for(_i), seen[2] = {0}, mixed = 0;
    trainer other = {session,
                     {weights_of(TWO_LAYERS, SEEDED(1)), weights_of(TWO_LAYERS, SEEDED(2))}};
    batch data[] = {make_batch(load_fresh(TWO_LAYERS, SEEDED(1)), rows),
                    make_batch(load_fresh(TWO_LAYERS, SEEDED(2)), rows)};
    pthread_t thread;
    ASSERT_OK(nninfer_prepare(session, rows));
    ck_assert_int_eq(pthread_create(&thread, NULL, keep_replacing, &other), 0);
    while (!other.stops && !mixed && (seen[0] < 20 || seen[1] < 20 || other.rounds < 40)) {
        bool ran = nninfer_run(session, data->input, data->output, rows) == NNINFER_OK;
        size_t set = test_relative_error(data->output, data->expected, data->output_count) > 1e-5;
        seen[set]++;
        mixed += !ran || !(test_relative_error(data->output, data[set].expected,
                                               data->output_count) < 1e-5);
    }
    other.stops = true;
    void *failed = NULL;
    pthread_join(thread, &failed);
    ck_assert(!failed && !mixed);
    nninfer_close(session);
}
END_TEST

static bool replace_at_each_event(const nninfer_event *event, void *user) {
    trainer *self = user;
    self->rounds++;
    return !nninfer_replace_parameters(self->session, self->sets->at, self->sets->count);
}

/* Each row is a slice, so there are events in the middle of the call. */
START_TEST(a_call_that_has_begun_or_was_submitted_keeps_its_weights) {
    nninfer_session *session = open_session(load_live(TWO_LAYERS, ALL(0)), pocl_device(true), 0,
                                            &(nn_overrides){.max_slice_rows = 1});
    trainer listener = {session, {weights_of(TWO_LAYERS, SEEDED(2))}};
    replace_with(session, TWO_LAYERS, SEEDED(1));
    ASSERT_OK(nninfer_prepare(session, 3));
    nninfer_listen(session, replace_at_each_event, &listener);
    assert_has(session, TWO_LAYERS, SEEDED(1), 3);
    ck_assert_uint_ge(listener.rounds, 2 + 3);
    nninfer_listen(session, NULL, NULL);

    batch data = make_batch(load_fresh(TWO_LAYERS, SEEDED(2)), 3000);
    bind_batch(session, &data);
    ASSERT_OK(nninfer_submit(session, data.rows));
    replace_with(session, TWO_LAYERS, SEEDED(3));
    replace_with(session, TWO_LAYERS, SEEDED(4));
    ASSERT_OK(nninfer_wait(session));
    assert_batch_right(&data);
    assert_has(session, TWO_LAYERS, SEEDED(4), 3);
}
END_TEST

static nninfer_session *open_gpu_shaped(nninfer_model *model, bool resident,
                                        nn_overrides overrides) {
    nninfer_options options = {.size = sizeof options, .resident = resident};
    nninfer_session *session = NULL;
    options.device = getenv("NNINFER_DEVICE") ? NULL : pocl_device(false);
    ASSERT_OK(nn_session_open(model, &options, options.device ? &overrides : NULL, &session));
    return session;
}

START_TEST(a_resident_kernel_reloads_the_weights_in_its_registers) {
    const char *text = "in x f32[batch,64]; w f32[16,64] @; y = Gemm x,w transB=1; out y";
    nninfer_session *session =
        open_gpu_shaped(load_live(text, ALL(0)), true,
                        (nn_overrides){.holds_on = true,
                                       .idle_polls = 1 << 26,
                                       .device = {.shape = NN_GPU_SHAPE, .max_items = 64}});
    assert_has(session, text, ALL(0), 1);
    replace_with(session, text, SEEDED(1));
    assert_has(session, text, SEEDED(1), 1);
    const nn_persistent_executor *resident = session->shape->persistent;
    ck_assert_uint_eq(resident->rows, 2);
    ck_assert_int_gt(resident->kernel->executable->plan.regions->choices->plan.held_vectors, 0);
    nninfer_close(session);
}
END_TEST

/* The fixed weights of a GPU's chain share one buffer. */
START_TEST(a_chain_has_fixed_and_replaceable_weights) {
    const char *text = "in x f32[batch,4]; a f32[4,16]; w f32[16,16] @; b f32[16,3];"
                       "g = MatMul x,a; h = MatMul g,w; y = MatMul h,b; out y";
    nninfer_session *session = open_gpu_shaped(
        load_live(text, ALL(0)), false,
        (nn_overrides){
            .device = {.shape = NN_GPU_SHAPE, .max_items = 1, .signals = plain_signals_cl}});
    ck_assert(executable_for(session, 2)->plan.request.chained || getenv("NNINFER_DEVICE"));
    replace_with(session, text, SEEDED(1));
    assert_has(session, text, SEEDED(1), 2);
    nninfer_close(session);
}
END_TEST

static cl_mem buffer_with(cl_context context, const void *data, size_t bytes) {
    return clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, (void *)data,
                          NULL);
}

START_TEST(buffers_replace_weights_and_an_enqueued_run_keeps_the_old_ones) {
    cl_context context = own_context();
    cl_command_queue queue = own_queue(context, 0), other = own_queue(context, 0);
    nninfer_session *session = NULL;
    ASSERT_OK(nninfer_open_model(load_live(TWO_LAYERS, ALL(0)),
                                 &(nninfer_options){sizeof(nninfer_options), .queue = queue},
                                 &session));
    replace_with(session, TWO_LAYERS, SEEDED(1));
    batch data = make_batch(load_fresh(TWO_LAYERS, SEEDED(1)), 1);
    cl_mem x = buffer_with(context, data.input, sizeof(float[4]));
    cl_mem y = buffer_with(context, data.output, sizeof(float[3]));
    cl_event gate = clCreateUserEvent(context, NULL);
    ASSERT_OK(nninfer_cl_enqueue(session, &x, 1, &y, 1, 1, 1, &gate, NULL));

    weight_set set = weights_of(TWO_LAYERS, SEEDED(2));
    nninfer_cl_replacement parts[3];
    char flat[sizeof(float[32 + 8 + 24])];
    for (size_t i = 0, offset = 0; i < 3; offset += set.at[i++].tensor.bytes) {
        memcpy(flat + offset, set.at[i].tensor.data, set.at[i].tensor.bytes);
        parts[i] = (nninfer_cl_replacement){set.at[i].name, NNINFER_FLOAT32, NULL, offset};
    }
    cl_mem all = buffer_with(context, flat, sizeof flat);
    parts[0].buffer = parts[1].buffer = parts[2].buffer = all;
    ASSERT_OK(nninfer_cl_replace_parameters(session, other, parts, 3));
    parts[2].offset++;
    ASSERT_FAILS(nninfer_cl_replace_parameters(session, other, parts, 3), NNINFER_ERROR_INPUT,
                 "the buffer for 'wb': it has 256 bytes, too few");

    clSetUserEventStatus(gate, CL_COMPLETE);
    clEnqueueReadBuffer(queue, y, CL_TRUE, 0, sizeof(float[3]), data.output, 0, NULL, NULL);
    assert_batch_right(&data);
    data = make_batch(load_fresh(TWO_LAYERS, SEEDED(2)), 1);
    ASSERT_OK(nninfer_cl_enqueue(session, &x, 1, &y, 1, 1, 0, NULL, NULL));
    clEnqueueReadBuffer(queue, y, CL_TRUE, 0, sizeof(float[3]), data.output, 0, NULL, NULL);
    assert_batch_right(&data);
    nninfer_close(session);
    clReleaseEvent(gate);
    clReleaseMemObject(x), clReleaseMemObject(y), clReleaseMemObject(all);
    clReleaseCommandQueue(queue), clReleaseCommandQueue(other), clReleaseContext(context);
}
END_TEST

/* Its elements are halves, all 2. */
static const char *file_of(const char *entries) {
    uint16_t twos[80];
    for (size_t i = 0; i < COUNT_OF(twos); i++)
        twos[i] = 0x4000;
    return write_safetensors("new.safetensors", test_format("{%s}", entries), twos, sizeof twos);
}

#define ENTRY(name, type, shape, offsets) \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"
#define W1 ENTRY("w1", "F16", "[8,4]", "[0,64]")
#define WB ENTRY("wb", "F16", "[8]", "[64,80]")
#define W2 ENTRY("w2", "F16", "[3,8]", "[80,128]")
#define EXTRA ENTRY("critic", "I64", "[]", "[128,136]")

START_TEST(a_file_holds_all_the_parameters_or_only_some_of_them) {
    static const struct {
        const char *entries, *message;
        bool partial;
    } BAD[] = {{W1 "," WB, "tensor 'w2': it is missing"},
               {W1 "," WB "," W2 "," ENTRY("merged", "F16", "[8]", "[128,144]"),
                "no initializer 'merged'"},
               {W1 "," EXTRA, "no replaceable parameter 'critic'", true},
               {W1 "," ENTRY("w2", "F16", "[8,3]", "[80,128]"), "the parameter is [3, 8]", true},
               {ENTRY("wb", "I16", "[8]", "[0,16]"), "real type", true},
               {ENTRY("wb", "F16", "[8]", "[150,166]"), "cut short", true},
               {"?", "damaged header"}};
    nninfer_session *session = open_zeros(REFERENCE);
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        ASSERT_FAILS(nninfer_load_parameters(session, file_of(BAD[i].entries), BAD[i].partial),
                     NNINFER_ERROR_INPUT, BAD[i].message);
    ASSERT_FAILS(nninfer_load_parameters(session, test_path("none"), false), NNINFER_ERROR_FILE,
                 "none");
    ASSERT_OK(nninfer_load_parameters(session, file_of(W2), true));
    assert_has(session, TWO_LAYERS, ALL(0), 2);
    ASSERT_OK(nninfer_load_parameters(session, file_of(W1 "," WB), true));
    assert_has(session, TWO_LAYERS, ALL(2), 2);
    replace_with(session, TWO_LAYERS, ALL(1));
    ASSERT_OK(nninfer_load_parameters(session, file_of(W1 "," WB "," W2 "," EXTRA), false));
    assert_has(session, TWO_LAYERS, ALL(2), 2);
    nninfer_close(session);
}
END_TEST

START_TEST(a_replacement_that_is_refused_changes_nothing) {
    nninfer_session *session = NULL;
    nninfer_options options = {
        .size = sizeof options, .device = "reference", .precision = NNINFER_PRECISION_F16};
    ASSERT_OK(nninfer_open_model(load_live(TWO_LAYERS, ALL(0)), &options, &session));
    replace_with(session, TWO_LAYERS, SEEDED(1));
    const float large[24] = {1e6F};
    const double larger[24] = {1e300};
    const struct {
        nninfer_replacement second;
        nninfer_status status;
        const char *message;
    } BAD[] = {
        {{"w3"}, NNINFER_ERROR_ARGUMENT, "no replaceable parameter 'w3'; the nearest is 'w1'"},
        {{NULL}, NNINFER_ERROR_ARGUMENT, "NULL"},
        {{"w2", {NNINFER_FLOAT32, NULL, 96}}, NNINFER_ERROR_ARGUMENT, "NULL"},
        {{"w2", {NNINFER_FLOAT32, large, 92}}, NNINFER_ERROR_INPUT, "takes 96 bytes, not 92"},
        {{"w2", {NNINFER_INT32, large, 96}}, NNINFER_ERROR_INPUT, "'w2': its tensor must have a"},
        {{"w1", {NNINFER_FLOAT32, larger, 128}}, NNINFER_ERROR_ARGUMENT, "given twice"},
        {{"w2", {NNINFER_FLOAT64, larger, 192}}, NNINFER_ERROR_INPUT, "float32 cannot hold"},
        {{"w2", {NNINFER_FLOAT32, large, 96}}, NNINFER_ERROR_INPUT, "f16 holds none beyond"}};
    for (size_t i = 0; i < COUNT_OF(BAD); i++) {
        nninfer_replacement both[] = {weights_of(TWO_LAYERS, ALL(1)).at[0], BAD[i].second};
        ASSERT_FAILS(nninfer_replace_parameters(session, both, 2), BAD[i].status, BAD[i].message);
        assert_has(session, TWO_LAYERS, SEEDED(1), 2);
    }
    nninfer_close(session);
    session = open_session(load_fresh(TWO_LAYERS, ALL(0)), "reference", 0, NULL);
    ASSERT_FAILS(nninfer_replace_parameters(session, NULL, 0), NNINFER_ERROR_ARGUMENT,
                 "name them in `replaceable`");
}
END_TEST

START_TEST(graphs_that_are_built_later_have_the_new_weights) {
    const char *text = "in x f32[1,n,4]; w f32[4,4] @; t = Transpose w; m = MatMul x,t;"
                       "y = ReduceMax m axes=[1]; out y";
    nninfer_session *session = open_way(load_live(text, ALL(0)), _i);
    static const int64_t LENGTHS[] = {3, 300, 3};
    for (uint64_t i = 0; i < COUNT_OF(LENGTHS); i++) {
        nninfer_session *fresh =
            open_session(load_fresh(text, SEEDED(i + 1)), "reference", 0, NULL);
        nninfer_shape shape = {2, {LENGTHS[i], 4}};
        float *x = test_random((size_t)LENGTHS[i] * 4, i), got[4], wanted[4];
        replace_with(session, text, SEEDED(i + 1));
        ASSERT_OK(nninfer_reshape(session, &shape, 1));
        ASSERT_OK(nninfer_reshape(fresh, &shape, 1));
        ASSERT_OK(nninfer_run(session, x, got, 1));
        ASSERT_OK(nninfer_run(fresh, x, wanted, 1));
        ck_assert(test_relative_error(got, wanted, 4) < 1e-5);
    }
    nninfer_close(session);
}
END_TEST

static nninfer_model *load_yaml(const char *text, const char *shape, size_t count) {
    write_npy("w.npy", "<f4", shape, test_alloc(count, sizeof(float)), count * sizeof(float));
    return load_path(
        test_write_text("m.yaml", text),
        (nninfer_model_options){.replaceable = (const char *[]){"w.npy"}, .replaceable_count = 1});
}

static void set_w(nninfer_session *session, const float *data, size_t count) {
    nninfer_replacement w = {"w.npy", {NNINFER_FLOAT32, data, count * sizeof(float)}};
    ASSERT_OK(nninfer_replace_parameters(session, &w, 1));
}

START_TEST(state_goes_on_under_new_weights) {
    const char *text = "inputs: {x: 1, total: 1}\nstate: {total: sum}\nlayers:\n"
                       "  - {name: step, type: dense, units: 1, from: x, weight: w.npy}\n"
                       "  - {name: sum, type: add, from: [total, step]}\n";
    nninfer_session *session = open_way(load_yaml(text, "(1, 1)", 1), _i ? RESIDENT : FUSED);
    float total = 0;
    for (int step = 1; step < 5; step++) {
        set_w(session, &(float){(float)step}, 1);
        ASSERT_OK(nninfer_run(session, &(float){1}, &total, 1));
        ASSERT_OK(nninfer_run(session, &(float){1}, &total, 1));
        ck_assert_float_eq(total, (float)(step * (step + 1)));
    }
    nninfer_close(session);
}
END_TEST

START_TEST(a_table_that_has_a_buffer_to_itself_is_replaced) {
    enum { COUNT = 512 * 512 };
    nninfer_session *session = open_way(
        load_yaml("input: 1\nlayers: [{type: mul, b: w.npy}]", "(512, 512)", COUNT), FUSED);
    float *y = test_alloc(COUNT, sizeof *y), *table = test_random(COUNT, 1);
    ck_assert_uint_eq(executable_for(session, 1)->kernels->kernel.large_count, 1);
    set_w(session, table, COUNT);
    ASSERT_OK(nninfer_run(session, &(float){1}, y, 1));
    ck_assert(test_relative_error(y, table, COUNT) == 0);
    nninfer_close(session);
}
END_TEST

START_TEST(a_bundle_stays_replaceable_and_is_saved_only_as_loaded) {
    nninfer_model_options options = {
        .keep_files = true, .replaceable = (const char *[]){"w*"}, .replaceable_count = 1};
    nninfer_session *session = open_way(load_path(write_with(TWO_LAYERS, ALL(1)), options), FUSED);
    const char *path = test_path("policy.nnb");
    ASSERT_OK(nninfer_prepare(session, 1));
    ASSERT_OK(nninfer_save_bundle(session, path));
    replace_with(session, TWO_LAYERS, SEEDED(1));
    ASSERT_FAILS(nninfer_save_bundle(session, path), NNINFER_ERROR_ARGUMENT, "have been replaced");
    nninfer_close(session);

    event_log log = {0};
    session = open_way(load_path(path, (nninfer_model_options){0}), FUSED);
    nninfer_listen(session, log_event, &log);
    replace_with(session, TWO_LAYERS, SEEDED(2));
    assert_has(session, TWO_LAYERS, SEEDED(2), 1);
    ck_assert_uint_eq(count_events(&log, NNINFER_EVENT_COMPILE), 0);
    nninfer_close(session);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, clones_switch_together_and_other_sessions_do_not, WAYS);
    ADD_LOOP_TEST(suite, parameters_that_are_left_out_stay, 2);
    ADD_LOOP_TEST(suite, a_call_sees_one_set_of_weights_while_another_thread_replaces_them, WAYS);
    ADD_TEST(suite, a_call_that_has_begun_or_was_submitted_keeps_its_weights);
    ADD_TEST(suite, a_resident_kernel_reloads_the_weights_in_its_registers);
    ADD_TEST(suite, a_chain_has_fixed_and_replaceable_weights);
    ADD_TEST(suite, buffers_replace_weights_and_an_enqueued_run_keeps_the_old_ones);
    ADD_TEST(suite, a_file_holds_all_the_parameters_or_only_some_of_them);
    ADD_TEST(suite, a_replacement_that_is_refused_changes_nothing);
    ADD_LOOP_TEST(suite, graphs_that_are_built_later_have_the_new_weights, 2);
    ADD_LOOP_TEST(suite, state_goes_on_under_new_weights, 2);
    ADD_TEST(suite, a_table_that_has_a_buffer_to_itself_is_replaced);
    ADD_TEST(suite, a_bundle_stays_replaceable_and_is_saved_only_as_loaded);
}
