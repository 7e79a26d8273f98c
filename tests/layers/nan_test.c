/* A NaN in the data must come out of every layer that could lose it, and no other NaN may: neither
 * one from a neighbouring row, nor one from padding that was never written. */
#include "tests/session/fixtures.h"

#include <math.h>

/* Row 2n + 1 has a NaN at element n, and the even rows have none. */
enum { LINES = 3, WIDTH = 9, COUNT = LINES * WIDTH, ROWS = 2 * COUNT + 1, MAX_OUTPUTS = 24 };

static void add(nninfer_graph *graph, const char *type, const nninfer_value *const *inputs,
                size_t count, const nninfer_setting *settings) {
    static int made;
    nninfer_begin_layer(graph, type, NNINFER_STRATEGY_AUTO);
    nninfer_add_output(graph, test_format("%s %d", type, made++),
                       nninfer_add_node(graph, type, inputs, count, settings));
}

static void build(nninfer_graph *graph, void *user) {
    static const char *const plain[] = {"softmax", "layer_norm", "reduce_max",        "reduce_min",
                                        "argmax",  "argmin",     "reduce_log_sum_exp"};
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){2, {LINES, WIDTH}});
    const nninfer_value *half = nninfer_add_scalar(graph, 0.5F);
    const nninfer_value *rectified = nninfer_add_node(graph, "relu", &x, 1, NULL);
    for (size_t i = 0; i < 2; i++) {
        add(graph, i ? "min" : "max", NNINFER_INPUTS(rectified, half), NULL);
        add(graph, i ? "min" : "max", NNINFER_INPUTS(half, rectified), NULL);
    }
    add(graph, "clip", &rectified, 1, NNINFER_SETTINGS({"low", 0.25}, {"high", 0.5}));
    add(graph, "dense",
        NNINFER_INPUTS(rectified,
                       nninfer_add_random(graph, &(nninfer_shape){2, {7, WIDTH}}, 1, -1, 1)),
        NNINFER_SETTINGS({"units", 7}));
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        add(graph, plain[i], &x, 1, NULL);
    add(graph, "max_pool1d", &x, 1,
        NNINFER_SETTINGS({"kernel_size", .list = (const int64_t[]){2}, .length = 1},
                         {"ceil_mode", 1}, {"layout", 1}));
    add(graph, "attention", &x, 1, NNINFER_SETTINGS({"heads", 1}));
}

static nninfer_output *run(nninfer_session *session, const float *x) {
    size_t count = nninfer_model_output_count(nninfer_session_model(session));
    nninfer_output *outputs = test_alloc(MAX_OUTPUTS, sizeof *outputs);
    for (size_t i = 0; i < count; i++) {
        const nninfer_port *port = nninfer_session_output(session, i);
        size_t bytes = ROWS * port->elements * nninfer_type_size(port->type);
        outputs[i] = (nninfer_output){port->type, test_alloc(bytes, 1), bytes};
    }
    nninfer_input input = {NNINFER_FLOAT32, x, sizeof(float) * ROWS * COUNT};
    ASSERT_OK(nninfer_run_tensors(session, &input, 1, outputs, count, ROWS));
    return outputs;
}

/* As in NumPy, a NaN is both the largest and the smallest of its line. */
static void assert_row_right(const nninfer_port *port, int64_t row, const void *got,
                             const void *expected) {
    int64_t first = row * (int64_t)port->elements, spoilt = row / 2, nans = 0;
    for (int64_t i = first; i < first + (int64_t)port->elements; i++) {
        double a = nninfer_get_real(port->type, got, i);
        double b = nninfer_get_real(port->type, expected, i);
        ck_assert_msg(isnan(b) ? isnan(a) : fabs(a - b) < 1e-5, "%s is %g, not %g, in row %d",
                      port->name, a, b, (int)row);
        nans += isnan(a) != 0;
    }
    if (port->type == NNINFER_FLOAT32)
        ck_assert_msg((nans > 0) == row % 2, "%s has %d NaNs in row %d", port->name, (int)nans,
                      (int)row);
    else if (row % 2)
        ck_assert_int_eq(((const int64_t *)got)[first + spoilt / WIDTH], spoilt % WIDTH);
}

START_TEST(nan_reaches_its_own_row_and_none_comes_from_padding) {
    float *x = test_random((size_t)ROWS * COUNT, 1);
    for (size_t i = 0; i < COUNT; i++)
        x[(2 * i + 1) * COUNT + i] = NAN;
    const nn_overrides guarded = {
        .device.shape = _i ? NN_GPU_SHAPE : NN_CPU_SHAPE, .device.max_items = 32, .guard = true};
    nninfer_model *model = build_model(build, NULL, NULL);
    nninfer_session *session = open_session(model, NULL, NNINFER_STRATEGY_FUSED, &guarded);
    const nninfer_output *expected = run(open_session(model, "reference", 0, NULL), x);
    const nninfer_output *got = run(session, x), *again = run(session, x);
    for (size_t i = 0; got[i].data; i++) {
        for (int64_t row = 0; row < ROWS; row++)
            assert_row_right(nninfer_model_output(model, i), row, got[i].data, expected[i].data);
        ck_assert_mem_eq(got[i].data, again[i].data, got[i].bytes);
    }
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, nan_reaches_its_own_row_and_none_comes_from_padding, 2);
}
