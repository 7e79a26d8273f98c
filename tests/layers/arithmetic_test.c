/* Where float32 needs care: long sums, norms at the ends of its range, and rounding. */
#include "core/base/random.h"
#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

#include <math.h>
#include <stdlib.h>

static const nn_overrides SHAPES[] = {{.device.shape = NN_CPU_SHAPE},
                                      {.device.shape = NN_GPU_SHAPE}};

/* One row. */
static void run(nninfer_model *model, const char *device, const nn_overrides *overrides,
                const float *x, float *y) {
    nninfer_session *session = NULL;
    nninfer_options options = {.size = sizeof options, .device = device};
    ASSERT_OK(nn_session_open(model, &options, overrides, &session));
    ASSERT_OK(nninfer_run(session, x, y, 1));
    nninfer_close(session);
}

/* ---- Long sums. Like terms round the same way each time, which is the worst case. ---- */

#define MILLIONS "in x f32[1,2000002]; "
#define COLUMNS "in x f32[1,1000001,2]; "
#define FILLED(name, shape) "s i64" shape "; one f32[] 0.7; " name " = Expand one,s; "

static const char *const SUMS[] = {
    MILLIONS "y = ReduceMean x axes=[1]; out y",
    MILLIONS "y = ReduceL2 x axes=[1]; out y",
    COLUMNS "y = ReduceSumSquare x axes=[1]; out y",
    COLUMNS "y = ReduceLogSumExp x axes=[1]; out y",
    MILLIONS "y = Softmax x; out y",
    MILLIONS FILLED("w", "[1] 2000002") "y = LayerNormalization x,w; out y",
    MILLIONS FILLED("w", "[2] 2000002 3") "y = MatMul x,w; out y",
    "in x f32[16,200002]; " FILLED("w", "[2] 200002 16") "y = MatMul x,w; out y",
    COLUMNS "t = Transpose x perm=[0,2,1]; y = MatMul t,x; out y",
    "in x f32[1,2,500002]; " FILLED("w", "[3] 2 2 500000") "y = Conv x,w; out y",
    COLUMNS "q f32[1,1,2] 1 2; k = Transpose x perm=[0,2,1]; a = MatMul q,k; p = Softmax a; "
            "y = MatMul p,x; out y",
};

START_TEST(sums_of_millions_stay_accurate) {
    nninfer_model *model = load_onnx(SUMS[_i / 2], NULL);
    const nninfer_port *input = nninfer_model_input(model, 0);
    size_t count = nninfer_model_output(model, 0)->elements;
    float *x = malloc((input->elements + 2 * count) * sizeof *x);
    ck_assert_ptr_nonnull(x);
    float *got = x + input->elements, *expected = got + count;
    for (size_t i = 0; i < input->elements; i++)
        x[i] = i % 3 ? 0.1F : 0.3F;
    run(model, NULL, &SHAPES[_i % 2], x, got);
    run(model, "reference", NULL, x, expected);
    double error = test_relative_error(got, expected, count);
    free(x);
    nninfer_model_release(model);
    ck_assert_double_lt(error, 5e-6);
}
END_TEST

/* ---- Norms and integers ---- */

#define NORM "in x f32[1,3]; w f32[3] 1 1 1; b f32[3] 4 5 6; "
#define L2 "in x f32[1,2]; y = ReduceL2 x axes=[1]; k f32[] "

static const struct {
    const char *model, *input, *expected;
} VALUES[] = {
    {NORM "y = LayerNormalization x,w,b epsilon=1.0e-12; out y", "1000.1 1000.1 1000.1", "4 5 6"},
    {NORM "y = LayerNormalization x,w epsilon=0.0; out y", "16777216 16777218 16777218",
     "-1.41421356 0.70710678 0.70710678"},
    {NORM "y = LayerNormalization x,w epsilon=0.0; out y", "-1e-30 0 1e-30",
     "-1.22474487 0 1.22474487"},
    {NORM "y = LayerNormalization x,w; out y", "-1e30 0 1e30", "-1.22474487 0 1.22474487"},
    {"opset 23;" NORM "y = RMSNormalization x,w epsilon=0.0; out y", "1e-25 -1e-25 1e-25",
     "1 -1 1"},
    {L2 "1e30; z = Mul y,k; out z", "3e-30 4e-30", "5"},
    {L2 "1e-30; z = Mul y,k; out z", "3e30 4e30", "5"},
    {"in x f32[3,2]; y = ReduceLogSumExp x axes=[0]; z = ReduceLogSumExp x axes=[1]; out z y",
     "-inf -inf 1000 1000 inf 0", "-inf 1000.69315 inf | inf 1000"},
    {"in x i32[1,2]; s = ReduceSumSquare x axes=[1]; y = Cast s to=7; out y", "40000 30000",
     "-1794967296"},
    {"in x i32[1,2]; s = ReduceProd x axes=[1]; y = Cast s to=7; out y", "65536 32769",
     "-2147418112"},
    {"in x i32[1,2]; s = ReduceL1 x axes=[1]; y = Cast s to=7; out y", "-2147483648 0",
     "-2147483648"},
    {"in x i32[1,3]; y = ReduceMean x axes=[1]; out y", "-2000000000 -2000000000 -2000000002",
     "-2000000000"},
    {"in x i64[1,3]; m = ReduceMean x axes=[1]; k i64[] 4611686018427387904; y = Sub m,k; out y",
     "4611686018427387904 4611686018427387904 4611686018427387904", "0"},
    {"in x i64[2,3]; y = ReduceMean x axes=[1]; z = ReduceMean y axes=[0]; out y z",
     "9 -1 -1 -9 1 0", "2 -2 | 0"},
    /* PyTorch's guard around softmax turns a row with a NaN into zeros. */
    {"in x f32[1,2,2]; v f32[1,2,2]; k = Transpose v perm=[0,2,1]; a = MatMul x,k; p = Softmax a;"
     "n = IsNaN p; z f32[] 0; w = Where n,z,p; y = MatMul w,v; out y",
     "nan 1 0 0", "0 0 2 3"},
    {"in x i32[1,2]; w i32[2,1] 40000 30000; s = MatMul x,w; y = Cast s to=7; out y", "40000 30000",
     "-1794967296"},
    /* Each operator rounds its result, even where a device could fuse it with the next. */
    {"in x f32[1,2]; in z f32[1,2]; a = Mul x,x; b = Mul z,z; d = Sub a,b; y = Sign d; out y",
     "0.1 0.7 | 0.1 0.7", "0 0"},
    {"in x f32[1,4]; k f32[] 41; q = Div x,k; y = Floor q; out y", "41 82 164 287", "1 2 4 7"},
};

START_TEST(awkward_values_are_right) {
    static const char *const devices[] = {"reference", NULL, GPU_SHAPED};
    nninfer_model *model = load_onnx(VALUES[_i].model, NULL);
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        assert_results(model, devices[i], 1, VALUES[_i].input, VALUES[_i].expected);
    nninfer_model_release(model);
}
END_TEST

/* ---- Rounding. Two maps spoil their estimates, as a driver's are allowed to be. ---- */

enum { PAIRS = 1 << 18 };

#define SPOILT(estimate) \
    "(isnormal(" estimate " * 2.0f) & isnormal(" estimate " / 2.0f) ? NN_FLOATS(NN_BITS(" estimate \
    ") + (NN_BITS(b) & 3) * ((NN_BITS(b) & 4) / 2 - 1)) : " estimate ")"

static const char *const ROUNDED[] = {"nn_divide(a, b)", "nn_sqrt(a)",
                                      "nn_round_quotient(a, b, " SPOILT("(a / b)") ")",
                                      "nn_round_root(a, " SPOILT("sqrt(a)") ")"};

static double quotient(const nninfer_node *node, const double *x) { return x[0] / x[1]; }
static double root(const nninfer_node *node, const double *x) { return sqrt(x[0]); }

static void build_pairs(nninfer_graph *graph, void *user) {
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {PAIRS}});
    const nninfer_value *b = nninfer_add_constant(graph, NNINFER_FLOAT32, &x->shape, user);
    nninfer_add_output(graph, "y", nninfer_add_node(graph, "rounded", NNINFER_INPUTS(x, b), NULL));
}

/* Of any normal size, and one in four a whole square or multiple. */
static void draw_pair(size_t index, uint64_t *seed, float *a, float *b) {
    static const float special[] = {0, -0.0F, 1, -3, INFINITY, -INFINITY, NAN, 3.4e38F};
    *a = ldexpf(1 + nn_random(seed), (int)(250 * nn_random(seed)) - 125);
    *b = ldexpf(1 + nn_random(seed), (int)(250 * nn_random(seed)) - 125) * (index % 3 ? 1.0F : -1);
    if (index % 4 == 0) {
        *b = floorf(4000 * nn_random(seed));
        *a = *b * (index % 8 ? *b : floorf(4000 * nn_random(seed)));
    }
    if (index < 64) {
        *a = special[index / 8];
        *b = special[index % 8];
    }
}

START_TEST(quotients_and_roots_are_correctly_rounded) {
    float *a = test_alloc(3 * (size_t)PAIRS, sizeof *a), *b = a + PAIRS, *got = b + PAIRS;
    uint64_t seed = 1;
    for (size_t i = 0; i < PAIRS; i++)
        draw_pair(i, &seed, &a[i], &b[i]);
    nninfer_layer_type *type = test_alloc(1, sizeof *type);
    static const nninfer_operand operands[] = {{"a"}, {"b"}, {0}};
    *type = (nninfer_layer_type){.size = sizeof *type,
                                 .name = "rounded",
                                 .operands = operands,
                                 .map = {ROUNDED[_i], .evaluate = _i % 2 ? root : quotient}};
    run(build_model(build_pairs, b, type), NULL, &SHAPES[1], a, got);
    for (size_t i = 0; i < PAIRS; i++) {
        float expected = (float)type->map.evaluate(NULL, (const double[]){a[i], b[i]});
        /* A device may flush the smallest numbers to zero. */
        bool right = isnan(expected) ? isnan(got[i])
                     : fpclassify(expected) == FP_SUBNORMAL
                         ? fabsf(got[i]) < 0x1p-125F
                         : got[i] == expected && !signbit(got[i]) == !signbit(expected);
        if (!right)
            ck_abort_msg("%a and %a give %a, not %a", a[i], b[i], got[i], expected);
    }
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, sums_of_millions_stay_accurate, 2 * COUNT_OF(SUMS));
    ADD_LOOP_TEST(suite, awkward_values_are_right, COUNT_OF(VALUES));
    ADD_LOOP_TEST(suite, quotients_and_roots_are_correctly_rounded, COUNT_OF(ROUNDED));
}
