/* Maps whose expression depends on their operands' types, on an input that is stored as half. */
#include "nninfer/layer.h"
#include "tests/support/support.h"

#include <math.h>

enum { WIDTH = 5, MAPS = 5 };

static const float X[WIDTH] = {-1.5F, 0.5F, 2, INFINITY, NAN};
static const float EXPECTED[MAPS][WIDTH] = {{1.5F, -0.5F, -2, -INFINITY, NAN},
                                            {1.5F, 0.5F, 2, INFINITY, NAN},
                                            {-1, 1, 1, 1, NAN},
                                            {0.125F, 2, 16, INFINITY, NAN},
                                            {-1, 0, 2, 0x1p31F, 0}};

static void build(nninfer_graph *graph, void *user) {
    static const char *const plain[] = {"neg", "abs", "sign"};
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {WIDTH}});
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        nninfer_add_output(graph, plain[i], nninfer_add_node(graph, plain[i], &x, 1, NULL));
    nninfer_add_output(
        graph, "pow",
        nninfer_add_node(graph, "pow", NNINFER_INPUTS(nninfer_add_scalar(graph, 4), x), NULL));
    nninfer_add_output(
        graph, "cast",
        nninfer_add_node(graph, "cast", &x, 1, NNINFER_SETTINGS({"to", NNINFER_INT32})));
}

START_TEST(a_map_takes_a_half_for_a_float) {
    nninfer_model_options halves = {.size = sizeof halves, .half_tensors = true};
    nninfer_options fused = {.size = sizeof fused, .strategy = NNINFER_STRATEGY_FUSED};
    nninfer_model *model = NULL;
    nninfer_session *session = NULL;
    ASSERT_OK(nninfer_model_build("maps", build, NULL, &halves, &model));
    ASSERT_OK(nninfer_open_model(model, &fused, &session));
    uint16_t x[WIDTH];
    int32_t y[MAPS][WIDTH];
    nninfer_output outputs[MAPS];
    nninfer_to_halves(X, WIDTH, x);
    for (size_t i = 0; i < MAPS; i++) {
        nninfer_type type = nninfer_model_output(model, i)->type;
        outputs[i] = (nninfer_output){type, y[i], WIDTH * nninfer_type_size(type)};
    }
    ASSERT_OK(nninfer_run_tensors(session, &(nninfer_input){NNINFER_FLOAT16, x, sizeof x}, 1,
                                  outputs, MAPS, 1));
    for (size_t i = 0; i < MAPS; i++)
        for (int k = 0; k < WIDTH; k++) {
            float got = (float)nninfer_get_real(outputs[i].type, y[i], k);
            ck_assert_msg(isnan(EXPECTED[i][k]) ? isnan(got) : got == EXPECTED[i][k],
                          "%s(%g) is %g", nninfer_model_output(model, i)->name, X[k], got);
        }
    nninfer_close(session);
    nninfer_model_release(model);
}
END_TEST

void add_tests(Suite *suite) { ADD_TEST(suite, a_map_takes_a_half_for_a_float); }
