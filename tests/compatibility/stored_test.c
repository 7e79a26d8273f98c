/* Model files, bundles and tuning results that each release stored still open whole. */
#include "tests/session/fixtures.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#define RELEASE "tests/compatibility/0.1"

/* One was written by hand, and the next is what nninfer_model_save made of it. The last is
 * the first as a bundle, in f32 for PoCL 3.1 on a processor with AVX-512. */
static const char *const MODELS[] = {RELEASE "/model/written.yaml", RELEASE "/model/saved.yaml",
                                     "tests/compatibility/0.2/caption.nnb"};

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
    nninfer_session *session =
        open_session(model, model->bundle ? NULL : "reference", NNINFER_STRATEGY_AUTO, NULL);
    nninfer_model_release(model);
    ASSERT_OK(nninfer_run_tensors(session, inputs, 2,
                                  &(nninfer_output){NNINFER_FLOAT32, scores, sizeof scores}, 1, 1));
    ck_assert_double_lt(test_relative_error(scores, expected, 3), 1e-6);
    ck_assert_str_eq(nninfer_model_name(model), "caption");
    ck_assert_str_eq(nninfer_model_output(model, 0)->name, "scores");
    ck_assert_str_eq(nninfer_model_label(model, 2), "neither");
}
END_TEST

/* It adds x times the int8 [3, -2] to its state, and doubles that five times. */
START_TEST(a_model_file_of_version_2_keeps_its_state_loop_and_names) {
    nninfer_model *model = load("tests/compatibility/0.2/written.yaml");
    nninfer_session *session = open_session(model, "reference", NNINFER_STRATEGY_AUTO, NULL);
    nninfer_model_release(model);
    float y[2];
    for (int step = 0; step < 2; step++)
        ASSERT_OK(nninfer_run(session, (const float[]){1, 2}, y, 1));
    ck_assert(y[0] == 192 && y[1] == -256);
    ck_assert_str_eq(nninfer_model_input(model, 0)->features[1], "right");
    ck_assert_str_eq(nninfer_model_metadata(model, "unit"), "metres");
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

/* A cache folder of the test's own, with the release's results or else without them. */
static const char *cache_with_release(bool present) {
    glob_t found;
    ck_assert_int_eq(glob(RELEASE "/tuning/*.json", 0, NULL, &found), 0);
    mkdir(test_path("tuning"), 0700);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = found.gl_pathv[i] + sizeof RELEASE;
        if (present)
            test_write_text(name, test_read(found.gl_pathv[i], NULL));
        else
            ck_assert_int_eq(unlink(test_path(name)), 0);
    }
    globfree(&found);
    return test_path("");
}

/* A result is found by a hash of the model, the size of call and the device, and then applied.
 * The second time only its migrated copy is there. */
static void assert_tuned(nninfer_model *model, nn_device_context device, int64_t rows) {
    nn_arena arena = {0};
    nn_steps steps;
    nn_plan plan;
    nn_tuning_subject subject = {&device, &model->graph, {&steps, device.limits, rows}};
    ASSERT_OK(nn_steps_make(&arena, &model->graph, NULL, 0, &steps));
    for (int time = 0; time < 2; time++) {
        const nn_settings settings = {.cache_dir = cache_with_release(time == 0)};
        device.settings = &settings;
        ck_assert_msg(nn_tuning_load(&arena, &subject, &plan), "%s, %d rows, on the %s",
                      model->graph.name, (int)rows, device.device->info.name);
        ck_assert_double_eq(plan.cost_ns, 1001);
    }
    nn_arena_free(&arena);
}

/* A small scale folds into the weight and a large one does not, so the steps differ. */
static void build_scaled(nninfer_graph *graph, void *scale) {
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {8}});
    x = add_dense(graph, "fc", NNINFER_STRATEGY_AUTO, x, 8, NULL);
    x = nninfer_add_node(graph, "mul",
                         NNINFER_INPUTS(x, nninfer_add_scalar(graph, *(float *)scale)), NULL);
    nninfer_add_output(graph, "y", x);
}

START_TEST(a_result_is_found_whatever_the_rewrites_do) {
    const nn_settings settings = {.cache_dir = test_path("rewritten")};
    nn_device_context device = nn_device_context_of(&settings, DEVICES);
    float scales[] = {2, 1e20F};
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        const nninfer_graph *graph = &build_model(build_scaled, &scales[i], NULL)->graph;
        ck_assert_uint_eq(graph->node_count, i + 1);
        nn_arena arena = {0};
        nn_steps steps;
        nn_plan plan;
        nn_tuning_subject subject = {&device, graph, {&steps, device.limits, 4}};
        ASSERT_OK(nn_steps_make(&arena, graph, NULL, 0, &steps));
        ck_assert(nn_tuning_load(&arena, &subject, &plan) == (i > 0));
        ASSERT_OK(nn_plan_make(&arena, &subject.request, &plan));
        ASSERT_OK(nn_tuning_store(&subject, &plan, 5, &(nn_cache_path){0}));
        nn_arena_free(&arena);
    }
}
END_TEST

START_TEST(stored_tuning_results_are_found_and_followed) {
    nn_device_context device = {.device = &DEVICES[_i > 0],
                                .limits = nn_limits_of(&DEVICES[_i > 0].info, _i > 0)};
    if (_i == 2) {
        device.limits.target.precision = NNINFER_PRECISION_F16;
        device.limits.target.units = NNINFER_UNIT_MATRIX | NNINFER_UNIT_WARPGROUP;
    }
    nninfer_model *model = load(MODELS[0]);
    assert_tuned(model, device, 64);
    nninfer_model_release(model);
    assert_tuned(MLP(48, 2048, 2048, 12), device, 1);
    assert_tuned(MLP(32, 64, 512, 16), device, 4096);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, a_stored_model_gives_what_pytorch_does, COUNT_OF(MODELS));
    ADD_TEST(suite, a_model_file_of_version_2_keeps_its_state_loop_and_names);
    ADD_LOOP_TEST(suite, stored_tuning_results_are_found_and_followed, 3);
    ADD_TEST(suite, a_result_is_found_whatever_the_rewrites_do);
}
