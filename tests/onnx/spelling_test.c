/* Exporters spell one layer in many ways, and each must become the plain spelling's graph. */
#include "core/graph/model.h"
#include "tests/onnx/writer.h"

#define START "opset 20; in x f32[batch,4]; w f32[4,4]; b f32[4]; half f32[] 0.5; one f32[] 1;"
#define DENSE "g = Gemm x,w,b;"

static const struct {
    const char *nodes, *work;
} spellings[] = {
    {"y = Gemm x,w,b transB=1", "dense"},
    {"m = MatMul x,w; y = Add b,m", "dense"},
    {"t = Transpose w; m = MatMul x,t; c f32[1,4]; y = Add m,c", "dense"},
    {"y = Gemm x,w,b alpha=0.5 beta=2.0", "dense"},
    {"s = Shape x; i i64[] 0; n = Gather s,i; z i64[1] 0; u = Unsqueeze n,z; r i64[1] -1;"
     "t = Concat u,r axis=0; f = Reshape x,t; c = Cast f to=1; y = Gemm c,w,b",
     "dense"},
    {"k i64[1] 1; u = Unsqueeze x,k; t = Transpose u perm=[0,2,1]; s = Shape t; e = Expand t,s;"
     "p = Split e axis=1 num_outputs=1; f = Flatten p; y = Gemm f,w,b",
     "dense"},
    {DENSE "y = BatchNormalization g,b,b,b,b", "dense"},
    {DENSE "s = Sigmoid g; y = Mul g,s", "dense silu"},
    {DENSE "root f32[] 1.4142135; d = Div g,root; e = Erf d; a = Add e,one; m = Mul g,a;"
           "y = Mul m,half",
     "dense gelu"},
    {DENSE "k i64[1] -1; two f32[] 2; tiny f32[] 1e-5; m = ReduceMean g,k; d = Sub g,m;"
           "p = Pow d,two; v = ReduceMean p,k; a = Add v,tiny; s = Sqrt a; n = Div d,s;"
           "t = Mul n,b; y = Add t,b",
     "dense layer_norm mul add"}, /* the two maps run in the norm's store */
};

START_TEST(spellings_leave_the_same_work) {
    nninfer_model *model = load_onnx(test_format(START "%s; out y", spellings[_i].nodes), NULL);
    ck_assert_str_eq(nodes_of(model), spellings[_i].work);
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_classifier_with_its_labels_is_one_dispatch) {
    nninfer_model *model = load_onnx(
        "in x f32[?,2]; s = ml.Scaler x offset=[1.0,2.0] scale=[0.5,2.0]; w f32[2,24]; b f32[1,24];"
        "m = MatMul s,w; a = Add m,b; r = Relu a; v f32[24,1]; t = MatMul r,v; p = Sigmoid t;"
        "one f32[] 1; q = Sub one,p; both = Concat q,p axis=1; best = ArgMax both axis=1;"
        "y = ml.ZipMap both classlabels_int64s=[1,2]; classes i32[2]; flat i64[1] -1;"
        "e = ml.ArrayFeatureExtractor classes,best; f = Reshape e,flat; label = Cast f to=7;"
        "out label y",
        NULL);
    nninfer_session *session = NULL;
    char *report = NULL;
    ASSERT_OK(nninfer_open_model(model, NULL, &session));
    ASSERT_OK(nninfer_explain(session, 1, false, &report));
    ASSERT_CONTAINS(report, "\"dispatches\": 1,");
    nninfer_free(report);
    nninfer_close(session);
    nninfer_model_release(model);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, a_classifier_with_its_labels_is_one_dispatch);
    ADD_LOOP_TEST(suite, spellings_leave_the_same_work, COUNT_OF(spellings));
}
