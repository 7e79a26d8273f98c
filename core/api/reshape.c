/* The shapes of a session's calls. On a model with open sizes, a session moves among the model's
 * specializations, and keeps what it has made for the latest. */
#include "core/api/reshape.h"

#include "core/api/checks.h"
#include "core/api/internal.h"
#include "core/api/tensors.h"

#include <string.h>

nninfer_status nn_session_add_shape(nninfer_session *session, nn_specialization *specialization) {
    return nn_shape_state_create((nn_shape_state){.next = session->shape,
                                                  .compiler = session->compiler,
                                                  .specialization = specialization,
                                                  .queue = session->queue,
                                                  .listener = &session->listener},
                                 &session->shape);
}

static void evict(nninfer_session *session) {
    size_t kept = 0;
    for (nn_shape_state **link = &session->shape; *link;) {
        nn_shape_state *state = *link;
        if (state->pinned || ++kept <= NN_MAX_SHAPE_STATES) {
            link = &state->next;
            continue;
        }
        *link = state->next;
        nn_shape_state_free(state);
    }
}

static nninfer_status move_to(nninfer_session *session, nninfer_model *member) {
    nn_shape_state **link = &session->shape;
    while (*link && (*link)->specialization->whole != member)
        link = &(*link)->next;
    nn_shape_state *found = *link;
    if (found) {
        *link = found->next;
        found->next = session->shape;
        session->shape = found;
        return NNINFER_OK;
    }
    nn_specialization *specialization = NULL;
    NN_TRY(nn_compiler_specialize(session->compiler, member, &specialization));
    NN_TRY(nn_session_add_shape(session, specialization));
    evict(session);
    return NNINFER_OK;
}

static bool has_shapes(const nninfer_session *session, const nninfer_shape *shapes) {
    for (size_t i = 0; session->binding && i < session->graph->input_count; i++)
        if (!nninfer_shape_equal(&session->binding->shapes[i], &shapes[i]))
            return false;
    return session->binding != NULL;
}

/* Takes over the binding. */
static nninfer_status adopt(nninfer_session *session, nn_shape_binding *binding) {
    nninfer_status status = move_to(session, binding->bucket);
    nn_shape_binding_free(status == NNINFER_OK ? session->binding : binding);
    if (status == NNINFER_OK)
        session->binding = binding;
    return status;
}

static nninfer_status resize(nninfer_session *session, const nninfer_shape *shapes) {
    nn_compiler *compiler = session->compiler;
    nn_shape_binding *binding = NULL;
    NN_TRY(nn_shape_cache_bind(compiler->model, shapes, compiler->devices.count == 0, &binding));
    NN_TRY(adopt(session, binding));
    session->input_shapes = binding->shapes;
    return NNINFER_OK;
}

nninfer_status nn_session_rebind(nninfer_session *session) {
    nn_shape_binding *binding = NULL;
    NN_TRY(nn_shape_cache_rebind(session->compiler->model, session->binding, &binding));
    return adopt(session, binding);
}

static nninfer_status check_shape(const nninfer_port *port, const nninfer_shape *shape) {
    bool fits = shape->rank == port->shape.rank && nninfer_shape_count(shape) >= 0 &&
                nninfer_shape_count(shape) <= NN_MAX_ELEMENTS;
    for (int axis = 0; fits && axis < shape->rank; axis++)
        fits = port->shape.dims[axis] == NNINFER_OPEN_SIZE ||
               port->shape.dims[axis] == shape->dims[axis];
    if (fits)
        return NNINFER_OK;
    return NN_FAIL(NNINFER_ERROR_INPUT, "the input '%s' takes rows of %s%s, not %s", port->name,
                   nninfer_shape_text(&port->shape).text,
                   nninfer_shape_count(&port->shape) < 0 ? ", where -1 is any size" : "",
                   nninfer_shape_text(shape).text);
}

/* Sizes that the model gives one name must agree. */
static nninfer_status check_symbol(const nninfer_graph *graph, const nninfer_shape *shapes,
                                   size_t input, int axis) {
    const char *symbol = graph->source->symbols ? graph->source->symbols[input].of[axis] : NULL;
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
    NN_TRY(nn_check_alive(session));
    const nninfer_model *model = session->compiler->model;
    const nninfer_graph *graph = &model->graph;
    NN_TRY(nn_check_count("input", count, graph->input_count, shapes));
    for (size_t i = 0; i < count; i++) {
        NN_TRY(check_shape(&graph->inputs[i].info, &shapes[i]));
        for (int axis = 0; model->shapes && axis < shapes[i].rank; axis++)
            NN_TRY(check_symbol(graph, shapes, i, axis));
    }
    return !model->shapes || has_shapes(session, shapes) ? NNINFER_OK : resize(session, shapes);
}

const nninfer_port *nninfer_session_input(const nninfer_session *session, size_t index) {
    return index < session->graph->input_count ? nn_session_port(session, index) : NULL;
}

const nninfer_port *nninfer_session_output(const nninfer_session *session, size_t index) {
    const nninfer_graph *graph = session->graph;
    return index < graph->output_count ? nn_session_port(session, graph->input_count + index)
                                       : NULL;
}
