/* Maps of one float32 input: their values at the extremes, and their accuracy everywhere. */
#include "nninfer/layer.h"
#include "tests/support/support.h"

#include <float.h>
#include <math.h>

static const float points[] = {-10000, -90,   -13.5F, -1.5F, -1e-4F,    0,        0.5F,
                               2.5F,   13.5F, 90,     10000, -INFINITY, INFINITY, NAN};

/* From PyTorch or NumPy in float64. At an infinity, and for NaN, ONNX's formula decides. */
static const struct {
    const char *type;
    double values[COUNT_OF(points)];
} functions[] = {
    {"relu", {0, 0, 0, 0, 0, 0, 0.5, 2.5, 13.5, 90, 10000, 0, INFINITY, NAN}},
    {"leaky_relu",
     {-100, -0.9, -0.135, -0.015, -9.9999997e-07, 0, 0.5, 2.5, 13.5, 90, 10000, -INFINITY, INFINITY,
      NAN}},
    {"elu",
     {-1, -1, -0.99999863, -0.77686984, -9.9994998e-05, 0, 0.5, 2.5, 13.5, 90, 10000, -1, INFINITY,
      NAN}},
    {"selu",
     {-1.7580993, -1.7580993, -1.7580969, -1.3658144, -0.00017580114, 0, 0.52535049, 2.6267525,
      14.184463, 94.563089, 10507.01, -1.7580993, INFINITY, NAN}},
    {"celu",
     {-1, -1, -0.99999863, -0.77686984, -9.9994998e-05, 0, 0.5, 2.5, 13.5, 90, 10000, -1, INFINITY,
      NAN}},
    {"sigmoid",
     {0, 0, 1.3709572e-06, 0.18242552, 0.499975, 0.5, 0.62245933, 0.92414182, 0.99999863, 1, 1, 0,
      1, NAN}},
    {"tanh",
     {-1, -1, -1, -0.90514825, -9.9999997e-05, 0, 0.46211716, 0.9866143, 1, 1, 1, -1, 1, NAN}},
    {"gelu",
     {0, 0, 0, -0.1002108, -4.9996009e-05, 0, 0.34573123, 2.4844758, 13.5, 90, 10000, NAN, INFINITY,
      NAN}},
    {"silu",
     {0, 0, -1.8507922e-05, -0.27363829, -4.9997499e-05, 0, 0.31122967, 2.3103545, 13.499981, 90,
      10000, NAN, INFINITY, NAN}},
    {"softplus",
     {0, 0, 1.3709581e-06, 0.20141328, 0.69309718, 0.69314718, 0.97407698, 2.5788897, 13.500001, 90,
      10000, 0, INFINITY, NAN}},
    {"mish",
     {0, 0, -1.8507935e-05, -0.29809974, -5.9996798e-05, 0, 0.37524521, 2.4713923, 13.5, 90, 10000,
      NAN, INFINITY, NAN}},
    {"softsign",
     {-0.99990001, -0.98901099, -0.93103448, -0.6, -9.9989998e-05, 0, 0.33333333, 0.71428571,
      0.93103448, 0.98901099, 0.99990001, NAN, NAN, NAN}},
    {"hard_sigmoid", {0, 0, 0, 0.25, 0.49998333, 0.5, 0.58333333, 0.91666667, 1, 1, 1, 0, 1, NAN}},
    {"hard_swish",
     {0, 0, 0, -0.375, -4.9998332e-05, 0, 0.29166667, 2.2916667, 13.5, 90, 10000, NAN, INFINITY,
      NAN}},
    {"thresholded_relu", {0, 0, 0, 0, 0, 0, 0, 2.5, 13.5, 90, 10000, 0, INFINITY, 0}},
    {"sloped_relu",
     {-2500, -22.5, -3.375, -0.375, -2.5e-05, 0, 0.5, 2.5, 13.5, 90, 10000, -INFINITY, INFINITY,
      NAN}},
    {"mul_or_zero", {0}}, /* with 0 */
    {"if_less", {-10000, -90, -13.5, -1.5, -1e-4, 0, 0, 0, 0, 0, 0, -INFINITY, 0, 0}},
    {"clip", {-0.5, -0.5, -0.5, -0.5, -1e-4, 0, 0.5, 0.75, 0.75, 0.75, 0.75, -0.5, 0.75, NAN}},
    {"exp",
     {0, 0, 1.3709591e-06, 0.22313016, 0.99990001, 1, 1.6487213, 12.182494, 729416.37, INFINITY,
      INFINITY, 0, INFINITY, NAN}},
    {"log",
     {NAN, NAN, NAN, NAN, NAN, -INFINITY, -0.69314718, 0.91629073, 2.6026897, 4.4998097, 9.2103404,
      NAN, INFINITY, NAN}},
    {"sqrt",
     {NAN, NAN, NAN, NAN, NAN, 0, 0.70710678, 1.5811388, 3.6742346, 9.486833, 100, NAN, INFINITY,
      NAN}},
    {"reciprocal",
     {-0.0001, -0.011111111, -0.074074074, -0.66666667, -10000, INFINITY, 2, 0.4, 0.074074074,
      0.011111111, 0.0001, 0, 0, NAN}},
    {"erf",
     {-1, -1, -1, -0.96610515, -0.00011283791, 0, 0.52049988, 0.99959305, 1, 1, 1, -1, 1, NAN}},
    {"sin",
     {0.30561439, -0.89399666, -0.80378443, -0.99749499, -9.9999997e-05, 0, 0.47942554, 0.59847214,
      0.80378443, 0.89399666, -0.30561439, NAN, NAN, NAN}},
    {"cos",
     {-0.95215537, -0.44807362, 0.59492066, 0.070737202, 1, 1, 0.87758256, -0.80114362, 0.59492066,
      -0.44807362, -0.95215537, NAN, NAN, NAN}},
    {"tan",
     {-0.32097113, 1.9952004, -1.3510783, -14.10142, -9.9999998e-05, 0, 0.54630249, -0.7470223,
      1.3510783, -1.9952004, 0.32097113, NAN, NAN, NAN}},
    {"asin",
     {NAN, NAN, NAN, NAN, -9.9999998e-05, 0, 0.52359878, NAN, NAN, NAN, NAN, NAN, NAN, NAN}},
    {"acos",
     {NAN, NAN, NAN, NAN, 1.5708963, 1.5707963, 1.0471976, NAN, NAN, NAN, NAN, NAN, NAN, NAN}},
    {"atan",
     {-1.5706963, -1.5596857, -1.4968573, -0.98279372, -9.9999997e-05, 0, 0.46364761, 1.1902899,
      1.4968573, 1.5596857, 1.5706963, -1.5707963, 1.5707963, NAN}},
    {"sinh",
     {-INFINITY, -INFINITY, -364708.18, -2.1292795, -9.9999998e-05, 0, 0.52109531, 6.0502045,
      364708.18, INFINITY, INFINITY, -INFINITY, INFINITY, NAN}},
    {"cosh",
     {INFINITY, INFINITY, 364708.18, 2.3524096, 1, 1, 1.127626, 6.1322895, 364708.18, INFINITY,
      INFINITY, INFINITY, INFINITY, NAN}},
    {"asinh",
     {-9.9034876, -5.1929877, -3.2972058, -1.1947632, -9.9999997e-05, 0, 0.48121183, 1.6472311,
      3.2972058, 5.1929877, 9.9034876, -INFINITY, INFINITY, NAN}},
    {"acosh",
     {NAN, NAN, NAN, NAN, NAN, NAN, NAN, 1.5667992, 3.2944623, 5.192926, 9.9034876, NAN, INFINITY,
      NAN}},
    {"atanh",
     {NAN, NAN, NAN, NAN, -9.9999998e-05, 0, 0.54930614, NAN, NAN, NAN, NAN, NAN, NAN, NAN}},
    {"expm1",
     {-1, -1, -0.99999863, -0.77686984, -9.9994998e-05, 0, 0.64872127, 11.182494, 729415.37,
      INFINITY, INFINITY, -1, INFINITY, NAN}},
    {"log1p",
     {NAN, NAN, NAN, NAN, -0.000100005, 0, 0.40546511, 1.252763, 2.6741486, 4.5108595, 9.2104404,
      NAN, INFINITY, NAN}},
    {"floor", {-10000, -90, -14, -2, -1, 0, 0, 2, 13, 90, 10000, -INFINITY, INFINITY, NAN}},
    {"ceil", {-10000, -90, -13, -1, 0, 0, 1, 3, 14, 90, 10000, -INFINITY, INFINITY, NAN}},
    {"round", {-10000, -90, -14, -2, 0, 0, 0, 2, 14, 90, 10000, -INFINITY, INFINITY, NAN}},
    {"neg",
     {10000, 90, 13.5, 1.5, 9.9999997e-05, 0, -0.5, -2.5, -13.5, -90, -10000, INFINITY, -INFINITY,
      NAN}},
    {"abs",
     {10000, 90, 13.5, 1.5, 9.9999997e-05, 0, 0.5, 2.5, 13.5, 90, 10000, INFINITY, INFINITY, NAN}},
    {"sign", {-1, -1, -1, -1, -1, 0, 1, 1, 1, 1, 1, -1, 1, NAN}},
};

enum { FUNCTIONS = COUNT_OF(functions), WIDTH = 16 };

static const nninfer_value *apply(nninfer_graph *graph, const char *type, const nninfer_value *x) {
    const nninfer_value *zero = nninfer_add_scalar(graph, 0);
    if (!strcmp(type, "mul_or_zero") || !strcmp(type, "if_less"))
        return nninfer_add_node(graph, type, (const nninfer_value *[]){x, zero, x, zero},
                                strcmp(type, "mul_or_zero") ? 4 : 2, NULL);
    if (!strcmp(type, "sloped_relu"))
        return nninfer_add_node(graph, type, NNINFER_INPUTS(x, nninfer_add_scalar(graph, 0.25F)),
                                NULL);
    return nninfer_add_node(graph, type, &x, 1,
                            strcmp(type, "clip") ? NULL
                                                 : NNINFER_SETTINGS({"low", -0.5}, {"high", 0.75}));
}

static void build(nninfer_graph *graph, void *user) {
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {WIDTH}});
    /* With a producer to fold into, all the maps share one kernel. */
    x = nninfer_add_node(graph, "mul", NNINFER_INPUTS(x, nninfer_add_scalar(graph, 1)), NULL);
    for (size_t i = 0; i < FUNCTIONS; i++)
        nninfer_add_output(graph, functions[i].type, apply(graph, functions[i].type, x));
}

/* Every function of `rows` rows, one function after another. */
static const float *run(const char *device, const float *x, size_t rows) {
    size_t count = rows * WIDTH;
    float *results = test_alloc(FUNCTIONS * count, sizeof(float));
    nninfer_output outputs[FUNCTIONS];
    for (size_t i = 0; i < FUNCTIONS; i++)
        outputs[i] = (nninfer_output){NNINFER_FLOAT32, results + i * count, count * sizeof(float)};
    nninfer_model *model = NULL;
    nninfer_session *session = NULL;
    ASSERT_OK(nninfer_model_build("functions", build, NULL, NULL, &model));
    ASSERT_OK(
        nninfer_open_model(model, &(nninfer_options){sizeof(nninfer_options), device}, &session));
    ASSERT_OK(nninfer_prepare(session, 1024));
    nninfer_input input = {NNINFER_FLOAT32, x, count * sizeof(float)};
    ASSERT_OK(nninfer_run_tensors(session, &input, 1, outputs, FUNCTIONS, rows));
    nninfer_close(session);
    nninfer_model_release(model);
    return results;
}

/* FLT_EPSILON of the value is from one to two ulp. */
static void assert_within(const char *type, float x, double got, double expected, double epsilons) {
    bool right = isfinite(expected)
                     ? fabs(got - expected) <= epsilons * FLT_EPSILON * fabs(expected) + 1e-35
                     : got == expected || (isnan(got) && isnan(expected));
    if (!right)
        ck_abort_msg("%s(%.9g) is %.9g, not %.9g", type, x, got, expected);
}

START_TEST(values_at_the_extremes_are_right) {
    float x[WIDTH] = {0};
    memcpy(x, points, sizeof points);
    const float *results = run(_i ? NULL : "reference", x, 1);
    for (size_t i = 0; i < FUNCTIONS; i++)
        for (size_t k = 0; k < COUNT_OF(points); k++)
            assert_within(functions[i].type, x[k], results[i * WIDTH + k], functions[i].values[k],
                          4);
}
END_TEST

START_TEST(no_map_of_reals_is_missing_from_the_table) {
    for (size_t i = 0; nninfer_layer_type_at(i); i++) {
        const nninfer_layer_type *type = nninfer_layer_type_at(i);
        bool listed = !type->map.evaluate || type->map.evaluate_integers;
        listed |= strstr(type->name, "quantize") != NULL; /* types_test has their values */
        for (size_t k = 0; k < FUNCTIONS; k++)
            listed |= !strcmp(functions[k].type, type->name);
        ck_assert_msg(listed, "%s has no values here", type->name);
    }
}
END_TEST

/* Where a function is ill-conditioned, rounding its argument once costs more than its own error. */
static double allowed_epsilons(const char *type, double x) {
    if (!strcmp(type, "gelu")) /* it also divides, which OpenCL lets be 2.5 ulp out */
        return 6 + (x < 0 ? x * x / 2 : 0);
    if (!strcmp(type, "hard_sigmoid") && x > -3.001)
        return 4 + 3 / fabs(x + 3);
    return 4;
}

START_TEST(the_device_is_within_a_few_ulp_everywhere) {
    enum { ROWS = 1 << 14, COUNT = ROWS * WIDTH };
    float *x = test_random(COUNT, 1);
    for (size_t k = 0; k < COUNT; k++) /* near 0, where the turns are, and over all normal sizes */
        x[k] = k % 4 == 3 ? ldexpf(x[k] + copysignf(1, x[k]), (int)(k / 4 % 251) - 125)
                          : x[k] * (const float[]){4, 100, 13000}[k % 4];
    const float *got = run(NULL, x, ROWS), *expected = run("reference", x, ROWS);
    for (size_t i = 0; i < FUNCTIONS; i++)
        for (size_t k = 0; k < COUNT; k++)
            assert_within(functions[i].type, x[k], got[i * COUNT + k], expected[i * COUNT + k],
                          allowed_epsilons(functions[i].type, x[k]));
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, values_at_the_extremes_are_right, 2);
    ADD_TEST(suite, no_map_of_reals_is_missing_from_the_table);
    ADD_TEST(suite, the_device_is_within_a_few_ulp_everywhere);
}
