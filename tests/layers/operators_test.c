/* The elementwise operators, softmax, norms and concat, on the reference and on the device. Reals
 * are from PyTorch in float64. */
#include "tests/onnx/writer.h"

static const struct {
    const char *model;
    size_t rows;
    const char *inputs, *expected;
} cases[] = {
    /* Activations with attributes. */
    {"opset 24; in x f32[n,5]; w f32[1] 0.25; a = LeakyRelu x alpha=0.5; b = Elu x alpha=2.0; "
     "c = Celu x alpha=2.0; d = Selu x alpha=2.0 gamma=3.0; e = HardSigmoid x; f = Gelu x "
     "approximate=tanh; g = Swish x alpha=2.0; h = PRelu x,w; i = PRelu x,x; j = "
     "ThresholdedRelu x alpha=-1.0; out a b c d e f g h i j",
     1, "-2 -0.5 0 1.5 nan",
     "-1 -0.25 0 1.5 nan | -1.7293294 -0.78693868 0 1.5 nan | -1.2642411 -0.44239843 0 1.5 nan"
     " | -5.1879883 -2.360816 0 4.5 nan | 0.1 0.4 0.5 0.8 nan | -0.045402306 -0.15428599 0 "
     "1.3995716 nan | -0.03597242 -0.13447071 0 1.4288612 nan | -0.5 -0.125 0 1.5 nan | 4 0.25"
     " 0 1.5 nan | 0 -0.5 0 1.5 0"},
    {"opset 20; in x f32[n,8]; a = Gelu x approximate=tanh; out a", 1,
     "-inf -10000 -90 -13.5 13.5 90 10000 inf", "nan 0 0 0 13.5 90 10000 inf"},
    /* Arithmetic on reals. */
    {"in x f32[n,5]; in y f32[n,5]; a = Sum x,y,y; b = Sub x,y; c = Mul x,y; d = Div x,y; e = "
     "Mod x,y fmod=1; f = Mod x,y; g = Min x,y; h = Max y,x; i = Pow x,y; j = Mean x,y; k = "
     "Max x; out a b c d e f g h i j k",
     1, "7 -7 7.5 -1 nan | 2 2 -2 0 1",
     "11 -3 3.5 -1 nan | 5 -9 9.5 -1 nan | 14 -14 -15 0 nan | 3.5 -3.5 -3.75 -inf nan | 1 -1 "
     "1.5 nan nan | 1 1 -0.5 nan nan | 2 -7 -2 -1 nan | 7 2 7.5 0 nan | 49 49 0.017777778 1 "
     "nan | 4.5 -2.5 2.75 -0.5 nan | 7 -7 7.5 -1 nan"},
    {"in x f32[n,5]; lo f32[] -1; hi f32[] 1; half f32[] 0.5; three i64[] 3; five i32[] 5; a ="
     " Clip x,lo,hi; b = Clip x,_,hi; c = Clip x,hi,lo; d = Pow x,half; e = Pow x,three; f = "
     "Pow x,five; g = ml.Scaler x offset=[1.0] scale=[2.0]; h = ml.Binarizer x threshold=-0.5;"
     " out a b c d e f g h",
     1, "-2 -0.5 0 1.5 nan",
     "-1 -0.5 0 1 nan | -2 -0.5 0 1 nan | -1 -1 -1 -1 nan | nan nan 0 1.2247449 nan | -8 "
     "-0.125 0 3.375 nan | -32 -0.03125 0 7.59375 nan | -6 -3 -2 1 nan | 0 0 1 1 0"},
    {"opset 9; in x f32[n,5]; a = Clip x min=-1.0; b = Clip x min=0.0 max=1.0; out a b", 1,
     "-2 -0.5 0 1.5 nan", "-1 -0.5 0 1.5 nan | 0 0 0 1 nan"},
    /* Integers: division by 0 gives 0, and overflow wraps. */
    {"in x i32[n,6]; in y i32[n,6]; a = Div x,y; b = Mod x,y; c = Mod x,y fmod=1; d = Add x,y;"
     " e = Mul x,y; f = Abs x; g = Neg x; h = Sign x; i = Relu x; j = Pow x,y; out a b c d e f"
     " g h i j",
     1, "7 -7 7 5 -2147483648 -1 | 2 2 -2 0 -1 -3",
     "3 -3 -3 0 -2147483648 0 | 1 1 -1 0 0 -1 | 1 -1 1 0 0 -1 | 9 -5 5 5 2147483647 -4 | 14 "
     "-14 -14 0 -2147483648 3 | 7 7 7 5 -2147483648 1 | -7 7 -7 -5 -2147483648 1 | 1 -1 1 1 -1"
     " -1 | 7 0 7 5 0 0 | 49 49 0 1 0 -1"},
    {"in x i64[n,3]; in y i64[n,3]; r f32[3] 0.5 2 3; one i64[] 1; a = Div x,y; p = Add x,one;"
     " b = Sub p,x; c = Equal p,x; d = Min x,y; e = Pow y,r; out a b c d e",
     1, "-9223372036854775808 6000000000 9 | -1 -3 5",
     "-9223372036854775808 -2000000000 1 | 1 1 1 | 0 0 0 | -9223372036854775808 -3 5 | 0 9 125"},
    /* Comparisons, logic and casts. */
    {"in x f32[n,4]; in y f32[n,4]; a = Less x,y; b = LessOrEqual x,y; c = Greater x,y; d = "
     "GreaterOrEqual x,y; e = Equal x,y; f = And b,d; g = Or a,c; h = Xor b,d; i = Not a; j = "
     "Where a,x,y; k = IsNaN x; l = IsInf x; m = IsInf x detect_positive=0; out a b c d e f g "
     "h i j k l m",
     1, "1 2 inf nan | 2 2 2 2",
     "1 0 0 0 | 1 1 0 0 | 0 0 1 0 | 0 1 1 0 | 0 1 0 0 | 0 1 0 0 | 1 0 1 0 | 1 0 1 0 | 0 1 1 1 "
     "| 1 2 2 2 | 0 0 0 1 | 0 0 1 0 | 0 0 0 0"},
    {"in x f32[n,6]; a = Cast x to=6; b = Cast x to=7; c = Cast x to=9; d = CastLike c,x; e = "
     "Cast a to=1; f = Cast b to=9; out a b c d e f",
     1, "-1.9 0 0.5 1e10 -inf nan",
     "-1 0 0 2147483647 -2147483648 -2147483648 | -1 0 0 10000000000 -9223372036854775808 "
     "-9223372036854775808 | 1 0 1 1 1 1 | 1 0 1 1 1 1 | -1 0 0 2147483648 -2147483648 "
     "-2147483648 | 1 0 0 1 1 1"},
    /* Softmax does not overflow, and NaN stays in its row. */
    {"in x f32[n,3]; a = Softmax x; b = LogSoftmax x; out a b", 4,
     "1000 1000 -1000 1 2 3 nan 0 0 -inf 0 0",
     "0.5 0.5 0 0.090030573 0.24472847 0.66524096 nan nan nan 0 0.5 0.5 | -0.69314718 "
     "-0.69314718 -2000.6931 -2.407606 -1.407606 -0.40760596 nan nan nan -inf -0.69314718 "
     "-0.69314718"},
    {"in x f32[n,2,3]; a = Softmax x axis=1; out a", 1, "1 2 4 -3 0 5",
     "0.98201379 0.88079708 0.26894142 0.01798621 0.11920292 0.73105858"},
    {"opset 11; in x f32[n,2,3]; a = Softmax x; out a", 1, "1 2 4 -3 0 5",
     "0.012692262 0.034501145 0.25493089 0.00023246688 0.0046692222 0.69297401"},
    /* Norms. */
    {"opset 23; in x f32[n,3]; w f32[3]; s f32[3] 0.5 0 -1; a,b,c = LayerNormalization x,w,s; "
     "d = RMSNormalization x,w epsilon=0.5; out a b c d",
     3, "1 2 4 1001 1002 1003 nan 0 0",
     "-0.56904153 -0.53452077 3.0089057 -0.72473569 0 2.6742071 nan nan nan | 2.3333333 1002 "
     "nan | 0.80178115 1.2247357 nan | 0.36514837 1.4605935 4.3817805 0.99900142 1.9999988 "
     "3.0029923 nan nan nan"},
    {"in x f32[n,2,3]; w f32[3]; p f32[2]; q f32[2] 0.5 -1; a = LayerNormalization x,w axis=1;"
     " b = BatchNormalization x,p,q,q,p epsilon=0.25; out a b",
     1, "1 2 4 -3 0 5",
     "-0.19011714 0.38023428 2.8517571 -1.7110542 -1.1407028 3.9924599 | 0.9472136 1.8416408 "
     "3.6304952 -3.6666667 0.33333333 7"},
    /* Concatenation. */
    {"in x i64[n,2,2]; in y bool[n,2]; a = Concat x,x axis=1; b = Concat x,x,x axis=-1; c = "
     "Concat y,y axis=1; out a b c",
     1, "1 2 3 4 | 1 0", "1 2 3 4 1 2 3 4 | 1 2 1 2 1 2 3 4 3 4 3 4 | 1 0 1 0"},
};

START_TEST(operators_give_the_right_values) {
    nninfer_model *model = load_onnx(cases[_i].model, NULL);
    assert_results(model, "reference", cases[_i].rows, cases[_i].inputs, cases[_i].expected);
    assert_results(model, NULL, cases[_i].rows, cases[_i].inputs, cases[_i].expected);
    nninfer_model_release(model);
}
END_TEST

/* Layers that ONNX's operators do not map to one for one. */
START_TEST(layers_take_their_weights_and_attributes) {
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(
        test_write_text(
            "layers.yaml",
            "input: 3\n"
            "layers:\n"
            "  - {name: x, type: clip, low: -1, high: 3}\n"
            "  - {name: a, type: layer_norm, weight: [1, 2, 3], bias: [0.5, 0, -1], epsilon: 0.5}\n"
            "  - {name: b, from: [x], type: rms_norm, weight: [1, 2, 3]}\n"
            "  - {name: c, from: [x], type: batch_norm, weight: [1, 2, 3], bias: [0.5, 0, -1],\n"
            "     running_mean: [3, 2, 1], running_var: [4, 1, 9]}\n"
            "outputs: [x, a, b, c]\n"),
        NULL, &model));
    const char *expected =
        "-1 2 3 | -0.76750044 0.72428597 1.7160724 | -0.46290955 1.8516382 4.166186 | -1.4999975 "
        "0 0.99999889";
    assert_results(model, "reference", 1, "-2 2 4", expected);
    assert_results(model, NULL, 1, "-2 2 4", expected);
    nninfer_model_release(model);
}
END_TEST

static const struct {
    const char *model, *message;
} refusals[] = {
    {"in x f32[2]; k i64[2]; y = Add x,k; out y", "cannot mix float32 and int64"},
    {"in x bool[2]; y = Mul x,x; out y", "takes numbers, not bool"},
    {"in x f32[2]; y = And x,x; out y", "takes bool, not float32"},
    {"in x f32[2]; y = Where x,x,x; out y", "a bool condition"},
    {"in x f32[2]; y = Celu x alpha=0.0; out y", "alpha cannot be 0"},
    {"in x i64[2]; y = Softmax x; out y", "takes float32, not int64"},
    {"in x f32[2]; y = Softmax x axis=1; out y", "no axis 1"},
    {"in x f32[2,3]; k f32[3,2]; y = Concat x,k axis=0; out y", "cannot join [2, 3] and [3, 2]"},
    {"in x f32[2,3]; p f32[3]; y = BatchNormalization x,p,p,p,p training_mode=1; out y",
     "training_mode"},
    {"in x f32[2,3]; p f32[2]; y = BatchNormalization x,p,p,p,p; out y",
     "does not suit the channels"},
};

START_TEST(bad_uses_are_refused) {
    nninfer_model *model = NULL;
    ASSERT_FAILS(nninfer_model_load(write_onnx(refusals[_i].model), NULL, &model),
                 NNINFER_ERROR_MODEL, refusals[_i].message);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, operators_give_the_right_values, COUNT_OF(cases));
    ADD_TEST(suite, layers_take_their_weights_and_attributes);
    ADD_LOOP_TEST(suite, bad_uses_are_refused, COUNT_OF(refusals));
}
