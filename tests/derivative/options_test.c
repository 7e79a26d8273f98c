/* The ports that `jacobian` and `vjp` add, what they refuse, and what they combine with. */
#include "layers/common/nodes.h"
#include "tests/derivative/differences.h"
#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

#define OPTIONS(...) (&(nninfer_model_options){.size = sizeof(nninfer_model_options), __VA_ARGS__})
#define OUTPUTS(...) \
    .outputs = (const char *[]){__VA_ARGS__}, \
    .output_count = COUNT_OF(((const char *[]){__VA_ARGS__}))

static const char TWO_OUTPUTS[] =
    "in x f32[n,2]; in u f32[n,2]; in k i64[n]; y = Mul x,u; z = Mul y,x; out y z";

static const char *ports_of(const nninfer_model *model) {
    const char *text = "";
    const nninfer_port *port = NULL;
    for (size_t i = 0; (port = nninfer_model_input(model, i)); i++)
        text = test_format("%s%s%s ", text, port->name, nninfer_shape_text(&port->shape).text);
    text = test_format("%s->", text);
    for (size_t i = 0; (port = nninfer_model_output(model, i)); i++)
        text = test_format("%s %s%s", text, port->name, nninfer_shape_text(&port->shape).text);
    return text;
}

START_TEST(the_outputs_choose_what_is_differentiated) {
    nninfer_model *model = load_onnx(TWO_OUTPUTS, OPTIONS(OUTPUTS("z"), .jacobian = "x"));
    ck_assert_str_eq(ports_of(model), "x[2] u[2] k[] -> z[2] jacobian[2, 2]");
    assert_results(model, "reference", 2, "1 2 3 4 | 5 6 1 1 | 0 0",
                   "5 24 9 16 | 10 0 0 24 6 0 0 8");
    nninfer_model_release(model);
    model = load_onnx(TWO_OUTPUTS, OPTIONS(OUTPUTS("vjp", "y"), .jacobian = "x", .vjp = "u"));
    ck_assert_str_eq(ports_of(model), "x[2] u[2] k[] cotangent[2] -> vjp[2] y[2] jacobian[2, 2]");
    assert_results(model, "reference", 1, "1 2 | 5 6 | 0 | 10 100", "10 200 | 5 12 | 5 0 0 6");
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_linear_model_has_a_jacobian_for_each_row) {
    nninfer_model *model =
        load_onnx("in x f32[n,2]; a f32[2,3]; y = MatMul x,a; out y", OPTIONS(.jacobian = "x"));
    ASSERT_OK(nninfer_model_save(model, test_path("linear.yaml")));
    nninfer_model *saved = NULL;
    ASSERT_OK(nninfer_model_load(test_path("linear.yaml"), NULL, &saved));
    for (int i = 0; i < 2; i++) {
        const nninfer_port *port = nninfer_model_output(i ? saved : model, 1);
        ck_assert(port->batch_axis && !port->constant);
        assert_results(i ? saved : model, "reference", 2, "1 0 0 1",
                       "1 2 3 4 5 6 | 1 4 2 5 3 6 1 4 2 5 3 6");
    }
    nninfer_model_release(saved);
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_state_is_held_fixed) {
    nninfer_model *model =
        load_onnx("in h f32[1]; in x f32[1]; next = Add h,x; y = Mul next,x; out y next",
                  OPTIONS(.states = &(nninfer_state_pair){"h", "next"}, .state_count = 1,
                          .jacobian = "h", .vjp = "x"));
    nninfer_session *session = open_session(model, "reference", NNINFER_STRATEGY_AUTO, NULL);
    float x = 3, cotangent = 2, got[3];
    const nninfer_input inputs[] = {{NNINFER_FLOAT32, &x, 4}, {NNINFER_FLOAT32, &cotangent, 4}};
    const nninfer_output outputs[] = {
        {NNINFER_FLOAT32, got, 4}, {NNINFER_FLOAT32, got + 1, 4}, {NNINFER_FLOAT32, got + 2, 4}};
    for (int step = 0; step < 2; step++)
        ASSERT_OK(nninfer_run_tensors(session, inputs, 2, outputs, 3, 1));
    ck_assert(got[0] == 18 && got[1] == 3 && got[2] == 18);
    nninfer_model_release(model);
}
END_TEST

START_TEST(open_sizes_follow_each_call) {
    nninfer_model *model =
        load_onnx("in x f32[n,length]; s = Mul x,x; m = ReduceMean s axes=[1]; y = Add x,m; out y",
                  OPTIONS(.jacobian = "x"));
    ck_assert_str_eq(ports_of(model), "x[-1] -> y[-1] jacobian[-1, -1]");
    nninfer_session *session = open_session(model, "reference", NNINFER_STRATEGY_AUTO, NULL);
    for (size_t length = 1; length <= 7; length++) {
        const float *x = test_random(length, length);
        float y[7], got[49], expected[49];
        for (size_t i = 0; i < length * length; i++)
            expected[i] = (float)(i / length == i % length) + 2 * x[i % length] / (float)length;
        ASSERT_OK(nninfer_reshape(session, &(nninfer_shape){1, {(int64_t)length}}, 1));
        const nninfer_output outputs[] = {{NNINFER_FLOAT32, y, 4 * length},
                                          {NNINFER_FLOAT32, got, 4 * length * length}};
        ASSERT_OK(nninfer_run_tensors(session, &(nninfer_input){NNINFER_FLOAT32, x, 4 * length}, 1,
                                      outputs, 2, 1));
        ck_assert(test_relative_error(got, expected, length * length) < 1e-6);
    }
    nninfer_model_release(model);
}
END_TEST

static const struct {
    const char *model, *jacobian, *vjp, *message;
} REFUSED[] = {
    {TWO_OUTPUTS, "x", NULL, "keep only one of: y, z"},
    {"in x f32[2]; y = Relu x; out y", "xx", NULL, "no input 'xx' to differentiate by"},
    {"in k i64[2]; y = Cast k to=1; out y", "k", NULL, "the input 'k' is int64"},
    {"in x f32[2]; y = ArgMax x; out y", NULL, "x", "the output 'y' is int64"},
    {"in x f32[2]; jacobian = Relu x; out jacobian", "x", NULL, "two outputs are named"},
    {"in x f32[2,1,1,1,1,2]; y = Relu x; out y", "x", NULL, "more than 8 axes"},
    {"in x f32[2,1,1,1,1,1,1,2]; y = ReduceMax x keepdims=0; out y", "x", NULL, "at most 7 axes"},
    {"in x f32[n,length]; y = Relu x; out y", NULL, "x", "open sizes fixed"},
    {"in x f32[4]; i = NonZero x; y = Cast i to=1; out y", "x", NULL, "depend on the data"},
    {"in x f32[1,1,4]; y = MaxPool x kernel_shape=[2]; out y", "x", NULL, "the layer 'at_y' ("},
    {"opset 26; in x f32[4]; a i64[] 0; y = CumProd x,a; out y", "x", NULL,
     "the layer 'at_y' (cumsum): only a running sum"},
};

START_TEST(what_cannot_be_differentiated_is_named) {
    nninfer_model *model = NULL;
    ASSERT_FAILS(nninfer_model_load(
                     write_onnx(REFUSED[_i].model),
                     OPTIONS(.jacobian = REFUSED[_i].jacobian, .vjp = REFUSED[_i].vjp), &model),
                 NNINFER_ERROR_MODEL, REFUSED[_i].message);
}
END_TEST

START_TEST(a_layer_off_the_path_needs_no_rule) {
    nninfer_model *model =
        load_onnx("in x f32[1]; in u f32[1,1,2]; p = MaxPool u kernel_shape=[2]; "
                  "y = Mul p,x; out y",
                  OPTIONS(.jacobian = "x"));
    assert_results(model, "reference", 1, "2 | 3 5", "10 | 5");
    nninfer_model_release(model);
}
END_TEST

/* The result reads only the state, which gets x from a later node. */
static bool delay(nninfer_graph *graph, const nninfer_value **values, void *x) {
    values[2] = add_unary(graph, "neg", values[1]);
    values[1] = add_binary(graph, "add", values[1], x);
    return true;
}

static void build_loop(nninfer_graph *graph, void *user) {
    const nninfer_value *x = nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){0});
    const nninfer_value *values[3] = {
        nninfer_add_constant(graph, NNINFER_BOOL, &(nninfer_shape){0}, &(bool){true}),
        nninfer_add_scalar(graph, 0)};
    ck_assert(nninfer_add_loop(graph, (nninfer_size){3}, values, 1, 1, delay, (void *)x));
    nninfer_add_output(graph, "y", values[2]);
}

START_TEST(a_loop_is_refused_and_not_taken_for_a_constant) {
    nninfer_model *model = NULL;
    ASSERT_FAILS(nninfer_model_build("loop", build_loop, NULL, OPTIONS(.jacobian = "x"), &model),
                 NNINFER_ERROR_MODEL, "(a loop) has no derivative rule");
}
END_TEST

static const char *write_layers(const char *layers) {
    return test_write_text("layers.yaml", test_format("inputs: {x: 5}\nlayers: [%s]", layers));
}

START_TEST(a_plugin_gives_its_rules) {
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(write_layers("{type: snake, frequency: 2}"), &BOTH_BY_X, &model));
    ck_assert(assert_derivatives(model, "snake", -2, 2));
    nninfer_model_release(model);

    /* Reverse mode would be cheaper, but maxout has only the other. */
    const char *path = write_layers("{name: pairs, type: maxout}");
    ASSERT_FAILS(nninfer_model_load(path, &BOTH_BY_X, &model), NNINFER_ERROR_MODEL,
                 "the layer 'pairs' (maxout) has no reverse derivative rule");
    ASSERT_OK(nninfer_model_load(
        path, OPTIONS(.layer_types = BOTH_BY_X.layer_types, .jacobian = "x"), &model));
    assert_results(model, "reference", 1, "2 1 3 4 5", "2 4 5 | 1 0 0 0 0 0 0 0 1 0 0 0 0 0 1");
    nninfer_model_release(model);
}
END_TEST

static double twice(const nninfer_node *node, const double *x) { return 2 * x[0]; }

static const nninfer_value *misshapen(nninfer_graph *graph, const nninfer_node *node,
                                      size_t input) {
    return nninfer_add_random(graph, &(nninfer_shape){1, {3}}, 1, 0, 1);
}

START_TEST(a_plugin_inherits_no_rule_and_its_own_is_checked) {
    nninfer_layer_type type = {.size = sizeof type, "relu", .map = {"2 * x", .evaluate = twice}};
    const nninfer_model_options *options =
        OPTIONS(.layer_types = (const nninfer_layer_type *[]){&type, NULL}, .jacobian = "x");
    nninfer_model *model = NULL;
    const char *path = write_layers("relu");
    ASSERT_FAILS(nninfer_model_load(path, options, &model), NNINFER_ERROR_MODEL,
                 "(relu) has no derivative rule");
    type.derivatives = NNINFER_DERIVATIVES({"relu", misshapen});
    ASSERT_FAILS(nninfer_model_load(path, options, &model), NNINFER_ERROR_MODEL,
                 "its slope is float32 [3], not float32 [5]");
    type.derivatives = NNINFER_DERIVATIVES({"relu"});
    ASSERT_FAILS(nninfer_model_load(path, options, &model), NNINFER_ERROR_ARGUMENT,
                 "each derivative needs");
}
END_TEST

static void build_field(nninfer_graph *graph, void *user) {
    const int64_t *widths = user;
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {*widths}});
    for (size_t i = 1; widths[i]; i++)
        x = add_dense(graph, test_format("fc%zu", i), NNINFER_STRATEGY_AUTO, x, widths[i],
                      !widths[i + 1] ? NULL
                      : i % 2        ? "relu"
                                     : "softplus");
    nninfer_add_output(graph, "y", x);
}

static nninfer_model *field_of(const int64_t *widths) {
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_build("field", build_field, (void *)widths, OPTIONS(.jacobian = "x"),
                                  &model));
    return model;
}

/* Four GEMMs give the value and three the gradient. All else folds into their stores, but for
 * the last mask, which is widened only when the value is done. */
START_TEST(a_field_and_its_gradient_are_one_kernel_on_a_gpu) {
    const nninfer_device_info gpu = {.kind = NNINFER_DEVICE_GPU,
                                     .compute_units = 132,
                                     .clock_mhz = 1900,
                                     .vector_width = 1,
                                     .max_group_size = 1024,
                                     .local_bytes = 48 << 10,
                                     .global_bytes = 1ULL << 36,
                                     .max_buffer_bytes = 1ULL << 34,
                                     .cache_bytes = 4 << 20};
    nninfer_model *model = field_of(WIDTHS(3, 64, 64, 64, 1));
    nn_arena arena = {0};
    nn_steps steps;
    nn_plan plan;
    ASSERT_OK(nn_steps_make(&arena, &model->graph, NULL, 0, &steps));
    nn_request request = {.steps = &steps, .limits = nn_limits_of(&gpu, true), .rows = 1 << 20};
    ASSERT_OK(nn_plan_make(&arena, &request, &plan));
    ck_assert_uint_eq(steps.count, 8);
    ck_assert_ptr_null(steps.steps[4].head);
    ASSERT_CONTAINS(nodes_of(model), "less where");
    ck_assert_uint_eq(plan.region_count, 1);
    nn_arena_free(&arena);
    nninfer_model_release(model);
}
END_TEST

/* Forward mode as a CPU's kernel, and reverse mode as a GPU's. */
START_TEST(kernels_match_the_reference_in_each_mode) {
    nninfer_model *model = field_of(_i ? WIDTHS(5, 20, 17, 1) : WIDTHS(3, 20, 17, 5));
    const nn_overrides overrides = {.guard = true,
                                    .device.shape = _i ? NN_GPU_SHAPE : NN_CPU_SHAPE};
    assert_matches_reference(open_session(model, "cpu", NNINFER_STRATEGY_FUSED, &overrides), 9);
    nninfer_model_release(model);
}
END_TEST

/* By a GEMM and by the mask's own step, with a last tile that is not full. */
START_TEST(transposed_results_are_stored_by_columns) {
    const nn_overrides overrides = {
        .guard = true, .device = {.shape = NN_GPU_SHAPE, .compute_units = 1, .max_items = 32}};
    nninfer_session *session =
        open_session(field_of(WIDTHS(3, 32, 32, 32, 1)), "cpu", NNINFER_STRATEGY_FUSED, &overrides);
    assert_matches_reference(session, 509);
    const char *source = executable_for(session, 509)->kernels->source;
    const char *first = strstr(source, "#define OUT_COLUMN"), *mask = strstr(source, "\"step 4\"");
    ck_assert(first && first < mask);
    const char *own = strstr(mask, "#define OUT_COLUMN");
    ck_assert(own && own < strstr(source, "\"step 5\""));
}
END_TEST

START_TEST(a_bundle_remembers_the_derivatives) {
    const char *path = write_onnx("in x f32[n,2]; y = Mul x,x; out y");
    nninfer_model *model = NULL, *bundled = NULL;
    ASSERT_OK(
        nninfer_model_load(path, OPTIONS(.keep_files = true, .jacobian = "x", .vjp = "x"), &model));
    nninfer_session *session = open_session(model, "cpu", NNINFER_STRATEGY_AUTO, NULL);
    ASSERT_OK(nninfer_prepare(session, 1));
    ASSERT_OK(nninfer_save_bundle(session, test_path("square.nnb")));
    ASSERT_OK(nninfer_model_load(test_path("square.nnb"), NULL, &bundled));
    assert_results(bundled, "reference", 1, "1 2 | 1 10", "1 4 | 2 0 0 4 | 2 40");
    nninfer_model_release(model);
    nninfer_model_release(bundled);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, the_outputs_choose_what_is_differentiated);
    ADD_TEST(suite, a_linear_model_has_a_jacobian_for_each_row);
    ADD_TEST(suite, a_state_is_held_fixed);
    ADD_TEST(suite, open_sizes_follow_each_call);
    ADD_LOOP_TEST(suite, what_cannot_be_differentiated_is_named, COUNT_OF(REFUSED));
    ADD_TEST(suite, a_layer_off_the_path_needs_no_rule);
    ADD_TEST(suite, a_loop_is_refused_and_not_taken_for_a_constant);
    ADD_TEST(suite, a_plugin_gives_its_rules);
    ADD_TEST(suite, a_plugin_inherits_no_rule_and_its_own_is_checked);
    ADD_TEST(suite, a_field_and_its_gradient_are_one_kernel_on_a_gpu);
    ADD_LOOP_TEST(suite, kernels_match_the_reference_in_each_mode, 2);
    ADD_TEST(suite, transposed_results_are_stored_by_columns);
    ADD_TEST(suite, a_bundle_remembers_the_derivatives);
}
