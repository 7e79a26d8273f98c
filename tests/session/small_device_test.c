/* Models that outgrow a device's largest buffer, or a kernel's arguments, still run. */
#include "core/base/half.h"
#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

enum { BUFFER_BYTES = 32 << 10, ROWS = 5 };

static const nn_overrides SMALL[] = {
    {.device.max_buffer_bytes = BUFFER_BYTES, .guard = true},
    {.device.max_buffer_bytes = BUFFER_BYTES,
     .device.local_bytes = 32 << 10,
     .device.shape = NN_GPU_SHAPE,
     .guard = true},
};

static const nninfer_value *seeded(nninfer_graph *graph, nninfer_shape shape) {
    return nninfer_add_random(graph, &shape, (uint64_t)shape.dims[0], -1, 1);
}

static const nninfer_value *add_x(nninfer_graph *graph, nninfer_shape shape) {
    return nninfer_add_input(graph, "x", NNINFER_FLOAT32, &shape);
}

static void build_wide(nninfer_graph *graph, void *user) {
    const nninfer_value *x = add_x(graph, (nninfer_shape){1, {40}});
    nninfer_add_output(graph, "y", add_dense(graph, "wide", NNINFER_STRATEGY_AUTO, x, 513, "relu"));
}

/* Its weights alone would fit, but not once their one unit is padded to a vector. */
static void build_narrow(nninfer_graph *graph, void *user) {
    const nninfer_value *x = add_x(graph, (nninfer_shape){1, {4000}});
    nninfer_add_output(
        graph, "y",
        nninfer_add_node(graph, "dense",
                         NNINFER_INPUTS(x, seeded(graph, (nninfer_shape){2, {4000, 1}}),
                                        seeded(graph, (nninfer_shape){1, {1}})),
                         NNINFER_SETTINGS({"units", .number = 1}, {"weight_order", .number = 1})));
}

static void build_convolution(nninfer_graph *graph, void *user) {
    const nninfer_value *x = add_x(graph, (nninfer_shape){3, {16, 4, 4}});
    nninfer_add_output(
        graph, "y",
        nninfer_add_node(graph, "conv2d",
                         NNINFER_INPUTS(x, seeded(graph, (nninfer_shape){4, {64, 16, 3, 3}}),
                                        seeded(graph, (nninfer_shape){1, {64}})),
                         NNINFER_SETTINGS({"out_channels", .number = 64},
                                          {"kernel_size", .list = (int64_t[]){3}, .length = 1})));
}

static void build_table(nninfer_graph *graph, void *user) {
    const nninfer_value *x = add_x(graph, (nninfer_shape){1, {3}});
    x = nninfer_add_node(graph, "mul", NNINFER_INPUTS(x, nninfer_add_scalar(graph, 999)), NULL);
    x = nninfer_add_node(graph, "cast", &x, 1, NNINFER_SETTINGS({"to", .number = NNINFER_INT32}));
    const nninfer_value *table = seeded(graph, (nninfer_shape){2, {1000, 12}});
    nninfer_add_output(graph, "y",
                       nninfer_add_node(graph, "embedding", NNINFER_INPUTS(table, x), NULL));
}

static void (*const BUILDS[])(nninfer_graph *, void *) = {build_wide, build_narrow,
                                                          build_convolution, build_table};

static void assert_within_buffers(nninfer_session *session) {
    const nn_executable *executable = executable_for(session, ROWS);
    ck_assert_uint_gt(executable->plan.region_count, 1);
    for (size_t i = 0; i < executable->plan.region_count; i++)
        ck_assert_uint_le(executable->kernels[i].kernel.weight_bytes, BUFFER_BYTES);
}

START_TEST(a_layer_larger_than_a_buffer_is_split) {
    nninfer_model *model = build_model(BUILDS[_i / 2], NULL, NULL);
    nninfer_session *session = open_session(model, "cpu", NNINFER_STRATEGY_AUTO, &SMALL[_i % 2]);
    assert_matches_reference(session, ROWS);
    assert_within_buffers(session);
    ck_assert_ptr_eq(nninfer_session_model(session), model);
    ck_assert_ptr_eq(nninfer_session_output(session, 0), nninfer_model_output(model, 0));
}
END_TEST

START_TEST(a_split_layer_is_still_one_layer) {
    nninfer_model *model = build_model(build_wide, NULL, NULL);
    nninfer_session *session = open_session(model, "cpu", NNINFER_STRATEGY_AUTO, SMALL);
    batch data = make_batch(model, ROWS);
    event_log log = {0};
    ASSERT_OK(nninfer_prepare(session, ROWS));
    nninfer_listen(session, log_event, &log);
    ASSERT_OK(nninfer_run(session, data.input, data.output, ROWS));
    ck_assert_uint_eq(count_events(&log, NNINFER_EVENT_LAYER), 1);
    ck_assert_str_eq(log.events[1].name, "wide");
    session = open_session(model, "cpu", NNINFER_STRATEGY_FUSED, SMALL);
    ASSERT_FAILS(nninfer_prepare(session, ROWS), NNINFER_ERROR_PLAN, "largest buffer");
}
END_TEST

START_TEST(a_split_layer_takes_half_tensors) {
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_build(
        "narrow", build_narrow, NULL,
        &(nninfer_model_options){.size = sizeof(nninfer_model_options), .half_tensors = true},
        &model));
    nninfer_session *session = open_session(model, "cpu", NNINFER_STRATEGY_AUTO, SMALL);
    nninfer_model_release(model);
    batch data = make_batch(build_model(build_narrow, NULL, NULL), ROWS);
    uint16_t x[ROWS * 4000], y[ROWS];
    nninfer_to_halves(data.input, COUNT_OF(x), x);
    ASSERT_OK(nninfer_run_tensors(session, &(nninfer_input){NNINFER_FLOAT16, x, sizeof x}, 1,
                                  &(nninfer_output){NNINFER_FLOAT16, y, sizeof y}, 1, ROWS));
    for (size_t i = 0; i < ROWS; i++)
        data.output[i] = nn_float_from_half(y[i]);
    ck_assert_double_lt(test_relative_error(data.output, data.expected, ROWS), 2e-3);
    assert_within_buffers(session);
}
END_TEST

START_TEST(the_lengths_of_a_split_model_share_its_pieces) {
    nninfer_model *model =
        load_onnx("in ids i64[batch,n]; t f32[1000,12]; y = Gather t,ids; out y", NULL);
    nninfer_session *session = open_session(model, "cpu", NNINFER_STRATEGY_AUTO, SMALL);
    nninfer_model_release(model);
    const int64_t ids[] = {999, 0, -2, 7, 7, 1};
    const void *pieces[2];
    for (int64_t length = 3; length <= 6; length += 3) {
        float y[6 * 12];
        ASSERT_OK(nninfer_reshape(session, &(nninfer_shape){1, {length}}, 1));
        ASSERT_OK(nninfer_run_tensors(session, &(nninfer_input){NNINFER_INT64, ids, sizeof ids}, 1,
                                      &(nninfer_output){NNINFER_FLOAT32, y, sizeof y}, 1, 1));
        for (int64_t i = 0; i < length * 12; i++)
            ck_assert_float_eq(y[i], (float)((ids[i / 12] + 1000) % 1000 * 12 + i % 12 + 1));
        const nninfer_value *piece = session->shape->specialization->steps.steps->head->inputs[0];
        ck_assert_int_eq(piece->count, 6000);
        pieces[length == 6] = piece->data;
    }
    ck_assert_ptr_eq(pieces[0], pieces[1]);
}
END_TEST

enum { MANY = 200 };

static void build_sum(nninfer_graph *graph, void *user) {
    const nninfer_value *inputs[MANY];
    for (size_t i = 0; i < MANY; i++)
        inputs[i] =
            nninfer_add_input(graph, test_format("x%zu", i), NNINFER_FLOAT32, &(nninfer_shape){0});
    nninfer_add_output(graph, "sum", nninfer_add_node(graph, "add", inputs, MANY, NULL));
}

static void build_multiples(nninfer_graph *graph, void *user) {
    const nninfer_value *x = add_x(graph, (nninfer_shape){0}), *y = x;
    for (size_t i = 0; i < MANY; i++)
        nninfer_add_output(graph, test_format("y%zu", i),
                           y = nninfer_add_node(graph, "add", NNINFER_INPUTS(x, y), NULL));
}

START_TEST(more_ports_than_a_kernel_has_arguments_take_several_kernels) {
    float numbers[MANY], results[MANY];
    nninfer_input inputs[MANY];
    nninfer_output outputs[MANY];
    for (size_t i = 0; i < MANY; i++) {
        numbers[i] = (float)i + 1;
        inputs[i] = (nninfer_input){NNINFER_FLOAT32, &numbers[i], sizeof(float)};
        outputs[i] = (nninfer_output){NNINFER_FLOAT32, &results[i], sizeof(float)};
    }
    nninfer_session *session =
        open_session(build_model(build_sum, NULL, NULL), "cpu", NNINFER_STRATEGY_AUTO, NULL);
    ASSERT_OK(nninfer_run_tensors(session, inputs, MANY, outputs, 1, 1));
    ck_assert_float_eq(results[0], 20100);
    session =
        open_session(build_model(build_multiples, NULL, NULL), "cpu", NNINFER_STRATEGY_AUTO, NULL);
    ASSERT_OK(nninfer_run_tensors(session, inputs, 1, outputs, MANY, 1));
    for (size_t i = 0; i < MANY; i++)
        ck_assert_float_eq(results[i], (float)i + 2);
    const nn_executable *executable = executable_for(session, 1);
    for (size_t i = 0; i < executable->plan.region_count; i++)
        ck_assert_uint_le(executable->kernels[i].kernel.signature.count, NN_MAX_ARGUMENTS);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, a_layer_larger_than_a_buffer_is_split, 2 * COUNT_OF(BUILDS));
    ADD_TEST(suite, a_split_layer_is_still_one_layer);
    ADD_TEST(suite, a_split_layer_takes_half_tensors);
    ADD_TEST(suite, the_lengths_of_a_split_model_share_its_pieces);
    ADD_TEST(suite, more_ports_than_a_kernel_has_arguments_take_several_kernels);
}
