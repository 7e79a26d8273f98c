/* Recurrent layers and the other operators of audio models, under open lengths. */
#include "tests/onnx/writer.h"
#include "tests/sequence/lengths.h"

/* The results follow the formulas of torch.nn.LSTM, GRU and RNN, in NumPy. */
static const struct {
    const char *layer, *inputs, *expected;
} cells[] = {
    {"lstm, weight: [[0.1], [0.2], [0.3], [0.4]], bias: [1, 0, -1, 0.5]", "1 1 1 1 -2 -2 -2 -2",
     "0 -0.04768619 | -0.04768619"},
    {"gru, weight: [[0.1], [0.2], [0.3]], bias: [1, 0, -1]", "1 1 1 -2 -2 -2",
     "0.03190762 -0.8576 | -0.8576"},
    {"rnn, weight: [[0.1]], bias: [1]", "1 -2", "0.9640276 -0.7180449 | -0.7180449"},
};

START_TEST(a_model_file_has_pytorchs_gates) {
    nninfer_model *model = NULL;
    const char *text =
        test_format("input: [2, %d]\nlayers: [{name: r, type: %s}]\noutputs: [r, r.hidden]",
                    (int[]){4, 3, 1}[_i], cells[_i].layer);
    ASSERT_OK(nninfer_model_load(test_write_text("model.yaml", text), NULL, &model));
    assert_results(model, "reference", 1, cells[_i].inputs, cells[_i].expected);
    nninfer_model_release(model);
}
END_TEST

#define WEIGHTS(directions, width) \
    "a f32[" #directions "," #width ",2]; w = Sin a; b f32[" #directions "," #width \
    ",3]; r = Cos b;"

static const char *const networks[] = {
    /* As PyTorch exports batch_first, with a state of zeros for each row. */
    "in x f32[batch,n,2];" WEIGHTS(
        2, 12) "t = Transpose x perm=[1,0,2]; s = Shape x end=1;"
               "two i64[1] 2; three i64[1] 3; k = Concat two,s,three axis=0; z = ConstantOfShape k;"
               "o,h = LSTM t,w,r,_,_,z,z direction=bidirectional; y = Transpose o perm=[2,0,1,3];"
               "last = Transpose h perm=[1,0,2]; out y last",
    "in x f32[batch,n,2]; in l i32[batch];" WEIGHTS(
        1, 9) "y,h = GRU x,w,r,_,l direction=reverse layout=1; out y h",
    "in x f32[batch,n,1]; step i64[] 2; size i64[] 4; w = HannWindow size; y = STFT x,step,w; out "
    "y",
    "in x f32[batch,n,2]; w f32[3,2]; y = Einsum x,w,x equation=bni,ki,bmi->bnmk; out y",
    "in x f32[batch,n,4]; in l i32[batch]; w f32[4,12]; s = Sin w;"
    "y = ms.Attention x,s,_,l num_heads=2; out y",
    "in x f32[batch,n,2]; y = RandomUniformLike x; out y",
};

START_TEST(rows_are_independent_and_a_bucket_shares_its_kernels) {
    nninfer_model *model = load_onnx(networks[_i], NULL);
    nninfer_session *session = open_session(model, pocl_device(true), NNINFER_STRATEGY_FUSED,
                                            &(nn_overrides){.guard = true});
    ck_assert(nninfer_model_output(model, 0)->batch_axis);
    size_t compiles = 0;
    nninfer_listen(session, count_compiles, &compiles);
    for (int64_t length = 11; length <= 15; length += 2) {
        session->row_number = 0; /* as in the reference's new session */
        assert_right(session, LENGTHS(length));
    }
    ck_assert_uint_eq(compiles, 1);
    nninfer_model_release(model);
}
END_TEST

START_TEST(one_step_is_dense_layers_and_a_cell) {
    nninfer_model *model =
        load_onnx("in x f32[1,1,2]; in h f32[1,1,3]; in c f32[1,1,3];" WEIGHTS(
                      1, 12) "bias f32[1,24]; y,p,q = LSTM x,w,r,bias,_,h,c; out p q",
                  NULL);
    ck_assert_str_eq(nodes_of(model), "dense dense lstm");
    nninfer_model_release(model);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, a_model_file_has_pytorchs_gates, COUNT_OF(cells));
    ADD_LOOP_TEST(suite, rows_are_independent_and_a_bucket_shares_its_kernels, COUNT_OF(networks));
    ADD_TEST(suite, one_step_is_dense_layers_and_a_cell);
}
