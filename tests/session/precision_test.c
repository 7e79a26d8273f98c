/* Half weights, half tensors and tensor cores. A device without tensor cores gets plain_matrix.cl.
 */
#include "core/base/half.h"
#include "core/plan/fit.h"
#include "layers/gemm/gemm.h"
#include "tests/session/rounded.h"

#include <math.h>

extern const nninfer_stage attention_tensor, tensor_pixels_stage;

#define F16 NNINFER_PRECISION_F16
#define TF32 NNINFER_PRECISION_TF32

typedef struct {
    const int64_t *widths;
    int64_t lines; /* 0 for a plain vector */
    bool half_tensors;
} chain;

static void add_chain(nninfer_graph *graph, void *user) {
    const chain *spec = user;
    nninfer_shape shape = {1, {spec->widths[0]}};
    if (spec->lines)
        shape = (nninfer_shape){2, {spec->lines, spec->widths[0]}};
    const nninfer_value *x = nninfer_add_input(graph, "x", NNINFER_FLOAT32, &shape);
    for (size_t i = 1; spec->widths[i]; i++)
        x = add_dense(graph, test_format("fc%zu", i), NNINFER_STRATEGY_AUTO, x, spec->widths[i],
                      spec->widths[i + 1] ? "relu" : NULL);
    nninfer_add_output(graph, "y", x);
}

START_TEST(halves_convert_exactly_and_round_to_even) {
    for (uint32_t bits = 0; bits <= 0xFFFF; bits++) {
        float value = nn_float_from_half((uint16_t)bits);
        if ((bits & 0x7FFF) > 0x7C00 ? !isnan(nn_float_from_half(nn_half_from_float(value)))
                                     : nn_half_from_float(value) != bits)
            ck_abort_msg("%#x does not come back", bits);
    }
    const float values[] = {1,        -2.5F,    65519,      65520,      1e30F,       0x1p-24F,
                            0x1p-25F, 0x3p-25F, 0x1.002p0F, 0x1.006p0F, 0x1.0021p0F, 0x1.fffp-15F};
    const uint16_t expected[] = {0x3C00, 0xC100, 0x7BFF, 0x7C00, 0x7C00, 1,
                                 0,      2,      0x3C00, 0x3C02, 0x3C01, 0x400};
    uint16_t halves[COUNT_OF(values)];
    nninfer_to_halves(values, COUNT_OF(values), halves);
    ck_assert_mem_eq(halves, expected, sizeof halves);
}
END_TEST

static const struct {
    const nninfer_stage *stage;
    int variant;
    size_t rows;
} portable[] = {
    {&gemm_cpu_tiles, 4, 13},
    {&gemm_cpu_stream, 0, 2},
    {&gemm_cpu_sparse, 0, 13},
    {&gemm_cpu_blocks, 0, 13},
    {&gemm_gpu_split, 1 + 4 * 4 * 4 * 2, 13},
    {&gemm_gpu_local_split, 1 + 5 * 3 + 5 * 5 + 5 * 5 * 6 * 3, 64},
    {&gemm_gpu_gemm, 1, 37},
    {&gemm_gpu_gemm, 1 + 8 * 2 * 3, 37},
    {&gemm_gpu_matvec, 2, 2},
};

START_TEST(every_portable_gemm_takes_half_weights_and_tensors) {
    const nninfer_stage *stage = portable[_i].stage;
    const nn_overrides overrides = {
        .device.shape = stage->groups == NNINFER_GROUPS_COOPERATIVE ? NN_GPU_SHAPE : NN_CPU_SHAPE,
        .guard = true,
        .only_stage = stage,
        .only_variant = portable[_i].variant};
    nninfer_session *session = NULL;
    ASSERT_OK(open_built(add_chain, &(chain){WIDTHS(131, 77)}, true,
                         (nninfer_options){.precision = F16}, &overrides, &session));
    assert_rounded_only(session, portable[_i].rows);
    size_t bytes = executable_for(session, portable[_i].rows)->kernels->kernel.weight_bytes;
    ck_assert_uint_lt(bytes, sizeof(float) * 131 * 77 * 3 / 4);
    nninfer_close(session);
}
END_TEST

/* Its input goes to a stage that cannot take half, and its output is read again. */
static void add_softmax_first(nninfer_graph *graph, void *user) {
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {21}});
    const nninfer_value *y = nninfer_add_node(graph, "softmax", &x, 1, NULL);
    y = nninfer_add_node(graph, "add", NNINFER_INPUTS(x, y), NULL);
    nninfer_add_output(graph, "y", nninfer_add_node(graph, "log_softmax", &y, 1, NULL));
}

START_TEST(any_layer_takes_half_tensors) {
    nninfer_session *session = NULL;
    ASSERT_OK(open_built(add_softmax_first, NULL, true, (nninfer_options){0}, NULL, &session));
    ck_assert_int_eq(nninfer_model_input(session->shape->specialization->model, 0)->type,
                     NNINFER_FLOAT16);
    ck_assert_double_lt(error_of(session, 5), 2e-4);
    float x[21] = {0}, y[21];
    ASSERT_FAILS(nninfer_run(session, x, y, 1), NNINFER_ERROR_INPUT, "float16, not float32");
    nninfer_close(session);
}
END_TEST

/* Copies and reductions read half tensors as they are. */
static void add_moves(nninfer_graph *graph, void *user) {
    static const char *const types[] = {"transpose", "reduce_max", "reduce_mean"};
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){2, {35, 42}});
    const nninfer_value *y = nninfer_add_node(
        graph, types[*(int *)user], &x, 1,
        *(int *)user == 2 ? NNINFER_SETTINGS({"axes", .list = &(int64_t){0}, .length = 1}) : NULL);
    nninfer_add_output(graph, "y", y);
}

START_TEST(half_tensors_are_not_widened_for_a_copy_or_a_reduction) {
    const nn_overrides overrides = {.device.shape = _i % 2 ? NN_GPU_SHAPE : NN_CPU_SHAPE,
                                    .guard = true};
    nninfer_session *session = NULL;
    ASSERT_OK(
        open_built(add_moves, &(int){_i / 2}, true, (nninfer_options){0}, &overrides, &session));
    ck_assert_uint_eq(session->shape->specialization->steps.count, 1);
    ck_assert_double_lt(error_of(session, 5), 1e-4);
    nninfer_close(session);
}
END_TEST

/* Five positions, channels last, with padding. */
static void add_convolution(nninfer_graph *graph, void *user) {
    const int64_t *widths = ((const chain *)user)->widths;
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){2, {5, widths[0]}});
    const nninfer_value *weight =
        nninfer_add_random(graph, &(nninfer_shape){3, {widths[1], widths[0], 3}}, 1, -1, 1);
    x = nninfer_add_node(graph, "conv1d", NNINFER_INPUTS(x, weight),
                         NNINFER_SETTINGS({"kernel_size", .list = WIDTHS(3), .length = 1},
                                          {"padding", .list = WIDTHS(1), .length = 1},
                                          {"layout", .number = 1},
                                          {"out_channels", .number = (double)widths[1]}));
    nninfer_add_output(graph, "y", x);
}

/* A band and a span that overhang, and taps that do not fill their last step. */
static void add_stem(nninfer_graph *graph, void *user) {
    const int64_t *widths = ((const chain *)user)->widths;
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){3, {5, 65, widths[0]}});
    const nninfer_value *weight =
        nninfer_add_random(graph, &(nninfer_shape){4, {widths[1], widths[0], 3, 3}}, 1, -1, 1);
    const nninfer_value *bias =
        nninfer_add_random(graph, &(nninfer_shape){1, {widths[1]}}, 2, -1, 1);
    x = nninfer_add_node(graph, "conv2d", NNINFER_INPUTS(x, weight, bias),
                         NNINFER_SETTINGS({"kernel_size", .list = WIDTHS(3), .length = 1},
                                          {"stride", .list = WIDTHS(2, 1), .length = 2},
                                          {"padding", .list = WIDTHS(1), .length = 1},
                                          {"layout", .number = 1},
                                          {"out_channels", .number = (double)widths[1]}));
    nninfer_add_output(graph, "y", x);
}

/* Patches of 2 by 8 pixels, each of whose lines is copied in whole vectors. */
static void add_patches(nninfer_graph *graph, void *user) {
    const int64_t *widths = ((const chain *)user)->widths;
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){3, {6, 24, widths[0]}});
    const nninfer_value *weight =
        nninfer_add_random(graph, &(nninfer_shape){4, {widths[1], widths[0], 2, 8}}, 1, -1, 1);
    x = nninfer_add_node(graph, "conv2d", NNINFER_INPUTS(x, weight),
                         NNINFER_SETTINGS({"kernel_size", .list = WIDTHS(2, 8), .length = 2},
                                          {"stride", .list = WIDTHS(2, 8), .length = 2},
                                          {"layout", .number = 1},
                                          {"out_channels", .number = (double)widths[1]}));
    nninfer_add_output(graph, "y", x);
}

static void add_skip(nninfer_graph *graph, void *user) {
    const int64_t *widths = ((const chain *)user)->widths;
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){2, {3, widths[0]}});
    x = add_dense(graph, "in", NNINFER_STRATEGY_AUTO, x, widths[1], "gelu");
    const nninfer_value *y = add_dense(graph, "fc", NNINFER_STRATEGY_AUTO, x, widths[1], "silu");
    nninfer_add_output(graph, "y", nninfer_add_node(graph, "add", NNINFER_INPUTS(x, y), NULL));
}

/* Two heads of 32. With `lines`, they are causal and come from a projection. */
static void add_attention(nninfer_graph *graph, void *user) {
    const chain *spec = user;
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){2, {spec->widths[0], 192}});
    x = spec->lines ? add_dense(graph, "qkv", NNINFER_STRATEGY_AUTO, x, 192, NULL) : x;
    const nninfer_value *bias =
        nninfer_add_random(graph, &(nninfer_shape){1, {spec->widths[0]}}, 1, -1, 1);
    nninfer_add_output(
        graph, "y",
        nninfer_add_node(graph, "attention", NNINFER_INPUTS(x, NULL, NULL, NULL, bias),
                         NNINFER_SETTINGS({"heads", 2}, {"causal", (double)spec->lines})));
}

/* Between them: each route of the lines, ragged edges on all sides, and several blocks. */
static const struct {
    const nninfer_stage *stage;
    int variant;
    chain spec;
    nninfer_precision precision;
    const char *macro;
    void (*build)(nninfer_graph *, void *);
    size_t rows; /* in one slice, if not few */
} on_tensor_cores[] = {
    {&gemm_gpu_tensor, 0, {WIDTHS(40, 32, 9), 0, true}, F16, "ROUTE 0"},
    {&gemm_gpu_tensor, 1, {WIDTHS(75, 70), 0, false}, F16, "ROUTE 2"},
    {&gemm_gpu_tensor, 0, {WIDTHS(8, 21), 0, false}, TF32, "ROUTE 1", add_convolution},
    {&gemm_gpu_warpgroup, 0, {WIDTHS(13, 21, 9), 0, true}, F16, "IN0_IN_REGISTERS 1"},
    {&gemm_gpu_warpgroup, 0, {WIDTHS(5, 9, 3), 0, false}, TF32, "KEPT 1", .rows = 5003},
    {&gemm_gpu_warpgroup, 3, {WIDTHS(40, 21), 0, true}, F16, "STAGES 3", add_convolution},
    {&gemm_gpu_warpgroup, 3, {WIDTHS(68, 70), 0, false}, TF32, "STAGES 3"},
    {&gemm_gpu_tensor_split, 1 + 72, {WIDTHS(150, 21)}, F16, "SPLIT 2"},
    {&gemm_gpu_tensor_split, 6 + 360, {WIDTHS(40, 37), 0, true}, F16, "STRIPS 2", add_convolution},
    {&gemm_gpu_tensor_split, 24, {WIDTHS(7, 21)}, TF32, "ACROSS 2", add_convolution},
    {&gemm_gpu_tensor_split, 0, {WIDTHS(16, 40)}, F16, "IN0_HALF 1", add_skip},
    {&gemm_gpu_pipeline, 8 + 16, {WIDTHS(72, 70), 0, true}, F16, "OVERLAP 1", add_convolution},
    {&gemm_gpu_pipeline, 1, {WIDTHS(68, 70)}, TF32, "PANEL 128"},
    {&gemm_gpu_pipeline, 0, {WIDTHS(23, 9)}, F16, "SEGMENT 23", add_convolution},
    {&gemm_gpu_pipeline, 0, {WIDTHS(3, 9), 0, true}, F16, "ALIGNED_RUN 24", add_patches},
    {&gemm_gpu_tensor_split, 0, {WIDTHS(3, 9)}, TF32, "ALIGNED_RUN 24", add_patches},
    {&gemm_gpu_stationary, 96, {WIDTHS(72, 134), 0, true}, F16, "ACROSS 1"},
    {&gemm_gpu_stationary, 96 + 12, {WIDTHS(40, 134)}, TF32, "ACROSS 2"},
    {&gemm_gpu_stationary, 0, {WIDTHS(23, 9)}, F16, "SEGMENT 23", add_convolution},
    {&attention_tensor, 6, {WIDTHS(37)}, F16, "TEAM 2", add_attention},
    {&attention_tensor, 0, {WIDTHS(21), 1}, F16, "IN0_HALF 1", add_attention},
    {&attention_tensor, 24, {WIDTHS(37), 1}, F16, "SHARED 1", add_attention, .rows = 3},
    {&tensor_pixels_stage, 1, {WIDTHS(3, 37), 0, true}, F16, "SPAN 33", add_stem, .rows = 3},
};

START_TEST(tensor_cores_multiply_any_widths) {
    bool warpgroups = on_tensor_cores[_i].stage->units & NNINFER_UNIT_WARPGROUP;
    bool fuses = on_tensor_cores[_i].stage == &gemm_gpu_warpgroup ||
                 on_tensor_cores[_i].stage == &gemm_gpu_tensor;
    nn_overrides overrides = {.device.shape = NN_GPU_SHAPE,
                              .device.compute_units = 1,
                              .device.max_items = warpgroups ? 128 : 64,
                              .max_slice_rows = on_tensor_cores[_i].rows    ? 0
                                                : on_tensor_cores[_i].build ? 6
                                                                            : 32,
                              .guard = true,
                              .only_stage = on_tensor_cores[_i].stage,
                              .only_variant = on_tensor_cores[_i].variant};
    overrides.device.matrix_units = stand_in_units(warpgroups);
    const chain *spec = &on_tensor_cores[_i].spec;
    nninfer_session *session = NULL;
    ASSERT_OK(open_built(
        on_tensor_cores[_i].build ? on_tensor_cores[_i].build : add_chain, spec, spec->half_tensors,
        (nninfer_options){.precision = on_tensor_cores[_i].precision,
                          .strategy = fuses ? NNINFER_STRATEGY_FUSED : NNINFER_STRATEGY_LAYERED},
        &overrides, &session));
    size_t rows = on_tensor_cores[_i].rows ? on_tensor_cores[_i].rows : 43;
    assert_rounded_only(session, rows);
    const nn_executable *executable = executable_for(session, rows);
    ASSERT_CONTAINS(executable->kernels[executable->plan.region_count - 1].source,
                    on_tensor_cores[_i].macro);
    nninfer_close(session);
}
END_TEST

enum { TO_SOFTMAX, TO_PRODUCT, SQUEEZED, CENTRED, SQUARED, USES };

/* The first step makes a value that no product reads directly. */
static void add_shortcut(nninfer_graph *graph, void *user) {
    const int use = *(int *)user;
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){2, {6, 16}});
    const nninfer_value *side = add_dense(graph, "short", NNINFER_STRATEGY_AUTO, x, 8, "tanh");
    if (use == SQUARED)
        side = nninfer_add_node(graph, "mul", NNINFER_INPUTS(side, side), NULL);
    x = add_dense(graph, "long", NNINFER_STRATEGY_AUTO, x, 8, "relu");
    const nninfer_value *mean =
        nninfer_add_node(graph, "reduce_mean", &side, 1,
                         NNINFER_SETTINGS({"axes", .list = &(int64_t){0}, .length = 1}));
    if (use == SQUEEZED)
        mean = add_dense(graph, "excite", NNINFER_STRATEGY_AUTO, mean, 8, "sigmoid");
    if (use >= SQUEEZED)
        x = nninfer_add_node(graph, "sub", NNINFER_INPUTS(x, mean), NULL);
    if (use != SQUARED)
        x = nninfer_add_node(graph, "add", NNINFER_INPUTS(side, x), NULL);
    nninfer_add_output(graph, "y",
                       use == TO_SOFTMAX
                           ? nninfer_add_node(graph, "softmax", &x, 1, NULL)
                           : add_dense(graph, "next", NNINFER_STRATEGY_AUTO, x, 4, NULL));
}

START_TEST(a_value_is_half_only_on_its_way_to_a_product) {
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_build("test", add_shortcut, &(int){_i}, NULL, &model));
    nn_arena arena = {0};
    nn_steps steps;
    ASSERT_OK(nn_steps_make(&arena, &model->graph, NULL, 0, &steps));
    const nn_request request = {.steps = &steps,
                                .limits.target = {.precision = F16, .units = NNINFER_UNIT_MATRIX},
                                .rows = 64};
    const nn_value *side = nn_step_result(steps.steps, steps.steps->map_count);
    ck_assert_int_eq(nn_stored_half(&request, &side->base), _i == TO_PRODUCT || _i == SQUEEZED);
    nn_arena_free(&arena);
    nninfer_model_release(model);
}
END_TEST

static void keep_warning(nninfer_log_level level, const char *message, void *kept) {
    if (level == NNINFER_LOG_WARNING)
        *(char **)kept = test_format("%s", message);
}

START_TEST(a_unit_that_multiplies_wrong_is_not_used) {
    char *wrong = test_format("%s", plain_matrix_cl), *report = NULL, *warning = "";
    strstr(wrong, "s048c26ae")[1] = '4';
    const nn_overrides overrides = {.device.shape = NN_GPU_SHAPE,
                                    .device.matrix_units = {wrong, plain_warpgroup_cl}};
    nninfer_session *session = NULL;
    ASSERT_OK(open_built(
        add_chain, &(chain){WIDTHS(16, 4)}, false,
        (nninfer_options){.precision = TF32, .logger = keep_warning, .logger_user = &warning},
        &overrides, &session));
    ASSERT_CONTAINS(warning, "failed its probe in tf32: a product is");
    ASSERT_OK(nninfer_explain(session, 64, false, &report));
    const json_t *used = json_object_get(parse_report(report), "tensor_cores");
    ck_assert(json_is_false(used));
    assert_matches_reference(session, 64);
    nninfer_close(session);
}
END_TEST

static void add_scaled(nninfer_graph *graph, void *scale) {
    float range = *(const float *)scale;
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {9}});
    nninfer_begin_layer(graph, "fc", NNINFER_STRATEGY_AUTO);
    const nninfer_value *weight =
        nninfer_add_random(graph, &(nninfer_shape){2, {5, 9}}, 1, -range, range);
    nninfer_add_output(graph, "y",
                       nninfer_add_node(graph, "dense", NNINFER_INPUTS(x, weight),
                                        NNINFER_SETTINGS({.name = "units", .number = 5})));
}

START_TEST(a_weight_that_half_cannot_hold_is_an_error) {
    const nninfer_options half = {.precision = F16};
    nninfer_session *session = NULL;
    ASSERT_FAILS(open_built(add_scaled, &(float){1e5F}, false, half, NULL, &session),
                 NNINFER_ERROR_MODEL, "layer 'fc': its weight has the value");
    ASSERT_FAILS(open_built(add_scaled, &(float){1e-7F}, false, half, NULL, &session),
                 NNINFER_ERROR_MODEL, "too small for f16");
    ASSERT_OK(open_built(add_scaled, &(float){1e5F}, false, (nninfer_options){.precision = TF32},
                         NULL, &session));
    nninfer_close(session);
}
END_TEST

START_TEST(verify_reports_what_half_costs) {
    nninfer_session *session = NULL;
    char *text = NULL;
    bool passed = false;
    ASSERT_OK(open_built(add_scaled, &(float){6e4F}, false,
                         (nninfer_options){.precision = F16, .strategy = NNINFER_STRATEGY_FUSED},
                         NULL, &session));
    ASSERT_OK(nninfer_verify(session, NULL, 0, 3, &passed, &text));
    const char *precision = NULL;
    double error = 0;
    ck_assert_int_eq(json_unpack(parse_report(text), "{ss s[{s[{sf}]}]}", "precision", &precision,
                                 "strategies", "checks", "error", &error),
                     0);
    ck_assert_str_eq(precision, "f16");
    ck_assert_msg(passed && error > 2e-5 && error < 1e-3, "the error is %g", error);
    nninfer_close(session);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, halves_convert_exactly_and_round_to_even);
    ADD_LOOP_TEST(suite, every_portable_gemm_takes_half_weights_and_tensors, COUNT_OF(portable));
    ADD_TEST(suite, any_layer_takes_half_tensors);
    ADD_LOOP_TEST(suite, half_tensors_are_not_widened_for_a_copy_or_a_reduction, 6);
    ADD_LOOP_TEST(suite, tensor_cores_multiply_any_widths, COUNT_OF(on_tensor_cores));
    ADD_LOOP_TEST(suite, a_value_is_half_only_on_its_way_to_a_product, USES);
    ADD_TEST(suite, a_unit_that_multiplies_wrong_is_not_used);
    ADD_TEST(suite, a_weight_that_half_cannot_hold_is_an_error);
    ADD_TEST(suite, verify_reports_what_half_costs);
}
