/* Ports by name, and the log. */
#include "tests/session/fixtures.h"

enum { ROWS = 3 };

START_TEST(names_bind_in_any_order_and_bindings_last) {
    nninfer_session *session =
        open_session(build_branching(), "reference", NNINFER_STRATEGY_AUTO, NULL);
    float *a = test_random((size_t)ROWS * 13, 1), *b = test_random((size_t)ROWS * 6, 2);
    float features[2][ROWS * 35], classes[2][ROWS * 5];
    const nninfer_type real = NNINFER_FLOAT32;
    const nninfer_input inputs[] = {{real, a, sizeof *a * ROWS * 13},
                                    {real, b, sizeof *b * ROWS * 6}};
    const nninfer_output outputs[] = {{real, features[0], sizeof *features},
                                      {real, classes[0], sizeof *classes}};
    ASSERT_OK(nninfer_bind_output(session, "classes", real, classes[1], sizeof *classes));
    ASSERT_OK(nninfer_bind_input(session, "b", real, b, inputs[1].bytes));
    ASSERT_FAILS(nninfer_run_bound(session, ROWS), NNINFER_ERROR_ARGUMENT, "the input 'a'");
    ASSERT_OK(nninfer_bind_input(session, "a", real, a, inputs[0].bytes));
    ASSERT_FAILS(nninfer_submit(session, ROWS), NNINFER_ERROR_ARGUMENT, "the output 'features'");
    ASSERT_OK(nninfer_bind_output(session, "features", real, features[1], sizeof *features));
    for (int round = 0; round < 2; round++) {
        a[0] += 1;
        ASSERT_OK(nninfer_run_tensors(session, inputs, 2, outputs, 2, ROWS));
        ASSERT_OK(nninfer_run_bound(session, ROWS));
        ck_assert_mem_eq(features[1], features[0], sizeof *features);
        ck_assert_mem_eq(classes[1], classes[0], sizeof *classes);
    }
    ASSERT_FAILS(nninfer_run_bound(session, ROWS + 1), NNINFER_ERROR_INPUT, "too few for 4 rows");
}
END_TEST

START_TEST(a_wrong_name_or_type_is_refused_when_it_is_bound) {
    nninfer_model *model = build_branching();
    nninfer_session *session = open_session(model, "reference", NNINFER_STRATEGY_AUTO, NULL);
    const nninfer_status wrong = NNINFER_ERROR_ARGUMENT;
    int32_t data[64];
    size_t index = 0;
    ASSERT_OK(nninfer_model_find_output(model, "classes", &index));
    ck_assert_uint_eq(index, 1);
    ASSERT_FAILS(nninfer_model_find_input(model, "classes", &index), wrong, "it has: a, b");
    ASSERT_FAILS(nninfer_bind_output(session, NULL, NNINFER_FLOAT32, data, sizeof data), wrong,
                 "name one of the model's outputs: features, classes");
    ASSERT_FAILS(nninfer_bind_input(session, "a", NNINFER_INT32, data, sizeof data),
                 NNINFER_ERROR_INPUT, "'a' is float32");
    ASSERT_FAILS(nninfer_bind_input(NULL, "a", NNINFER_FLOAT32, data, sizeof data), wrong, "NULL");
    ASSERT_FAILS(nninfer_poll(session, -1, &(bool){0}), wrong, "seconds");
}
END_TEST

static void append_line(nninfer_log_level level, const char *message, void *user) {
    char **text = user;
    *text = test_format("%s%c %s\n", *text, "DIW"[level], message);
}

static const char *log_of_a_run(const char *cache_dir) {
    char *text = "";
    nninfer_options options = {.size = sizeof options,
                               .device = pocl_device(false),
                               .cache_dir = cache_dir,
                               .logger = append_line,
                               .logger_user = &text};
    nninfer_session *session = NULL, *clone = NULL;
    ASSERT_OK(nninfer_open_model(MLP(4, 2), &options, &session));
    ASSERT_OK(nninfer_clone(session, &clone));
    nninfer_close(session);
    assert_matches_reference(clone, 1);
    nninfer_close(clone);
    return text;
}

START_TEST(the_log_tells_of_plans_kernels_and_a_cache_that_cannot_be_written) {
    const char *cold = log_of_a_run(test_path("kernels")),
               *warm = log_of_a_run(test_path("kernels"));
    ASSERT_CONTAINS(cold, "D compiled a kernel for ");
    ASSERT_CONTAINS(cold, "I calls of 1 row on ");
    ASSERT_CONTAINS(warm, "D loaded a kernel from ");
    ck_assert(!strstr(warm, "compiled") && !strstr(cold, "W "));
    ASSERT_CONTAINS(log_of_a_run(test_write_text("a-file", "")), "W a kernel was not cached: ");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, names_bind_in_any_order_and_bindings_last);
    ADD_TEST(suite, a_wrong_name_or_type_is_refused_when_it_is_bound);
    ADD_TEST(suite, the_log_tells_of_plans_kernels_and_a_cache_that_cannot_be_written);
}
