/* Replacing parameters while allocations and OpenCL's calls fail, and what a call pays for it. */
#include "tests/faults/sweep.h"
#include "tests/parameters/weights.h"

#include <stdlib.h>
#include <unistd.h>

/* The second product's weight is a recipe. */
static const char MODEL[] = "in x f32[batch,4]; w1 f32[4,4] @; w2 f32[4,4] @; a = Sqrt w2;"
                            "h = MatMul x,w1; y = MatMul h,a; out y";

typedef struct {
    nninfer_model *model;
    nninfer_options options;
    weight_set sets[2];
    batch data[2];
} setup;

static setup set_up(const char *device) {
    setup job = {load_live(MODEL, ALL(0)),
                 {sizeof job.options, .device = device, .strategy = NNINFER_STRATEGY_LAYERED}};
    for (uint64_t i = 0; i < 2; i++) {
        job.sets[i] = weights_of(MODEL, SEEDED(i + 1));
        job.data[i] = make_batch(load_fresh(MODEL, SEEDED(i + 1)), 1);
    }
    return job;
}

static nninfer_status replace(nninfer_session *session, const setup *job, size_t set) {
    return nninfer_replace_parameters(session, job->sets[set].at, job->sets[set].count);
}

static bool is_right(const batch *data) {
    return test_relative_error(data->output, data->expected, data->output_count) < 1e-5;
}

static void play(const void *user) {
    const setup *job = user;
    nninfer_session *session = NULL;
    if (STEP(nninfer_open_model(job->model, &job->options, &session)) &&
        STEP(nninfer_prepare(session, 1)) && STEP(replace(session, job, 0))) {
        start_faults();
        const batch *data = &job->data[TRY_STEP(replace(session, job, 1))];
        if (STEP(nninfer_run(session, data->input, data->output, 1)) && !is_right(data))
            complain("the weights are not those of the last replacement that succeeded");
    }
    nninfer_close(session);
}

START_TEST(a_replacement_that_fails_changes_nothing) {
    setup job = set_up(_i ? pocl_device(true) : "reference");
    sweep((scenario){"replacing", play, &job});
}
END_TEST

static const char *trainers_file;
static int calls_before_cut;

/* As a trainer does when it saves again. */
static verdict cut_file(call_kind kind, const char *function) {
    if (calls_before_cut-- == 0 && truncate(trainers_file, 0) != 0)
        abort();
    return VERDICT_PASS;
}

START_TEST(a_file_may_be_cut_short_at_any_moment) {
    static const char header[] = "{\"w\":{\"dtype\":\"F32\",\"shape\":[1],\"data_offsets\":[0,4]}}";
    const nninfer_options options = {.size = sizeof options, .device = "reference"};
    nninfer_session *session = NULL;
    ASSERT_OK(nninfer_open_model(load_live("in x f32[1]; w f32[1] @; y = Mul x,w; out y", ALL(0)),
                                 &options, &session));
    float present = 0, result = 0;
    for (int calls = 0; calls_before_cut <= 0; calls++) {
        const float saved = (float)calls + 1;
        trainers_file = write_safetensors("live.safetensors", header, &saved, sizeof saved);
        calls_before_cut = calls;
        layer_set_hook(cut_file);
        nninfer_status status = nninfer_load_parameters(session, trainers_file, false);
        layer_set_hook(NULL);
        present = status ? present : saved;
        ASSERT_OK(nninfer_run(session, &(const float){1}, &result, 1));
        ck_assert_float_eq(result, present);
    }
    ck_assert_float_gt(present, 1);
    nninfer_close(session);
}
END_TEST

static long allocations;

static verdict count_allocations(call_kind kind, const char *function) {
    allocations += kind == CALL_MEMORY || !strcmp(function, "clCreateBuffer");
    return VERDICT_PASS;
}

START_TEST(a_call_allocates_nothing_and_old_weights_are_freed) {
    setup job = set_up(pocl_device(true));
    nninfer_session *session = NULL;
    live_counts first = {0};
    ASSERT_OK(nninfer_open_model(job.model, &job.options, &session));
    ASSERT_OK(nninfer_prepare(session, 1));
    for (size_t round = 0; round < 6; round++) {
        const batch *data = &job.data[round % 2];
        ASSERT_OK(replace(session, &job, round % 2));
        layer_set_hook(count_allocations);
        nninfer_status status = nninfer_run(session, data->input, data->output, 1);
        layer_set_hook(NULL);
        ck_assert(status == NNINFER_OK && allocations == 0 && is_right(data));
        first = round ? first : layer_live();
        ck_assert_int_eq(layer_live().of[LIVE_BUFFERS], first.of[LIVE_BUFFERS]);
    }
    nninfer_close(session);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, a_replacement_that_fails_changes_nothing, 2);
    ADD_TEST(suite, a_file_may_be_cut_short_at_any_moment);
    ADD_TEST(suite, a_call_allocates_nothing_and_old_weights_are_freed);
}
