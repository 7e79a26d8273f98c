/* A plugin that was built on a release's headers works with today's library. */
#include "nninfer/conformance.h"
#include "tests/onnx/writer.h"

extern const nninfer_layer_type *const released_layers[];

static const nninfer_model_options OPTIONS = {.size = sizeof OPTIONS,
                                              .layer_types = released_layers};

static nninfer_model *load(const char *text) {
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(test_write_text("m.yaml", text), &OPTIONS, &model));
    return model;
}

START_TEST(it_conforms) {
    ASSERT_OK(nninfer_check_layers(
        released_layers,
        &(nninfer_check_options){.size = sizeof(nninfer_check_options), .for_simulator = true}));
}
END_TEST

START_TEST(a_model_file_uses_each_form) {
    nninfer_model *model = load("input: [1, 3]\nlayers: [gain, lstm, line, running_sum,"
                                " {type: shuffle, weight: [1, 2, 3]}]");
    ck_assert_str_eq(nodes_of(model), "gain add running_sum shuffle");
    assert_results(model, NULL, 2, "1 2 3 0 0 0", "45 48 27 9 12 9");
    nninfer_model_release(model);
}
END_TEST

START_TEST(its_claims_on_onnx_operators_hold) {
    nninfer_model *model = load_onnx("in x f32[n,3]; w f32[3]; a,b = Shrink x factor=0.5;"
                                     "y = Einsum a,w; out y b",
                                     &OPTIONS);
    assert_results(model, NULL, 2, "2 4 6 0 0 2", "3 4 3 1 0 0 | -2 -4 -6 0 0 -2");
    nninfer_model_release(model);
}
END_TEST

/* The sums from the end of a line of ones count down, and `lstm` adds the length. */
START_TEST(each_length_is_right_whether_or_not_a_type_knows_of_lengths) {
    static const char *const layers[] = {"", ", {type: shuffle, weight: [1]}", ", lstm"};
    nninfer_model *model = load(
        test_format("input: [length]\nlayers: [{type: running_sum, reverse: true}%s]", layers[_i]));
    nninfer_session *session = NULL;
    ASSERT_OK(nninfer_open_model(model, NULL, &session));
    nninfer_model_release(model);
    for (int length = 5; length <= 7; length++) {
        float y[7];
        ASSERT_OK(nninfer_reshape(session, &(nninfer_shape){1, {length}}, 1));
        ASSERT_OK(nninfer_run(session, (const float[]){1, 1, 1, 1, 1, 1, 1}, y, 1));
        for (int i = 0; i < length; i++)
            ck_assert_float_eq(y[i], (float)(_i == 0   ? length - i
                                             : _i == 1 ? i + 1
                                                       : 3 * (length - i) + length));
    }
    nninfer_close(session);
}
END_TEST

/* What follows a descriptor is the plugin's own, and may be anything. */
START_TEST(nothing_is_read_beyond_the_size_of_a_descriptor) {
    enum { TYPES = 5, SIZE = offsetof(nninfer_layer_type, sample) + sizeof(void *) };
    static nninfer_layer_type cut[TYPES];
    const nninfer_layer_type *types[TYPES + 1] = {0};
    memset(cut, 0xa5, sizeof cut);
    for (size_t i = 0; i < TYPES; i++) {
        types[i] = memcpy(&cut[i], released_layers[i], SIZE);
        cut[i].size = SIZE;
    }
    const nninfer_model_options options = {.size = sizeof options, .layer_types = types};
    nninfer_model *model = load_onnx("in x f32[n,3]; w f32[3]; a,b = Shrink x factor=0.5;"
                                     "y = Einsum a,w; out y b",
                                     &options);
    assert_results(model, NULL, 2, "2 4 6 0 0 2", "3 4 3 1 0 0 | -2 -4 -6 0 0 -2");
    nninfer_model_release(model);
    ASSERT_OK(nninfer_model_load(
        test_write_text("m.yaml", "input: [length]\nlayers: [gain, lstm, line, running_sum]"),
        &options, &model));
    nninfer_model_release(model);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, nothing_is_read_beyond_the_size_of_a_descriptor);
    ADD_TEST(suite, it_conforms);
    ADD_TEST(suite, a_model_file_uses_each_form);
    ADD_TEST(suite, its_claims_on_onnx_operators_hold);
    ADD_LOOP_TEST(suite, each_length_is_right_whether_or_not_a_type_knows_of_lengths, 3);
}
