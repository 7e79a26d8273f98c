/* Wrong calls, on a machine with no OpenCL platform. The reference device still works there. */
#include "tests/session/fixtures.h"

#include <stdlib.h>

static nninfer_session *reference_session(nninfer_model *model) {
    return open_session(model, "reference", NNINFER_STRATEGY_AUTO, NULL);
}

START_TEST(no_platform_says_what_to_install) {
    size_t count = 1;
    ASSERT_FAILS(nninfer_device_count(&count), NNINFER_ERROR_NO_DEVICE, "pocl-opencl-icd");
    ck_assert_uint_eq(count, 0);
    ck_assert_ptr_null(nninfer_device_at(0));
    nninfer_session *session = NULL;
    ASSERT_FAILS(nninfer_open_model(MLP(2, 2), NULL, &session), NNINFER_ERROR_NO_DEVICE,
                 "OCL_ICD_VENDORS");
    ck_assert_ptr_null(session);
}
END_TEST

START_TEST(the_environment_names_the_device_unless_an_option_does) {
    nninfer_model *model = MLP(2, 2);
    nninfer_session *session = NULL;
    setenv("NNINFER_DEVICE", "abacus", 1);
    ASSERT_FAILS(nninfer_open_model(model, NULL, &session), NNINFER_ERROR_ARGUMENT, "'abacus'");
    ck_assert_ptr_nonnull(reference_session(model));
    unsetenv("NNINFER_DEVICE");
}
END_TEST

START_TEST(bad_options_are_refused) {
    nninfer_model *model = MLP(2, 2);
    nninfer_session *session = NULL;
    const nninfer_status wrong = NNINFER_ERROR_ARGUMENT;
    ASSERT_FAILS(nninfer_open_model(model, &(nninfer_options){0}, &session), wrong, "size");
    nninfer_options options = {.size = sizeof options, .device = "-1"};
    ASSERT_FAILS(nninfer_open_model(model, &options, &session), wrong, "'-1'");
    options.device = "reference";
    options.strategy = (nninfer_strategy)7;
    ASSERT_FAILS(nninfer_open_model(model, &options, &session), wrong, "strategy");
}
END_TEST

START_TEST(options_from_an_older_header_get_defaults) {
    nninfer_options options = {.size = offsetof(nninfer_options, strategy),
                               .device = "reference",
                               .strategy = (nninfer_strategy)7};
    nninfer_session *session = NULL;
    ASSERT_OK(nninfer_open_model(MLP(2, 2), &options, &session));
    nninfer_close(session);
}
END_TEST

START_TEST(null_is_refused) {
    nninfer_model *model = MLP(2, 2);
    nninfer_session *session = reference_session(model), *other = NULL;
    const nninfer_status wrong = NNINFER_ERROR_ARGUMENT;
    float data[2] = {0};
    char *text = NULL;
    bool passed = false;
    ASSERT_FAILS(nninfer_open(NULL, NULL, &other), wrong, "NULL");
    ASSERT_FAILS(nninfer_open_model(NULL, NULL, &other), wrong, "NULL");
    ASSERT_FAILS(nninfer_open_model(model, NULL, NULL), wrong, "NULL");
    ASSERT_FAILS(nninfer_clone(NULL, &other), wrong, "NULL");
    ASSERT_FAILS(nninfer_clone(session, NULL), wrong, "NULL");
    ASSERT_FAILS(nninfer_prepare(NULL, 1), wrong, "session");
    ASSERT_FAILS(nninfer_run(NULL, data, data, 1), wrong, "NULL");
    ASSERT_FAILS(nninfer_run(session, NULL, data, 1), wrong, "'x' is NULL");
    ASSERT_FAILS(nninfer_run(session, data, NULL, 1), wrong, "'y' is NULL");
    ASSERT_FAILS(nninfer_explain(NULL, 1, false, &text), wrong, "session");
    ASSERT_FAILS(nninfer_verify(NULL, NULL, 0, 1, &passed, &text), wrong, "session");
    ASSERT_FAILS(nninfer_cl_queue(session, 1, NULL), wrong, "queue");
    ASSERT_FAILS(nninfer_cl_enqueue(NULL, NULL, 0, NULL, 0, 1, 0, NULL, NULL), wrong, "session");
    ck_assert_int_eq(nninfer_device_count(NULL), wrong);
    nninfer_close(NULL);
}
END_TEST

START_TEST(zero_rows_run_but_cannot_be_prepared) {
    nninfer_session *session = reference_session(MLP(2, 2));
    ASSERT_OK(nninfer_run(session, NULL, NULL, 0));
    ASSERT_FAILS(nninfer_prepare(session, 0), NNINFER_ERROR_ARGUMENT, "one row");
}
END_TEST

START_TEST(tensors_that_do_not_suit_the_model_are_refused) {
    nninfer_session *session = reference_session(MLP(3, 2));
    float x[7] = {0}, y[4];
    nninfer_input in = {NNINFER_INT32, x, 6 * sizeof(float)};
    nninfer_output out = {NNINFER_FLOAT32, y, sizeof y};
    const nninfer_status unsuited = NNINFER_ERROR_INPUT, wrong = NNINFER_ERROR_ARGUMENT;
    ASSERT_FAILS(nninfer_run_tensors(session, &in, 1, &out, 1, 2), unsuited, "float32, not int32");
    in.type = NNINFER_FLOAT32;
    ASSERT_OK(nninfer_run_tensors(session, &in, 1, &out, 1, 2));
    ASSERT_FAILS(nninfer_run_tensors(session, &in, 1, &out, 1, 3), unsuited, "'x' has 24 bytes");
    ASSERT_FAILS(nninfer_run_tensors(session, &in, 0, &out, 1, 2), wrong, "1 input");
    ASSERT_FAILS(nninfer_run_tensors(session, &in, 1, NULL, 1, 2), wrong, "1 output");
    out.bytes--;
    ASSERT_FAILS(nninfer_run_tensors(session, &in, 1, &out, 1, 2), unsuited, "'y' has 15 bytes");
    in.data = (char *)x + 1;
    ASSERT_FAILS(nninfer_run_tensors(session, &in, 1, &out, 1, 1), wrong, "aligned");
    ASSERT_FAILS(nninfer_run(session, x, y, SIZE_MAX / 4), unsuited, "too few");
    ASSERT_FAILS(nninfer_run(reference_session(build_branching()), x, y, 1), wrong, "2 inputs");
}
END_TEST

START_TEST(an_output_may_touch_an_input_but_not_overlap_it) {
    nninfer_session *session = reference_session(MLP(3, 2));
    float memory[5] = {0};
    ASSERT_OK(nninfer_run(session, memory, memory + 3, 1));
    ASSERT_OK(nninfer_run(session, memory + 2, memory, 1));
    ASSERT_FAILS(nninfer_run(session, memory, memory + 2, 1), NNINFER_ERROR_ARGUMENT, "overlaps");
    ASSERT_FAILS(nninfer_run(session, memory + 1, memory, 1), NNINFER_ERROR_ARGUMENT, "overlaps");
}
END_TEST

START_TEST(the_reference_has_no_queue) {
    cl_command_queue queue = NULL;
    ASSERT_FAILS(nninfer_cl_queue(reference_session(MLP(2, 2)), 1, &queue), NNINFER_ERROR_ARGUMENT,
                 "OpenCL device");
}
END_TEST

void add_tests(Suite *suite) {
    setenv("OCL_ICD_VENDORS", "/nonexistent", 1);
    unsetenv("OCL_ICD_FILENAMES");
    unsetenv("NNINFER_DEVICE");
    ADD_TEST(suite, no_platform_says_what_to_install);
    ADD_TEST(suite, the_environment_names_the_device_unless_an_option_does);
    ADD_TEST(suite, bad_options_are_refused);
    ADD_TEST(suite, options_from_an_older_header_get_defaults);
    ADD_TEST(suite, null_is_refused);
    ADD_TEST(suite, zero_rows_run_but_cannot_be_prepared);
    ADD_TEST(suite, tensors_that_do_not_suit_the_model_are_refused);
    ADD_TEST(suite, an_output_may_touch_an_input_but_not_overlap_it);
    ADD_TEST(suite, the_reference_has_no_queue);
}
