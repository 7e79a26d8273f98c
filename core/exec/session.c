/* Opening sessions, and finding the runner for a call. */
#include "core/exec/session.h"

#include "core/exec/team.h"
#include "core/plan/recipe.h"

#include <stdlib.h>

/* Takes over a reference to the engine. */
static nninfer_status create(nn_engine *engine, cl_command_queue queue, nninfer_session **result) {
    nninfer_session *session = calloc(1, sizeof *session);
    if (!session) {
        nn_engine_release(engine->root);
        return NN_OUT_OF_MEMORY();
    }
    session->engine = engine;
    size_t ports = engine->steps.port_count;
    session->ports = NN_NEW(&session->arena, void *, ports);
    session->buffers = NN_NEW(&session->arena, cl_mem, ports);
    session->extents = NN_NEW(&session->arena, nn_extent, ports);
    session->bound_inputs = NN_NEW(&session->arena, nninfer_input, ports);
    session->bound_outputs = NN_NEW(&session->arena, nninfer_output, ports);
    nninfer_status status = session->ports && session->buffers && session->extents &&
                                    session->bound_inputs && session->bound_outputs
                                ? nn_queue_retain(queue, &session->queue)
                                : NNINFER_ERROR_MEMORY;
    if (status == NNINFER_OK && engine->candidate_count == 0)
        status = nn_oracle_create(&session->arena, engine, &session->oracle);
    if (status == NNINFER_OK)
        *result = session;
    else
        nninfer_close(session);
    return status;
}

nninfer_status nn_session_open(nninfer_model *model, const nninfer_options *given,
                               const nn_overrides *overrides, nninfer_session **session) {
    if (session)
        *session = NULL;
    if (!model || !session)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the model or the place for the session is NULL");
    nninfer_options options;
    nn_engine *engine = NULL;
    NN_TRY(nn_read_options(&options, sizeof options, given));
    NN_TRY(nn_engine_create(model, &options, overrides, &engine));
    NN_TRY(create(engine, engine->queue, session));
    nninfer_listen(*session, options.listener, options.user);
    return NNINFER_OK;
}

nninfer_status nninfer_open_model(const nninfer_model *model, const nninfer_options *options,
                                  nninfer_session **session) {
    /* All that a session changes in a model is its count of references, and what it caches. */
    return nn_session_open((nninfer_model *)model, options, NULL, session);
}

nninfer_status nn_session_clone(const nninfer_session *session, cl_command_queue queue,
                                nninfer_session **clone) {
    if (clone)
        *clone = NULL;
    if (!session || !clone)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the session or the place for its clone is NULL");
    if (queue)
        NN_TRY(nn_check_fork());
    atomic_fetch_add(&session->engine->root->references, 1);
    NN_TRY(create(session->engine, queue, clone));
    (*clone)->sizing = session->sizing;
    return NNINFER_OK;
}

nninfer_status nninfer_clone(const nninfer_session *session, nninfer_session **clone) {
    return nn_session_clone(session, session ? session->queue : NULL, clone);
}

void nninfer_close(nninfer_session *session) {
    if (!session)
        return;
    nninfer_cancel(session);
    nn_worker_free(session->worker);
    bool frees_on_device = session->engine->candidate_count > 0;
    if (frees_on_device)
        nn_begin_making_way();
    nn_resident_close(&session->resident);
    do {
        for (nn_runner *next = NULL; session->runners; session->runners = next) {
            next = session->runners->next;
            nn_runner_free(session->runners);
        }
    } while (nn_session_unpark(session));
    if (!nn_forked())
        nn_queue_release(session->queue);
    nn_engine_release(session->engine->root);
    if (frees_on_device)
        nn_end_making_way();
    nn_arena_free(&session->arena);
    free(session);
}

const nninfer_model *nninfer_session_model(const nninfer_session *session) {
    return session->engine->root->whole;
}

void nninfer_listen(nninfer_session *session, nninfer_listener listener, void *user) {
    session->listener = (nn_listener){listener, user};
}

nninfer_status nn_check_idle(const nninfer_session *session) {
    if (session && !session->submitted)
        return NNINFER_OK;
    return NN_FAIL(NNINFER_ERROR_ARGUMENT, "%s",
                   session ? "the session is busy with a submitted run: call nninfer_wait first"
                           : "the session is NULL");
}

static nninfer_status make_runner(nninfer_session *session, int64_t rows, nn_runner **runner) {
    nn_engine *engine = session->engine;
    if (engine->shares_calls)
        return nn_team_form(engine, rows, &session->listener, runner);
    const nn_compiled *compiled = NULL;
    NN_TRY(nn_engine_plan(engine, NULL, rows, &session->listener, &compiled));
    return nn_runner_create(engine, compiled, session->queue, runner);
}

nninfer_status nn_session_exact_runner(nninfer_session *session, int64_t rows, nn_runner **runner) {
    for (*runner = session->runners; *runner; *runner = (*runner)->next)
        if ((*runner)->compiled->rows == rows)
            return NNINFER_OK;
    nn_begin_making_way();
    nninfer_status status = make_runner(session, rows, runner);
    nn_end_making_way();
    NN_TRY(status);
    (*runner)->next = session->runners;
    session->runners = *runner;
    return NNINFER_OK;
}

static double distance(const nn_runner *runner, size_t rows) {
    double ratio = (double)runner->compiled->rows / (double)rows;
    return ratio < 1 ? 1 / ratio : ratio;
}

nninfer_status nn_session_runner(nninfer_session *session, size_t rows, nn_runner **runner) {
    if (session->oracle)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "this needs an OpenCL device, not the reference");
    NN_TRY(nn_check_fork());
    if (!session->prepared)
        return nn_session_exact_runner(session, nn_rows_class(rows), runner);
    *runner = session->runners;
    for (nn_runner *other = (*runner)->next; other; other = other->next)
        if (distance(other, rows) < distance(*runner, rows))
            *runner = other;
    return NNINFER_OK;
}

nninfer_status nninfer_prepare(nninfer_session *session, size_t rows) {
    if (!session || rows == 0)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "preparing needs a session and at least one row");
    NN_TRY(nn_check_ready(session));
    if (session->oracle)
        return NNINFER_OK;
    nn_runner *runner = NULL;
    NN_TRY(nn_check_fork());
    NN_TRY(nn_session_exact_runner(session, nn_planned_rows(rows), &runner));
    session->prepared = true;
    return nn_session_prepare_crew(session, runner);
}

nninfer_status nninfer_check_resident(nninfer_session *session, size_t rows) {
    if (!session || rows == 0)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the check needs a session and at least one row");
    NN_TRY(nn_check_idle(session));
    if (!session->oracle)
        NN_TRY(nn_check_fork());
    if (!session->engine->resident)
        return NN_FAIL(NNINFER_ERROR_PLAN, "the session was not opened with `resident`");
    NN_TRY(nn_session_prepare_crew(session, NULL));
    const char *refusal = nn_resident_refusal(&session->resident, rows);
    return refusal ? NN_FAIL(NNINFER_ERROR_PLAN, "%s", refusal) : NNINFER_OK;
}
