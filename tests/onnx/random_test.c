/* What the random operators draw, and what a row, a call and a clone have to do with it. */
#include "tests/onnx/writer.h"

#include <math.h>

enum { ROWS = 4000 };

static nninfer_session *open_on(const char *device, const char *nodes) {
    nninfer_model *model = load_onnx(test_format("in x f32[n,2]; %s; out y", nodes), NULL);
    nninfer_options options = {.size = sizeof options, .device = device};
    nninfer_session *session = NULL;
    ASSERT_OK(nninfer_open_model(model, &options, &session));
    nninfer_model_release(model);
    return session;
}

/* Every row of the input is 0.25, 1. */
static float *draw(nninfer_session *session, size_t rows) {
    float *x = test_alloc(2 * rows, sizeof *x), *y = test_alloc(2 * rows, sizeof *y);
    for (size_t i = 0; i < 2 * rows; i++)
        x[i] = i % 2 ? 1 : 0.25F;
    ASSERT_OK(nninfer_run(session, x, y, rows));
    return y;
}

/* Of the first column. A sum of two nodes has this variance only if they are independent. */
static const struct {
    const char *nodes;
    double mean, variance;
} moments[] = {
    {"y = RandomNormalLike x mean=3.0 scale=2.0", 3, 4},
    {"y = RandomUniformLike x low=-1.0 high=5.0", 2, 3},
    {"a = RandomNormal shape=[2]; b = RandomNormal shape=[2]; y = Sum x,a,b", 0.25, 2},
    {"w f32[2]; a = RandomUniformLike w seed=1.0; y = Add x,a", 0.75, 1.0 / 12},
    {"y = Bernoulli x", 0.25, 0.1875},
    {"l = Log x; m = Multinomial l sample_size=2; y = Cast m to=1", 0.8, 0.16},
};

START_TEST(rows_follow_the_distribution) {
    nninfer_session *session = open_on("reference", moments[_i].nodes);
    const float *y = draw(session, ROWS);
    double mean = 0, variance = 0;
    for (size_t row = 0; row < ROWS; row++) {
        mean += y[2 * row] / (double)ROWS;
        variance += pow(y[2 * row] - moments[_i].mean, 2) / ROWS;
    }
    ck_assert_double_eq_tol(mean, moments[_i].mean, 4 * sqrt(moments[_i].variance / ROWS));
    ck_assert_double_eq_tol(variance, moments[_i].variance, 0.1 * moments[_i].variance);
    nninfer_close(session);
}
END_TEST

START_TEST(calls_go_on_where_the_last_ended_on_any_device) {
    nninfer_session *whole = open_on("reference", "y = RandomUniformLike x");
    nninfer_session *parts = open_on(_i ? NULL : "reference", "y = RandomUniformLike x");
    const float *expected = draw(whole, 9);
    ASSERT_OK(nninfer_prepare(parts, 3));
    for (size_t call = 0; call < 3; call++)
        ck_assert_mem_eq(draw(parts, 3), expected + 6 * call, sizeof(float[6]));
    nninfer_close(whole);
    nninfer_close(parts);
}
END_TEST

START_TEST(a_clone_or_another_seed_draws_other_numbers) {
    nninfer_session *sessions[3] = {open_on("reference", "y = RandomUniformLike x"),
                                    open_on("reference", "y = RandomUniformLike x seed=1.0")};
    ASSERT_OK(nninfer_clone(sessions[0], &sessions[2]));
    const float *first = draw(sessions[0], 50);
    for (size_t i = 1; i < 3; i++)
        ck_assert_double_gt(test_relative_error(draw(sessions[i], 50), first, 100), 0.5);
    for (size_t i = 0; i < 3; i++)
        nninfer_close(sessions[i]);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, rows_follow_the_distribution, COUNT_OF(moments));
    ADD_LOOP_TEST(suite, calls_go_on_where_the_last_ended_on_any_device, 2);
    ADD_TEST(suite, a_clone_or_another_seed_draws_other_numbers);
}
