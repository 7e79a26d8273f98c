/* The shapes of a session's calls. On a model with open sizes, a session moves among the engines
 * of its members, and keeps what it has made for each. */
#include "core/exec/session.h"

#include <string.h>

typedef struct nn_parked {
    struct nn_parked *next;
    nn_engine *engine;
    nn_runner *runners;
    nn_oracle *oracle;
    bool prepared;
} nn_parked;

static nninfer_status find_parked(nninfer_session *session, nn_engine *engine, nn_parked **found) {
    for (*found = session->parked; *found; *found = (*found)->next)
        if ((*found)->engine == engine)
            return NNINFER_OK;
    nn_parked made = {session->parked, engine};
    if (session->oracle)
        NN_TRY(nn_oracle_create(&session->arena, engine, &made.oracle));
    *found = nn_arena_copy(&session->arena, &made, 1, sizeof made);
    if (!*found)
        return NNINFER_ERROR_MEMORY;
    session->parked = *found;
    return NNINFER_OK;
}

static void trade_places(nninfer_session *session, nn_parked *parked) {
    nn_parked next = *parked;
    *parked = (nn_parked){next.next, session->engine, session->runners, session->oracle,
                          session->prepared};
    session->engine = next.engine;
    session->runners = next.runners;
    session->oracle = next.oracle;
    session->prepared = next.prepared;
}

static nninfer_status resize(nninfer_session *session, const nn_sizing *sizing) {
    if (sizing->member != session->engine->whole) {
        nn_engine *engine = NULL;
        nn_parked *parked = NULL;
        NN_TRY(nn_engine_for_member(session->engine->root, sizing->member, &engine));
        NN_TRY(find_parked(session, engine, &parked));
        trade_places(session, parked);
    }
    session->sizing = sizing;
    return NNINFER_OK;
}

bool nn_session_unpark(nninfer_session *session) {
    nn_parked *parked = session->parked;
    if (parked) {
        trade_places(session, parked);
        session->parked = parked->next;
    }
    return parked;
}

static nninfer_status check_shape(const nninfer_port *port, const nninfer_shape *shape) {
    bool fits = shape->rank == port->shape.rank && nninfer_shape_count(shape) > 0 &&
                nninfer_shape_count(shape) <= NN_MAX_ELEMENTS;
    for (int axis = 0; fits && axis < shape->rank; axis++)
        fits = port->shape.dims[axis] == NNINFER_OPEN_SIZE ||
               port->shape.dims[axis] == shape->dims[axis];
    if (fits)
        return NNINFER_OK;
    return NN_FAIL(NNINFER_ERROR_INPUT, "the input '%s' takes rows of %s%s, not %s", port->name,
                   nninfer_shape_text(&port->shape).text,
                   nninfer_shape_count(&port->shape) < 0 ? ", where -1 is any size from 1" : "",
                   nninfer_shape_text(shape).text);
}

/* Sizes that the model gives one name must agree. */
static nninfer_status check_symbol(const nninfer_graph *graph, const nninfer_shape *shapes,
                                   size_t input, int axis) {
    const char *symbol = graph->source->symbols[input].of[axis];
    for (size_t i = 0; symbol && *symbol && i <= input; i++)
        for (int k = 0; k < shapes[i].rank; k++) {
            const char *other = graph->source->symbols[i].of[k];
            if (other && !strcmp(symbol, other) && shapes[i].dims[k] != shapes[input].dims[axis])
                return NN_FAIL(NNINFER_ERROR_INPUT, "the size '%s' is %zu in '%s', but %zu in '%s'",
                               symbol, (size_t)shapes[i].dims[k], graph->inputs[i].info.name,
                               (size_t)shapes[input].dims[axis], graph->inputs[input].info.name);
        }
    return NNINFER_OK;
}

nninfer_status nninfer_reshape(nninfer_session *session, const nninfer_shape *shapes,
                               size_t count) {
    NN_TRY(nn_check_idle(session));
    nninfer_model *model = session->engine->root->model;
    const nninfer_graph *graph = &model->graph;
    NN_TRY(nn_check_count("input", count, graph->input_count, shapes));
    for (size_t i = 0; i < count; i++) {
        NN_TRY(check_shape(&graph->inputs[i].info, &shapes[i]));
        for (int axis = 0; model->family && axis < shapes[i].rank; axis++)
            NN_TRY(check_symbol(graph, shapes, i, axis));
    }
    if (!model->family)
        return NNINFER_OK;
    const nn_sizing *sizing = NULL;
    NN_TRY(nn_check_fork());
    NN_TRY(nn_family_size(model, shapes, session->oracle != NULL, &sizing));
    return resize(session, sizing);
}

nninfer_status nn_check_ready(const nninfer_session *session) {
    NN_TRY(nn_check_idle(session));
    if (session->engine->model->family)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                       "the model has open sizes: give them first, with nninfer_reshape");
    return NNINFER_OK;
}

const nninfer_port *nninfer_session_input(const nninfer_session *session, size_t index) {
    return index < session->engine->model->graph.input_count ? nn_session_port(session, index)
                                                             : NULL;
}

const nninfer_port *nninfer_session_output(const nninfer_session *session, size_t index) {
    const nninfer_graph *graph = &session->engine->model->graph;
    return index < graph->output_count ? nn_session_port(session, graph->input_count + index)
                                       : NULL;
}
