/* Convolution, pooling and padding: their values, which are ONNX Runtime's, what rewrites leave of
 * their graphs, and their errors. Conformance holds the devices to the reference. */
#include "tests/onnx/writer.h"

static const char common[] =
    "opset 21; in x f32[1,2,2,3]; w f32[2,2,1,2] 1 -1 2 0.5 -2 1 0 3; b f32[2] 0.5 -1;";
static const char image[] = "1 -2 3 0.5 5 -6 7 8 -1 2 4 -3";

#define SAME "c = Conv x,w,b pads=[0,1,0,0]; "

static const struct {
    const char *model, *nodes, *expected;
} cases[] = {
    /* Windows. */
    {"y = Conv x,w,b strides=[2,1] dilations=[1,2] pads=[1,1,0,2]", "transpose conv2d transpose",
     "0.5 0.5 0.5 0.5 -2.5 9.5 13.5 -11.5 -1 -1 -1 -1 16 -17 -11 11"},
    {"k f32[4,1,2,2]; y = Conv x,k group=2 auto_pad=SAME_LOWER strides=[2,2]",
     "transpose conv2d transpose", "4 -5 10 -5 94 70 130 102"},
    {"s i64[3] 1 2 6; v = Reshape x,s; k f32[2,2,3]; y = Conv v,k auto_pad=SAME_UPPER strides=[2]",
     "transpose conv1d transpose", "68 49 -6 164 130 -6"},
    {"y = MaxPool x kernel_shape=[2,2] strides=[2,2] ceil_mode=1", "transpose max_pool2d transpose",
     "5 3 8 -1"},
    {"y = AveragePool x kernel_shape=[2,3] strides=[2,2] pads=[1,1,1,0] ceil_mode=1",
     "transpose avg_pool2d transpose", "-0.5 0.5 2.75 -0.5 7.5 3.5 3 0.5"},
    {"y = AveragePool x kernel_shape=[1,3] strides=[1,2] pads=[0,1,0,0] ceil_mode=1 "
     "count_include_pad=1",
     "transpose avg_pool2d transpose", "-0.3333333 0.5 1.833333 -0.5 5 3.5 2 0.5"},
    {"y = MaxPool x kernel_shape=[5,5] dilations=[1,2] pads=[0,4,4,4]",
     "transpose max_pool2d max_pool2d transpose", "3 5 3 0.5 5 0.5 7 8 7 2 4 2"},
    {"m = GlobalMaxPool x; k f32[2,2,1,1] 1 2 -1 3; y = Conv m,k,b", "reduce_max dense", "21.5 18"},
    /* Padding. */
    {"p i64[8] 0 -1 0 2 0 0 0 1; y = Pad x,p mode=reflect", "pad", "-1 8 7 8 -1 8 -3 4 2 4 -3 4"},
    {"p i64[8] 0 0 1 -1 0 -1 0 2; y = Pad x,p mode=edge", "pad", "-2 3 3 3 -2 3 3 3 5 -6 -6 -6"},
    {"p i64[2] 2 1; a i64[1] -1; y = Pad x,p,_,a mode=wrap", "pad",
     "-2 3 1 -2 3 1 5 -6 0.5 5 -6 0.5 8 -1 7 8 -1 7 4 -3 2 4 -3 2"},
    {"p i64[8] 0 0 0 1 0 0 1 0; t = Pad x,p; y = Conv t,w pads=[0,0,0,1] strides=[2,2]",
     "transpose conv2d transpose", "2.5 10.5 0 0 22 4 0 0"},
    {"p i64[8] 0 0 0 1 0 0 0 0; v f32[] 2; t = Pad x,p,v; y = Conv t,w strides=[2,1]",
     "pad transpose conv2d transpose", "8.5 21 10.5 18 20 4"},
    /* Transposes between windows cancel, and arithmetic folds in. */
    {SAME "v f32[2] 1 4; n = BatchNormalization c,b,b,b,v; r = Relu n; d = Conv r,w "
          "pads=[0,0,0,1]; a = Add d,r; m = GlobalAveragePool a; y = Flatten m",
     "transpose conv2d relu conv2d add reduce_mean", "10.16664 2.29168"},
    {SAME "m = GlobalMaxPool c; g = Mul c,m; k f32[3] 1 2 3; a = Add g,k; y = MaxPool a "
          "kernel_shape=[2,2]",
     "transpose conv2d reduce_max mul add max_pool2d transpose", "464.25 464.25 442 401"},
    {SAME "j = Concat c,c axis=1; p i64[8] 0 0 0 1 0 0 0 0; t = Pad j,p mode=edge; k f32[1,4,2,2]; "
          "y = Conv t,k",
     "transpose conv2d concat pad conv2d", "1147 1573 771"},
    {SAME "z i64[1] 0; e i64[1] 2; a i64[1] 1; s = Slice c,z,e,a; m = GlobalMaxPool s; g = Mul s,m;"
          "k f32[3] 1 2 3; t = Add g,k; y = MaxPool t kernel_shape=[2,2]",
     "transpose conv2d reduce_max mul add max_pool2d transpose", "464.25 464.25 442 401"},
    {SAME "a i64[1] 2; y = ReduceSum c,a keepdims=0", "transpose conv2d reduce_sum transpose",
     "4 23.5 29 26.5 34 -23"},
    {"s i64[4] 1 2 3 2; v = Reshape x,s; t = Transpose v perm=[0,3,1,2]; c = Conv t,w; r = Relu c; "
     "y = Transpose r perm=[0,2,3,1]",
     "conv2d relu", "0 2.5 0 0 25 0 0 0"},
    /* Resizing, shuffles, norms and scatters leave the channels last, and copies merge. */
    {SAME "s f32[4] 1 1 2 1; r = Resize c,_,s mode=linear; y = Conv r,w strides=[2,2]",
     "transpose conv2d resize conv2d transpose", "33 21.375 72.5 51.875"},
    {"s f32[4] 1 1 1 1.7; y = Resize x,_,s nearest_mode=floor "
     "coordinate_transformation_mode=asymmetric",
     "resize", "1 1 -2 -2 3 0.5 0.5 5 5 -6 7 7 8 8 -1 2 2 4 4 -3"},
    {"s i64[4] 1 2 1 2; y = Resize x,_,_,s mode=cubic antialias=1", "resize",
     "1.203125 -0.4687502 5.54514 0.7152769"},
    {SAME "t = ConvTranspose c,w,b strides=[2,2]; r = Relu t; y = Conv r,w strides=[2,3]",
     "transpose conv2d conv2d col2im add relu conv2d transpose",
     "23.25 138.5 5 50.5 209 68.5 53 148.5"},
    {SAME "k f32[2,1,1,3]; t = ConvTranspose c,k group=2 strides=[1,2] pads=[0,1,0,1] "
          "output_padding=[0,1]; y = Conv t,w strides=[2,2]",
     "transpose conv2d conv2d col2im conv2d transpose", "286.5 220.5 28 624.5 367.5 43"},
    {SAME "s i64[3] 0 1 -1; v = Reshape c,s; one f32[1] 1; n = InstanceNormalization v,one,one; f "
          "= Shape c; g = Reshape n,f; y = Conv g,w",
     "transpose conv2d reduce_mean reduce_mean expand sub mul reduce_mean reduce_mean expand add "
     "sqrt div mul add conv2d transpose",
     "3.558707 4.900173 2.335605 1.033593 6.484707 -1.051179 4.314688 -4.286482"},
    {SAME "n = LRN c size=3 alpha=0.5; y = Conv n,w",
     "transpose conv2d mul avg_pool1d mul add pow div conv2d transpose",
     "1.450544 0.5616035 3.402352 1.3786 1.714362 0.8584968 2.493489 -1.543194"},
    {SAME
     "p,q = Split c axis=1 num_outputs=2; j = Concat q,c,p axis=1; k f32[1,4,2,1]; y = Conv j,k",
     "transpose conv2d slice slice concat conv2d", "212 473 136"},
    {"k f32[4,2,2,2]; c = Conv x,k; y = DepthToSpace c blocksize=2 mode=CRD",
     "transpose conv2d transpose", "147.5 351.5 33 97 555.5 759.5 161 225"},
    {"a i64[2] 2 3; e i64[2] 9 9; t i64[2] 2 2; s i64[2] 0 0; u i64[2] 1 0; p = Slice x,s,e,a,t; q "
     "= Slice x,u,e,a,t; y = Concat p,q axis=1",
     "as_strided", "1 3 7 -1 0.5 -6 2 -3"},
    {"i i64[2,4] 0 1 0 1 0 1 1 1; y = ScatterND x,i,b", "slice_scatter",
     "1 -2 3 0.5 5 -6 7 0.5 -1 2 -1 -3"},
    {"i i64[2,4] 0 1 0 1 0 -1 0 1; y = ScatterND x,i,b reduction=add", "scatter",
     "1 -2 3 0.5 5 -6 7 7.5 -1 2 4 -3"},
    {"g f32[1,1,2,2] -0.5 0.25 1.25 -1; y = GridSample x,g padding_mode=border",
     "transpose grid_sample transpose", "1.28125 3 3.6875 -1"},
    {"y = Conv x,x pads=[0,1,0,1]", "transpose pad gather transpose matmul", "8.5 218.25 8.5"},
};

START_TEST(models_give_the_right_values_with_the_least_work) {
    nninfer_model *model = load_onnx(test_format("%s%s; out y", common, cases[_i].model), NULL);
    ck_assert_str_eq(nodes_of(model), cases[_i].nodes);
    assert_results(model, "reference", 1, image, cases[_i].expected);
    nninfer_model_release(model);
}
END_TEST

/* Rewriting ends after some passes, and by then no window may have its channels first. */
START_TEST(any_number_of_pads_may_precede_a_convolution) {
    const char *text = "input: [2, 1]\nlayers:\n";
    for (int i = 0; i < 40; i++)
        text = test_format("%s  - {type: pad, pads: [0, 1]}\n", text);
    text =
        test_format("%s  - {type: conv1d, out_channels: 1, kernel_size: 2, stride: 40, bias: false,"
                    " weight: [[[1, 10], [100, 1000]]]}\n",
                    text);
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(test_write_text("pads.yaml", text), NULL, &model));
    ASSERT_CONTAINS(nodes_of(model), "transpose");
    assert_results(model, "reference", 1, "2 3", "302");
    nninfer_model_release(model);
}
END_TEST

/* The kernel needs the output's true size, and not its bucket's. */
START_TEST(corners_align_at_an_open_size) {
    nninfer_model *model =
        load_onnx("in x f32[1,1,n]; s f32[3] 1 1 2; y = Resize x,_,s mode=linear "
                  "coordinate_transformation_mode=align_corners; out y",
                  NULL);
    nninfer_session *session = NULL;
    float y[6];
    ASSERT_OK(nninfer_open_model(model, NULL, &session));
    ASSERT_OK(nninfer_reshape(session, &(nninfer_shape){2, {1, 3}}, 1));
    ASSERT_OK(nninfer_run(session, (const float[]){0, 5, 10}, y, 1));
    for (int i = 0; i < 6; i++)
        ck_assert_float_eq_tol(y[i], (float)(2 * i), 1e-5F);
    nninfer_close(session);
    nninfer_model_release(model);
}
END_TEST

/* x[:, 1:2] = -x[:, :1], as PyTorch spells it. */
START_TEST(an_assignment_to_a_slice_keeps_rows_apart) {
    nninfer_model *model = load_onnx(
        "in x f32[n,3]; zero i64[1] 0; one i64[1] 1; two i64[1] 2; k i64[] 0; step i64[] 1;"
        "s = Shape x; n = Gather s,k; r = Range k,n,step; axes i64[2] 1 2; u = Unsqueeze r,axes;"
        "f = Shape u; column = Expand one,f; i = Concat u,column axis=2; p = Slice x,zero,one,one;"
        "m = Neg p; own = Shape m; rest = Slice s,two,two; all = Concat own,rest axis=0;"
        "v = Reshape m,all; y = ScatterND x,i,v; out y",
        NULL);
    ck_assert_str_eq(nodes_of(model), "slice neg slice_scatter");
    ck_assert_int_eq(nninfer_model_input(model, 0)->shape.rank, 1);
    assert_results(model, "reference", 2, "1 2 3 4 5 6", "1 -1 3 4 -4 6");
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_converted_model_gives_the_same_values) {
    nninfer_model *model = load_onnx(test_format("%s%s; out y", common, cases[_i].model), NULL);
    const char *path = test_path(test_format("converted-%d.yaml", _i));
    ASSERT_OK(nninfer_model_save(model, path));
    nninfer_model_release(model);
    ASSERT_OK(nninfer_model_load(path, NULL, &model));
    ck_assert_str_eq(nodes_of(model), cases[_i].nodes);
    assert_results(model, "reference", 1, image, cases[_i].expected);
    nninfer_model_release(model);
}
END_TEST

static nninfer_status load_layers(const char *layers, nninfer_model **model) {
    return nninfer_model_load(
        test_write_text("model.yaml", test_format("input: [2, 2, 3]\nlayers: [%s]\n", layers)),
        NULL, model);
}

#define ONES "type: conv2d, out_channels: 1, bias: false, weight: [[[[1]], [[1]]]]"

/* Small enough to work out on paper. */
static const struct {
    const char *layers, *expected;
} files[] = {
    {"{" ONES ", kernel_size: 1, stride: 2, padding: 1}", "0 0 0 0 9 0"},
    {"{type: conv2d, out_channels: 2, groups: 2, kernel_size: 1, weight: [[[[1]]], [[[2]]]], "
     "bias: [0, 1]}, {type: batch_norm, axis: 0, weight: [1, 3], bias: [1, 0], "
     "running_mean: [0, 1], running_var: [1, 4], epsilon: 0}",
     "2 -1 4 1.5 6 -5 21 24 -3 6 12 -9"},
    {"{type: conv1d, layout: channels_last, out_channels: 1, kernel_size: 2, bias: false, "
     "weight: [[[1, 0], [0, 1], [0, 0]]]}",
     "6 11"},
    {"{type: max_pool2d, kernel_size: 2}", "5 8"},
    {"{type: pad, pads: [0, -1]}, abs, neg, {type: prelu, weight: [1, 10], axis: 0}, {type: "
     "reduce_sum, axes: [1, 2]}",
     "-8.5 -210"},
    {"{type: max_pool1d, kernel_size: 2, layout: channels_last}", "1 5 3 7 8 -1"},
    {"{type: avg_pool1d, kernel_size: 2, padding: [1, 0]}", "0.5 0.5 0.25 -0.5 3.5 3.5 1 0.5"},
    {"{type: pad, pads: [-2, 1], value: 9}", "3 9 -6 9 -1 9 -3 9"},
    {"{type: resize, size: [0, 1, 0], mode: linear}", "0.75 1.5 -1.5 4.5 6 -2"},
    {"{type: pad, pads: [0, -1]}, {type: space_to_depth, block_size: 2}", "1 -2 0.5 5 7 8 2 4"},
    {"{type: conv_transpose2d, out_channels: 1, kernel_size: [1, 2], stride: [1, 2], bias: false, "
     "weight: [[[[1, 0]]], [[[0, 1]]]]}",
     "1 7 -2 8 3 -1 0.5 2 5 4 -6 -3"},
    {"{type: slice, ends: [2, 1, 2]}, {type: group_norm, epsilon: 0, weight: [1, 2], bias: [0, 1]}",
     "1 -1 -1 3"},
};

START_TEST(model_files_have_pytorchs_defaults) {
    nninfer_model *model = NULL;
    ASSERT_OK(load_layers(files[_i].layers, &model));
    assert_results(model, "reference", 1, image, files[_i].expected);
    nninfer_model_release(model);
}
END_TEST

static const struct {
    const char *layers, *message;
} refusals[] = {
    {"{" ONES ", kernel_size: 2}", "the weight is [1, 2, 1, 1], but the input [2, 2, 3], read as "
                                   "channels_first, needs [1, 2, 2, 2]"},
    {"{" ONES ", kernel_size: 1, groups: 2}",
     "2 groups do not divide both 2 channels in and 1 out"},
    {"{" ONES ", kernel_size: 1, stride: [1, 1, 1]}", "stride has 3 numbers"},
    {"{" ONES ", kernel_size: 1, stride: 0}", "stride is 0"},
    {"{" ONES ", kernel_size: 1, padding: 1, auto_pad: same_upper}", "not both"},
    {"{" ONES ", kernel_size: 1, padding: 1000000, stride: 1000000}", "with its padding"},
    {"{type: max_pool2d, kernel_size: 3}",
     "the window spans 3, but axis 1 of [2, 2, 3] has only 2"},
    {"flatten, {type: avg_pool1d, kernel_size: 2}", "needs channels and a length"},
    {"{type: pad, pads: [1]}", "pads has 1 numbers"},
    {"{type: resize, scale: [2, 2]}", "scale needs a number for each axis of [2, 2, 3]"},
    {"{type: depth_to_space, block_size: 2}", "2 channels do not make blocks of 2 by 2"},
    {"{type: group_norm, groups: 3, weight: [1, 1], bias: false}",
     "3 groups do not divide 2 channels"},
    {"{type: as_strided, shape: [4], strides: [4]}", "the strides leave the input"},
    {"{type: pad, pads: [-3, 1], mode: edge}", "leaves nothing of axis 2"},
    {"{type: batch_norm, weight: &two [1, 1], bias: *two, running_mean: *two, running_var: *two}",
     "say `axis: 0`"},
    {"{type: pad, pads: [0, -1]}, {type: batch_norm, weight: &two [1, 1], bias: *two, "
     "running_mean: *two, running_var: *two}",
     "fits two axes of [2, 2, 2]"},
    {"{type: pad, pads: [0, -1]}, {type: prelu, weight: [1, 10]}", "fits two axes of [2, 2, 2]"},
};

START_TEST(bad_layers_are_refused) {
    nninfer_model *model = NULL;
    ASSERT_FAILS(load_layers(refusals[_i].layers, &model), NNINFER_ERROR_MODEL,
                 refusals[_i].message);
}
END_TEST

static const struct {
    const char *model, *message;
} onnx_refusals[] = {
    {"y = Conv x,w pads=[1,1]", "do not suit"},
    {"y = Conv x,w auto_pad=FULL", "auto_pad cannot be 'FULL'"},
    {"s i64[6] 1 1 1 2 2 3; v = Reshape x,s; y = MaxPool v kernel_shape=[1,1,1,1]", "rank 6"},
    {"p i64[2] 1 1; y = Pad x,p", "two pads for each of 4 axes"},
};

START_TEST(bad_operators_are_refused) {
    nninfer_model *model = NULL;
    const char *path = write_onnx(test_format("%s%s; out y", common, onnx_refusals[_i].model));
    ASSERT_FAILS(nninfer_model_load(path, NULL, &model), NNINFER_ERROR_MODEL,
                 onnx_refusals[_i].message);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, models_give_the_right_values_with_the_least_work, COUNT_OF(cases));
    ADD_TEST(suite, any_number_of_pads_may_precede_a_convolution);
    ADD_TEST(suite, corners_align_at_an_open_size);
    ADD_TEST(suite, an_assignment_to_a_slice_keeps_rows_apart);
    ADD_LOOP_TEST(suite, a_converted_model_gives_the_same_values, COUNT_OF(cases));
    ADD_LOOP_TEST(suite, model_files_have_pytorchs_defaults, COUNT_OF(files));
    ADD_LOOP_TEST(suite, bad_layers_are_refused, COUNT_OF(refusals));
    ADD_LOOP_TEST(suite, bad_operators_are_refused, COUNT_OF(onnx_refusals));
}
