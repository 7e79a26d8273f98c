/* A session and its compiler keep a bounded number of shapes, and prepared ones besides. */
#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

enum { KEPT = NN_MAX_SHAPE_STATES + NN_MAX_IDLE_SPECIALIZATIONS };

static nninfer_session *open_on(const char *device) {
    nninfer_model *model =
        load_onnx("in x f32[batch,n,m,3]; w f32[3,5]; y = MatMul x,w; out y", NULL);
    nninfer_session *session = open_session(model, device, NNINFER_STRATEGY_AUTO, NULL);
    nninfer_model_release(model);
    return session;
}

/* Each index has a pair of buckets to itself. */
static void reshape(nninfer_session *session, int index) {
    nninfer_shape shape = {3, {(4 << index % 7) - 1, (4 << index / 7) - 2, 3}};
    ASSERT_OK(nninfer_reshape(session, &shape, 1));
}

static void visit(nninfer_session *session, int first, int count) {
    for (int i = 0; i < count; i++)
        reshape(session, first + i);
}

static float *run(nninfer_session *session) {
    float *output = test_alloc(nninfer_session_output(session, 0)->elements, sizeof(float));
    ASSERT_OK(nninfer_run(session, test_random(nninfer_session_input(session, 0)->elements, 1),
                          output, 1));
    return output;
}

static size_t shape_states(const nninfer_session *session) {
    size_t count = 0;
    for (const nn_shape_state *state = session->shape; state; state = state->next)
        count++;
    return count;
}

static size_t specializations(const nninfer_session *session) {
    size_t count = 0;
    for (const nn_specialization *each = session->compiler->specializations; each;
         each = each->next)
        count++;
    return count;
}

static size_t on_device(const nninfer_session *session, bool programs) {
    size_t count = 0;
    for (const nn_cached *entry = session->compiler->devices.at->cache.entries; entry;
         entry = entry->next)
        count += programs ? entry->program != NULL : entry->buffer != NULL;
    return count;
}

START_TEST(the_least_recently_used_shape_goes_first) {
    nninfer_session *session = open_on("reference");
    reshape(session, 0);
    const nninfer_port *port = nninfer_session_output(session, 0);
    const float *first = run(session);
    visit(session, 1, NN_MAX_SHAPE_STATES - 1);
    reshape(session, 0);
    visit(session, NN_MAX_SHAPE_STATES, NN_MAX_SHAPE_STATES - 1);
    reshape(session, 0);
    ck_assert_ptr_nonnull(session->shape->batches);

    visit(session, 1, KEPT + 8);
    ck_assert_uint_eq(shape_states(session), NN_MAX_SHAPE_STATES);
    ck_assert_uint_eq(specializations(session), KEPT);
    ck_assert_uint_eq(port->elements, 30); /* it lives as long as the model */
    reshape(session, 0);
    ck_assert_ptr_null(session->shape->batches);
    ck_assert_mem_eq(run(session), first, port->elements * sizeof(float));
}
END_TEST

START_TEST(a_model_keeps_few_graphs_that_no_session_holds) {
    nninfer_session *session = open_on("reference");
    nninfer_model *model = session->compiler->model;
    reshape(session, 0);
    nninfer_model *first = nn_model_retain(session->binding->bucket);
    visit(session, 1, KEPT + 8);
    reshape(session, 0);
    ck_assert_ptr_eq(session->binding->bucket, first);
    nninfer_model_release(first);
    for (int64_t length = 1; length < 200; length++)
        ASSERT_OK(nninfer_reshape(session, &(nninfer_shape){3, {length, 5, 3}}, 1));
    ck_assert_uint_le(nn_shape_cache_count(model->shapes), KEPT + NN_MAX_IDLE_GRAPHS + 1);
}
END_TEST

START_TEST(programs_and_weights_go_with_their_last_shape) {
    nninfer_session *session = open_on(pocl_device(true));
    reshape(session, 0);
    const float *first = run(session);
    visit(session, 1, KEPT - 1);
    ck_assert(on_device(session, true) && on_device(session, false));
    reshape(session, KEPT);
    ck_assert_uint_eq(on_device(session, true) + on_device(session, false), 0);
    reshape(session, 0);
    ck_assert_mem_eq(run(session), first,
                     nninfer_session_output(session, 0)->elements * sizeof(float));
}
END_TEST

enum { PREPARED, QUEUE_TAKEN, HELD_BY_A_CLONE, WAYS_TO_PIN };

START_TEST(a_shape_that_is_prepared_or_in_use_stays) {
    nninfer_session *session = open_on(pocl_device(true)), *clone = NULL;
    reshape(session, 0);
    const nn_executable *executable = executable_for(session, 1);
    if (_i == PREPARED)
        ASSERT_OK(nninfer_prepare(session, 1));
    else if (_i == QUEUE_TAKEN)
        ASSERT_OK(nninfer_cl_queue(session, 1, &(cl_command_queue){NULL}));
    else
        ASSERT_OK(nninfer_clone(session, &clone));
    visit(session, 1, KEPT + 8);
    ck_assert_uint_eq(shape_states(session), NN_MAX_SHAPE_STATES + !clone);
    ck_assert_uint_eq(specializations(session), KEPT + 1);
    reshape(session, 0);
    ck_assert_ptr_eq(session->shape->specialization->executables, executable);
    ck_assert(session->shape->prepared == (_i == PREPARED));
    run(clone ? clone : session);
    nninfer_close(clone);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_TEST(suite, the_least_recently_used_shape_goes_first);
    ADD_TEST(suite, a_model_keeps_few_graphs_that_no_session_holds);
    ADD_TEST(suite, programs_and_weights_go_with_their_last_shape);
    ADD_LOOP_TEST(suite, a_shape_that_is_prepared_or_in_use_stays, WAYS_TO_PIN);
}
