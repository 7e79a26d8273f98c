/* What a row is: batch axes of every kind, and models whose rows depend on each other. */
#include "core/model/shape_cache.h"
#include "tests/onnx/writer.h"

static nninfer_model_options hinted(const nninfer_shape_hint *hints, size_t count) {
    return (nninfer_model_options){
        .size = sizeof(nninfer_model_options), .shape_hints = hints, .shape_hint_count = count};
}

static void assert_port(const nninfer_port *port, const char *shape, bool batch_axis) {
    nninfer_short_text actual = nninfer_shape_text(&port->shape);
    ck_assert_str_eq(actual.text, shape);
    ck_assert_int_eq(port->batch_axis, batch_axis);
}

static const char *const batch_axes[] = {"batch,", "?,", "0,", "-1,", "1,", "5,", ""};

START_TEST(any_batch_axis_takes_many_rows) {
    nninfer_model *model = load_onnx(
        test_format("in x f32[%s2]; w f32[2,3]; y = MatMul x,w; out y", batch_axes[_i]), NULL);
    assert_port(nninfer_model_input(model, 0), "[2]", *batch_axes[_i]);
    assert_port(nninfer_model_output(model, 0), "[3]", *batch_axes[_i]);
    assert_results(model, "reference", 3, "1 0  0 1  1 1", "1 2 3  4 5 6  5 7 9");
    nninfer_model_release(model);
}
END_TEST

/* An export for one row has the 1 in its shapes too. */
START_TEST(a_model_for_one_row_takes_many_on_a_device) {
    nninfer_model *model = load_onnx("in x f32[1,2,2]; s i64[2] 1 4; r = Reshape x,s; w f32[4,1];"
                                     "y = MatMul r,w; out y",
                                     NULL);
    assert_port(nninfer_model_input(model, 0), "[2, 2]", true);
    assert_results(model, NULL, 3, "1 0 0 0  0 0 0 1  1 1 1 1", "1 4 10");
    nninfer_model_release(model);
}
END_TEST

/* `n` is the number of rows, as a list. */
#define WITH_N "in x f32[batch,4]; s = Shape x; zero i64[1] 0; one i64[1] 1; n = Gather s,zero;"

/* `r` and the column `u` number the rows. */
#define BY_ROW "k i64[1] 5000; r = Range zero,n,one; u = Unsqueeze r,one;"

/* Each gets the rows 1 2 3 4 and 5 6 7 9. */
static const struct {
    const char *nodes, *expected;
} independent[] = {
    {"k i64[2] 2 -1; t = Concat n,k axis=0; r = Reshape x,t; y = ReduceMax r axes=[2]", "2 4 6 9"},
    {"k i64[2] -1 2; r = Reshape x,k; w f32[2,1]; m = MatMul r,w; y = Reshape m,k", "5 11 17 25"},
    {"t = Transpose x; m = ReduceSum t,zero; y = Transpose m", "10 27"},
    {"t = Concat n,one axis=0; z = ConstantOfShape t; y = Concat z,x axis=1",
     "0 1 2 3 4 0 5 6 7 9"},
    {"t = Concat n,one axis=0; c f32[] 7; y = Expand c,t", "7 7"},
    {"r = Range zero,n,one; y = Gather x,r", "1 2 3 4 5 6 7 9"},
    {"r = Range zero,n,one; k = Less r,zero; a = Add r,n; w = Where k,a,r; m = Mod w,n;"
     "y = Gather x,m",
     "1 2 3 4 5 6 7 9"},
    {BY_ROW "t = Shape u; c f32[] 7; y = Expand c,t", "7 7"},
    {"y = Slice x,zero,n,zero", "1 2 3 4 5 6 7 9"},
    {"k i64[2] 1 2; y = Tile x,k", "1 2 3 4 1 2 3 4 5 6 7 9 5 6 7 9"},
    {"w f32[1,4]; t = Gemm w,x transB=1; y = Transpose t", "30 74"},
    {"m = ReduceSum x,zero; t = Shape m; y = Expand x,t", "1 2 3 4 5 6 7 9"},
};

START_TEST(independent_rows_are_proved_so) {
    nninfer_model *model = load_onnx(test_format(WITH_N "%s; out y", independent[_i].nodes), NULL);
    ck_assert(nninfer_model_output(model, 0)->batch_axis);
    assert_results(model, "reference", 2, "1 2 3 4 5 6 7 9", independent[_i].expected);
    nninfer_model_release(model);
}
END_TEST

static const struct {
    const char *nodes, *culprit, *expected;
} dependent[] = {
    {"m = ReduceMean x axes=[0]; y = Sub x,m", "'at_m'", "-2 -2 -2 -2.5 2 2 2 2.5"},
    {"y = Gemm x,x transB=1", "'at_y'", "30 74 74 191"},
    {"y = ArgMax x axis=0", "'at_y'", "1 1 1 1"},
    {"f = Cast n to=1; y = Div x,f", "'at_f'", "0.5 1 1.5 2 2.5 3 3.5 4.5"},
    {"k i64[1] 64; q = Div n,k; f = Cast q to=1; y = Add x,f", "'at_f'", "1 2 3 4 5 6 7 9"},
    {"k i64[1] 5000; q = Div n,k; f = Cast q to=1; y = Add x,f", "'at_f'", "1 2 3 4 5 6 7 9"},
    {"k i64[1] 2; q = Mod n,k; f = Cast q to=1; y = Add x,f", "'at_f'", "1 2 3 4 5 6 7 9"},
    {"k i64[1] 5000; q = Equal n,k; f = Cast q to=1; y = Add x,f", "'at_q'", "1 2 3 4 5 6 7 9"},
    {"k i64[1] 5000; q = Min n,k; y = Slice x,zero,q,zero", "'at_q'", "1 2 3 4 5 6 7 9"},
    {"k i64[1] 5000; q = Range zero,n,k; f = Cast q to=1; y = Add x,f", "'at_q'",
     "1 2 3 4 5 6 7 9"},
    {BY_ROW "q = Div u,k; f = Cast q to=1; y = Add x,f", "'at_r'", "1 2 3 4 5 6 7 9"},
    {BY_ROW "q = Equal u,k; f = Cast q to=1; y = Add x,f", "'at_r'", "1 2 3 4 5 6 7 9"},
    {BY_ROW "q = Min r,k; y = Gather x,q", "'at_r'", "1 2 3 4 5 6 7 9"},
    {"c i64[20]; k i64[1] 5000; w = Mul c,k; q = Div n,w; m = ReduceMax q; f = Cast m to=1;"
     "y = Add x,f",
     "'at_m'", "1 2 3 4 5 6 7 9"},
    {"k i64[1] 5000; y = Slice x,zero,k,zero", "'at_y'", "1 2 3 4 5 6 7 9"},
    {"k i64[1] -1; e i64[1] -1e18; y = Slice x,k,e,zero,k", "'at_y'", "5 6 7 9 1 2 3 4"},
    {"y = Gather x,zero", "'at_y'", "1 2 3 4"},
    {"y = Concat x,x axis=0", "'at_y'", "1 2 3 4 5 6 7 9 1 2 3 4 5 6 7 9"},
    {"k i64[2] 2 1; y = Tile x,k", "'y'", "1 2 3 4 5 6 7 9 1 2 3 4 5 6 7 9"},
    {"r = Range zero,n,one; u = Unsqueeze r,one; f = Cast u to=1; y = Mul x,f", "'at_r'",
     "0 0 0 0 5 6 7 9"},
    {"t = Transpose x; y = Reshape t,s", "'at_y'", "1 5 2 6 3 7 4 9"},
    {"k i64[2] 4 -1; r = Reshape x,k; y = ReduceSum r,one", "'at_r'", "3 7 11 16"},
    {"y = Transpose x", "'y'", "1 5 2 6 3 7 4 9"},
    {"y = Identity s", "'y'", "2 4"},
    {"w f32[2,4]; y = Sub x,w", "'at_y'", "0 0 0 0 0 0 0 1"},
    {"y = Softmax x axis=0", "'at_y'",
     "0.0179862 0.0179862 0.0179862 0.00669285 0.982014 0.982014 0.982014 0.993307"},
    {"t f32[2000,1]; c = Slice t,zero,n,zero; y = Mul x,c", "'at_c'", "1 2 3 4 10 12 14 18"},
    {"t f32[2000,1]; r = Range zero,n,one; c = Gather t,r; y = Mul x,c", "'at_r'",
     "1 2 3 4 10 12 14 18"},
    {"k i64[1] 3; r = Range zero,n,one; m = Mod r,k; y = Gather x,m", "'at_y'", "1 2 3 4 5 6 7 9"},
    {"y = Trilu x", "'at_y'", "1 2 3 4 0 6 7 9"},
    {"y = CumSum x,zero", "'at_y'", "1 2 3 4 6 8 10 13"},
    {"u = Unsqueeze x,one; q = Squeeze u; y = Neg q", "'at_q'", "-1 -2 -3 -4 -5 -6 -7 -9"},
};

START_TEST(dependent_rows_are_one_row) {
    const char *text = test_format(WITH_N "%s; out y", dependent[_i].nodes);
    nninfer_model *model = load_onnx(text, NULL);
    assert_port(nninfer_model_input(model, 0), "[-1, 4]", false);
    ASSERT_CONTAINS(model->graph.source->why_whole, dependent[_i].culprit);
    nninfer_model_release(model);

    nninfer_model_options options = hinted(&(nninfer_shape_hint){NULL, {2, {2, 4}}}, 1);
    model = load_onnx(text, &options);
    assert_port(nninfer_model_input(model, 0), "[2, 4]", false);
    assert_results(model, "reference", 1, "1 2 3 4 5 6 7 9", dependent[_i].expected);
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_constant_of_one_row_has_a_batch_axis) {
    nninfer_model *model =
        load_onnx("in x f32[1,2]; c f32[1,3]; version f32[1]; out c version", NULL);
    assert_port(nninfer_model_output(model, 0), "[3]", true);
    assert_port(nninfer_model_output(model, 1), "[1]", false);
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_fixed_batch_that_mixes_is_one_row) {
    nninfer_model *model = load_onnx("in x f32[2,2]; y = ReduceMin x axes=[0]; out y", NULL);
    assert_port(nninfer_model_input(model, 0), "[2, 2]", false);
    assert_port(nninfer_model_output(model, 0), "[1, 2]", false);
    assert_results(model, "reference", 1, "1 4 3 2", "1 2");
    nninfer_model_release(model);
}
END_TEST

START_TEST(other_open_sizes_come_from_hints) {
    const char *text = "in x f32[batch,length]; in m f32[batch,length]; p = Mul x,m;"
                       "y = ReduceMean p axes=[1] keepdims=0; out y";
    nninfer_model *model = load_onnx(text, NULL);
    assert_port(nninfer_model_input(model, 0), "[-1]", true);
    nninfer_model_release(model);
    nninfer_model_options options = hinted(&(nninfer_shape_hint){"m", {2, {9, 3}}}, 1);
    model = load_onnx(text, &options);
    assert_port(nninfer_model_input(model, 0), "[3]", true);
    assert_port(nninfer_model_output(model, 0), "[]", true);
    assert_results(model, "reference", 2, "1 2 3 4 5 6 | 1 1 1 0 0 1", "2 2");
    nninfer_model_release(model);
}
END_TEST

START_TEST(an_input_with_no_declared_shape_takes_the_hint) {
    const char *text = "in x f32; y = Neg x; out y";
    nninfer_model *model = NULL;
    ASSERT_FAILS(nninfer_model_load(write_onnx(text), NULL, &model), NNINFER_ERROR_MODEL,
                 "declares no shape");
    nninfer_model_options options = hinted(&(nninfer_shape_hint){NULL, {3, {5, 2, 3}}}, 1);
    model = load_onnx(text, &options);
    assert_port(nninfer_model_input(model, 0), "[2, 3]", true);
    nninfer_model_release(model);
}
END_TEST

START_TEST(inputs_of_different_lengths_are_taken_whole) {
    const char *text = "in a f32[n,1]; in b f32[m,1]; y = Add a,b; out y";
    nninfer_shape_hint hints[] = {{"a", {2, {3, 1}}}, {"b", {2, {1, 1}}}};
    nninfer_model_options options = hinted(hints, 2);
    nninfer_model *model = load_onnx(text, &options);
    assert_results(model, "reference", 1, "1 2 3 | 10", "11 12 13");
    nninfer_model_release(model);
}
END_TEST

START_TEST(an_input_with_no_batch_axis_is_given_for_each_row_or_once) {
    const char *text = "in x f32[batch,2]; in t f32[]; y = Mul x,t; out y";
    nninfer_model *model = load_onnx(text, NULL);
    assert_port(nninfer_model_input(model, 1), "[]", false);
    assert_results(model, "reference", 2, "1 2 3 4 | 2 2", "2 4 6 8");
    nninfer_model_release(model);

    nninfer_model_options options = hinted(&(nninfer_shape_hint){"x", {2, {2, 2}}}, 1);
    model = load_onnx(text, &options);
    assert_results(model, "reference", 1, "1 2 3 4 | 2", "2 4 6 8");
    nninfer_model_release(model);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, any_batch_axis_takes_many_rows, COUNT_OF(batch_axes));
    ADD_TEST(suite, a_model_for_one_row_takes_many_on_a_device);
    ADD_LOOP_TEST(suite, independent_rows_are_proved_so, COUNT_OF(independent));
    ADD_LOOP_TEST(suite, dependent_rows_are_one_row, COUNT_OF(dependent));
    ADD_TEST(suite, a_constant_of_one_row_has_a_batch_axis);
    ADD_TEST(suite, a_fixed_batch_that_mixes_is_one_row);
    ADD_TEST(suite, other_open_sizes_come_from_hints);
    ADD_TEST(suite, an_input_with_no_declared_shape_takes_the_hint);
    ADD_TEST(suite, inputs_of_different_lengths_are_taken_whole);
    ADD_TEST(suite, an_input_with_no_batch_axis_is_given_for_each_row_or_once);
}
