/* The dense layer's shortcuts, which only a ReLU or another product before it brings into play. */
#include "layers/gemm/gemm.h"
#include "tests/session/fixtures.h"

#include <math.h>

enum { INPUTS = 131, UNITS = 77, BAD_INPUT = 70, BAD_UNIT = 5 };

/* The matvec's variant has a panel of 16 units, batches of 4, and skips. */
static const struct {
    const nninfer_stage *stage;
    int variant;
    size_t rows;
} skippers[] = {
    {&gemm_cpu_stream, 0, 1},
    {&gemm_cpu_sparse, 0, 1},
    {&gemm_cpu_sparse, 1, 37},
    {&gemm_gpu_matvec, 2 + 9 * 3, 1},
};

static void build_after_relu(nninfer_graph *graph, void *one_weight) {
    void *weights = NULL;
    const nninfer_value *weight =
        nninfer_add_blank(graph, NNINFER_FLOAT32, &(nninfer_shape){2, {UNITS, INPUTS}}, &weights);
    memcpy(weights, test_random((size_t)UNITS * INPUTS, 3), sizeof(float) * UNITS * INPUTS);
    ((float *)weights)[BAD_UNIT * INPUTS + BAD_INPUT] = *(const float *)one_weight;
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {INPUTS}});
    x = nninfer_add_node(graph, "relu", &x, 1, NULL);
    nninfer_begin_layer(graph, "fc", NNINFER_STRATEGY_AUTO);
    nninfer_add_output(graph, "y",
                       nninfer_add_node(graph, "dense", NNINFER_INPUTS(x, weight),
                                        NNINFER_SETTINGS({.name = "units", .number = UNITS})));
}

static nninfer_session *open_skipper(size_t index, float one_weight, const char *expected_macro) {
    const nn_overrides overrides = {
        .device.shape = skippers[index].stage == &gemm_gpu_matvec ? NN_GPU_SHAPE : NN_CPU_SHAPE,
        .guard = true,
        .only_stage = skippers[index].stage,
        .only_variant = skippers[index].variant};
    nninfer_session *session = open_session(build_model(build_after_relu, &one_weight, NULL), NULL,
                                            NNINFER_STRATEGY_LAYERED, &overrides);
    ASSERT_OK(nninfer_prepare(session, skippers[index].rows));
    ASSERT_CONTAINS(executable_for(session, skippers[index].rows)->kernels[1].source,
                    expected_macro);
    return session;
}

START_TEST(skipping_zeros_changes_no_result) {
    nninfer_session *session = open_skipper(_i, 0.5F, "#define SKIP_ZEROS 1");
    assert_matches_reference(session, skippers[_i].rows + 2);

    float x[2][INPUTS] = {{0}}, y[2][UNITS];
    x[1][INPUTS - 1] = NAN;
    ASSERT_OK(nninfer_run(session, x[0], y[0], 2));
    for (size_t unit = 0; unit < UNITS; unit++) {
        ck_assert_float_eq(y[0][unit], 0);
        ck_assert_float_nan(y[1][unit]);
    }
}
END_TEST

START_TEST(zero_times_an_infinite_weight_is_nan) {
    float x[INPUTS] = {0}, y[UNITS];
    ASSERT_OK(nninfer_run(open_skipper(_i, INFINITY, "#define SKIP_ZEROS 0"), x, y, 1));
    for (size_t unit = 0; unit < UNITS; unit++)
        ck_assert(unit == BAD_UNIT ? isnan(y[unit]) : y[unit] == 0);
}
END_TEST

START_TEST(chained_products_pass_their_values_transposed) {
    const nn_overrides gpu = {
        .device.shape = NN_GPU_SHAPE, .device.local_bytes = 48 << 10, .guard = true};
    nninfer_session *session = open_session(MLP(21, 61, 62, 9), NULL, NNINFER_STRATEGY_FUSED, &gpu);
    ASSERT_OK(nninfer_prepare(session, 1 << 16));
    ASSERT_CONTAINS(executable_for(session, 1 << 16)->kernels->source, "#define IN0_TRANSPOSED 1");
    assert_matches_reference(session, 301);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, skipping_zeros_changes_no_result, COUNT_OF(skippers));
    ADD_LOOP_TEST(suite, zero_times_an_infinite_weight_is_nan, COUNT_OF(skippers));
    ADD_TEST(suite, chained_products_pass_their_values_transposed);
}
