/* The corners of operators, with values worked out from the ONNX specification. */
#include "tests/onnx/writer.h"

#include <math.h>

static const struct {
    const char *model;
    size_t rows;
    const char *inputs, *expected;
} cases[] = {
    /* Clip's bounds default to float32's limits, as attributes and as inputs. */
    {"opset 7; in x f32[n,3]; a = Clip x min=0.0; b = Clip x max=2.0; out a b", 1, "inf -inf 1",
     "3.4028235e38 0 1 | 2 -3.4028235e38 1"},
    {"in x f32[n,3]; z f32[] 0; t f32[] 2; a = Clip x; b = Clip x,z; c = Clip x,t,z; out a b c", 1,
     "inf -inf nan", "3.4028235e38 -3.4028235e38 nan | 3.4028235e38 0 nan | 0 0 nan"},
    /* Functions follow their formulas at NaN and the infinities. */
    {"opset 24; in x f32[n,4]; a = ThresholdedRelu x; b = Gelu x; c = Gelu x approximate=tanh;"
     "d = Swish x; e = Mish x; f = HardSwish x; g = Softsign x; h = LeakyRelu x alpha=0.0;"
     "out a b c d e f g h",
     1, "nan -inf inf -3e38",
     "0 0 inf 0 | nan nan inf 0 | nan nan inf 0 | nan nan inf 0 | nan nan inf 0 | nan nan inf 0 |"
     "nan nan nan -1 | nan nan inf 0"},
    {"in x f32[n,3]; a = Round x; c f32[3] -0.5 -0 -2.5; b = Round c; out a b", 1, "-0.5 -0 -2.5",
     "-0 -0 -2 | -0 -0 -2"},
    /* A missing value is no category. */
    {"in x f32[n,1]; i = Cast x to=7; a = ml.OneHotEncoder i cats_int64s=[0,1];"
     "b = ml.OneHotEncoder x cats_int64s=[0,1]; d i64[] 2; v i32[2] 0 1; c = OneHot x,d,v;"
     "e = Cast x to=6; out a b c e",
     3, "nan 0.5 7", "0 0 1 0 0 0 | 0 0 1 0 0 0 | 0 0 1 0 0 0 | -2147483648 0 7"},
    {"in i i64[1,2]; in v f32[2]; d i64[] 2; a = OneHot i,d,v; out a", 1, "1 0 | 5 7", "5 7 7 5"},
    {"in x f32[n,2]; in i i64[n,2]; in k i32[n,2];"
     "a = ml.Imputer x imputed_value_floats=[5.0,6.0] replaced_value_float=nan "
     "replaced_value_int64=0; b = ml.Imputer i imputed_value_int64s=[8] "
     "replaced_value_int64=16777217 replaced_value_float=0.0;"
     "c = ml.Imputer k imputed_value_int64s=[3,4]; out a b c",
     1, "0 nan | 16777216 16777217 | 7 0", "0 6 | 16777216 8 | 7 4"},
    /* Integers that float32, or even float64, cannot tell apart. */
    {"in i i64[n,3]; a = ml.Binarizer i threshold=16777216.0; b = ml.Binarizer i threshold=-0.5;"
     "p i64[] 9007199254740993; q i64[] 9007199254740988; s i64[] -2; c = Range p,q,s; out a b c",
     1, "16777217 0 -1", "1 0 0 | 1 1 0 | 9007199254740993 9007199254740991 9007199254740989"},
    {"in x i32[n,2]; w i32[2,1] 1 1; c i32[1] 5; a = Gemm x,w,c alpha=2.0 beta=-1.0; out a", 1,
     "16777216 1", "33554429"},
    /* Integers wrap, and it shows when they are widened. */
    {"in x i32[n,2]; in y i64[n,2]; m i32[] -1; one i64[] 1; p = Neg x; a = Cast p to=7;"
     "q = Abs x; b = Cast q to=7; r = Div x,m; c = Cast r to=7; s = CumSum x,one;"
     "d = Cast s to=7; t = Cast y to=6; e = Cast t to=7; f = Abs y; out a b c d e f",
     1, "-2147483648 -1 | -9223372036854775808 6442450944",
     "-2147483648 1 | -2147483648 1 | -2147483648 1 | -2147483648 2147483647 | 0 -2147483648 |"
     "-9223372036854775808 6442450944"},
    /* Padding with any value, and crops that are longer than the axis. */
    {"in x f32[n,2]; in i i64[n,2]; p i64[4] 0 1 0 1; v f32[] nan; a = Pad x,p,v;"
     "w i64[] 9007199254740993; b = Pad i,p,w; q i64[4] 0 -3 0 2; m i64[] -1; c = Pad i,q,m;"
     "r i64[4] 0 3 0 -3; d = Pad i,r,m; out a b c d",
     2, "1 2 3 4 | 5 6 7 8",
     "nan 1 2 nan nan 3 4 nan | 9007199254740993 5 6 9007199254740993 9007199254740993 7 8 "
     "9007199254740993 | -1 -1 | -1 -1 -1 -1"},
    {"in x f32[1,2]; in v f32[]; p i64[4] 1 -1 0 1; a = Pad x,p,v; out a", 1, "1 2 | 9", "9 9 2 9"},
    {"opset 10; in x f32[n,2]; a = Pad x pads=[0,1,0,0] value=nan; out a", 1, "1 2", "nan 1 2"},
    /* Empty lists and axes. */
    {"opset 18; in x f32[n,1,2]; none i64[0]; s = Squeeze x,none; a = Shape s start=1;"
     "z i64[1] 0; k i64[1] 2; e = Slice x,z,z,k; b = ReduceSum e,k; c = ReduceProd e,k;"
     "d = ReduceMax e,k; f = ReduceLogSumExp e,k; w f32[0,2]; g = MatMul e,w; out a b c d f g",
     1, "1 2", "1 2 | 0 | 1 | -inf | -inf | 0 0"},
    /* VALID leaves no room for a partial window. */
    {"in x f32[n,1,4]; a = MaxPool x kernel_shape=[2] strides=[3] auto_pad=VALID ceil_mode=1;"
     "b = MaxPool x kernel_shape=[2] strides=[3] ceil_mode=1; c,m = Dropout x; out a b m",
     1, "1 2 3 4", "2 | 2 4 | 1 1 1 1"},
    /* MAX is the largest element, and a divisor of 0 changes nothing. */
    {"in x f32[n,2]; a = ml.Normalizer x norm=MAX; out a", 3, "2 -4 -1 -4 0 -3", "1 -2 1 4 0 -3"},
    /* With queries of 0, only the mask weighs the values: e^0 to e^1, or evenly. */
    {"opset 23; in q f32[1,1,1,1]; in v f32[1,1,2,1]; in m i64[1,2]; a = Attention q,v,v,m;"
     "f f32[1,1] 3; b = Attention q,v,v,f; t bool[1,1] 1; c = Attention q,v,v,t; out a b c",
     1, "0 | 0 10 | 0 1", "7.310586 | 5 | 5"},
    {"opset 24; in q f32[1,1,1,1]; in v f32[1,1,3,1]; m i32[1,2] 0 1; a = Attention q,v,v,m; out a",
     1, "0 | 0 10 99", "7.310586"},
    /* Weights of other types become what they are cast to. */
    {"in x f32[1]; typed p u32[2] 1 4294967295; a = Cast p to=1; typed q u32[1] 4294967295;"
     "b = Cast q to=6; typed r u64[2] 18446744073709551615 9007199254740993; c = Cast r to=7;"
     "typed s f64[3] 16777217.9 -0.99999999999 1e15; d = Cast s to=7; typed t f64[2] 1e300 0.5;"
     "e = Cast t to=1; typed u f64[2] 1e-300 0; f = Cast u to=9; typed v u8[1] 200;"
     "g = Cast v to=7; out a b c d e f g",
     1, "0",
     "1 4294967296 | -1 | -1 9007199254740993 | 16777217 0 1000000000000000 | inf 0.5 | 1 0 | 200"},
};

static const char *const devices[] = {"reference", NULL, GPU_SHAPED};

START_TEST(operators_follow_the_specification) {
    nninfer_model *model = load_onnx(cases[_i].model, NULL);
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        assert_results(model, devices[i], cases[_i].rows, cases[_i].inputs, cases[_i].expected);
    nninfer_model_release(model);
}
END_TEST

static const struct {
    const char *model, *message;
} refusals[] = {
    {"opset 9; in x f32[n,2]; p f32[2]; y,a,b,c,d = BatchNormalization x,p,p,p,p; out y",
     "training mode"},
    {"in x i32[n,2]; w i32[2,1]; y = Gemm x,w alpha=0.5; out y", "a factor of 0.5"},
    {"in x f32[n,1]; y = ml.Imputer x imputed_value_floats=[1.0,2.0]; out y", "each feature"},
    {"in x f32[n,2]; p i64[4] 0 -2 0 -1; y = Pad x,p; out y", "leaves nothing"},
};

START_TEST(what_would_be_wrong_is_refused) {
    nninfer_model *model = NULL;
    ASSERT_FAILS(nninfer_model_load(write_onnx(refusals[_i].model), NULL, &model),
                 NNINFER_ERROR_MODEL, refusals[_i].message);
}
END_TEST

/* Added one by one in float32, three million tenths are out by several percent. */
START_TEST(long_sums_stay_accurate) {
    enum { TERMS = 3000000 };
    const char *const nodes[] = {"k i64[] 2; y = CumSum x,k",
                                 "y = AveragePool x kernel_shape=[3000000]"};
    nninfer_model *model =
        load_onnx(test_format("in x f32[n,1,%d]; %s; out y", TERMS, nodes[_i]), NULL);
    float *x = test_alloc(TERMS, sizeof *x), *y = test_alloc(TERMS, sizeof *y);
    for (size_t i = 0; i < TERMS; i++)
        x[i] = 0.1F;
    nninfer_session *session = NULL;
    ASSERT_OK(nninfer_open_model(model, NULL, &session));
    ASSERT_OK(nninfer_run(session, x, y, 1));
    for (size_t i = 0; i < nninfer_model_output(model, 0)->elements; i++)
        if (!(fabs(y[i] / (0.1 * (double)(i + 1)) - 1) <= 1e-5))
            ck_abort_msg("element %zu is %.9g", i, y[i]);
    nninfer_close(session);
    nninfer_model_release(model);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, operators_follow_the_specification, COUNT_OF(cases));
    ADD_LOOP_TEST(suite, what_would_be_wrong_is_refused, COUNT_OF(refusals));
    ADD_LOOP_TEST(suite, long_sums_stay_accurate, 2);
}
