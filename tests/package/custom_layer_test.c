/* A library of chosen layers, one family of them from outside. */
#include "nninfer/layer.h"
#include "tests/support/support.h"

#include <jansson.h>

START_TEST(snake_adds_no_dispatch_to_two_dense_layers) {
    nninfer_options options = {.size = sizeof options, .strategy = NNINFER_STRATEGY_LAYERED};
    nninfer_session *session = NULL;
    ASSERT_OK(nninfer_open("examples/custom_layer/model.yaml", &options, &session));

    char *text = NULL;
    ASSERT_OK(nninfer_explain(session, 1, false, &text));
    json_t *plan = json_loads(text, 0, NULL);
    ck_assert_int_eq(json_integer_value(json_object_get(plan, "dispatches")), 2);

    float output[2];
    ASSERT_OK(nninfer_run(session, (const float[]){1, 2}, output, 1));
    ck_assert(test_relative_error(output, (const float[]){4.6077573F, 3.1502401F}, 2) < 1e-6);
    json_decref(plan);
    nninfer_free(text);
    nninfer_close(session);
}
END_TEST

START_TEST(a_layer_that_was_not_chosen_is_named) {
    nninfer_model *model = NULL;
    const char *path = test_write_text("pool.yaml", "input: [2, 4]\nlayers: [max_pool1d]");
    ASSERT_FAILS(nninfer_model_load(path, NULL, &model), NNINFER_ERROR_MODEL,
                 "unknown layer type 'max_pool1d'");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, snake_adds_no_dispatch_to_two_dense_layers);
    ADD_TEST(suite, a_layer_that_was_not_chosen_is_named);
}
