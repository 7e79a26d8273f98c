/* Storage types and quantised operators, against values worked out from the ONNX specification. */
#include "layers/gemm/gemm.h"
#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

#include <math.h>

#define Q " typed s f32[] 0.5; typed z u8[] 10;"

static const struct {
    const char *model, *inputs, *expected;
} cases[] = {
    {"in x f32[n,3]; h = Cast x to=10; y = Cast h to=1", "2049 2051 1e5", "2048 2052 inf"},
    {"in x f32[n,2]; h = Cast x to=16; y = Cast h to=1", "257 259", "256 260"},
    {"in x f16[n,1]; a = Mul x,x; y = Div a,x", "1000", "1000"}, /* the square is beyond half */
    {"in x u8[n,2]; typed k u8[] 200; a = Add x,k; y = Div a,x", "100 2", "0 101"},
    {"in x i8[n,2]; y = Abs x", "-128 -5", "-128 5"},
    {"in x u32[n,2]; typed k u32[] 3; a = Sub x,k; y = Greater a,k", "2 4", "1 0"},
    {"in x u64[n,2]; typed k u64[] 3; a = Sub x,k; y = Min a,k", "2 4", "3 1"},
    {"in x u64[n,2]; typed k u64[] 3; a = Sub x,k; typed i i64[1,2] 1 0;"
     "b = ScatterElements a,i,a axis=1 reduction=min; y = Add b,k",
     "2 4", "4 4"},
    {"in x u64[1,2]; typed k u64[] 3; a = Sub x,k; typed i i64[2,2] 0 1 0 0; typed u u64[2] 5 6;"
     "b = ScatterND a,i,u reduction=max; y = Add b,k",
     "2 4", "2 8"},
    {"in x u64[1,2]; typed k u64[] 3; a = Sub x,k; b = Unique a; typed i i64[] 0; y = Gather b,i",
     "2 4", "1"},
    {"in x u64[1,2]; typed k u64[] 3; a = Sub x,k; y = ReduceSumSquare a", "2 5", "5"},
    {"in x u32[n,2]; a = Shape x start=1; typed k i64[] 3; b = Sub a,k; c = Cast x to=7; y = Mul "
     "c,b",
     "1 2", "-1 -2"},
    {"in x i32[n,3]; a = Cast x to=22; y = Cast a to=6", "7 8 -9", "7 -8 7"},
    {"in x u8[n,2]; typed k u8[2] 1 9; a = BitShift x,k direction=LEFT; y = BitwiseNot a", "200 1",
     "111 255"},
    {"in x f32[n,5];" Q "y = QuantizeLinear x,s,z", "0.25 0.75 -99 1e9 -1", "10 12 0 255 8"},
    {"in x u8[n,2]; s f32[2] 2 3; typed z u8[2] 1 9; y = DequantizeLinear x,s,z", "5 5", "8 -12"},
    {"in x f32[1,3]; y,s,z = DynamicQuantizeLinear x", "-55 0.5 200", "0 55 255"},
    {"in x u8[n,2];" Q "typed w i8[2,1] -3 4; y = MatMulInteger x,w,z", "11 0", "-43"},
    {"in x u8[n,2];" Q "y = ms.QLinearMul x,s,z,x,s,z,s,z", "14 250", "18 255"},
    {"in x f32[n,3]; typed w u8[1,1,8] 161 15 0 0 0 0 0 0; s f32[1] 0.5; b f32[1] 100;"
     "y = ms.MatMulNBits x,w,s,_,_,b K=3 N=1 bits=4 block_size=16",
     "1 10 100", "456.5"},
};

START_TEST(values_follow_the_specification) {
    nninfer_model *model = load_onnx(test_format("opset 21; out y; %s", cases[_i].model), NULL);
    assert_results(model, "reference", 1, cases[_i].inputs, cases[_i].expected);
    nninfer_model_release(model);
}
END_TEST

static const char *const signed_only[] = {"ReduceMax x", "ReduceMin x", "ReduceMean x",
                                          "ReduceL1 x",  "ArgMax x",    "ArgMin x",
                                          "Pow f,x",     "TopK x,k"};

START_TEST(a_uint64_is_never_ordered_as_an_int64) {
    nninfer_model *model = NULL;
    const char *path = write_onnx(test_format(
        "opset 21; in x u64[1,2]; f f32[] 2; typed k i64[1] 1; y = %s; out y", signed_only[_i]));
    ck_assert(nninfer_model_load(path, NULL, &model));
    ck_assert_msg(strstr(nninfer_error(), "does not take uint64"), "%s", nninfer_error());
}
END_TEST

/* A unit of a quantised ShuffleNet. */
START_TEST(quantised_images_stay_floats_with_their_channels_last) {
    nninfer_model *model = load_onnx(
        "opset 21; in x f32[n,4,3,3]; w f32[4,4,1,1]; v f32[2,2,1,1];" Q
        "split i64[5] 0 2 2 3 3; join i64[4] 0 4 3 3; c = Conv x,w; q = QuantizeLinear c,s,z;"
        "p = MaxPool q kernel_shape=[2,2] pads=[1,1,0,0]; r = Reshape p,split;"
        "t = Transpose r perm=[0,2,1,3,4]; u = Reshape t,join; a,b = Split u axis=1 num_outputs=2;"
        "d = DequantizeLinear b,s,z; y = Conv d,v; out y",
        NULL);
    ck_assert_str_eq(nodes_of(model), "transpose conv2d quantize max_pool2d quantize gather "
                                      "dequantize conv2d transpose");
    nninfer_model_release(model);
}
END_TEST

static const char *repeated(const char *word, int count) {
    const char *text = "";
    for (int i = 0; i < count; i++)
        text = test_format("%s %s", text, word);
    return text;
}

/* 301 * 255 * 255 is odd and above 2^24, so no float32 holds it. */
START_TEST(integer_products_are_exact) {
    const char *all = repeated("255", 301);
    nninfer_model *model =
        load_onnx(test_format("in x u8[n,301]; typed w u8[301,1] %s; p = MatMulInteger x,w;"
                              "typed k i32[] 19572525; y = Sub p,k; out y",
                              all),
                  NULL);
    assert_results(model, "reference", 1, all, "0");
    nninfer_model_release(model);
}
END_TEST

enum { INPUTS = 131, UNITS = 125 };

/* As a QDQ model has it, where the type is uint8. */
static void build_narrow(nninfer_graph *graph, void *user) {
    nninfer_type type = *(const nninfer_type *)user;
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {INPUTS}});
    const nninfer_value *w =
        nninfer_add_random(graph, &(nninfer_shape){2, {UNITS, INPUTS}}, 1, 0, 255);
    const nninfer_value *step = nninfer_add_scalar(graph, 0x1p-7F),
                        *zero = nninfer_add_scalar(graph, 99);
    w = nninfer_add_node(graph, "cast", &w, 1, NNINFER_SETTINGS({"to", type}));
    if (type == NNINFER_UINT8) {
        const nninfer_value *scale =
            nninfer_add_random(graph, &(nninfer_shape){2, {UNITS, 1}}, 2, 1, 2);
        w = nninfer_add_node(graph, "dequantize", NNINFER_INPUTS(w, scale, zero), NULL);
        x = nninfer_add_node(graph, "quantize", NNINFER_INPUTS(x, step, zero), NULL);
        x = nninfer_add_node(graph, "dequantize", NNINFER_INPUTS(x, step, zero), NULL);
    }
    x = nninfer_add_node(graph, "dense", NNINFER_INPUTS(x, w), NNINFER_SETTINGS({"units", UNITS}));
    nninfer_add_output(
        graph, "y",
        nninfer_add_node(graph, "mul", NNINFER_INPUTS(x, nninfer_add_scalar(graph, 0.3F)), NULL));
}

static const struct {
    const nninfer_stage *stage;
    int variant;
    nninfer_type type;
    size_t rows;
} narrow[] = {
    {&gemm_cpu_tiles, 0, NNINFER_FLOAT16, 1}, {&gemm_cpu_pairs, 2, NNINFER_UINT8, 7},
    {&gemm_gpu_gemm, 0, NNINFER_UINT8, 37},   {&gemm_gpu_split, 0, NNINFER_UINT8, 37},
    {&gemm_gpu_held, 0, NNINFER_UINT8, 1},    {&gemm_gpu_matvec, 2, NNINFER_BFLOAT16, 1},
};

START_TEST(a_narrow_weight_stays_so_on_the_device) {
    bool gpu = narrow[_i].stage->groups == NNINFER_GROUPS_COOPERATIVE;
    const nn_overrides overrides = {.device.shape = gpu ? NN_GPU_SHAPE : NN_CPU_SHAPE,
                                    .device.vector = gpu ? 0 : 8,
                                    .guard = true,
                                    .only_stage = narrow[_i].stage,
                                    .only_variant = narrow[_i].variant};
    nninfer_session *session =
        open_session(build_model(build_narrow, (void *)&narrow[_i].type, NULL), NULL,
                     NNINFER_STRATEGY_LAYERED, &overrides);
    ASSERT_OK(nninfer_prepare(session, narrow[_i].rows));
    const nn_executable *built = executable_for(session, narrow[_i].rows);
    const nn_built_kernel *product = &built->kernels[built->plan.region_count - 1];
    size_t bytes = (size_t)INPUTS * UNITS * nninfer_type_size(narrow[_i].type);
    ck_assert_uint_ge(product->kernel.weight_bytes, bytes);
    ck_assert_uint_le(product->kernel.weight_bytes, bytes + bytes / 2);
    assert_matches_reference(session, narrow[_i].rows);
}
END_TEST

/* Its zeros around the image, and its channels that fill no vector, must add nothing. */
static void build_quantised_conv(nninfer_graph *graph, void *user) {
    const nninfer_value *step = nninfer_add_scalar(graph, 0x1p-7F),
                        *zero = nninfer_add_scalar(graph, 99);
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){3, {5, 7, 22}});
    const nninfer_value *w =
        nninfer_add_random(graph, &(nninfer_shape){4, {21, 22, 3, 3}}, 1, 0, 255);
    w = nninfer_add_node(graph, "cast", &w, 1, NNINFER_SETTINGS({"to", NNINFER_UINT8}));
    w = nninfer_add_node(graph, "dequantize",
                         NNINFER_INPUTS(w, nninfer_add_scalar(graph, 0.03F), zero), NULL);
    x = nninfer_add_node(graph, "quantize", NNINFER_INPUTS(x, step, zero), NULL);
    x = nninfer_add_node(graph, "dequantize", NNINFER_INPUTS(x, step, zero), NULL);
    x = nninfer_add_node(graph, "conv2d", NNINFER_INPUTS(x, w),
                         NNINFER_SETTINGS({"out_channels", 21}, {"layout", 1},
                                          {"kernel_size", .list = &(int64_t){3}, .length = 1},
                                          {"padding", .list = &(int64_t){1}, .length = 1}));
    nninfer_add_output(graph, "y", x);
}

START_TEST(a_quantised_convolution_multiplies_integers) {
    const nn_overrides overrides = {.device.shape = NN_CPU_SHAPE,
                                    .device.vector = _i ? 16 : 8,
                                    .guard = true,
                                    .only_stage = &gemm_cpu_pairs,
                                    .only_variant = _i ? 1 : 6};
    nninfer_session *session =
        open_session(build_model(build_quantised_conv, NULL, NULL), _i ? NULL : pocl_device(false),
                     NNINFER_STRATEGY_LAYERED, &overrides);
    assert_matches_reference(session, 1);
}
END_TEST

/* Rounding, subnormal numbers and overflow, in a kernel that has no doubles. */
START_TEST(a_float64_is_converted_on_the_device) {
    double x[] = {0.1,   -0.0, 1 + 0x1p-24, 1 + 0x3p-24, 0x1.8p-149, 1e-300, -0x1.ffffffp127,
                  1e300, NAN};
    double y[COUNT_OF(x)];
    nninfer_model *model = load_onnx("in x f64[n,9]; y = Neg x; out y", NULL);
    nninfer_session *session = open_session(model, NULL, NNINFER_STRATEGY_AUTO, NULL);
    ASSERT_OK(nninfer_run_tensors(session, &(nninfer_input){NNINFER_FLOAT64, x, sizeof x}, 1,
                                  &(nninfer_output){NNINFER_FLOAT64, y, sizeof y}, 1, 1));
    for (size_t i = 0; i < COUNT_OF(x); i++)
        ck_assert_msg(isnan(x[i]) ? isnan(y[i])
                                  : y[i] == -(float)x[i] && !signbit(y[i]) != !signbit(x[i]),
                      "%a gives %a", x[i], y[i]);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, values_follow_the_specification, COUNT_OF(cases));
    ADD_LOOP_TEST(suite, a_uint64_is_never_ordered_as_an_int64, COUNT_OF(signed_only));
    ADD_TEST(suite, quantised_images_stay_floats_with_their_channels_last);
    ADD_TEST(suite, integer_products_are_exact);
    ADD_LOOP_TEST(suite, a_narrow_weight_stays_so_on_the_device, COUNT_OF(narrow));
    ADD_LOOP_TEST(suite, a_quantised_convolution_multiplies_integers, 2);
    ADD_TEST(suite, a_float64_is_converted_on_the_device);
}
