/* The structural operators against values worked out from the ONNX specification. A model has
 * many outputs, because each takes the driver a second to build. */
#include "tests/onnx/writer.h"

#define LISTS "zero i64[1] 0; one i64[1] 1; last i64[1] -1; two i64[1] 2;"

static const struct {
    const char *model;
    size_t rows;
    const char *inputs, *expected;
} cases[] = {
    /* Views, seen through their shapes. */
    {"in x f32[1,2,3];" LISTS "f = Flatten x axis=-1; a = Shape f; s = Squeeze x; b = Shape s;"
     "k i64[2] -1 1; u = Unsqueeze s,k; c = Shape u start=1; m i64[3] -1 0 1; r = Reshape x,m;"
     "d = Shape r; e = Size x; out a b c d e",
     1, "1 2 3 4 5 6", "2 3 | 2 3 | 1 3 1 | 3 2 1 | 6"},
    /* Masks, which are ordered as bools and not as -1 and 0. */
    {"in x f32[n,5]; in y f32[n,5]; a = Less x,y; b = Greater x,y; c = Less a,b; d = Where c,x,y;"
     "out a c d",
     1, "1 4 2 nan 7 | 3 2 2 5 0", "1 0 0 0 0 | 0 1 0 0 1 | 3 4 2 5 7"},
    /* Constants. */
    {"in x f32[2,3]; p f32[] 1; q f32[] -1; r f32[] -0.75; a = Range p,q,r; s i64[1] 2;"
     "b = ConstantOfShape s; c = Constant value_ints=[4,5]; d = EyeLike x k=1; out a b c d",
     1, "1 2 3 4 5 6", "1 0.25 -0.5 | 0 0 | 4 5 | 0 1 0 0 0 1"},
    /* Strided copies. */
    {"opset 18; in x f32[1,2,3];" LISTS "a = Transpose x perm=[0,2,1]; far i64[1] -1e18;"
     "back i64[1] -2; b = Slice x,last,far,two,back; c,d = Split x axis=2 num_outputs=2;"
     "k i64[3] 1 1 2; e = Expand d,k; m i64[3] 1 2 2; f = Tile d,m; n = Slice x,two,one,two;"
     "g = Concat n,d axis=2; out a b c d e f g",
     1, "1 2 3 4 5 6", "1 4 2 5 3 6 | 3 1 6 4 | 1 2 4 5 | 3 6 | 3 3 6 6 | 3 3 6 6 3 3 6 6 | 3 6"},
    /* Lookups. */
    {"in x f32[n,3]; in i i64[n,2]; t f32[3,2]; a = Gather t,i; b = GatherElements x,i axis=1;"
     "k i64[2] 2 0; c = ml.ArrayFeatureExtractor x,k; n i64[] 3; v f32[2] -1 5; d = OneHot i,n,v;"
     "e = ml.OneHotEncoder i cats_int64s=[0,2]; out a b c d e",
     2, "1 2 3 4 5 6 | 2 0 -1 1",
     "5 6 1 2 5 6 3 4 | 3 1 6 5 | 3 1 6 4 | -1 -1 5 5 -1 -1 -1 -1 5 -1 5 -1 | 0 1 1 0 0 0 0 0"},
    {"in x f32[2,2]; k i64[2,2] 1 0 0 -1; a = GatherND x,k; m i64[1,1] 1; b = GatherND x,m;"
     "c = ml.Imputer x imputed_value_floats=[8.0,9.0] replaced_value_float=2.0;"
     "d = ml.Imputer x imputed_value_floats=[7.0] replaced_value_float=nan; out a b c d",
     1, "1 2 3 nan", "3 2 | 3 nan | 1 9 3 nan | 1 2 3 7"},
    /* Reductions. */
    {"opset 18; in x f32[n,2];" LISTS "a = ReduceSum x,one; b = ReduceMean x,last;"
     "c = ReduceProd x,one; d = ReduceMax x,one; e = ReduceMin x,one; f = ReduceL1 x,one;"
     "g = ReduceL2 x,one; h = ReduceSumSquare x noop_with_empty_axes=1; i = ReduceLogSum x,one;"
     "out a b c d e f g h i",
     2, "-3 4 nan 1",
     "1 nan | 0.5 nan | -12 nan | 4 nan | -3 nan | 7 nan | 5 nan | 9 16 nan 1 | 0 nan"},
    {"in x f32[n,3]; a = ReduceLogSumExp x axes=[1]; b = ArgMax x axis=1;"
     "c = ArgMax x axis=1 select_last_index=1; d = ArgMin x axis=-1; out a b c d",
     3, "1000 1000 -1000  -inf -inf -inf  1 nan 0", "1000.693147 -inf nan | 0 0 1 | 1 2 1 | 2 0 1"},
    {"opset 20; in x i64[n,2]; in y bool[n,2]; in z i32[n,2];" LISTS "a = ReduceMax x,one;"
     "b = ReduceMin y,one; c = ReduceMean z,one; d = ArgMin x axis=1; out a b c d",
     2, "-5000000000 -6000000000 1 2 | 1 1 1 0 | -4 1 3 4", "-5000000000 2 | 1 0 | -1 3 | 1 0"},
    {"in x f32[n,2]; a = ml.Normalizer x norm=L1; b = ml.Normalizer x norm=L2;"
     "c = ml.Normalizer x norm=MAX; d = LpNormalization x; out a b c d",
     2, "3 -4 0 0", "0.428571 -0.571429 0 0 | 0.6 -0.8 0 0 | 1 -1.333333 0 0 | 0.6 -0.8 0 0"},
    /* Long ones, of x times 1 to 198: over neighbours that start off a vector, and over strides. */
    {"opset 18; in x f32[n,1,1,1]; w f32[2,3,33]; p = Mul x,w; k i64[2] 2 3; a = ReduceSum p,k;"
     "m i64[2] 1 3; b = ReduceMax p,m; c = ReduceLogSumExp p,k; out a b c",
     3, "1 -1 nan",
     "4950 14751 -4950 -14751 nan nan | 132 165 198 -1 -34 -67 nan nan nan |"
     "99.458675 198.458675 -0.541325 -99.541325 nan nan"},
    /* Running sums. */
    {"in x f32[n,2,2]; in m i32[n,3];" LISTS "a = CumSum x,one; b = CumSum x,last exclusive=1;"
     "c = CumSum m,one; d = CumSum m,last exclusive=1 reverse=1; out a b c d",
     2, "1 2 3 4 nan 1 1 1 | 1 1 0 -2 5 7",
     "1 2 4 6 nan 1 nan 2 | 0 1 0 3 0 nan 0 1 | 1 2 2 -2 3 10 | 1 0 0 12 7 0"},
    /* The best few: equals in the order of their places, and NaN above every number. */
    {"in x f32[n,4]; in m i32[n,3,1];" LISTS "a,b = TopK x,two; c,d = TopK x,two largest=0;"
     "e,f = TopK m,two axis=1; w f32[3] 5 7 6; g,h = TopK w,one; out a b c d f g h",
     1, "2 nan 2 1 | -1 4 4", "nan 2 | 1 0 | 1 2 | 3 0 | 1 2 | 7 | 1"},
    /* Products. */
    {"in x f32[1,2,2]; v f32[2]; w f32[1,2] 1 -1; a = MatMul x,x; b = MatMul x,v; c = MatMul v,x;"
     "d = MatMul w,x; i = Cast x to=6; e = MatMul i,i; out a b c d e",
     1, "1 2 3 4", "7 10 15 22 | 5 11 | 7 10 | -2 -2 | 7 10 15 22"},
    {"in x f32[2,1]; w f32[3,2]; c f32[3]; a = Gemm x,w,c transA=1 transB=1 alpha=2.0 beta=-1.0;"
     "b = Gemm w,x; d = Gemm x,x,x transB=1; out a b d",
     1, "1 10", "41 84 127 | 21 43 65 | 2 11 20 110"},
    {"in x f32[n,2]; a = ml.LinearRegressor x coefficients=[1.0,2.0] intercepts=[0.5];"
     "b,c = ml.LinearClassifier x coefficients=[1.0,0.0,0.0,1.0] intercepts=[0.0,0.0] "
     "classlabels_ints=[7,9] post_transform=SOFTMAX; out a b c",
     2, "1 0 0 2", "1.5 4.5 | 7 9 | 0.731059 0.268941 0.119203 0.880797"},
};

static const char *const devices[] = {"reference", NULL, GPU_SHAPED};

START_TEST(operators_give_the_specified_values) {
    nninfer_model *model = load_onnx(cases[_i].model, NULL);
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        assert_results(model, devices[i], cases[_i].rows, cases[_i].inputs, cases[_i].expected);
    nninfer_model_release(model);
}
END_TEST

START_TEST(an_index_out_of_range_fails_the_run) {
    const char *models[] = {"t f32[3]; y = Gather t,i",
                            "y = ml.OneHotEncoder i cats_int64s=[1,2] zeros=0"};
    nninfer_model *model = load_onnx(test_format("in i i64[n]; %s; out y", models[_i]), NULL);
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        ASSERT_FAILS(try_run(model, devices[i], 2, "1 3"), NNINFER_ERROR_INPUT, "out of range");
        ASSERT_FAILS(try_run(model, devices[i], 2, "-4 1"), NNINFER_ERROR_INPUT, "out of range");
        ASSERT_FAILS(try_run(model, devices[i], 2, "1 4294967297"), NNINFER_ERROR_INPUT, "range");
        assert_results(model, devices[i], 2, "1 2", _i ? "1 0 0 1" : "2 3");
    }
    nninfer_model_release(model);
}
END_TEST

START_TEST(zip_map_gives_a_matrix_and_labels) {
    nninfer_model *model =
        load_onnx("in x f32[n,2]; y = ml.ZipMap x classlabels_strings=[cat,dog]; out y", NULL);
    ck_assert_uint_eq(nninfer_model_label_count(model), 2);
    ck_assert_str_eq(nninfer_model_label(model, 1), "dog");
    assert_results(model, "reference", 1, "0.25 0.75", "0.25 0.75");
    nninfer_model_release(model);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, operators_give_the_specified_values, COUNT_OF(cases));
    ADD_LOOP_TEST(suite, an_index_out_of_range_fails_the_run, 2);
    ADD_TEST(suite, zip_map_gives_a_matrix_and_labels);
}
