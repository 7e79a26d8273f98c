/* Loop and Scan as loops of the graph, on the reference and on a device. */
#include "nninfer/opencl.h"
#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

#define SUMS "graph b; in s; in e; t = Add s,e; out t t; end;"
/* Doubles x for as long as it is under 100. */
#define DOUBLING \
    "in x f32[1]; most f32[] 100; go = Less x,most; graph b; in i; in c; in s; t = Add s,s;" \
    "d = Less t,most; out d t t; end;"

static const struct {
    const char *model;
    size_t rows;
    const char *inputs, *expected;
} cases[] = {
    /* Two states change places, and a third comes from outside. */
    {"in x f32[n,1]; m i64[] 7; w = Neg x; v = Add x,x; graph b; in i; in c; in p; in q; in r;"
     "t = Add p,q; out c q t w; end; a,b,c = Loop m,_,x,v,x body=@b; out a b c",
     2, "1 2", "34 68 | 55 110 | -1 -2"},
    /* Stacks in both directions, behind the rows. */
    {"in x f32[n,6]; k i64[] 0; z = Gather x,k axis=1;" SUMS
     "p,q = Scan z,x body=@b num_scan_inputs=1 scan_input_axes=[1] scan_output_axes=[1]"
     " scan_input_directions=[1] scan_output_directions=[1]; out p q",
     2, "1 2 3 4 5 6 0 1 0 1 0 1", "22 3 | 22 21 19 16 12 7 3 3 2 2 1 1"},
    /* Each row has its own number of iterations, which may be 0. */
    {DOUBLING "y = Loop _,go,x body=@b; out y", 3, "3 500 60", "192 500 120"},
    /* The inner loop starts afresh, and what the outer one reads lasts through it. */
    {"in x f32[1]; m i64[] 5; w = Add x,x; graph a; in j; in e; in u; v = Add u,w; out e v v; end;"
     "graph b; in i; in c; in s; t,all = Loop m,_,s body=@a; r = ReduceSum all keepdims=0;"
     "out c t r; end; p,q = Loop m,_,x body=@b; out p q",
     1, "1", "51 | 35 85 135 185 235"},
    /* More iterations than could be unrolled, and a narrow state that wraps. */
    {"in x u8[1]; m i64[] 20001; typed k u8[] 1; graph b; in i; in c; in s; t = Add s,k; out c t;"
     "end; y = Loop m,_,x body=@b; out y",
     1, "3", "36"},
};

static bool has_loop(const nninfer_model *model) {
    for (size_t i = 0; i < model->graph.node_count; i++)
        if (model->graph.nodes[i]->loop)
            return true;
    return false;
}

START_TEST(loops_give_the_right_values) {
    nninfer_model *model = load_onnx(cases[_i].model, NULL);
    ck_assert(has_loop(model));
    assert_results(model, "reference", cases[_i].rows, cases[_i].inputs, cases[_i].expected);
    assert_results(model, _i % 2 ? GPU_SHAPED : "auto", cases[_i].rows, cases[_i].inputs,
                   cases[_i].expected);
    ASSERT_OK(nninfer_model_save(model, test_path("loop.yaml")));
    nninfer_model_release(model);
    ASSERT_OK(nninfer_model_load(test_path("loop.yaml"), NULL, &model));
    assert_results(model, "reference", cases[_i].rows, cases[_i].inputs, cases[_i].expected);
    nninfer_model_release(model);
}
END_TEST

#define ROOT(head, tail) \
    "input: 1\nlayers:\n- " head "\n  states: {x: {first: input, next: mean}}\n" \
    "  gives: {root: x}\n  layers:\n  - {type: div, from: [input, x]}\n  - {type: add, b: x}\n" \
    "  - {name: mean, type: mul, b: 0.5}\n" tail

static const struct {
    const char *text, *message;
} files[] = {
    {ROOT("times: 9", ""), NULL},
    {ROOT("times: 9", "- {type: neg, from: mean}"), "'mean' is inside a loop"},
    {ROOT("times: 9", "  - {type: novel}"), "model.yaml:10"},
    {ROOT("times: many", ""), "times must be a whole number"},
    {ROOT("while: y", ""), "'y' is none of the loop's states"},
    {ROOT("while: x", ""), "one bool as its condition"},
    {ROOT("time: 9", ""), "the nearest is 'times'"},
    {"input: 1\nlayers:\n- {times: 2, states: {x: {first: input, next: [1, 2]}}, gives: {y: x}}",
     "keep their types and shapes"},
    {"input: 1\nlayers:\n- {type: stack, length: 3, position: {type: int64, values: 1}}",
     "only in a loop"},
};

START_TEST(a_model_file_has_loops_too) {
    nninfer_model *model = NULL;
    const char *path = test_write_text("model.yaml", files[_i].text);
    if (files[_i].message) {
        ASSERT_FAILS(nninfer_model_load(path, NULL, &model), NNINFER_ERROR_MODEL,
                     files[_i].message);
        return;
    }
    ASSERT_OK(nninfer_model_load(path, NULL, &model));
    assert_results(model, "reference", 2, "9 144", "3 12");
    nninfer_model_release(model);
}
END_TEST

static nninfer_session *open_text(const char *text, const char *device) {
    nninfer_model *model = load_onnx(text, NULL);
    nninfer_session *session = open_session(model, device, NNINFER_STRATEGY_AUTO, NULL);
    nninfer_model_release(model);
    return session;
}

static const nninfer_tensor *run_floats(nninfer_session *session, const float *x, size_t count) {
    ASSERT_OK(nninfer_run_results(
        session, &(nninfer_input){NNINFER_FLOAT32, x, count * sizeof(float)}, 1, 1));
    return nninfer_session_result(session, 0);
}

START_TEST(a_condition_decides_the_length_of_a_stack) {
    nninfer_session *session =
        open_text(DOUBLING "p,y = Loop _,go,x body=@b; out y", _i ? NULL : "reference");
    static const struct {
        float start, last;
        size_t count;
    } runs[] = {{3, 192, 6}, {1, 128, 7}, {500, 0, 0}, {3, 192, 6}};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        const nninfer_tensor *y = run_floats(session, &runs[i].start, 1);
        ck_assert_uint_eq(y->port->elements, runs[i].count);
        if (runs[i].count)
            ck_assert_float_eq(((const float *)y->data)[runs[i].count - 1], runs[i].last);
    }
}
END_TEST

START_TEST(the_lengths_of_a_bucket_share_a_graph) {
    nninfer_session *session =
        open_text("in x f32[1,length]; z f32[1] 0;" SUMS "p,y = Scan z,x body=@b num_scan_inputs=1"
                  " scan_input_axes=[1] scan_output_axes=[1] scan_input_directions=[1]; out y",
                  NULL);
    const nn_shape_state *first = NULL;
    float x[64];
    for (size_t i = 0; i < COUNT_OF(x); i++)
        x[i] = (float)i;
    for (int64_t length = 33; length <= 64; length += 10) {
        nninfer_shape shape = nninfer_session_input(session, 0)->shape;
        shape.dims[shape.rank - 1] = length;
        ASSERT_OK(nninfer_reshape(session, &shape, 1));
        const nninfer_tensor *y = run_floats(session, x, (size_t)length);
        ck_assert_uint_eq(y->port->elements, length);
        ck_assert_float_eq(((const float *)y->data)[0], (float)length - 1);
        ck_assert_float_eq(((const float *)y->data)[length - 1],
                           (float)(length * (length - 1)) / 2);
        first = first ? first : session->shape;
        ck_assert_ptr_eq(session->shape, first);
    }
    bool passed = false;
    char *report = NULL;
    ASSERT_OK(nninfer_verify(session, NULL, 0, 2, &passed, &report));
    ck_assert_msg(passed, "%s", report);
    nninfer_free(report);
}
END_TEST

/* Doubling 0 never reaches 100. */
START_TEST(an_endless_loop_can_be_cancelled) {
    static const char *const models[] = {
        DOUBLING "y = Loop _,go,x body=@b; out y",
        DOUBLING "m i64[] 1e15; y = Loop m,_,x body=@b; out y",
    };
    nninfer_session *session = open_text(models[_i % 2], _i < 2 ? NULL : "reference");
    float x = 0, y = 0;
    bool done = false;
    ASSERT_OK(nninfer_prepare(session, 1));
    ASSERT_OK(nninfer_bind_input(session, NULL, NNINFER_FLOAT32, &x, sizeof x));
    ASSERT_OK(nninfer_bind_output(session, NULL, NNINFER_FLOAT32, &y, sizeof y));
    ASSERT_OK(nninfer_submit(session, 1));
    ASSERT_OK(nninfer_poll(session, 0.05, &done));
    ck_assert(!done);
    nninfer_cancel(session);
    ck_assert_int_eq(nninfer_wait(session), NNINFER_CANCELLED);
    x = 3;
    if (_i % 2 == 0) {
        ASSERT_OK(nninfer_run_bound(session, 1));
        ck_assert_float_eq(y, 192);
    }
}
END_TEST

START_TEST(a_listener_hears_of_a_loop_without_iterations) {
    nninfer_session *session = open_text(DOUBLING "y = Loop _,go,x body=@b; out y", NULL);
    event_log log = {0};
    ASSERT_OK(nninfer_prepare(session, 1));
    nninfer_listen(session, log_event, &log);
    ck_assert_float_eq(*(const float *)run_floats(session, &(float){500}, 1)->data, 500);
    ck_assert_uint_gt(count_events(&log, NNINFER_EVENT_LAYER), 0);
    nninfer_listen(session, NULL, NULL);
}
END_TEST

START_TEST(what_cannot_take_a_loop_says_so) {
    nninfer_session *session = open_text(DOUBLING "y = Loop _,go,x body=@b; out y", NULL);
    char *report = NULL;
    ASSERT_FAILS(nninfer_cl_enqueue(session, NULL, 1, NULL, 1, 1, 0, NULL, NULL),
                 NNINFER_ERROR_ARGUMENT, "a loop");
    ASSERT_FAILS(nninfer_tune(session, 1, 1, &report), NNINFER_ERROR_ARGUMENT, "never end");
}
END_TEST

/* The state grows; a slice's bounds follow the iteration; and each iteration draws anew. */
static const char *const unrolled[] = {
    "t = Concat s,x axis=0",
    "j = Unsqueeze i,zero; k = Add j,one; e = Slice w,j,k; t = Add s,e",
    "t = RandomUniformLike s",
};

START_TEST(other_bodies_are_unrolled) {
    nninfer_model *model =
        load_onnx(test_format("in x f32[1]; m i64[] 6; zero i64[1] 0; one i64[1] 1; w f32[6];"
                              "graph b; in i; in c; in s; %s; out c t; end; y = Loop m,_,x body=@b;"
                              "out y",
                              unrolled[_i]),
                  NULL);
    ck_assert(!has_loop(model) && !nninfer_model_reads_back(model));
    if (_i < 2)
        assert_results(model, "reference", 1, "2", _i ? "23" : "2 2 2 2 2 2 2");
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_state_that_mixes_rows_is_seen_through_another) {
    nninfer_model *model =
        load_onnx("in x f32[n,1]; m i64[] 5; graph b; in i; in c; in s; in r; t = Add s,r;"
                  "u = Softmax r axis=0; out c t u; end; y,z = Loop m,_,x,x body=@b; out y",
                  NULL);
    ck_assert(!nninfer_model_input(model, 0)->batch_axis);
    nninfer_model_release(model);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, loops_give_the_right_values, COUNT_OF(cases));
    ADD_LOOP_TEST(suite, a_model_file_has_loops_too, COUNT_OF(files));
    ADD_LOOP_TEST(suite, a_condition_decides_the_length_of_a_stack, 2);
    ADD_TEST(suite, the_lengths_of_a_bucket_share_a_graph);
    ADD_LOOP_TEST(suite, an_endless_loop_can_be_cancelled, 4);
    ADD_TEST(suite, a_listener_hears_of_a_loop_without_iterations);
    ADD_TEST(suite, what_cannot_take_a_loop_says_so);
    ADD_LOOP_TEST(suite, other_bodies_are_unrolled, COUNT_OF(unrolled));
    ADD_TEST(suite, a_state_that_mixes_rows_is_seen_through_another);
}
