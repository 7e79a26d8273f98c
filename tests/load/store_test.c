/* The constant store: what it keeps in memory, its keys, and graphs that come and go. */
#include "core/ir/constant.h"
#include "core/model/model.h"
#include "tests/load/fixtures.h"
#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { WIDTH = 96, WEIGHT_BYTES = sizeof(float) * WIDTH * WIDTH, SMALL_BYTES = 8192 };

static nninfer_model *load_file(const char *path) {
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(path, NULL, &model));
    return model;
}

static void write_floats(const char *name, const char *shape, size_t count, uint64_t seed) {
    float *values = test_random(count, seed);
    for (size_t i = 0; i < count; i++)
        values[i] = values[i] / 4 + 1;
    write_npy(name, "<f4", shape, values, count * sizeof(float));
}

/* Scales fold in from both sides, and a shift after. */
static nninfer_model *load_folded(uint64_t weight_seed, uint64_t scale_seed) {
    write_floats("w.npy", "(96, 96)", (size_t)WIDTH * WIDTH, weight_seed);
    write_floats("s.npy", "(96,)", WIDTH, scale_seed);
    return load_file(test_write_text("m.yaml", "input: 96\nlayers:\n"
                                               "  - {type: div, b: s.npy}\n"
                                               "  - {type: dense, units: 96, weight: w.npy}\n"
                                               "  - {type: add, b: s.npy}\n"
                                               "  - {type: mul, b: s.npy}\n"));
}

static size_t bytes_of(const nninfer_model *model) {
    return nn_store_measure(model->graph.store).bytes;
}

static const nninfer_value *weight_of(const nninfer_model *model) {
    return model->graph.nodes[0]->base.inputs[1];
}

static void assert_verifies(nninfer_model *model) {
    bool passed = false;
    char *report = NULL;
    nninfer_session *session = open_session(model, "cpu", NNINFER_STRATEGY_LAYERED, NULL);
    ASSERT_OK(nninfer_verify(session, NULL, 0, 1, &passed, &report));
    ck_assert_msg(passed, "%s", report);
    nninfer_free(report);
}

START_TEST(a_folded_weight_takes_no_memory_until_it_is_packed) {
    nninfer_model *model = load_folded(1, 2);
    ck_assert_str_eq(nodes_of(model), "dense");
    ck_assert(nn_value_of(weight_of(model))->absent);
    ck_assert_uint_lt(bytes_of(model), WEIGHT_BYTES + SMALL_BYTES);
    assert_verifies(model);
    ASSERT_OK(nninfer_model_save(model, test_path("saved.yaml")));
    ck_assert_uint_lt(bytes_of(model), WEIGHT_BYTES + SMALL_BYTES);
    nninfer_model *saved = load_file(test_path("saved.yaml"));
    ck_assert_mem_eq(make_batch(saved, 1).expected, make_batch(model, 1).expected,
                     sizeof(float[WIDTH]));
    nninfer_model_release(saved);
}
END_TEST

START_TEST(a_scale_folds_into_a_weight_of_any_size) {
    write_floats("large.npy", "(1025, 1024)", (size_t)1025 * 1024, 1);
    nninfer_model *model = load_file(test_write_text(
        "m.yaml",
        "input: 1024\nlayers: [{type: dense, units: 1025, weight: large.npy}, {type: mul, b: 3}]"));
    ck_assert_str_eq(nodes_of(model), "dense");
    ck_assert_uint_lt(bytes_of(model), sizeof(float[1030][1024]));
    nninfer_model_release(model);
}
END_TEST

START_TEST(joined_projections_take_no_more_memory) {
    nninfer_model *model =
        load_onnx("opset 23; in x f32[1,2,96]; a f32[96,96]; b f32[96,96]; c f32[96,96];"
                  "q = MatMul x,a; k = MatMul x,b; v = MatMul x,c;"
                  "y = Attention q,k,v q_num_heads=2 kv_num_heads=2; out y",
                  NULL);
    ck_assert_str_eq(nodes_of(model), "dense attention");
    ck_assert_uint_lt(bytes_of(model), 3 * WEIGHT_BYTES + SMALL_BYTES);
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_parameter_stays_in_its_narrow_storage) {
    uint16_t *halves = test_alloc((size_t)WIDTH * WIDTH, sizeof *halves);
    nninfer_to_halves(test_random((size_t)WIDTH * WIDTH, 1), (size_t)WIDTH * WIDTH, halves);
    write_npy("h.npy", "<f2", "(96, 96)", halves, WEIGHT_BYTES / 2);
    nninfer_model *model = load_file(
        test_write_text("m.yaml", "input: 96\nlayers: [{type: dense, units: 96, weight: h.npy}]"));
    ck_assert_uint_eq(bytes_of(model), WEIGHT_BYTES / 2);
    const void *data = NULL;
    ASSERT_OK(nn_constant_read(weight_of(model), &data));
    for (int64_t i = 0; i < (int64_t)WIDTH * WIDTH; i++)
        ck_assert(((const float *)data)[i] == nninfer_get_real(NNINFER_FLOAT16, halves, i));
    nn_constant_done(weight_of(model));
    nninfer_model_release(model);

    /* Kernels read a map's operand as it lies, so that one is held as floats, and only so. */
    model = load_file(test_write_text("m.yaml", "input: 96\nlayers: [{type: mul, b: h.npy}]"));
    ck_assert_uint_eq(bytes_of(model), WEIGHT_BYTES);
    nninfer_model_release(model);
}
END_TEST

START_TEST(an_onnx_initializer_stays_in_its_narrow_storage) {
    nninfer_model *model = load_onnx("in x f32[1,96]; typed q u8[96,96]; s f32[] 0.5;"
                                     "f = Cast q to=1; w = Mul f,s; y = MatMul x,w; out y",
                                     NULL);
    ck_assert_uint_lt(bytes_of(model), WEIGHT_BYTES / 4 + SMALL_BYTES);
    const void *data = NULL;
    ASSERT_OK(nn_constant_read(weight_of(model), &data));
    ck_assert(((const float *)data)[0] == 0.5F && ((const float *)data)[99] == 50);
    nn_constant_done(weight_of(model));
    nninfer_model_release(model);
}
END_TEST

enum { LARGE = 2050, LARGE_BYTES = sizeof(float[LARGE][LARGE]) };

static const char *write_large(void) {
    write_floats("huge.npy", "(2050, 2050)", (size_t)LARGE * LARGE, 1);
    return test_write_text("m.yaml",
                           "input: 2050\nlayers: [{type: dense, units: 2050, weight: huge.npy}]");
}

START_TEST(large_weights_leave_memory_and_outlive_their_files) {
    nninfer_model *model = load_file(write_large());
    ck_assert_uint_lt(bytes_of(model), (size_t)SMALL_BYTES * 2);
    test_write_text("huge.npy", "gone");
    const float *wanted = test_random((size_t)LARGE * LARGE, 1);
    const void *data = NULL;
    ASSERT_OK(nn_constant_read(weight_of(model), &data));
    size_t same = 0;
    for (size_t i = 0; i < (size_t)LARGE * LARGE; i++)
        same += ((const float *)data)[i] == wanted[i] / 4 + 1;
    ck_assert_uint_eq(same, (size_t)LARGE * LARGE);
    nn_constant_done(weight_of(model));
    assert_verifies(model);
    ck_assert_uint_lt(bytes_of(model), (size_t)SMALL_BYTES * 2);
    nninfer_model_release(model);
}
END_TEST

START_TEST(large_weights_stay_in_memory_where_no_file_can_take_them) {
    const char *path = write_large();
    struct rlimit limit;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &limit), 0);
    if (_i)
        ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, limit.rlim_max}), 0);
    else
        setenv("TMPDIR", test_path("no such folder"), 1);
    nninfer_model *model = load_file(path);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
    setenv("TMPDIR", test_path("."), 1);
    ck_assert_uint_ge(bytes_of(model), LARGE_BYTES);
    assert_verifies(model);
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_key_follows_from_names_and_recipes) {
    nninfer_model *a = load_folded(1, 2), *b = load_folded(3, 4);
    const nninfer_node *dense = &a->graph.nodes[0]->base;
    ck_assert(nn_key_equal(nn_constant_key(weight_of(a)), nn_constant_key(weight_of(b))));
    ck_assert(!nn_key_equal(nn_constant_key(dense->inputs[1]), nn_constant_key(dense->inputs[2])));
    ck_assert(!nn_key_equal(nn_constant_key(dense->inputs[1]),
                            nn_constant_key(a->graph.written.nodes[1].base.inputs[1])));
    nninfer_model_release(a);
    nninfer_model_release(b);
}
END_TEST

/* ---- Several graphs on one store ---- */

typedef struct {
    const nninfer_graph *home; /* its first value is a weight */
    float scale;
} variant;

static void build_variant(nninfer_graph *graph, void *user) {
    const variant *job = user;
    nn_graph_share_store(graph, job->home);
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {WIDTH}});
    x = nninfer_add_node(graph, "dense",
                         NNINFER_INPUTS(x, nn_graph_import(graph, &job->home->values[0]->base)),
                         NNINFER_SETTINGS({"units", WIDTH}));
    nninfer_add_output(graph, "y",
                       nninfer_add_node(graph, "mul",
                                        NNINFER_INPUTS(x, nninfer_add_scalar(graph, job->scale)),
                                        NULL));
}

static bool has_scaled_weight(const nninfer_model *model, float first) {
    const void *data = NULL;
    if (nn_constant_read(weight_of(model), &data))
        return false;
    bool right = *(const float *)data == first;
    nn_constant_done(weight_of(model));
    return right;
}

static void make_home(nninfer_graph *home) {
    ASSERT_OK(nn_graph_init(home, "home", NULL));
    ck_assert(nninfer_add_random(home, &(nninfer_shape){2, {WIDTH, WIDTH}}, 1, 0.5F, 0.5F));
}

START_TEST(graphs_share_constants_and_go_in_any_order) {
    nninfer_graph home;
    nninfer_model *models[3];
    make_home(&home);
    for (size_t i = 0; i < 3; i++)
        ASSERT_OK(nninfer_model_build("v", build_variant, &(variant){&home, i ? 2 : 4}, NULL,
                                      &models[i]));
    for (size_t input = 1; input <= 2; input++)
        ck_assert_ptr_eq(nn_value_of(models[1]->graph.nodes[0]->base.inputs[input])->blob,
                         nn_value_of(models[2]->graph.nodes[0]->base.inputs[input])->blob);
    nn_graph_free(&home);
    nninfer_model_release(models[1]);
    ck_assert(has_scaled_weight(models[0], 2));
    nninfer_model_release(models[0]);
    ck_assert(has_scaled_weight(models[2], 1));
    nninfer_model_release(models[2]);
}
END_TEST

/* Returns NULL if something went wrong. */
static void *churn(void *home) {
    bool right = true;
    for (int i = 0; i < 100 && right; i++) {
        nninfer_model *model = NULL;
        float scale = (float)(2 + i % 7);
        right = !nninfer_model_build("v", build_variant, &(variant){home, scale}, NULL, &model) &&
                has_scaled_weight(model, scale / 2);
        nninfer_model_release(model);
    }
    return right ? home : NULL;
}

START_TEST(graphs_that_come_and_go_on_threads_leave_nothing_behind) {
    nninfer_graph home;
    pthread_t threads[4];
    make_home(&home);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, churn, &home), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *result = NULL;
        ck_assert_int_eq(pthread_join(threads[i], &result), 0);
        ck_assert_ptr_nonnull(result);
    }
    nn_store_usage usage = nn_store_measure(home.store);
    ck_assert(usage.blobs == 1 && usage.bytes == WEIGHT_BYTES);
    nn_graph_free(&home);
}
END_TEST

static void build_chain(nninfer_graph *graph, void *user) {
    const nninfer_shape shape = {2, {64, 64}};
    const nninfer_value *weight = nninfer_add_random(graph, &shape, 1, 1, 1);
    for (int i = 0; i < 1001; i++)
        weight = nninfer_add_node(graph, "neg", &weight, 1, NULL);
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {64}});
    nninfer_add_output(graph, "y",
                       nninfer_add_node(graph, "dense", NNINFER_INPUTS(x, weight),
                                        NNINFER_SETTINGS({"units", 64})));
}

START_TEST(a_long_chain_of_folds_is_not_replayed_from_its_start) {
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_build("chain", build_chain, NULL, NULL, &model));
    ck_assert_uint_lt(nn_store_measure(model->graph.store).blobs, 20);
    ck_assert(has_scaled_weight(model, -1));
    nninfer_model_release(model);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, a_folded_weight_takes_no_memory_until_it_is_packed);
    ADD_TEST(suite, a_scale_folds_into_a_weight_of_any_size);
    ADD_TEST(suite, joined_projections_take_no_more_memory);
    ADD_TEST(suite, a_parameter_stays_in_its_narrow_storage);
    ADD_TEST(suite, large_weights_leave_memory_and_outlive_their_files);
    ADD_LOOP_TEST(suite, large_weights_stay_in_memory_where_no_file_can_take_them, 2);
    ADD_TEST(suite, an_onnx_initializer_stays_in_its_narrow_storage);
    ADD_TEST(suite, a_key_follows_from_names_and_recipes);
    ADD_TEST(suite, graphs_share_constants_and_go_in_any_order);
    ADD_TEST(suite, graphs_that_come_and_go_on_threads_leave_nothing_behind);
    ADD_TEST(suite, a_long_chain_of_folds_is_not_replayed_from_its_start);
}
