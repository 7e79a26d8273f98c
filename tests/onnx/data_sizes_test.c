/* Sizes that depend on the data. */
#include "core/model/shape_cache.h"
#include "nninfer/opencl.h"
#include "nninfer/tensor.h"
#include "tests/onnx/writer.h"

#include <stdlib.h>

static nninfer_session *open_on(const nninfer_model *model, const char *device) {
    nninfer_session *session = NULL;
    ASSERT_OK(nninfer_open_model(
        model, &(nninfer_options){.size = sizeof(nninfer_options), .device = device}, &session));
    return session;
}

/* Numbers, with | between the inputs. */
static const nninfer_input *parse_inputs(const nninfer_session *session, const char *text) {
    size_t count = nninfer_model_input_count(nninfer_session_model(session));
    nninfer_input *inputs = test_alloc(count, sizeof *inputs);
    for (size_t i = 0; i < count; i++, text += strspn(text, " |")) {
        nninfer_type type = nninfer_session_input(session, i)->type;
        void *data = test_alloc(strlen(text) + 1, sizeof(int64_t));
        int64_t length = 0;
        for (char *end = NULL;; text = end) {
            double number = strtod(text, &end);
            if (end == text)
                break;
            nninfer_set_real(type, data, length++, number);
        }
        inputs[i] = (nninfer_input){type, data, (size_t)length * nninfer_type_size(type)};
    }
    return inputs;
}

static nninfer_status run(nninfer_session *session, const char *inputs, size_t rows) {
    return nninfer_run_results(session, parse_inputs(session, inputs),
                               nninfer_model_input_count(nninfer_session_model(session)), rows);
}

/* `expected` is the first output's shape, and then its elements. */
static void assert_gives(nninfer_session *session, const char *inputs, const char *expected) {
    ASSERT_OK(run(session, inputs, 1));
    const nninfer_tensor *result = nninfer_session_result(session, 0);
    const char *text = test_format("%s", nninfer_shape_text(&result->port->shape).text);
    ck_assert_uint_eq(result->bytes,
                      result->port->elements * nninfer_type_size(result->port->type));
    for (size_t i = 0; i < result->port->elements; i++)
        text = test_format("%s %g", text,
                           nninfer_get_real(result->port->type, result->data, (int64_t)i));
    ck_assert_str_eq(text, expected);
}

static void assert_floats(const float *got, const float *expected, size_t count) {
    for (size_t i = 0; i < count; i++)
        ck_assert_float_eq(got[i], expected[i]);
}

#define NONZERO "in x f32[2,3]; y = NonZero x; out y"
#define POSITIVE(size) "in x f32[" size "]; z f32[] 0; k = Greater x,z; p = Compress x,k axis=0;"
#define BOXES "b f32[1,4,4] 0 0 1 1  0 0.1 1 1.1  5 5 4 4  0 0 1 0.4; in s f32[1,2,4];"

static const struct {
    const char *model, *calls[9]; /* inputs, and what they give, in turn */
} cases[] = {
    {NONZERO,
     {"0 1 0 2 0 3", "[2, 3] 0 1 1 1 0 2", "0 0 0 0 0 0", "[2, 0]", "0 0 nan 0 0 0", "[2, 1] 0 2"}},
    {POSITIVE("4") "y = ReduceMean p keepdims=0; out y", {"1 -1 3 0", "[] 2", "0 0 0 7", "[] 7"}},
    {POSITIVE("4") "s = Shape p; d = Add s,s; c f32[] 5; y = Expand c,d; out y",
     {"1 -1 3 0", "[4] 5 5 5 5", "0 0 0 0", "[0]"}},
    /* Two counts that must agree. */
    {POSITIVE("4") "n = Neg x; l = Less n,z; q = Compress n,l axis=0; y = Sub p,q; out y",
     {"1 -1 3 0", "[2] 2 6", "1 2 3 0", "[3] 2 4 6"}},
    {POSITIVE("4") "a i64[1] 0; e i64[1] 2; y = Slice p,a,e; out y",
     {"1 2 3 4", "[2] 1 2", "0 0 3 0", "[1] 3"}},
    {BOXES "m i64[1] 9; o f32[1] 0.5; t f32[1] 0.15; y = NonMaxSuppression b,s,m,o,t; out y",
     {"0.8 0.9 0.3 0.2  0.5 0.5 0 0", "[4, 3] 0 0 1 0 0 2 0 0 3 0 1 0", "0 0 0 0  0 0 0 0",
      "[0, 3]"}},
    {"in a i64[]; in b i64[]; in c i64[]; y = Range a,b,c; out y",
     {"1|8|3", "[3] 1 4 7", "1|7|3", "[2] 1 4", "5|0|-2", "[3] 5 3 1", "5|4|2", "[0]"}},
    /* A count, and then a length that ends the first graph. */
    {"in x i64[3]; k = Cast x to=9; p = Compress x,k; n = ReduceSum p keepdims=0; a i64[] 1;"
     "y = Range a,n,a; out y",
     {"1 0 3", "[3] 1 2 3", "0 0 0", "[0]", "1 1 1", "[2] 1 2"}},
    {"in b f32[]; a f32[] 1; c f32[] 0.5; y = Range a,b,c; out y", {"2.2", "[3] 1 1.5 2"}},
    {"in x f32[6]; in s i64[2]; r = Reshape x,s; y = Transpose r; out y",
     {"1 2 3 4 5 6|2 3", "[3, 2] 1 4 2 5 3 6", "1 2 3 4 5 6|-1 2", "[2, 3] 1 3 5 2 4 6"}},
    {"in x f32[5]; in a i64[1]; in e i64[1]; y = Slice x,a,e; out y",
     {"1 2 3 4 5|2|4", "[2] 3 4", "1 2 3 4 5|-2|9e18", "[2] 4 5", "1 2 3 4 5|2|3", "[1] 3"}},
    {"in x f32[2,2]; in a i64[1]; y = ReduceSum x,a keepdims=0; out y",
     {"1 2 3 4|0", "[2] 4 6", "1 2 3 4|-1", "[2] 3 7"}},
    {"in x i64[2]; in d f32[]; v f32[2] 0 1; y = OneHot x,d,v; out y",
     {"0 2|3", "[2, 3] 1 0 0 0 0 1", "0 2|2", "[2, 2] 1 0 0 0"}},
};

static void assert_case(size_t index, const char *device) {
    nninfer_model *model = load_onnx(cases[index].model, NULL);
    ck_assert(nninfer_model_reads_back(model));
    nninfer_session *session = open_on(model, device);
    for (int round = 0; round < 2; round++) /* the second finds its graphs in the cache */
        for (const char *const *call = cases[index].calls; *call; call += 2)
            assert_gives(session, call[0], call[1]);
    nninfer_close(session);
    nninfer_model_release(model);
}

START_TEST(each_call_has_its_own_sizes) { assert_case((size_t)_i, "reference"); }
END_TEST

START_TEST(a_device_gives_the_same) { assert_case((size_t[]){1, 3, 4, 6}[_i], NULL); }
END_TEST

static bool count_events(const nninfer_event *event, void *counts) {
    ((size_t *)counts)[event->kind]++;
    return true;
}

static void assert_count(nninfer_session *session, int64_t length, int64_t count) {
    float *x = test_alloc((size_t)length, sizeof *x);
    for (int64_t i = 0; i < count; i++)
        x[length - 1 - i] = (float)(count - i);
    ASSERT_OK(nninfer_reshape(session, &(nninfer_shape){1, {length}}, 1));
    ASSERT_OK(nninfer_run_results(
        session, &(nninfer_input){NNINFER_FLOAT32, x, (size_t)length * sizeof *x}, 1, 1));
    const nninfer_tensor *y = nninfer_session_result(session, 0);
    ck_assert_int_eq(y->port->shape.dims[0], count);
    ck_assert_mem_eq(y->data, x + length - count, y->bytes);
}

START_TEST(counts_and_lengths_that_vary_compile_nothing_new) {
    nninfer_model *model = load_onnx(POSITIVE("n") "out p", NULL);
    nninfer_session *session = open_on(model, NULL);
    size_t events[NNINFER_EVENT_DONE + 1] = {0};
    nninfer_listen(session, count_events, events);
    assert_count(session, 128, 5);
    assert_count(session, 128, 100);
    size_t compiled = events[NNINFER_EVENT_COMPILE], graphs = nn_shape_cache_count(model->shapes);
    for (int64_t count = 1; count < 128; count += 9)
        assert_count(session, nninfer_max(count, 100 + count % 7), count);
    ck_assert_uint_eq(graphs, 2);
    ck_assert_uint_eq(nn_shape_cache_count(model->shapes), graphs);
    ck_assert_uint_eq(events[NNINFER_EVENT_COMPILE], compiled);
    ck_assert_uint_eq(events[NNINFER_EVENT_START], events[NNINFER_EVENT_DONE]);
    nninfer_close(session);
    nninfer_model_release(model);
}
END_TEST

START_TEST(the_older_calls_serve_outputs_of_known_size) {
    nninfer_model *model = load_onnx(POSITIVE("4") "y = ReduceSum p; out y", NULL);
    nninfer_session *session = open_on(model, "reference");
    float y[3] = {0};
    ck_assert_uint_eq(nninfer_model_output(model, 0)->elements, 1);
    ASSERT_OK(nninfer_run(session, (float[]){1, -1, 3, 0, -1, -1, -1, -1, 1, 2, 3, 4}, y, 3));
    assert_floats(y, (float[]){4, 0, 10}, 3);
    ASSERT_OK(run(session, "1 -1 3 0  1 2 3 4", 2));
    assert_floats(nninfer_session_result(session, 0)->data, (float[]){4, 10}, 2);
    nninfer_close(session);
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_caller_who_knows_an_open_size_may_give_memory_for_just_that) {
    nninfer_model *model = load_onnx(POSITIVE("4") "out p", NULL);
    nninfer_session *session = open_on(model, "reference");
    float y[2] = {0};
    nninfer_output output = {NNINFER_FLOAT32, y, sizeof y};
    ASSERT_OK(nninfer_run_tensors(session, parse_inputs(session, "0 5 0 6"), 1, &output, 1, 1));
    for (int i = 0; i < 2; i++)
        ASSERT_FAILS(nninfer_run_tensors(session, parse_inputs(session, i ? "1 2 3 0" : "1 0 0 0"),
                                         1, &output, 1, 1),
                     NNINFER_ERROR_INPUT, "nninfer_run_results");
    assert_floats(y, (float[]){5, 6}, 2);
    nninfer_close(session);
    nninfer_model_release(model);
}
END_TEST

START_TEST(what_cannot_work_is_refused) {
    nninfer_model *model = load_onnx(POSITIVE("4") "out p", NULL);
    nninfer_session *session = open_on(model, "reference");
    ck_assert_int_eq(nninfer_model_output(model, 0)->shape.dims[0], NNINFER_OPEN_SIZE);
    ASSERT_FAILS(nninfer_run(session, (float[]){1, 2, 3, 4}, (float[4]){0}, 1),
                 NNINFER_ERROR_ARGUMENT, "nninfer_run_results");
    ASSERT_FAILS(nninfer_submit(session, 1), NNINFER_ERROR_ARGUMENT, "nninfer_run_results");
    ASSERT_FAILS(nninfer_cl_enqueue(session, NULL, 0, NULL, 0, 1, 0, NULL, NULL),
                 NNINFER_ERROR_ARGUMENT, "nninfer_run_results");
    ASSERT_FAILS(nninfer_model_save(model, test_path("kept.yaml")), NNINFER_ERROR_MODEL,
                 "depend on the data");
    assert_gives(session, "1 2 3 4", "[4] 1 2 3 4");
    const nninfer_tensor *y = nninfer_session_result(session, 0);
    ASSERT_FAILS(nninfer_run_results(session, &(nninfer_input){NNINFER_FLOAT32, y->data, 16}, 1, 1),
                 NNINFER_ERROR_ARGUMENT, "copy it first");
    ASSERT_FAILS(run(session, "1 2 3 4  1 2 3 4", 2), NNINFER_ERROR_INPUT, "takes one row");
    ck_assert_ptr_null(nninfer_session_result(session, 0));
    nninfer_close(session);
    nninfer_model_release(model);
}
END_TEST

START_TEST(sizes_that_the_model_cannot_take_fail_only_that_call) {
    nninfer_model *model = load_onnx("in x f32[4]; in s i64[2]; y = Reshape x,s; out y", NULL);
    nninfer_session *session = open_on(model, "reference"), *clone = NULL;
    ASSERT_FAILS(run(session, "1 2 3 4|3 2", 1), NNINFER_ERROR_INPUT, "sizes that this data gives");
    assert_gives(session, "1 2 3 4|2 2", "[2, 2] 1 2 3 4");
    ASSERT_OK(nninfer_clone(session, &clone));
    assert_gives(clone, "1 2 3 4|1 4", "[1, 4] 1 2 3 4");
    nninfer_close(clone);
    nninfer_close(session);
    nninfer_model_release(model);
}
END_TEST

START_TEST(any_model_can_leave_its_results_with_the_session) {
    nninfer_model *model = load_onnx("in x f32[batch,2]; y = Neg x; out y", NULL);
    nninfer_session *session = open_on(model, "reference");
    ck_assert(!nninfer_model_reads_back(model));
    assert_gives(session, "1 2", "[2] -1 -2");
    ASSERT_OK(run(session, "1 2 3 4", 2));
    assert_floats(nninfer_session_result(session, 0)->data, (float[]){-1, -2, -3, -4}, 4);
    ck_assert_ptr_null(nninfer_session_result(session, 1));
    nninfer_close(session);
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_model_file_may_have_such_sizes) {
    nninfer_session *session = NULL;
    const char *path = test_write_text("boxes.yaml", "inputs: {b: [1, 3, 4], s: [1, 1, 3]}\n"
                                                     "layers:\n"
                                                     "  - {type: nms, from: [b, s], most: 5}\n");
    ASSERT_OK(nninfer_open(
        path, &(nninfer_options){.size = sizeof(nninfer_options), .device = "reference"},
        &session));
    assert_gives(session, "0 0 1 1  0 0 1 1  2 2 3 3|1 2 3", "[2, 3] 0 0 2 0 0 1");
    nninfer_close(session);
}
END_TEST

START_TEST(reports_work_on_the_present_graph) {
    nninfer_model *model = load_onnx(cases[1].model, NULL);
    nninfer_session *session = open_on(model, NULL);
    char *json = NULL;
    bool passed = false;
    ASSERT_OK(nninfer_explain(session, 1, false, &json));
    ASSERT_CONTAINS(json, "the host reads back");
    nninfer_free(json);
    ASSERT_OK(nninfer_verify(session, parse_inputs(session, "1 -1 3 0"), 1, 1, &passed, &json));
    ck_assert_msg(passed, "%s", json);
    nninfer_free(json);
    nninfer_close(session);
    nninfer_model_release(model);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, each_call_has_its_own_sizes, COUNT_OF(cases));
    ADD_LOOP_TEST(suite, a_device_gives_the_same, 4);
    ADD_TEST(suite, counts_and_lengths_that_vary_compile_nothing_new);
    ADD_TEST(suite, the_older_calls_serve_outputs_of_known_size);
    ADD_TEST(suite, a_caller_who_knows_an_open_size_may_give_memory_for_just_that);
    ADD_TEST(suite, what_cannot_work_is_refused);
    ADD_TEST(suite, sizes_that_the_model_cannot_take_fail_only_that_call);
    ADD_TEST(suite, any_model_can_leave_its_results_with_the_session);
    ADD_TEST(suite, a_model_file_may_have_such_sizes);
    ADD_TEST(suite, reports_work_on_the_present_graph);
}
