/* The shapes of a session's calls. On a model with open sizes, a session moves among the model's
 * specializations, and keeps what it has made for the latest. */
#include "core/api/reshape.h"

#include "core/api/checks.h"
#include "core/api/internal.h"
#include "nninfer/tensor.h"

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
    if (has_shapes(session, shapes))
        return NNINFER_OK;
    NN_TRY(nn_shape_cache_bind(compiler->model, shapes, compiler->devices.count == 0, &binding));
    return adopt(session, binding);
}

/* An open size of a state that does not grow is that of an input's with its name, or else counts
 * the samples of a model that takes its batch whole, as the first input's first axis does. */
static int64_t first_size(const nninfer_graph *graph, const nninfer_shape *visible, size_t input,
                          int axis) {
    const char *symbol = nn_symbol_name(graph, input, axis);
    if (nn_state_of(graph, input)->grows >> axis & 1)
        return 0;
    for (size_t i = 0; visible && *symbol && i < nn_visible_inputs(graph); i++)
        for (int k = 0; k < visible[i].rank; k++)
            if (nn_symbol_name(graph, i, k) && !strcmp(symbol, nn_symbol_name(graph, i, k)))
                return visible[i].dims[k];
    return visible && !graph->inputs->info.batch_axis && nn_symbol_name(graph, 0, 0)
               ? visible->dims[0]
               : 1;
}

static nninfer_shape state_shape(const nninfer_session *session, const nninfer_shape *visible,
                                 size_t state) {
    const nninfer_graph *graph = session->graph;
    if (session->slots[state].sized)
        return session->slots[state].now.port.shape;
    size_t input = nn_state_input(graph, state);
    nninfer_shape shape = graph->inputs[input].info.shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] == NNINFER_OPEN_SIZE)
            shape.dims[axis] = first_size(graph, visible, input, axis);
    return shape;
}

void nn_session_start_states(nninfer_session *session, const nninfer_shape *visible) {
    for (size_t i = 0; i < session->graph->state_count; i++) {
        nninfer_shape shape = state_shape(session, visible, i);
        if (!session->slots[i].sized)
            nn_slot_clear(&session->slots[i], &shape);
    }
}

const nninfer_shape *nn_session_all_shapes(nninfer_session *session, const nninfer_shape *visible) {
    size_t count = nn_visible_inputs(session->graph);
    for (size_t i = 0; i < session->graph->input_count; i++)
        session->next_shapes[i] =
            i < count ? (visible ? visible[i] : session->graph->inputs[i].info.shape)
                      : state_shape(session, visible, i - count);
    return session->next_shapes;
}

nninfer_status nn_session_follow_state(nninfer_session *session) {
    return session->binding && session->graph->state_count
               ? resize(session, nn_session_all_shapes(session, session->input_shapes))
               : NNINFER_OK;
}

nninfer_status nn_session_assume(nninfer_session *session, const nninfer_shape *shapes) {
    for (size_t i = 0; i < session->graph->state_count; i++) {
        nn_slot_clear(&session->slots[i], &shapes[nn_state_input(session->graph, i)]);
        session->slots[i].sized = true;
    }
    return nninfer_reshape(session, shapes, nn_visible_inputs(session->graph));
}

nninfer_status nn_session_rebind(nninfer_session *session) {
    nn_shape_binding *binding = NULL;
    NN_TRY(nn_shape_cache_rebind(session->compiler->model, session->binding, &binding));
    return adopt(session, binding);
}

nninfer_status nn_check_shape(const nninfer_port *port, const nninfer_shape *shape) {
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
    const char *symbol = nn_symbol_name(graph, input, axis);
    for (size_t i = 0; symbol && *symbol && i <= input; i++)
        for (int k = 0; k < shapes[i].rank; k++) {
            const char *other = nn_symbol_name(graph, i, k);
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
    NN_TRY(nn_check_count("input", count, nn_visible_inputs(graph), shapes));
    for (size_t i = 0; i < count; i++) {
        NN_TRY(nn_check_shape(&graph->inputs[i].info, &shapes[i]));
        for (int axis = 0; model->shapes && axis < shapes[i].rank; axis++)
            NN_TRY(check_symbol(graph, shapes, i, axis));
    }
    if (!model->shapes)
        return NNINFER_OK;
    NN_TRY(resize(session, nn_session_all_shapes(session, shapes)));
    session->input_shapes = session->binding->shapes;
    nn_session_start_states(session, shapes);
    return NNINFER_OK;
}

const nninfer_port *nninfer_session_input(const nninfer_session *session, size_t index) {
    return index < nn_visible_inputs(session->graph) ? nn_session_port(session, index) : NULL;
}

const nninfer_port *nninfer_session_output(const nninfer_session *session, size_t index) {
    const nninfer_graph *graph = session->graph;
    return index < nn_visible_outputs(graph) ? nn_session_port(session, graph->input_count + index)
                                             : NULL;
}
