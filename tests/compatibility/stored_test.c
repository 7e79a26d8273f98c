/* Model files and tuning results that each release stored still open whole. */
#include "core/plan/recipe.h"
#include "tests/session/fixtures.h"

#define RELEASE "tests/compatibility/0.1"

/* One was written by hand, and the other is what nninfer_model_save made of it. */
static const char *const MODELS[] = {RELEASE "/model/written.yaml", RELEASE "/model/saved.yaml"};

static nninfer_model *load(const char *path) {
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(path, NULL, &model));
    return model;
}

START_TEST(a_stored_model_gives_what_pytorch_does) {
    static const float expected[] = {0.43655820F, 0.54914673F, 0.01429507F};
    const int64_t words[] = {2, 0, 4};
    float image[2 * 4 * 4], scores[3];
    for (size_t i = 0; i < COUNT_OF(image); i++)
        image[i] = (float)(i * 7 % 11) / 5 - 1;
    const nninfer_input inputs[] = {{NNINFER_FLOAT32, image, sizeof image},
                                    {NNINFER_INT64, words, sizeof words}};
    nninfer_model *model = load(MODELS[_i]);
    nninfer_session *session = open_session(model, "reference", NNINFER_STRATEGY_AUTO, NULL);
    nninfer_model_release(model);
    ASSERT_OK(nninfer_run_tensors(session, inputs, 2,
                                  &(nninfer_output){NNINFER_FLOAT32, scores, sizeof scores}, 1, 1));
    ck_assert_double_lt(test_relative_error(scores, expected, 3), 1e-6);
    ck_assert_str_eq(nninfer_model_name(model), "caption");
    ck_assert_str_eq(nninfer_model_output(model, 0)->name, "scores");
    ck_assert_str_eq(nninfer_model_label(model, 2), "neither");
}
END_TEST

static const nn_device DEVICES[] = {
    {{0, "CPU", "Platform", "1", "OpenCL 1.2", NNINFER_DEVICE_CPU, .compute_units = 8,
      .clock_mhz = 3000, .vector_width = 8, .max_group_size = 4096, .local_bytes = 512 << 10,
      .global_bytes = 8ULL << 30, .max_buffer_bytes = 2ULL << 30}},
    {{1, "GPU", "Platform", "1", "OpenCL 1.2", NNINFER_DEVICE_GPU, .compute_units = 80,
      .clock_mhz = 1500, .vector_width = 1, .max_group_size = 1024, .local_bytes = 48 << 10,
      .global_bytes = 8ULL << 30, .max_buffer_bytes = 2ULL << 30}},
};

/* A result is found by a hash of the model, the size of call and the device, and then applied. */
static void assert_tuned(nninfer_model *model, const nn_candidate *candidate, int64_t rows) {
    nn_engine engine = {.cache_dir = RELEASE};
    nn_plan plan;
    ASSERT_OK(nn_steps_make(&engine.arena, &model->graph, NULL, 0, &engine.steps));
    ck_assert_msg(nn_decision_load(&engine, candidate, rows, &plan), "%s, %d rows, on the %s",
                  model->graph.name, (int)rows, candidate->device->info.name);
    ck_assert_double_eq(plan.cost_ns, 1001);
    nn_arena_free(&engine.arena);
}

START_TEST(stored_tuning_results_are_found_and_followed) {
    nn_candidate candidate = {.device = &DEVICES[_i > 0],
                              .limits = nn_limits_of(&DEVICES[_i > 0].info, _i > 0)};
    if (_i == 2) {
        candidate.limits.target.precision = NNINFER_PRECISION_F16;
        candidate.limits.target.units = NNINFER_UNIT_MATRIX | NNINFER_UNIT_WARPGROUP;
    }
    nninfer_model *model = load(MODELS[0]);
    assert_tuned(model, &candidate, 64);
    nninfer_model_release(model);
    assert_tuned(MLP(48, 2048, 2048, 12), &candidate, 1);
    assert_tuned(MLP(32, 64, 512, 16), &candidate, 4096);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, a_stored_model_gives_what_pytorch_does, COUNT_OF(MODELS));
    ADD_LOOP_TEST(suite, stored_tuning_results_are_found_and_followed, 3);
}
