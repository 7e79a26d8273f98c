/* Attention: its values, and the spellings that become it. */
#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

#include <string.h>

/* With the query ln 3 and the keys 0 and 1, the weights of the values 4 and 8 are 1/4 and 3/4. */
#define OPERATOR "opset 25; in q f32[1,2,1]; k f32[1,2,1] 0 1; v f32[1,2,1] 4 8;"
#define ONE_HEAD " q_num_heads=1 kv_num_heads=1"

static const struct {
    const char *nodes, *expected;
} operators[] = {
    {"y = Attention q,k,v" ONE_HEAD, "7 7"},
    {"y = Attention q,k,v scale=2.0" ONE_HEAD, "7.6 7.6"},
    {"y = Attention q,k,v is_causal=1" ONE_HEAD, "4 7"},
    {"u f32[1,2,1] 4 nan; y = Attention q,k,u is_causal=1" ONE_HEAD, "4 nan"},
    {"y = Attention q,k,v left_window_size=0" ONE_HEAD, "7 8"},
    {"y = Attention q,k,v softcap=0.5" ONE_HEAD, "6.478357 6.478357"},
    {"m bool[2,2] 0 1 0 0; y = Attention q,k,v,m" ONE_HEAD, "8 0"},
    {"m bool[2] 0 0; u f32[1,2,1] nan 8; y = Attention q,k,u,m" ONE_HEAD, "nan nan"},
    {"m f32[2] 1.0986123 0; y = Attention q,k,v,m" ONE_HEAD, "6 6"},
    {"m f32[1] 0; y = Attention q,k,v,m" ONE_HEAD, "4 4"},
    {"pk f32[1,1,1,1] 0; pv f32[1,1,1,1] 2; y = Attention q,k,v,_,pk,pv is_causal=1" ONE_HEAD,
     "3 6"},
    {"m f32[2,2]; t = Trilu m upper=0; y = MatMul t,v", "4 44"},
    {"m f32[2,2]; d i64[] 1; t = Trilu m,d; y = MatMul t,v", "16 0"},
};

START_TEST(the_operator_gives_values_worked_by_hand) {
    nninfer_model *model = load_onnx(test_format(OPERATOR "%s; out y", operators[_i].nodes), NULL);
    assert_results(model, "reference", 1, "1.0986123 1.0986123", operators[_i].expected);
    if (strstr(operators[_i].expected, "nan"))
        assert_results(model, "auto", 1, "1.0986123 1.0986123", operators[_i].expected);
    nninfer_model_release(model);
}
END_TEST

/* Three projections, split into two heads; `s` is their scores. */
#define HEADS \
    "in x f32[batch,5,4]; in m f32[batch,1,1,5]; w f32[4,4]; wq = Sin w; wk = Cos w; wv = Neg wq;" \
    "split i64[4] 0 0 2 2; join i64[3] 0 0 4; zero f32[] 0; two f32[] 2; low f32[] -1e9;" \
    "q0 = MatMul x,wq; q1 = Reshape q0,split; q = Transpose q1 perm=[0,2,1,3];" \
    "k0 = MatMul x,wk; k1 = Reshape k0,split; k = Transpose k1 perm=[0,2,3,1];" \
    "v0 = MatMul x,wv; v1 = Reshape v0,split; v = Transpose v1 perm=[0,2,1,3];" \
    "s = MatMul q,k; hide = Less m,zero;"
#define JOINED "; o = MatMul p,v; t = Transpose o perm=[0,2,1,3]; y = Reshape t,join"

static const struct {
    const char *nodes, *types;
} chains[] = {
    {"p = Softmax s", "dense attention"},
    {"d = Div s,two; a = Add m,d; p = Softmax a", "dense attention"},
    {"h = Mul q,two; u = MatMul h,k; a = Add u,m; p = Softmax a", "dense attention"},
    {"f = Where hide,low,s; p = Softmax f", "less not dense attention"},
    {"f = Where hide,s,low; a = Add f,m; p = Softmax a", "less dense attention"},
    {"e = Softmax s; n = IsNaN e; p = Where n,zero,e", "dense attention"},
    {"h = Relu k; u = MatMul q,h; p = Softmax u",
     "dense dense transpose dense relu as_strided attention"},
};

static float *run_on_reference(nninfer_model *model) {
    enum { ROWS = 3, WIDTH = 20 };
    float *y = test_alloc(ROWS, sizeof(float[WIDTH]));
    nninfer_session *session = open_session(model, "reference", NNINFER_STRATEGY_AUTO, NULL);
    void *ports[] = {test_random((size_t)ROWS * WIDTH, 1), test_random((size_t)ROWS * 5, 2), y,
                     test_alloc(ROWS, sizeof(float[50]))};
    ASSERT_OK(nn_session_run(session, ports, ROWS));
    return y;
}

/* With its weights as an output too, a chain stays as it was written. */
START_TEST(chains_become_one_projection_and_one_layer) {
    nninfer_model *fused =
        load_onnx(test_format(HEADS "%s" JOINED "; out y", chains[_i].nodes), NULL);
    nninfer_model *plain =
        load_onnx(test_format(HEADS "%s" JOINED "; out y p", chains[_i].nodes), NULL);
    ck_assert_str_eq(nodes_of(fused), chains[_i].types);
    ck_assert_ptr_null(strstr(nodes_of(plain), "attention"));
    const float *expected = run_on_reference(plain);
    ck_assert_double_lt(test_relative_error(run_on_reference(fused), expected, 60), 1e-5);

    nninfer_model *saved = NULL;
    ASSERT_OK(nninfer_model_save(fused, test_path("saved.yaml")));
    ASSERT_OK(nninfer_model_load(test_path("saved.yaml"), NULL, &saved));
    ck_assert_double_lt(test_relative_error(run_on_reference(saved), expected, 60), 1e-5);
    nninfer_model_release(fused);
    nninfer_model_release(plain);
    nninfer_model_release(saved);
}
END_TEST

static const struct {
    const char *text, *message;
} mistakes[] = {
    {"input: [5, 10]\nlayers: [{type: attention, heads: 2}]", "10 features do not divide"},
    {"input: 12\nlayers: [{type: attention, heads: 2}]", "needs [..., positions, features]"},
    {"input: [5, 12]\nlayers: [{type: attention, heads: 2, key: input}]", "both a key and a value"},
    {"input: [5, 12]\nlayers: [{type: attention, heads: 2, mask: [1, 0]}]",
     "the scores' [2, 5, 5]"},
    {"input: [5, 900]\nlayers: [{type: attention, heads: 1}]", "at most 256 features"},
    {"input: [batch, 12]\nlayers: [relu]", "leave out 'batch'"},
    {"input: [n, 12]\nlayers: [{type: reshape, shape: [m]}]", "not 'm'"},
};

START_TEST(mistakes_are_named) {
    nninfer_model *model = NULL;
    ASSERT_FAILS(nninfer_model_load(test_write_text("bad.yaml", mistakes[_i].text), NULL, &model),
                 NNINFER_ERROR_MODEL, mistakes[_i].message);
}
END_TEST

START_TEST(an_infinite_scale_still_makes_a_kernel) {
    nninfer_model *model = NULL;
    const char *text = "input: [1, 3]\nlayers: [{type: attention, heads: 1, scale: .inf}]";
    ASSERT_OK(nninfer_model_load(test_write_text("scale.yaml", text), NULL, &model));
    assert_results(model, "reference", 1, "1 2 3", "nan");
    assert_results(model, NULL, 1, "1 2 3", "nan");
    nninfer_model_release(model);
}
END_TEST

START_TEST(identical_lookups_share_a_kernel_and_name_their_own_faults) {
    nninfer_model *model = load_onnx("in a i64[batch,2]; in b i64[batch,2]; t f32[3,2]; u f32[3,2];"
                                     "y = Gather t,a; z = Gather u,b; out y z",
                                     NULL);
    nninfer_session *session =
        open_session(model, pocl_device(true), NNINFER_STRATEGY_LAYERED, NULL);
    const nn_executable *executable = executable_for(session, 1);
    ck_assert_ptr_eq(executable->kernels[0].program, executable->kernels[1].program);
    int64_t good[] = {0, 2}, bad[] = {0, 3};
    float y[4], z[4];
    ASSERT_FAILS(nn_session_run(session, (void *[]){good, bad, y, z}, 1), NNINFER_ERROR_INPUT,
                 "at_z");
    ASSERT_FAILS(nn_session_run(session, (void *[]){bad, good, y, z}, 1), NNINFER_ERROR_INPUT,
                 "at_y");
    nninfer_model_release(model);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, the_operator_gives_values_worked_by_hand, COUNT_OF(operators));
    ADD_LOOP_TEST(suite, chains_become_one_projection_and_one_layer, COUNT_OF(chains));
    ADD_LOOP_TEST(suite, mistakes_are_named, COUNT_OF(mistakes));
    ADD_TEST(suite, an_infinite_scale_still_makes_a_kernel);
    ADD_TEST(suite, identical_lookups_share_a_kernel_and_name_their_own_faults);
}
