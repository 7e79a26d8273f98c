/* Whole networks against the reference, under every strategy, device, limit and way in for data. */
#include "tests/session/fixtures.h"

#include <math.h>
#include <stdlib.h>

static const size_t ROW_COUNTS[] = {1, 2, 36, 37, 38, 101};

static void assert_right_at_any_size(nninfer_session *session, size_t planned_rows) {
    ASSERT_OK(nninfer_prepare(session, planned_rows));
    for (size_t i = 0; i < COUNT_OF(ROW_COUNTS); i++)
        assert_matches_reference(session, ROW_COUNTS[i]);
}

/* Each device gets one network planned for one row, and the other for many. */
START_TEST(every_strategy_is_right_on_both_devices) {
    bool on_caller = _i % 2;
    nninfer_strategy strategy = (nninfer_strategy)(_i / 2);
    const char *device = pocl_device(on_caller);
    const nn_overrides guarded = {.guard = true};
    assert_right_at_any_size(open_session(MLP(19, 131, 67, 3), device, strategy, &guarded),
                             on_caller ? 1 : 37);
    assert_right_at_any_size(open_session(build_branching(), device, strategy, &guarded),
                             on_caller ? 37 : 1);
}
END_TEST

START_TEST(gpu_shaped_kernels_are_right_on_a_branching_graph) {
    const nn_overrides gpu = {
        .device.shape = NN_GPU_SHAPE, .device.local_bytes = 32 << 10, .guard = true};
    nninfer_strategy strategy = _i == 2 ? NNINFER_STRATEGY_LAYERED : NNINFER_STRATEGY_FUSED;
    assert_right_at_any_size(open_session(build_branching(), pocl_device(false), strategy, &gpu),
                             _i ? 37 : 1);
}
END_TEST

START_TEST(a_group_limit_that_shows_after_building_is_kept) {
    static const int limits[] = {1, 12, 224, 896};
    const nn_overrides gpu = {.device.shape = NN_GPU_SHAPE,
                              .device.built_limit = limits[_i],
                              .device.local_bytes = 32 << 10,
                              .guard = true};
    nninfer_model *model = build_mlp(&(mlp_spec){WIDTHS(7, 1025, 1, 257, 7), "softplus"});
    nninfer_session *session =
        open_session(model, pocl_device(false), NNINFER_STRATEGY_FUSED, &gpu);
    size_t rows = _i % 2 ? 5 : 1;
    assert_matches_reference(session, rows);
    ck_assert_int_le(executable_for(session, rows)->plan.regions->items, limits[_i]);
}
END_TEST

START_TEST(a_network_that_partly_fits_runs_mixed) {
    const nn_overrides small = {.device.local_bytes = 32 << 10, .guard = true};
    nninfer_model *model = MLP(9, 11, 7, 10001, 5);
    const char *device = pocl_device(false);
    nninfer_session *session = open_session(model, device, NNINFER_STRATEGY_AUTO, &small);
    assert_matches_reference(session, 3);
    ck_assert_int_eq(executable_for(session, 3)->plan.kind, NN_MIXED);
    session = open_session(model, device, NNINFER_STRATEGY_FUSED, &small);
    ASSERT_FAILS(nninfer_prepare(session, 3), NNINFER_ERROR_PLAN, "local memory");
}
END_TEST

START_TEST(pinned_layers_run_as_pinned) {
    const nninfer_strategy fused = NNINFER_STRATEGY_FUSED, layered = NNINFER_STRATEGY_LAYERED;
    nninfer_model *model =
        build_mlp(&(mlp_spec){WIDTHS(5, 33, 17, 3), .pins = {layered, fused, fused}});
    nninfer_session *session = open_session(model, "cpu", NNINFER_STRATEGY_AUTO, NULL);
    assert_matches_reference(session, 7);
    char *text = NULL;
    ASSERT_OK(nninfer_explain(session, 7, false, &text));
    json_t *report = parse_report(text);
    ck_assert_str_eq(json_string_value(json_object_get(report, "strategy")), "mixed");
    ck_assert_int_eq(json_integer_value(json_object_get(report, "dispatches")), 2);
}
END_TEST

static const struct {
    nn_transfer transfer;
    size_t rows;
    nn_overrides overrides;
} TRANSFERS[] = {
    {NN_MAPPED, 50, {0}},
    {NN_IN_PLACE, 3000, {0}},
    {NN_IN_PLACE, 3000, {.device.shape = NN_GPU_SHAPE}},
    {NN_STAGED, 50, {.staged = true}},
};

/* The memory is aligned for a float and no more, and ends in a partial slice. */
START_TEST(each_transfer_touches_exactly_the_callers_rows) {
    nninfer_model *model = MLP(16, 24, 4);
    nninfer_session *session =
        open_session(model, pocl_device(false), NNINFER_STRATEGY_FUSED, &TRANSFERS[_i].overrides);
    ASSERT_OK(nninfer_prepare(session, TRANSFERS[_i].rows));
    ck_assert_int_eq(executable_for(session, TRANSFERS[_i].rows)->output_transfer,
                     TRANSFERS[_i].transfer);
    batch data = make_batch(model, TRANSFERS[_i].rows * 3 + 7);
    float *input = (float *)test_alloc(data.rows * 16 + 1, sizeof(float)) + 1;
    memcpy(input, data.input, data.rows * 16 * sizeof(float));
    data.output = (float *)test_alloc(data.output_count + 2, sizeof(float)) + 1;
    data.output[-1] = data.output[data.output_count] = 42;
    ASSERT_OK(nninfer_run(session, input, data.output, data.rows));
    assert_batch_right(&data);
    ck_assert(data.output[-1] == 42 && data.output[data.output_count] == 42);
    ck_assert_mem_eq(input, data.input, data.rows * 16 * sizeof(float));
}
END_TEST

/* The sessions are those of every_strategy_is_right_on_both_devices, whose kernels are cached. */
START_TEST(nan_stays_in_its_row) {
    enum { INPUTS = 19, OUTPUTS = 3, ROWS = 37, BAD_ROW = 20 };
    nninfer_model *model = MLP(INPUTS, 131, 67, OUTPUTS);
    bool on_caller = _i % 2;
    nninfer_session *session = open_session(model, pocl_device(on_caller),
                                            (nninfer_strategy)(NNINFER_STRATEGY_FUSED + _i / 2),
                                            &(nn_overrides){.guard = true});
    ASSERT_OK(nninfer_prepare(session, on_caller ? 1 : ROWS));
    batch data = make_batch(model, ROWS);
    data.input[BAD_ROW * INPUTS + INPUTS - 1] = NAN;
    ASSERT_OK(nninfer_run(session, data.input, data.output, ROWS));
    for (int i = BAD_ROW * OUTPUTS; i < (BAD_ROW + 1) * OUTPUTS; i++) {
        ck_assert(isnan(data.output[i]));
        data.output[i] = data.expected[i];
    }
    assert_batch_right(&data);
}
END_TEST

START_TEST(small_work_runs_on_the_caller_and_large_work_on_threads) {
    nninfer_session *session = open_session(MLP(16, 24, 4), "cpu", NNINFER_STRATEGY_AUTO, NULL);
    ck_assert(executable_for(session, 1)->context->device->info.runs_on_caller);
    const nninfer_device_info *large = &executable_for(session, 100000)->context->device->info;
    size_t threads = nninfer_device_at(strtoul(pocl_device(false), NULL, 10))->compute_units;
    ck_assert_uint_ge(large->compute_units, threads);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, every_strategy_is_right_on_both_devices, 6);
    ADD_LOOP_TEST(suite, gpu_shaped_kernels_are_right_on_a_branching_graph, 3);
    ADD_LOOP_TEST(suite, a_group_limit_that_shows_after_building_is_kept, 4);
    ADD_TEST(suite, a_network_that_partly_fits_runs_mixed);
    ADD_TEST(suite, pinned_layers_run_as_pinned);
    ADD_LOOP_TEST(suite, each_transfer_touches_exactly_the_callers_rows, COUNT_OF(TRANSFERS));
    ADD_LOOP_TEST(suite, nan_stays_in_its_row, 4);
    ADD_TEST(suite, small_work_runs_on_the_caller_and_large_work_on_threads);
}
