/* What nninfer_model_emit writes and refuses, with no device. tests/conformance runs the result. */
#include "tests/support/support.h"

#include "nninfer/layer.h"

#include <unistd.h>

static const char DENSE[] = "name: precious\n"
                            "inputs: {precious_input: 2}\n"
                            "layers: [{name: precious_layer, type: dense, units: 1, weight: "
                            "[[1, 2]], activation: softmax}]\n";

static nninfer_status emit_with(const char *yaml, const char *name,
                                const nninfer_emit_options *options) {
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(test_write_text("model.yaml", yaml), NULL, &model));
    nninfer_status status = nninfer_model_emit(model, test_path(name), options);
    nninfer_model_release(model);
    return status;
}

static nninfer_status emit(const char *yaml, const char *name) {
    return emit_with(yaml, name, NULL);
}

START_TEST(the_source_keeps_to_its_prefix) {
    ASSERT_OK(emit(DENSE, "f.cl"));
    const char *source = test_read(test_path("f.cl"), NULL);
    ASSERT_CONTAINS(source,
                    "void f(global const void *weights, const float *input, float *output)");
    const char *const absent[] = {"precious", "barrier", " local ", "#line", "kernel "};
    for (size_t i = 0; i < COUNT_OF(absent); i++)
        ck_assert_msg(!strstr(source, absent[i]), "it has '%s'", absent[i]);
    const char *const directives[] = {"#define ", "#undef "};
    for (size_t i = 0; i < COUNT_OF(directives); i++) {
        ASSERT_CONTAINS(source, directives[i]);
        for (const char *at = source; (at = strstr(at, directives[i])); at++)
            ck_assert_msg(!strncmp(at + strlen(directives[i]), "f__", 3), "%.40s", at);
    }
}
END_TEST

START_TEST(relaxed_mathematics_is_refused_where_it_would_be_wrong) {
    ASSERT_OK(emit(test_format("input: 2\nlayers: [%s]", _i ? "softplus" : "relu"), "g.cl"));
    ck_assert_int_eq(strstr(test_read(test_path("g.cl"), NULL), "#error") != NULL, _i);
}
END_TEST

START_TEST(a_model_without_weights_still_has_a_file_for_a_buffer) {
    size_t bytes = 0;
    ASSERT_OK(emit("input: 2\nlayers: [relu]", "bare.cl"));
    test_read(test_path("bare.weights"), &bytes);
    ck_assert_uint_eq(bytes, 128);
}
END_TEST

static void build_lookup(nninfer_graph *graph, void *user) {
    const nninfer_value *index = nninfer_add_input(graph, "i", NNINFER_INT32, &(nninfer_shape){0});
    const nninfer_value *table =
        nninfer_add_random(graph, &(nninfer_shape){2, {1 << 16, 8}}, 1, 0, 1);
    nninfer_add_output(graph, "y",
                       nninfer_add_node(graph, "gather", NNINFER_INPUTS(table, index), NULL));
}

START_TEST(a_large_table_is_among_the_weights) {
    nninfer_model *model = NULL;
    size_t bytes = 0;
    ASSERT_OK(nninfer_model_build("lookup", build_lookup, NULL, NULL, &model));
    ASSERT_OK(nninfer_model_emit(model, test_path("lookup.cl"), NULL));
    test_read(test_path("lookup.weights"), &bytes);
    ck_assert_uint_eq(bytes, 2 << 20);
    nninfer_model_release(model);
}
END_TEST

static const struct {
    const char *yaml, *name;
    nninfer_status status;
    const char *reason;
} REFUSALS[] = {
    {DENSE, "my-model.cl", NNINFER_ERROR_ARGUMENT, "cannot be named 'my-model': it must start"},
    {DENSE, "3d.cl", NNINFER_ERROR_ARGUMENT, "start with a letter"},
    {DENSE, ".cl", NNINFER_ERROR_ARGUMENT, "start with a letter"},
    {DENSE, "float4.cl", NNINFER_ERROR_ARGUMENT, "has that word"},
    {DENSE, "distance.cl", NNINFER_ERROR_ARGUMENT, "has that word"},
    {DENSE, "local.cl", NNINFER_ERROR_ARGUMENT, "has that word"},
    {DENSE, "model.c", NNINFER_ERROR_ARGUMENT, "as a .cl file"},
    {DENSE, "nowhere/model.cl", NNINFER_ERROR_FILE, "cannot write"},
    {"input: 2049\nlayers: [softmax]", "no.cl", NNINFER_ERROR_PLAN,
     "too large for one work-item: a row needs 16416 bytes"},
    {"input: [length, 2]\nlayers: [relu]", "no.cl", NNINFER_ERROR_PLAN, "open sizes"},
};

START_TEST(a_refusal_gives_its_reason_and_writes_nothing) {
    ASSERT_FAILS(emit(REFUSALS[_i].yaml, REFUSALS[_i].name), REFUSALS[_i].status,
                 REFUSALS[_i].reason);
    ck_assert_int_ne(access(test_path(REFUSALS[_i].name), F_OK), 0);
    ck_assert_int_ne(access(test_path("no.weights"), F_OK), 0);
}
END_TEST

START_TEST(a_weight_must_fit_the_precision) {
    const char *yaml = "input: 1\nlayers: [{type: dense, units: 1, weight: [[100001.5]]}]";
    nninfer_emit_options options = {sizeof options, NNINFER_PRECISION_F16};
    ck_assert_int_ne(emit_with(yaml, "narrow.cl", &options), NNINFER_OK);
    ASSERT_CONTAINS(nninfer_error(), "f16");
    options.precision = (nninfer_precision)9;
    ASSERT_FAILS(emit_with(yaml, "narrow.cl", &options), NNINFER_ERROR_ARGUMENT, "no precision 9");
}
END_TEST

START_TEST(the_models_own_files_stay) {
    const char *const links[] = {"first.cl", "second.weights"};
    ck_assert_int_eq(symlink("model.yaml", test_path(links[_i])), 0);
    ASSERT_FAILS(emit(DENSE, _i ? "second.cl" : "first.cl"), NNINFER_ERROR_FILE,
                 "the model was read from this file");
    ck_assert_str_eq(test_read(test_path("model.yaml"), NULL), DENSE);
}
END_TEST

START_TEST(only_the_weights_of_an_earlier_source_are_replaced) {
    const char *weights = test_write_text("yolo.weights", "trained");
    ASSERT_FAILS(emit(DENSE, "yolo.cl"), NNINFER_ERROR_FILE, "belongs to no yolo.cl");
    ck_assert_str_eq(test_read(weights, NULL), "trained");
    ASSERT_OK(emit(DENSE, "again.cl"));
    ASSERT_OK(emit(DENSE, "again.cl"));
}
END_TEST

START_TEST(the_old_source_stays_if_the_weights_cannot_be_written) {
    const char *source = test_write_text("pair.cl", "old");
    ck_assert_int_eq(symlink("nowhere/file", test_path("pair.weights")), 0);
    ASSERT_FAILS(emit(DENSE, "pair.cl"), NNINFER_ERROR_FILE, "pair.weights");
    ck_assert_str_eq(test_read(source, NULL), "old");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, the_source_keeps_to_its_prefix);
    ADD_LOOP_TEST(suite, relaxed_mathematics_is_refused_where_it_would_be_wrong, 2);
    ADD_TEST(suite, a_model_without_weights_still_has_a_file_for_a_buffer);
    ADD_TEST(suite, a_large_table_is_among_the_weights);
    ADD_LOOP_TEST(suite, a_refusal_gives_its_reason_and_writes_nothing, COUNT_OF(REFUSALS));
    ADD_TEST(suite, a_weight_must_fit_the_precision);
    ADD_LOOP_TEST(suite, the_models_own_files_stay, 2);
    ADD_TEST(suite, only_the_weights_of_an_earlier_source_are_replaced);
    ADD_TEST(suite, the_old_source_stays_if_the_weights_cannot_be_written);
}
