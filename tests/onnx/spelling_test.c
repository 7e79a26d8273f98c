/* Exporters spell one layer in many ways, and each must plan as the plain spelling does. */
#include "core/model/model.h"
#include "core/plan/plan.h"
#include "tests/onnx/writer.h"

#define START "opset 20; in x f32[batch,4]; w f32[4,4]; b f32[4]; half f32[] 0.5; one f32[] 1;"
#define DENSE "y = Gemm x,w,b"
#define THEN "g = Gemm x,w,b;"

static const struct {
    const char *nodes, *plain;
} spellings[] = {
    {"t = Transpose w; y = Gemm x,t,b transB=1", DENSE},
    {"m = MatMul x,w; y = Add b,m", DENSE},
    {"m = MatMul x,w; c f32[1,4]; y = Add m,c", DENSE},
    {"h = Div w,half; c = Mul b,half; y = Gemm x,h,c alpha=0.5 beta=2.0", DENSE},
    {"s = Shape x; i i64[] 0; n = Gather s,i; z i64[1] 0; u = Unsqueeze n,z; r i64[1] -1;"
     "t = Concat u,r axis=0; f = Reshape x,t; c = Cast f to=1; y = Gemm c,w,b",
     DENSE},
    {"k i64[1] 1; u = Unsqueeze x,k; t = Transpose u perm=[0,2,1]; s = Shape t; e = Expand t,s;"
     "p = Split e axis=1 num_outputs=1; f = Flatten p; y = Gemm f,w,b",
     DENSE},
    {THEN "v = Mul b,b; y = BatchNormalization g,b,b,b,v epsilon=0.0", DENSE},
    {THEN "s = Sigmoid g; y = Mul g,s", THEN "y = Swish g; opset 24"},
    {THEN "root f32[] 1.4142135; d = Div g,root; e = Erf d; a = Add e,one; m = Mul g,a;"
          "y = Mul m,half",
     THEN "y = Gelu g"},
    {THEN "k f32[] 0.044715; r f32[] 0.7978846; n f32[] 3; p = Pow g,n; q = Mul k,p; c = Add g,q;"
          "e = Mul r,c; t = Tanh e; f = Add one,t; h = Mul half,g; y = Mul h,f",
     THEN "y = Gelu g approximate=tanh"},
    {THEN "k i64[1] -1; two f32[] 2; tiny f32[] 1e-5; m = ReduceMean g,k; d = Sub g,m;"
          "p = Pow d,two; v = ReduceMean p,k; a = Add v,tiny; s = Sqrt a; n = Div d,s;"
          "t = Mul n,b; y = Add t,b",
     THEN "y = LayerNormalization g,b,b"},
};

/* The nodes, and the dispatches and their cost, for one row and for many, on a CPU and a GPU. */
static const char *plans_of(const nninfer_model *model) {
    const char *text = nodes_of(model);
    nn_arena arena = {0};
    nn_steps steps;
    ASSERT_OK(nn_steps_make(&arena, &model->graph, NULL, 0, &steps));
    for (int i = 0; i < 4; i++) {
        nninfer_device_info device = {.kind = i % 2 ? NNINFER_DEVICE_GPU : NNINFER_DEVICE_CPU,
                                      .compute_units = 8,
                                      .max_group_size = 256,
                                      .local_bytes = 32 << 10,
                                      .global_bytes = 1 << 30,
                                      .max_buffer_bytes = 1 << 28};
        nn_request request = {&steps, nn_limits_of(&device, i % 2), .rows = i / 2 ? 10000 : 1};
        nn_plan plan;
        ASSERT_OK(nn_plan_make(&arena, &request, &plan));
        text = test_format("%s; %zu in %.1f ns", text, plan.region_count, plan.cost_ns);
    }
    nn_arena_free(&arena);
    return text;
}

static const char *results_of(nninfer_model *model) {
    float y[4];
    nninfer_session *session = NULL;
    ASSERT_OK(nninfer_open_model(model, &(nninfer_options){sizeof(nninfer_options), "reference"},
                                 &session));
    ASSERT_OK(nninfer_run(session, (const float[]){-2, 0.5F, 1, -0.75F}, y, 1));
    nninfer_close(session);
    return test_format("%.9g %.9g %.9g %.9g", y[0], y[1], y[2], y[3]);
}

START_TEST(a_spelling_plans_and_computes_as_the_plain_one) {
    nninfer_model *spelt = load_onnx(test_format(START "%s; out y", spellings[_i].nodes), NULL);
    nninfer_model *plain = load_onnx(test_format(START "%s; out y", spellings[_i].plain), NULL);
    ck_assert_str_eq(plans_of(spelt), plans_of(plain));
    assert_results(spelt, "reference", 1, "-2 0.5 1 -0.75", results_of(plain));
    nninfer_model_release(spelt);
    nninfer_model_release(plain);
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
    ADD_LOOP_TEST(suite, a_spelling_plans_and_computes_as_the_plain_one, COUNT_OF(spellings));
}
