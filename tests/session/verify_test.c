/* nninfer_verify must pass a right plugin, and find the layer of a wrong one. */
#include "tests/session/fixtures.h"

static double scale(const nninfer_node *node, const double *x) { return 0.75 * x[0]; }

static const char *const EXPRESSIONS[] = {"0.75f * x", "0.76f * x", "x * NAN"};

static nninfer_session *open_scaled(const char *expression, nninfer_strategy strategy) {
    nninfer_layer_type *type = test_alloc(1, sizeof *type);
    *type = (nninfer_layer_type){.size = sizeof *type,
                                 .name = "scaled",
                                 .help = "Three quarters",
                                 .map = {.expression = expression, .evaluate = scale}};
    nninfer_model *model = build_mlp(&(mlp_spec){WIDTHS(5, 9, 3), "scaled", .plugin = type});
    return open_session(model, "cpu", strategy, NULL);
}

static json_t *verify(nninfer_session *session, const nninfer_input *input, size_t rows,
                      bool expected) {
    bool passed = !expected;
    char *text = NULL;
    ASSERT_OK(nninfer_verify(session, input, input != NULL, rows, &passed, &text));
    json_t *report = parse_report(text);
    ck_assert(passed == expected && json_is_true(json_object_get(report, "passed")) == expected);
    return json_object_get(report, "strategies");
}

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

START_TEST(a_right_plugin_passes_under_each_strategy) {
    json_t *strategies = verify(open_scaled(EXPRESSIONS[0], NNINFER_STRATEGY_AUTO), NULL, 0, true);
    static const char *const names[] = {"auto", "fused", "layered"};
    ck_assert_uint_eq(json_array_size(strategies), COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        json_t *strategy = json_array_get(strategies, i);
        ck_assert_str_eq(text_of(strategy, "strategy"), names[i]);
        ck_assert_uint_eq(json_array_size(json_object_get(strategy, "checks")), 2);
    }
}
END_TEST

START_TEST(a_wrong_plugin_fails_at_its_layer) {
    json_t *strategies =
        verify(open_scaled(EXPRESSIONS[1 + _i], NNINFER_STRATEGY_FUSED), NULL, 0, false);
    ck_assert_uint_eq(json_array_size(strategies), 1);
    json_t *first = json_array_get(json_object_get(json_array_get(strategies, 0), "checks"), 0);
    ck_assert_str_eq(text_of(first, "name"), "fc1");
    ck_assert(json_is_false(json_object_get(first, "passed")));
}
END_TEST

START_TEST(the_callers_rows_are_the_ones_checked) {
    nninfer_session *session =
        open_scaled("0.75f * fmin(x, (floatv)100.0f)", NNINFER_STRATEGY_FUSED);
    float rows[2][5] = {{1, 1, 1, 1, 1}, {-1, -1, -1, -1, -1}};
    nninfer_input input = {NNINFER_FLOAT32, rows, sizeof rows};
    verify(session, &input, 2, true);
    rows[0][0] = 1e5F;
    rows[1][0] = -1e5F;
    verify(session, &input, 2, false);
}
END_TEST

static const nninfer_layer_type rewritten_type;

static const nninfer_value *negate(nninfer_graph *graph, const nninfer_node *node) {
    return node->type == &rewritten_type ? nninfer_add_node(graph, "neg", node->inputs, 1, NULL)
                                         : NULL;
}

static const nninfer_layer_type rewritten_type = {.size = sizeof rewritten_type,
                                                  .name = "scaled",
                                                  .map = {"0.75f * x", .evaluate = scale},
                                                  .rewrite = negate};

/* Later rewrites take the image's channels last, across the wrong one. */
static const char *const REWRITTEN[] = {
    "input: 3\nlayers: [{name: a, type: tanh}, {name: b, type: scaled}, {name: c, type: exp}]",
    "input: [length, 3]\nlayers: [{name: a, type: tanh}, {name: b, type: scaled}, {type: exp}]",
    "input: [2, 5, 5]\nlayers: [{name: a, type: max_pool2d, kernel_size: 2, stride: 1},\n"
    "  {name: b, type: scaled}, {name: c, type: max_pool2d, kernel_size: 2}]"};

START_TEST(a_wrong_rewrite_fails_at_its_node) {
    nninfer_model_options options = {.size = sizeof options,
                                     .layer_types =
                                         (const nninfer_layer_type *const[]){&rewritten_type, NULL},
                                     .half_tensors = _i == 3};
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(test_write_text("m.yaml", REWRITTEN[_i % 3]), &options, &model));
    nninfer_session *session = open_session(model, "cpu", NNINFER_STRATEGY_FUSED, NULL);
    nninfer_model_release(model);
    if (_i == 1)
        ASSERT_OK(nninfer_reshape(session, &(nninfer_shape){2, {5, 3}}, 1));
    bool passed = true;
    char *text = NULL;
    ASSERT_OK(nninfer_verify(session, NULL, 0, 0, &passed, &text));
    ck_assert(!passed);
    const json_t *blame = json_object_get(parse_report(text), "wrong_rewrite");
    ck_assert_str_eq(text_of(blame, "name"), "b");
    ck_assert_str_eq(text_of(blame, "type"), "scaled");
}
END_TEST

START_TEST(a_kernel_that_does_not_compile_gives_the_compilers_words) {
    nninfer_session *session = open_scaled("x + misspelt", NNINFER_STRATEGY_FUSED);
    ASSERT_FAILS(nninfer_prepare(session, 1), NNINFER_ERROR_DEVICE, "misspelt");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, a_right_plugin_passes_under_each_strategy);
    ADD_LOOP_TEST(suite, a_wrong_plugin_fails_at_its_layer, 2);
    ADD_LOOP_TEST(suite, a_wrong_rewrite_fails_at_its_node, 4);
    ADD_TEST(suite, the_callers_rows_are_the_ones_checked);
    ADD_TEST(suite, a_kernel_that_does_not_compile_gives_the_compilers_words);
}
