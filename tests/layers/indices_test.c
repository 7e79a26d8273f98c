/* An index out of range fails the run, names its layer, and reads nothing stray. */
#include "tests/session/fixtures.h"

enum { LOOKUPS = 3, ENTRIES = 5, PICKS = 3, ROWS = 9, COUNT = ROWS * PICKS };

static const char *const TYPES[LOOKUPS] = {"embedding", "gather", "gather_elements"};
static const nninfer_type INDEX_TYPES[LOOKUPS] = {NNINFER_INT64, NNINFER_INT32, NNINFER_INT64};

/* Each lookup has indices of its own. Entry n is the number n. */
static void build(nninfer_graph *graph, void *user) {
    for (size_t i = 0; i < LOOKUPS; i++) {
        const nninfer_value *table =
            nninfer_add_constant(graph, NNINFER_FLOAT32, &(nninfer_shape){i ? 1 : 2, {ENTRIES, 1}},
                                 (const float[ENTRIES]){0, 1, 2, 3, 4});
        const nninfer_value *indices =
            nninfer_add_input(graph, TYPES[i], INDEX_TYPES[i], &(nninfer_shape){1, {PICKS}});
        nninfer_begin_layer(graph, TYPES[i], NNINFER_STRATEGY_AUTO);
        nninfer_add_output(graph, TYPES[i],
                           nninfer_add_node(graph, TYPES[i], NNINFER_INPUTS(table, indices), NULL));
    }
}

/* The indices run through all that are valid, but for one of lookup `spoilt`. */
static nninfer_status run(nninfer_session *session, size_t spoilt, int64_t place, int64_t index) {
    int64_t indices[LOOKUPS][COUNT];
    float picked[LOOKUPS][COUNT];
    nninfer_input inputs[LOOKUPS];
    nninfer_output outputs[LOOKUPS];
    for (size_t i = 0; i < LOOKUPS; i++) {
        for (int64_t k = 0; k < COUNT; k++)
            nninfer_set_integer(INDEX_TYPES[i], indices[i], k,
                                i == spoilt && k == place ? index : k % (2L * ENTRIES) - ENTRIES);
        inputs[i] =
            (nninfer_input){INDEX_TYPES[i], indices[i], COUNT * nninfer_type_size(INDEX_TYPES[i])};
        outputs[i] = (nninfer_output){NNINFER_FLOAT32, picked[i], sizeof picked[i]};
    }
    nninfer_status status = nninfer_run_tensors(session, inputs, LOOKUPS, outputs, LOOKUPS, ROWS);
    for (size_t i = 0; i < LOOKUPS && status == NNINFER_OK; i++)
        for (size_t k = 0; k < COUNT; k++)
            ck_assert_float_eq(picked[i][k], (float)(k % ENTRIES));
    return status;
}

static const struct {
    const char *device;
    nninfer_strategy strategy;
    nn_overrides overrides;
} WAYS[] = {
    {"reference"},
    {NULL, NNINFER_STRATEGY_AUTO},
    {NULL, NNINFER_STRATEGY_FUSED, {.device.shape = NN_GPU_SHAPE, .device.max_items = 12}},
    {NULL, NNINFER_STRATEGY_LAYERED, {.max_slice_rows = 2, .staged = true}},
};

/* The last two would be valid if they were cut to 32 bits. */
static const int64_t BAD[] = {ENTRIES,   -ENTRIES - 1, INT32_MAX,
                              INT32_MIN, INT64_MIN,    ((int64_t)1 << 32) + 1};

START_TEST(an_index_out_of_range_is_an_error) {
    nninfer_session *session = open_session(build_model(build, NULL, NULL), WAYS[_i].device,
                                            WAYS[_i].strategy, &WAYS[_i].overrides);
    for (size_t i = 0; i < LOOKUPS; i++)
        for (size_t k = 0; k < COUNT_OF(BAD) - (INDEX_TYPES[i] == NNINFER_INT32 ? 2 : 0); k++) {
            int64_t place = (const int64_t[]){0, COUNT / 2, COUNT - 1}[k % 3];
            ASSERT_FAILS(run(session, i, place, BAD[k]), NNINFER_ERROR_INPUT,
                         test_format("layer '%s': an index is out of range", TYPES[i]));
            ASSERT_OK(run(session, LOOKUPS, 0, 0));
        }
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, an_index_out_of_range_is_an_error, COUNT_OF(WAYS));
}
