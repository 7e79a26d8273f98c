/* Rule sets, the order of rewrites, and turning them off. */
#include "core/ir/registry.h"
#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

#include <stdlib.h>

#define SWITCH "NNINFER_DISABLE_REWRITES"
#define RULES(...) \
    (&(nninfer_layer_type){.size = sizeof(nninfer_layer_type), .name = "rules", __VA_ARGS__})

static nninfer_status try_load(const char *text, const nninfer_layer_type *first,
                               const nninfer_layer_type *second, nninfer_model **model) {
    const nninfer_layer_type *types[] = {first, second, NULL};
    nninfer_model_options options = {.size = sizeof options, .layer_types = types};
    return nninfer_model_load(write_onnx(text), &options, model);
}

static const char *nodes_with(const char *text, const nninfer_layer_type *first,
                              const nninfer_layer_type *second) {
    nninfer_model *model = NULL;
    ASSERT_OK(try_load(text, first, second, &model));
    const char *nodes = nodes_of(model);
    nninfer_model_release(model);
    return nodes;
}

static const nninfer_value *map_square(nninfer_onnx_node *node) {
    return nninfer_add_node(node->graph, "mul", NNINFER_INPUTS(node->inputs[0], node->inputs[0]),
                            NULL);
}

START_TEST(a_rule_set_claims_an_operator_and_is_no_type) {
    const nninfer_layer_type *rules = RULES(.onnx = NNINFER_ONNX({"Square", map_square}));
    ck_assert_str_eq(nodes_with("in x f32[1,2]; y = Square x; out y", rules, NULL), "mul");
    nninfer_model *model = NULL;
    nninfer_model_options options = {.size = sizeof options,
                                     .layer_types = (const nninfer_layer_type *[]){rules, NULL}};
    ASSERT_FAILS(nninfer_model_load(test_write_text("a.yaml", "input: 1\nlayers: [rules]"),
                                    &options, &model),
                 NNINFER_ERROR_MODEL, "unknown layer type 'rules'");
    ASSERT_FAILS(
        try_load("in x f32[1,2]; out x", RULES(.onnx = NNINFER_ONNX({"Square"})), NULL, &model),
        NNINFER_ERROR_ARGUMENT, "needs `map`");
    ck_assert_ptr_null(nninfer_builtin_type("logic"));
}
END_TEST

#define SWAP(from, to) \
    static const nninfer_value *from##_to_##to(nninfer_graph *graph, const nninfer_node *node) { \
        return node->type == nninfer_builtin_type(#from) \
                   ? nninfer_add_node(graph, #to, node->inputs, 1, NULL) \
                   : NULL; \
    }
SWAP(neg, sin)
SWAP(neg, cos)
SWAP(sin, neg)

static const char NEG[] = "in x f32[1,2]; y = Neg x; out y";

START_TEST(phases_and_names_decide_and_the_order_of_registering_does_not) {
    const nninfer_layer_type *a = RULES(.rewrites = NNINFER_REWRITES({"a", neg_to_sin}));
    const nninfer_layer_type *b = RULES(.rewrites = NNINFER_REWRITES({"b", neg_to_cos}));
    const nninfer_layer_type *early =
        RULES(.rewrites = NNINFER_REWRITES({"z", neg_to_cos, NNINFER_PHASE_SIMPLIFY}));
    ck_assert_str_eq(nodes_with(NEG, _i ? a : b, _i ? b : a), "sin");
    ck_assert_str_eq(nodes_with(NEG, _i ? a : early, _i ? early : a), "cos");
}
END_TEST

static const char CHAIN[] = "in x f32[1,2]; w f32[2,2]; b f32[2]; m = MatMul x,w; a = Add m,b;"
                            "s = Sigmoid a; y = Mul a,s; out y";

START_TEST(the_environment_turns_rewrites_off) {
    nninfer_layer_type old = {
        .size = sizeof old, .name = "old", .view = true, .rewrite = neg_to_sin};
    nninfer_model *model = NULL;
    ck_assert_str_eq(nodes_with(CHAIN, NULL, NULL), "dense silu");
    setenv(SWITCH, "fold_dense", 1);
    ck_assert_str_eq(nodes_with(CHAIN, NULL, NULL), "dense add silu");
    ck_assert_str_eq(nodes_with(NEG, &old, NULL), "sin");
    setenv(SWITCH, "old,find_silu", 1);
    ck_assert_str_eq(nodes_with(CHAIN, &old, NULL), "dense sigmoid mul");
    ck_assert_str_eq(nodes_with(NEG, &old, NULL), "neg");
    setenv(SWITCH, "all", 1);
    ck_assert_str_eq(nodes_with(CHAIN, NULL, NULL), "dense add sigmoid mul");
    ck_assert_str_eq(
        nodes_with("in x f32[1,2,2,2]; w f32[2,2,1,1]; y = Conv x,w; out y", NULL, NULL),
        "transpose conv2d transpose");
    setenv(SWITCH, "fold", 1);
    ASSERT_FAILS(try_load(NEG, NULL, NULL, &model), NNINFER_ERROR_ARGUMENT, "fold_dense");
    setenv(SWITCH, "channels_last", 1);
    ASSERT_FAILS(try_load(NEG, NULL, NULL, &model), NNINFER_ERROR_ARGUMENT, "cannot turn off");
    unsetenv(SWITCH);
}
END_TEST

static void keep_warning(nninfer_log_level level, const char *message, void *user) {
    if (level == NNINFER_LOG_WARNING)
        *(const char **)user = test_format("%s", message);
}

START_TEST(rewrites_that_undo_each_other_are_named) {
    const nninfer_layer_type *rules =
        RULES(.rewrites =
                  NNINFER_REWRITES({"there", neg_to_sin}, {"back", _i ? sin_to_neg : neg_to_cos}));
    nninfer_model *model = NULL;
    nninfer_session *session = NULL;
    const char *warning = "";
    nninfer_options options = {.size = sizeof options,
                               .device = "reference",
                               .logger = keep_warning,
                               .logger_user = &warning};
    ASSERT_OK(try_load(NEG, rules, NULL, &model));
    ASSERT_OK(nninfer_open_model(model, &options, &session));
    ck_assert_int_eq(strstr(warning, "the rewrite 'back'") != NULL, _i);
    nninfer_close(session);
    nninfer_model_release(model);
}
END_TEST

START_TEST(the_guide_lists_every_rewrite) {
    const char *page = test_read("docs/writing-a-layer.md", NULL);
    for (size_t i = 0; nn_descriptor_at(i); i++)
        for (const nninfer_rewrite *row = nn_descriptor_at(i)->rewrites; row && row->name; row++)
            ASSERT_CONTAINS(page, test_format("`%s`", row->name));
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, a_rule_set_claims_an_operator_and_is_no_type);
    ADD_LOOP_TEST(suite, phases_and_names_decide_and_the_order_of_registering_does_not, 2);
    ADD_TEST(suite, the_environment_turns_rewrites_off);
    ADD_LOOP_TEST(suite, rewrites_that_undo_each_other_are_named, 2);
    ADD_TEST(suite, the_guide_lists_every_rewrite);
}
