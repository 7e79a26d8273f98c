/* A plugin may take a built-in's name. Models then mean the plugin, and built-in code its own. */
#include "core/model/model.h"
#include "tests/onnx/writer.h"

static double plus_ten(const nninfer_node *node, const double *x) { return x[0] + 10; }
static double difference(const nninfer_node *node, const double *x) { return x[0] - x[1]; }

static const nninfer_value *shifted_tanh(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_value *y = nninfer_add_node(graph, "builtin.tanh", node->inputs, 1, NULL);
    return nninfer_add_node(graph, "relu", &y, 1, NULL);
}

static const nninfer_layer_type *const PLUGINS[] = {
    &(const nninfer_layer_type){.size = sizeof(nninfer_layer_type),
                                .name = "relu",
                                .map = {"x + 10.0f", .evaluate = plus_ten},
                                .onnx = NNINFER_ONNX({"Softsign"})},
    &(const nninfer_layer_type){.size = sizeof(nninfer_layer_type),
                                .name = "mul",
                                .operands = (const nninfer_operand[]){{"a"}, {"b"}, {0}},
                                .map = {"a - b", .evaluate = difference}},
    &(const nninfer_layer_type){
        .size = sizeof(nninfer_layer_type), .name = "tanh", .compose = shifted_tanh},
    NULL};
static const nninfer_model_options OPTIONS = {.size = sizeof OPTIONS, .layer_types = PLUGINS};

#define YAML(layers) "input: 2\nlayers: [" layers "]"
#define DOUBLED "{type: dense, units: 2, weight: [[2, 0], [0, 2]], bias: false}"

static const struct {
    const char *model, *expected;
} CASES[] = {
    {YAML("relu"), "9 13"},
    {YAML("builtin.relu"), "0 3"},
    {YAML("tanh"), "9.23840584 10.99505475"},
    /* No rewrite takes the plugin for the built-in, and what it adds is the built-in. */
    {YAML(DOUBLED ", {type: mul, b: 3}"), "-5 3"},
    {YAML("{type: max, b: 0}, relu"), "10 13"},
    {YAML("{type: pow, b: 2}"), "1 9"},
    {YAML("{type: batch_norm, weight: [2, 2], bias: [0, 0], running_mean: [0, 0],"
          " running_var: [1, 1], epsilon: 0}"),
     "-2 6"},
    {"input: [2, 1, 1]\nlayers: [{type: max_pool2d, kernel_size: 1}, relu,"
     " {type: max_pool2d, kernel_size: 1}]",
     "9 13"},
    /* An ONNX operator belongs to the type that claims it. */
    {"in x f32[1,2]; a = Relu x; b = Mul a,a; y = Softsign b; out y", "10 19"},
};

static nninfer_model *load(const char *path) {
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(path, &OPTIONS, &model));
    return model;
}

START_TEST(each_name_means_what_its_author_meant_and_is_saved_so) {
    const char *text = CASES[_i].model, *saved = test_path(test_format("saved%d.yaml", _i));
    nninfer_model *model =
        load(strncmp(text, "in ", 3) ? test_write_text("m.yaml", text) : write_onnx(text));
    assert_results(model, _i == 4 ? NULL : "reference", 1, "-1 3", CASES[_i].expected);
    ASSERT_OK(nninfer_model_save(model, saved));
    nninfer_model_release(model);
    model = load(saved);
    assert_results(model, "reference", 1, "-1 3", CASES[_i].expected);
    nninfer_model_release(model);
}
END_TEST

START_TEST(two_plugins_cannot_share_a_name) {
    const nninfer_layer_type twin = *PLUGINS[0];
    nninfer_model_options options = {
        .size = sizeof options,
        .layer_types = (const nninfer_layer_type *const[]){PLUGINS[0], &twin, NULL}};
    nninfer_model *model = NULL;
    ASSERT_FAILS(nninfer_model_load(test_write_text("m.yaml", YAML("relu")), &options, &model),
                 NNINFER_ERROR_ARGUMENT, "'relu': the name is taken");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, each_name_means_what_its_author_meant_and_is_saved_so, COUNT_OF(CASES));
    ADD_TEST(suite, two_plugins_cannot_share_a_name);
}
