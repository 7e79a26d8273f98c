/* A saved model loads again, and gives the same results. */
#include "nninfer/layer.h"
#include "tests/load/fixtures.h"

#include <locale.h>
#include <stdlib.h>

/* Releases the model, and returns the one that its file gives. */
static nninfer_model *round_trip(nninfer_model *model) {
    ASSERT_OK(nninfer_model_save(model, test_path("saved.yaml")));
    nninfer_model_release(model);
    ASSERT_OK(nninfer_model_load(test_path("saved.yaml"), NULL, &model));
    return model;
}

static void build_sample(nninfer_graph *graph, void *user) {
    const nninfer_layer_type *type = user;
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {12}});
    const nninfer_value *inputs[8] = {x};
    size_t count = 1;
    for (; !type->sample && nninfer_operands_of(type)[count].name; count++)
        inputs[count] = nninfer_add_random(graph, &x->shape, count, 0.5F, 2);
    nninfer_add_output(graph, "y",
                       type->sample ? type->sample(graph, x)
                                    : nninfer_add_node(graph, type->name, inputs, count, NULL));
}

static nninfer_output evaluate(nninfer_model *model) {
    const nninfer_port *port = nninfer_model_output(model, 0);
    size_t bytes = port->elements * nninfer_type_size(port->type);
    nninfer_input input = {NNINFER_FLOAT32, test_random(12, 1), 12 * sizeof(float)};
    nninfer_output output = {port->type, test_alloc(bytes, 1), bytes};
    nninfer_options options = {.size = sizeof options, .device = "reference"};
    nninfer_session *session = NULL;
    ASSERT_OK(nninfer_open_model(model, &options, &session));
    ASSERT_OK(nninfer_run_tensors(session, &input, 1, &output, 1, 1));
    nninfer_close(session);
    return output;
}

START_TEST(every_layer_type) {
    ck_assert_ptr_nonnull(nninfer_layer_type_at(0));
    const nninfer_layer_type *type = NULL;
    for (size_t i = 0; (type = nninfer_layer_type_at(i)); i++) {
        nninfer_model *model = NULL;
        ASSERT_OK(nninfer_model_build(type->name, build_sample, (void *)type, NULL, &model));
        nninfer_output before = evaluate(model);
        model = round_trip(model);
        nninfer_output after = evaluate(model);
        ck_assert_msg(before.bytes == after.bytes && !memcmp(before.data, after.data, after.bytes),
                      "%s changed", type->name);
        nninfer_model_release(model);
    }
}
END_TEST

/* Names that YAML would misread or that clash, a shared weight, and outputs that need copies. */
static void build_awkward(nninfer_graph *graph, void *user) {
    const nninfer_value *x =
        nninfer_add_input(graph, "null", NNINFER_FLOAT32, &(nninfer_shape){1, {2}});
    const nninfer_value *weight = nninfer_add_constant(
        graph, NNINFER_FLOAT32, &(nninfer_shape){2, {2, 2}}, (const float[]){1, 2, 3, 4});
    const char *const names[] = {"null", "1.5", "1.5", "a: [b], #c.npy"};
    const nninfer_value *y = x;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        nninfer_begin_layer(graph, names[i], NNINFER_STRATEGY_LAYERED);
        y = nninfer_add_node(graph, "dense", NNINFER_INPUTS(y, weight),
                             NNINFER_SETTINGS({.name = "units", .number = 2}));
        y = nninfer_add_node(graph, "relu", NNINFER_INPUTS(y), NULL);
    }
    nninfer_add_output(graph, "true", y);
    nninfer_add_output(graph, "<<", y);
    nninfer_add_output(graph, "input again", x);
    nninfer_add_output(graph, "__metadata__",
                       nninfer_add_constant(graph, NNINFER_INT32, &(nninfer_shape){1, {9}},
                                            (const int32_t[]){1, 2, 3, 4, 5, 6, 7, 8, -9}));
}

START_TEST(awkward_names_and_outputs) {
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_build("yes", build_awkward, NULL, NULL, &model));
    model = round_trip(model);
    assert_model_gives(model, VALUES(1, 0),
                       VALUES(199, 435, 199, 435, 1, 0, 1, 2, 3, 4, 5, 6, 7, 8, -9));
    ck_assert_str_eq(nninfer_model_input(model, 0)->name, "null");
    ck_assert_str_eq(nninfer_model_output(model, 1)->name, "<<");
    ck_assert(nninfer_model_output(model, 3)->constant);
    ASSERT_CONTAINS(test_read(test_path("saved.yaml"), NULL),
                    "activation: relu, strategy: layered");
    nninfer_model_release(model);
}
END_TEST

START_TEST(the_text_survives_under_a_decimal_comma) {
    const char *text =
        "version: 1\n"
        "name: caf\xC3\xA9\n"
        "inputs:\n"
        "  x: {shape: [1, 2], batch_axis: false, reshape: [2]}\n"
        "constants:\n"
        "  m.b: [0.1, 1234.5]\n"
        "layers:\n"
        "- {name: m, type: mul, from: [x, m.b], activation: {type: leaky_relu, alpha: 0.25}}\n"
        "outputs:\n"
        "  y: {from: m, shape: [2, 1], batch_axis: false}\n"
        "labels: [\"1.5\", \"no\"]\n";
    setenv("LOCPATH", "tests/session/locales", 1);
    ck_assert_ptr_nonnull(setlocale(LC_NUMERIC, "de_DE.UTF-8"));
    nninfer_model *model = round_trip(load_text(text));
    ck_assert_str_eq(test_format("%.1f", 1.5), "1,5");
    ck_assert_ptr_nonnull(setlocale(LC_NUMERIC, "C"));
    ck_assert_str_eq(test_read(test_path("saved.yaml"), NULL), text);
    assert_model_gives(model, VALUES(-1, 2), VALUES(-0.025, 2469));
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_bad_path_is_refused) {
    nninfer_model *model = load_text("input: 1\nlayers: [relu]");
    ASSERT_FAILS(nninfer_model_save(model, test_path("a.onnx")), NNINFER_ERROR_ARGUMENT, ".yaml");
    ASSERT_FAILS(nninfer_model_save(model, test_path("none/a.yaml")), NNINFER_ERROR_FILE,
                 "cannot write");
    nninfer_model_release(model);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, every_layer_type);
    ADD_TEST(suite, awkward_names_and_outputs);
    ADD_TEST(suite, the_text_survives_under_a_decimal_comma);
    ADD_TEST(suite, a_bad_path_is_refused);
}
