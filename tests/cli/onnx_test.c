/* What the program makes of an ONNX model's ports. */
#include "tests/cli/program.h"
#include "tests/onnx/writer.h"

#include <stdlib.h>

#define ZEROS_PER_ROW "s = Shape x; y = ConstantOfShape s"

/* The input's declared shape, the nodes, the array's shape, and the shape that comes back. */
static const struct {
    const char *declared, *nodes, *given;
    size_t count;
    const char *expected;
} shapes[] = {
    {"1,2", "w f32[3,2]; y = Add x,w", "(1, 2)", 2, "(3, 2)"},
    {"1,2", "w f32[3,2]; y = Add x,w", "(4, 2)", 8, "(4, 3, 2)"},
    {"1,2", "w f32[3,2]; y = Add x,w", "(1, 1, 2)", 2, "(1, 3, 2)"},
    {"1,2", "y = Squeeze x", "(1, 2)", 2, "(2,)"},
    {"1,2", "y = Transpose x", "(1, 2)", 2, "(2, 1)"},
    {"1,2", "y = ReduceSum x keepdims=0", "(1, 2)", 2, "()"},
    {"1,2", "y = Shape x", "(1, 2)", 2, "(2,)"},
    {"1,2", ZEROS_PER_ROW, "(1, 2)", 2, "(1, 2)"},
    {"1,n", "a i64[1] 0; y = Squeeze x,a", "(1, 3)", 3, "(3,)"},
    {"1,n", "a i64[1] 0; y = Squeeze x,a", "(1, 1)", 1, "(1,)"},
    {"1", "y = Squeeze x", "(1,)", 1, "()"},
    {"", "y = Neg x", "()", 1, "()"},
    {"", "a i64[1] 0; y = Unsqueeze x,a", "()", 1, "(1,)"},
    {"2", "a i64[1] 0; y = Unsqueeze x,a", "(2,)", 2, "(1, 2)"},
    {"batch,2", "y = Transpose x", "(3, 2)", 6, "(2, 3)"},
    {"batch,2", "y = Transpose x", "(1, 2)", 2, "(2, 1)"},
    {"batch,2", "y = ReduceSum x keepdims=0", "(1, 2)", 2, "()"},
    {"batch,2", ZEROS_PER_ROW, "(3, 2)", 6, "(3, 2)"},
    {"batch,2", "w f32[1,2]; y = Identity w", "(3, 2)", 6, "(1, 2)"},
    {"3,2", ZEROS_PER_ROW, "(3, 2)", 6, "(3, 2)"},
};

START_TEST(outputs_have_the_shapes_that_onnx_gives) {
    write_onnx(test_format("in x f32[%s]; %s; out y", shapes[_i].declared, shapes[_i].nodes));
    write_npy("x.npy", "<f4", shapes[_i].given, (const float[8]){0},
              shapes[_i].count * sizeof(float));
    const char *wanted = test_format("'shape': %s", shapes[_i].expected);
    output_of("nninfer model.onnx x.npy -o y.npy");
    ASSERT_CONTAINS(test_read(test_path("y.npy"), NULL) + 10, wanted);
    if (strpbrk(shapes[_i].declared, "bn")) /* converting would fix the open size */
        return;
    output_of(
        "nninfer convert model.onnx -o m.yaml && nninfer m.yaml x.npy -o z.npy && cmp y.npy z.npy");
}
END_TEST

#define SCORES "in x f32[n,3]; p = Softmax x;"
#define LOOK_UP \
    "b = ArgMax p axis=1; k = ml.ArrayFeatureExtractor c,b; s i64[1] -1; r = Reshape k,s; label " \
    "= Cast r to=7; out label p"

/* As skl2onnx writes a network, an ensemble of linear models, and a model that mixes rows. */
static const char *const classifiers[] = {
    SCORES "c i32[3] 4 5 6;" LOOK_UP,
    SCORES "typed c i64[3] 4 5 6;" LOOK_UP,
    "in x f32[n,3]; _,q = ml.LinearClassifier x classlabels_ints=[0,1,2] intercepts=[0.0,0.0,0.0] "
    "coefficients=[1.0,0,0,0,1,0,0,0,1]; p = Softmax q; c i32[3] 4 5 6;" LOOK_UP,
    "in x f32[n,3]; m = ReduceMax x; d = Sub x,m; p = Softmax d; c i32[3] 4 5 6;" LOOK_UP,
};

START_TEST(the_best_class_is_the_models_own) {
    write_onnx(classifiers[_i]);
    write_npy("x.npy", "<f4", "(2, 3)", (const float[]){0, 0, 1, 1, 0, 0}, 6 * sizeof(float));
    ck_assert_str_eq(output_of("nninfer model.onnx x.npy --only label | xargs"), "6 4\n");
    ck_assert_str_eq(output_of("nninfer model.onnx x.npy --top 1 | cut -f1"), "6\n4\n");
    ck_assert_str_eq(output_of("nninfer model.onnx x.npy --top 1 --only p | cut -f1"), "6\n4\n");
}
END_TEST

START_TEST(classes_may_be_strings) {
    write_onnx(SCORES "strings c cat dog owl;" LOOK_UP);
    test_write_text("x.csv", "0,0,1\n1,0,0\n");
    ck_assert_str_eq(output_of("nninfer model.onnx x.csv --top 1 --only p | cut -f1"),
                     "owl\ncat\n");
}
END_TEST

START_TEST(a_given_input_replaces_its_default) {
    const char *path = write_onnx("in x f32[n,1]; in w f32[1]; w f32[1] 10; y = Mul x,w; out y");
    write_npy("x.npy", "<f4", "(2, 1)", (const float[]){1, 2}, 2 * sizeof(float));
    write_npy("w.npy", "<f4", "(1,)", (const float[]){3}, sizeof(float));
    ck_assert_str_eq(output_of("nninfer model.onnx x.npy | xargs"), "10 20\n");
    ck_assert_str_eq(output_of("nninfer model.onnx x=x.npy w=w.npy | xargs"), "3 6\n");
    test_write_text("t.csv", "x,w\n1,4\n2,5\n");
    assert_refused("nninfer model.onnx t.csv", 1, "the column 'w' is named after an input");
    ck_assert_str_eq(output_of("nninfer model.onnx x=t.csv w=t.csv"), "4\n10\n");

    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(path, NULL, &model));
    ck_assert_str_eq(nninfer_model_optional_input(model, 0), "w");
    ck_assert_ptr_null(nninfer_model_optional_input(model, 1));
    ASSERT_FAILS(nninfer_model_find_input(model, "w", &(size_t){0}), NNINFER_ERROR_ARGUMENT,
                 "has a default");
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_bool_is_0_or_1_whichever_way_it_comes) {
    const char *path = write_onnx("in x bool[n,1]; y = Cast x to=1; out y x");
    write_npy("x.npy", "|b1", "(2, 1)", "\xFF\0", 2);
    test_write("x.bin", "\xFF\0", 2);
    test_write("x.pb", "\x08\x02\x08\x01\x10\x09\x4A\x02\xFF\0", 10);
    ck_assert_str_eq(output_of("for x in x.npy x.bin x.pb; do nninfer model.onnx $x; done | xargs"),
                     "1 1 0 0 1 1 0 0 1 1 0 0\n");

    nninfer_session *session = NULL;
    float number = 0;
    bool flag = false;
    ASSERT_OK(nninfer_open(path, NULL, &session));
    const nninfer_output outputs[] = {{NNINFER_FLOAT32, &number, sizeof number},
                                      {NNINFER_BOOL, &flag, 1}};
    ASSERT_FAILS(
        nninfer_run_tensors(session, &(nninfer_input){NNINFER_BOOL, "\xFF", 1}, 1, outputs, 2, 1),
        NNINFER_ERROR_INPUT, "other than 0 or 1");
    nninfer_close(session);
}
END_TEST

START_TEST(a_name_starts_no_line_in_a_list_of_problems) {
    nninfer_model *model = NULL;
    const char *path = write_onnx("in x f32[2]; y\nz = Odd\nOp x; k\nl = Relu x; out y\nz k\nl");
    ASSERT_FAILS(nninfer_model_load(path, NULL, &model), NNINFER_ERROR_MODEL,
                 "cannot run this model:\n  the operator Odd?Op is not supported (node 'at_y?z')\n"
                 "These outputs work if asked for by name: 'k?l'");
}
END_TEST

START_TEST(each_row_may_give_another_size) {
    write_onnx("in x f32[3]; k = Cast x to=9; y = Compress x,k; out y");
    test_write_text("rows.csv", "1,0,2\n0,0,0\n0,5,0\n");
    ck_assert_str_eq(output_of("nninfer model.onnx rows.csv"), "1 2\n\n5\n");
    ck_assert_str_eq(output_of("nninfer model.onnx rows.csv -o y.csv; cat y.csv"), "1,2\n\n5\n");
    ck_assert_str_eq(output_of("nninfer model.onnx rows.csv -o - | wc -c"), "12\n");
    assert_refused("nninfer model.onnx rows.csv -o y.npy", 1, "'y' is [2] and then [0]");
    write_npy("x.npy", "<f4", "(3,)", (const float[]){4, 0, 6}, 3 * sizeof(float));
    output_of("nninfer model.onnx x.npy -o y.npy");
    ASSERT_CONTAINS(test_read(test_path("y.npy"), NULL) + 10, "'shape': (2,)");
    ASSERT_CONTAINS(output_of("nninfer bench model.onnx --runs 2"), "rows/s");
}
END_TEST

/* The second takes its batch whole, since its state has that on another axis. */
static const char *const streaming[] = {
    "in x f32[1,2]; in h_in f32[1,2]; in k f32[]; a = Mul x,k; h_out = Add h_in,a; y = Neg h_out;"
    "out h_out y",
    "in x f32[n,t]; in h_in f32[1,n,2]; in k f32[]; a = Mul x,k; h_out = Add h_in,a; z i64[1] 0;"
    "s = Squeeze h_out,z; y = Neg s; out h_out y",
};

START_TEST(with_state_the_rows_are_steps) {
    write_onnx(streaming[_i]);
    write_npy("x.npy", "<f4", "(3, 2)", (const float[]){1, 2, 3, 4, 5, 6}, sizeof(float[6]));
    write_npy("k.npy", "<f4", "()", &(float){10}, sizeof(float));
    ck_assert_str_eq(output_of("nninfer model.onnx k=k.npy x=x.npy --state '*_in=*_out'"),
                     "-10 -20\n-40 -60\n-90 -120\n");
    output_of("nninfer model.onnx k=k.npy x=x.npy --state h_in=h_out -o h_out=h.npy");
    size_t size = 0;
    const char *written = test_read(test_path("h.npy"), &size);
    ASSERT_CONTAINS(written + 10, "'shape': (3, ");
    float last[2] = {0};
    memcpy(last, written + size - sizeof last, sizeof last);
    ck_assert(last[0] == 90 && last[1] == 120);
    assert_refused("nninfer model.onnx x=x.npy --state h_in", 2, "IN=OUT");
    assert_refused("nninfer model.onnx k=k.npy x=x.npy h_in=x.npy --state h_in=h_out", 2,
                   "a state");
}
END_TEST

void add_tests(Suite *suite) {
    setenv("NNINFER_DEVICE", "reference", 1);
    ADD_LOOP_TEST(suite, outputs_have_the_shapes_that_onnx_gives, COUNT_OF(shapes));
    ADD_LOOP_TEST(suite, the_best_class_is_the_models_own, COUNT_OF(classifiers));
    ADD_LOOP_TEST(suite, with_state_the_rows_are_steps, COUNT_OF(streaming));
    ADD_TEST(suite, classes_may_be_strings);
    ADD_TEST(suite, each_row_may_give_another_size);
    ADD_TEST(suite, a_given_input_replaces_its_default);
    ADD_TEST(suite, a_bool_is_0_or_1_whichever_way_it_comes);
    ADD_TEST(suite, a_name_starts_no_line_in_a_list_of_problems);
}
