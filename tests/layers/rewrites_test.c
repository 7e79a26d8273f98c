/* What each rewrite leaves of a graph, and that the values stay those of PyTorch in float64. */
#include "core/model/model.h"
#include "tests/onnx/writer.h"

static const char common[] = "in x f32[1,3]; w f32[3,2]; p f32[2] 2 -4; q f32[3] 0.5 1 -2;"
                             "half f32[] 0.5; one f32[] 1; two f32[] 2;";

#define BLOCK \
    "s i64[3] 1 3 1; v = Reshape x,s; u f32[1,2]; k f32[2,2]; d = MatMul v,u; e = MatMul d,k;" \
    "r = Relu e; from i64[1] 2; to i64[1] 3; axis i64[1] 1;"

static const struct {
    const char *model, *nodes, *expected;
} cases[] = {
    /* After a dense layer. */
    {"d = MatMul x,w; a = Add p,d; b = Mul a,p; c = Sub p,b; y = Div c,two; out y", "dense",
     "-10.25 10"},
    {"v f32[2,3]; d = Gemm x,v,p transB=1; m f32[2] 1 4; y = BatchNormalization d,p,p,p,m; out"
     " y",
     "dense", "11.99995 -18.499982"},
    {"d = MatMul x,w; s i64[3] 1 2 1; v = Reshape d,s; k f32[2,1] 2 -4; y = Mul v,k; out y",
     "dense", "18.5 -40"},
    {"d = MatMul x,w; y = Mul d,p; out y d", "dense mul", "18.5 -40 | 9.25 10"},
    {"d = MatMul x,w; y = Div p,d; out y", "dense div", "0.21621622 -0.4"},
    {"d = MatMul x,w; k f32[2,2]; y = Add d,k; out y", "dense add", "10.25 12 12.25 14"},
    {"s i64[3] 1 3 1; v = Reshape x,s; u f32[1,2]; d = MatMul v,u; k f32[3,1]; y = Add d,k; "
     "out y",
     "dense add", "-0.5 -2 2.25 2.5 5 7"},
    {"d = MatMul x,w; k f32[2] 0 1; y = Div d,k; out y", "dense div", "inf 10"},
    /* Not if a weight would leave the range of half, or the bias that of float. */
    {"d = MatMul x,w; k f32[2] 1 1e-6; y = Mul d,k; out y", "dense mul", "9.25 1e-5"},
    {"d = MatMul x,w; k f32[2] 1 2e4; y = Mul d,k; out y", "dense mul", "9.25 2e5"},
    {"d = MatMul x,w; k f32[2] 0 1e4; y = Mul d,k; out y", "dense", "0 1e5"},
    {"k f32[2] 3e38 0; d = Gemm x,w,k; y = Add d,k; out y", "dense add", "inf 10"},
    /* Nor if a jump would show that it rounds differently. */
    {"d = MatMul x,w; k f32[2] 9.25 10; a = Div d,k; y = Floor a; out y", "dense div floor", "1 1"},
    {"d = MatMul x,w; k f32[2] 9.25 10; a = Div d,k; b = Neg a; y = Cast b to=7; out y",
     "dense div neg cast", "-1 -1"},
    {"a = Div x,q; k f32[3] 3 3 3; b = Div a,k; d = MatMul b,w; y = Less d,p; out y",
     "div div dense less", "1 0"},
    {"d = MatMul x,w; a = Div d,p; b = Add a,p; y = Floor b; out y", "dense floor", "6 -7"},
    /* Before one. A shift stays a map, since the data may be near it. */
    {"a = ml.Scaler x scale=[2.0,0.5,-1.0]; y = MatMul a,w; out y", "dense", "-12.625 -17.5"},
    {"a = Mul q,x; f = Flatten a; b = Div f,two; v f32[2,3]; y = Gemm b,v,p transB=1; out y",
     "dense", "-4.125 -16.875"},
    {"k f32[3] -1.5 0.25 2.0000002; a = Sub x,k; d = MatMul a,w; s f32[] 4096; y = Mul d,s; out y",
     "sub dense", "-0.0048828125 -0.005859375"},
    {"k f32[3] 1e8 1 1; a = Div x,k; y = MatMul a,w; out y", "div dense", "10.75 13"},
    {"a = ml.Scaler x offset=[-1.5,0.25,2.0] scale=[1.0e6,1.0e6,1.0e6]; y = MatMul a,w; out y",
     "sub mul dense", "0 0"},
    {"a = Sub x,q; v f32[3,1] 1e4 0 0; y = MatMul a,v; out y", "sub dense", "-20000"},
    {"a = Mul x,q; y = MatMul a,w; out y a", "mul dense", "-20 -24.5 | -0.75 0.25 -4"},
    /* SiLU. */
    {"s = Sigmoid x; y = Mul s,x; out y", "silu", "-0.27363829 0.14054413 1.7615942"},
    {"a = Mul two,x; s = Sigmoid a; y = Mul x,s; out y", "silu",
     "-0.07113881 0.15561483 1.9640276"},
    {"s = Sigmoid x; y = Mul s,x; out y s", "sigmoid mul",
     "-0.27363829 0.14054413 1.7615942 | 0.18242552 0.5621765 0.88079708"},
    {"a = Add x,one; s = Sigmoid a; y = Mul s,x; out y", "add sigmoid mul",
     "-0.566311 0.19432497 1.9051483"},
    /* A slice of lines goes before what only it needs. */
    {BLOCK "a = Add r,d; y = Slice a,from,to,axis; out y", "slice dense dense relu add", "16 24"},
    {BLOCK "a = Add r,d; y = Slice a,from,to,axis; out y d", "dense slice dense relu add",
     "16 24 | -1.5 -3 0.25 0.5 2 4"},
    {BLOCK "c f32[3,1]; a = Add r,c; y = Slice a,from,to,axis; out y", "dense dense relu add slice",
     "17 23"},
    /* GELU. */
    {"r f32[] 1.4142135; a = Div x,r; e = Erf a; b = Add e,one; c = Mul x,b; y = Mul c,half; "
     "out y",
     "gelu", "-0.1002108 0.14967658 1.9544997"},
    {"r f32[] 0.70710678; a = Mul r,x; e = Erf a; b = Add one,e; c = Mul half,x; y = Mul b,c; "
     "out y",
     "gelu", "-0.1002108 0.14967658 1.9544997"},
    {"d = MatMul x,w; r f32[] 1.4142135; a = Div d,r; e = Erf a; b = Mul e,half; c = Add "
     "half,b; y = Mul d,c; out y",
     "dense gelu", "9.25 10"},
    {"r f32[] 1.4; a = Div x,r; e = Erf a; b = Add e,one; c = Mul x,b; y = Mul c,half; out y",
     "div erf add mul mul", "-0.097285851 0.14992186 1.9566482"},
    {"k f32[] 0.044715; r f32[] 0.7978846; n f32[] 3; a = Pow x,n; b = Mul k,a; c = Add x,b; e"
     " = Mul r,c; t = Tanh e; f = Add one,t; h = Mul half,x; y = Mul h,f; out y",
     "gelu", "-0.10042842 0.14967535 1.9545977"},
    {"k f32[] 0.044715; r f32[] 0.7978846; a = Mul x,k; b = Mul a,x; c = Add b,one; d = Mul "
     "x,r; e = Mul d,c; t = Tanh e; f = Add t,one; h = Mul f,x; y = Div h,two; out y",
     "gelu", "-0.10042842 0.14967535 1.9545977"},
    /* Norms. */
    {"m = ReduceMean x axes=[-1]; c = Sub x,m; s = Pow c,two; v = ReduceMean s axes=[-1]; e = "
     "Add v,half; r = Sqrt e; n = Div c,r; y = Mul n,q; out y",
     "layer_norm mul", "-0.54884379 0 -2.1953752"},
    {"m = ReduceMean x axes=[-1]; c = Sub x,m; s = Mul c,c; v = ReduceMean s axes=[1]; e = Add"
     " half,v; r = Pow e,half; k = ReduceMean x axes=[1]; d = Sub x,k; y = Div d,r; out y",
     "layer_norm", "-1.0976876 0 1.0976876"},
    {"s = Pow x,two; v = ReduceMean s axes=[-1]; e = Add v,half; r = Sqrt e; i = Reciprocal r;"
     " y = Mul i,x; out y",
     "rms_norm", "-0.929516 0.15491933 1.2393547"},
    {"s = Mul x,x; v = ReduceMean s axes=[0]; e = Add v,half; r = Sqrt e; y = Div x,r; out y",
     "mul reduce_mean add sqrt div", "-0.90453403 0.33333333 0.94280904"},
    /* What does nothing, or has a cheaper spelling. */
    {"a = ml.Scaler x; e f32[1,0]; b = Concat a,e axis=1; c = Concat b axis=0; d = Pow c,one; "
     "z f32[] 0; y = Clip d,z; out y",
     "min relu", "0 0.25 2"},
};

START_TEST(rewrites_keep_the_values) {
    nninfer_model *model = load_onnx(test_format("%s%s", common, cases[_i].model), NULL);
    ck_assert_str_eq(nodes_of(model), cases[_i].nodes);
    assert_results(model, "reference", 1, "-1.5 0.25 2", cases[_i].expected);
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_long_concat_is_joined_in_rounds) {
    const char *inputs = "x", *expected = "1 2 3";
    for (int i = 1; i < 40; i++) {
        inputs = test_format("%s,k%d", inputs, i);
        expected = test_format("%s %d", expected, i + 3);
    }
    const char *text = test_format("y = Concat %s axis=1; out y", inputs);
    for (int i = 1; i < 40; i++)
        text = test_format("k%d f32[1,1] %d; %s", i, i + 3, text);
    nninfer_model *model = load_onnx(test_format("in x f32[1,3]; %s", text), NULL);
    ck_assert_str_eq(nodes_of(model), "concat concat");
    assert_results(model, NULL, 1, "1 2 3", expected);
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_folded_layer_keeps_its_strategy) {
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(
        test_write_text(
            "pinned.yaml",
            "input: 1\n"
            "layers:\n"
            "  - {type: dense, units: 1, weight: [[2]], bias: false, strategy: layered}\n"
            "  - {type: batch_norm, weight: [3], bias: [1], running_mean: [4], running_var: [4],\n"
            "     epsilon: 0}\n"),
        NULL, &model));
    ck_assert_str_eq(nodes_of(model), "dense");
    ck_assert_int_eq(model->graph.layers[model->graph.nodes[0]->layer].strategy,
                     NNINFER_STRATEGY_LAYERED);
    assert_results(model, "reference", 1, "5", "10");
    nninfer_model_release(model);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, rewrites_keep_the_values, COUNT_OF(cases));
    ADD_TEST(suite, a_long_concat_is_joined_in_rounds);
    ADD_TEST(suite, a_folded_layer_keeps_its_strategy);
}
