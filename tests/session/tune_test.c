/* nninfer_tune: what it stores, who uses it, and what it must never choose. */
#include "tests/session/fixtures.h"

#include <math.h>
#include <stdio.h>

enum { ROWS = 8 };
static const double AMPLE_SECONDS = 200; /* the search runs out of candidates long before */

/* A copy. Its shortcut is by far the quicker, and wrong; the planner is told that it is slow. */
static const char COPY_SOURCE[] =
    "STAGE {\n"
    "    FOR_EACH_ELEMENT(row, i, OUT_SIZE) {\n"
    "        volatile float x = IN(0, row)[i];\n"
    "        for (int step = 0; step < (SHORTCUT ? 1 : 10001); step++)\n"
    "            x = -x;\n"
    "        STORE(row, i, SHORTCUT ? x : -x);\n"
    "    }\n"
    "}\n";

static const char *plan_copy(const nninfer_node *node, const nninfer_tile *tile, int variant,
                             nninfer_stage_plan *plan) {
    nninfer_plan_elements(tile, node->output->count, 100 + variant, 1, plan);
    plan->knobs[0] = variant;
    return tile->rows == ROWS && plan->parts <= 1 ? NULL : "it takes all rows in one group";
}

static nninfer_status copy_row(const nninfer_node *node, const void *const *inputs, void *output) {
    memcpy(output, inputs[0], (size_t)node->output->count * sizeof(float));
    return NNINFER_OK;
}

static const nninfer_stage copy_stage = {
    .name = "copy", .source = COPY_SOURCE, .knobs = {"SHORTCUT"}, .variants = 2, .plan = plan_copy};

static const nninfer_layer_type copy_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "slow_copy",
    .help = "Its input",
    .stages = (const nninfer_stage *const[]){&copy_stage, NULL},
    .reference = copy_row,
};

static void add_copy(nninfer_graph *graph, void *user) {
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {5}});
    nninfer_begin_layer(graph, "copy", NNINFER_STRATEGY_AUTO);
    nninfer_add_output(graph, "y", nninfer_add_node(graph, "slow_copy", NNINFER_INPUTS(x), NULL));
}

static nninfer_session *open_auto(nninfer_model *model) {
    return open_session(model, pocl_device(true), NNINFER_STRATEGY_AUTO, NULL);
}

static json_t *tune(nninfer_session *session, double seconds) {
    char *text = NULL;
    ASSERT_OK(nninfer_tune(session, ROWS, seconds, &text));
    return parse_report(text);
}

static bool uses_tuned_plan(nninfer_model *model, size_t rows) {
    nninfer_session *session = open_auto(model);
    assert_matches_reference(session, rows);
    return executable_for(session, rows)->tuned;
}

START_TEST(a_wrong_candidate_is_tried_and_rejected) {
    nninfer_model *model = build_model(add_copy, NULL, &copy_type);
    nninfer_session *session = open_auto(model);
    event_log log = {0};
    nninfer_listen(session, log_event, &log);
    json_t *report = tune(session, AMPLE_SECONDS);
    ck_assert_int_ge(json_integer_value(json_object_get(report, "rejected")), 1);
    ck_assert_uint_ge(count_events(&log, NNINFER_EVENT_TUNE), 1);
    ck_assert(uses_tuned_plan(model, ROWS));
}
END_TEST

START_TEST(a_cancelled_search_stores_nothing) {
    nninfer_model *model = MLP(3, 6, 2);
    nninfer_session *session = open_auto(model);
    event_log log = {.cancel_at = 1};
    char *text = NULL;
    nninfer_listen(session, log_event, &log);
    ASSERT_FAILS(nninfer_tune(session, ROWS, AMPLE_SECONDS, &text), NNINFER_CANCELLED, "cancel");
    ck_assert(!uses_tuned_plan(model, ROWS));
}
END_TEST

START_TEST(a_stored_plan_serves_only_its_model_and_size) {
    nninfer_model *model = MLP(4, 8, 2);
    ck_assert(!uses_tuned_plan(model, ROWS));
    tune(open_auto(model), 0);
    ck_assert(uses_tuned_plan(MLP(4, 8, 2), ROWS));
    ck_assert(!uses_tuned_plan(model, 1));
    ck_assert(!uses_tuned_plan(MLP(3, 6, 2), ROWS));
}
END_TEST

/* Which plan wins depends on timing, so the test writes the winner itself. */
START_TEST(a_later_session_follows_the_stored_plan_unless_it_is_damaged) {
    nninfer_model *model = MLP(4, 9, 2);
    const char *path = json_string_value(json_object_get(tune(open_auto(model), 0), "stored"));
    json_t *record = json_load_file(path, 0, NULL);
    json_t *region = json_array_get(json_object_get(record, "regions"), 0);
    json_t *tile_rows = json_object_get(region, "tile_rows"), *stage = NULL;
    size_t index = 0;
    json_array_foreach (json_object_get(region, "stages"), index, stage)
        json_object_del(stage, "knobs");
    ck_assert_int_ne(json_integer_value(tile_rows), 3);
    json_integer_set(tile_rows, 3);
    ck_assert_int_eq(json_dump_file(record, path, 0), 0);
    nninfer_session *session = open_auto(model);
    assert_matches_reference(session, ROWS);
    ck_assert_int_eq(executable_for(session, ROWS)->plan.regions->tile_rows, 3);

    json_integer_set(tile_rows, -3);
    ck_assert_int_eq(json_dump_file(record, path, 0), 0);
    json_decref(record);
    ck_assert(!uses_tuned_plan(model, ROWS));
    ck_assert_int_eq(rename(test_write_text("cut", "{\"regions\": [{"), path), 0);
    ck_assert(!uses_tuned_plan(model, ROWS));
}
END_TEST

START_TEST(tuning_needs_a_device_a_cache_and_a_time_limit) {
    nninfer_model *model = MLP(4, 8, 2);
    const nninfer_status wrong = NNINFER_ERROR_ARGUMENT;
    char *text = NULL;
    ASSERT_FAILS(nninfer_tune(open_auto(model), ROWS, NAN, &text), wrong, "time limit");
    nninfer_session *session = open_session(model, "reference", NNINFER_STRATEGY_AUTO, NULL);
    ASSERT_FAILS(nninfer_tune(session, ROWS, 1, &text), wrong, "OpenCL device");
    nninfer_options options = {.size = sizeof options, .cache_dir = ""};
    ASSERT_OK(nninfer_open_model(model, &options, &session));
    ASSERT_FAILS(nninfer_tune(session, ROWS, 1, &text), wrong, "NNINFER_CACHE_DIR");
    nninfer_close(session);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_TEST(suite, a_wrong_candidate_is_tried_and_rejected);
    ADD_TEST(suite, a_cancelled_search_stores_nothing);
    ADD_TEST(suite, a_stored_plan_serves_only_its_model_and_size);
    ADD_TEST(suite, a_later_session_follows_the_stored_plan_unless_it_is_damaged);
    ADD_TEST(suite, tuning_needs_a_device_a_cache_and_a_time_limit);
}
