#include "core/ir/loop.h"

#include "core/base/error.h"
#include "core/ir/open.h"
#include "nninfer/tensor.h"

/* ---- Adding one ---- */

typedef struct {
    nninfer_graph *graph;
    const nninfer_value **values; /* as the body sees and leaves them */
    const nninfer_value **variables;
    size_t states, count; /* the condition is among both, and the results among `count` */
    size_t first_node;
} draft;

static bool is_true(const nninfer_value *condition) {
    return condition->data && !nn_is_unsettled(condition) && *(const bool *)condition->data;
}

static bool enter(draft *loop, const nninfer_value *const *given) {
    for (size_t i = 0; i < loop->states; i++) {
        if (!given[i] || !given[i]->count)
            return false;
        loop->values[i] = loop->variables[i] = nn_graph_add_copy(loop->graph, given[i]);
    }
    loop->values[0] =
        nninfer_add_constant(loop->graph, NNINFER_BOOL, &given[0]->shape, &(bool){true});
    return !loop->graph->status;
}

/* Random numbers would be the same in every iteration. */
static bool can_repeat(const draft *loop) {
    const nninfer_graph *graph = loop->graph;
    for (size_t i = loop->first_node; i < graph->node_count; i++)
        if (nn_draws(graph->nodes[i]->base.type))
            return false;
    for (size_t i = 0; i < loop->count; i++)
        if (!loop->values[i] ||
            (i < loop->states && (loop->values[i]->type != loop->variables[i]->type ||
                                  loop->values[i]->count != loop->variables[i]->count)) ||
            (i && i < loop->states &&
             !nninfer_shape_equal(&loop->values[i]->shape, &loop->variables[i]->shape)))
            return false;
    return true;
}

/* Executors reach a variable and its next value without a node, so each counts as a use. */
static void mark(const nninfer_value *copy, const nn_loop *loop, nn_loop_part part) {
    nn_node_of(copy->producer)->loop = loop;
    nn_node_of(copy->producer)->loop_part = part;
    nn_value_of(copy)->base.uses += part != NN_LEAVES;
}

static void unmark(nninfer_graph *graph, size_t first_node) {
    for (nn_node **node = graph->nodes + first_node; node < graph->nodes + graph->node_count;
         node++) {
        nn_value_of((*node)->base.output)->base.uses -=
            (*node)->loop && (*node)->loop_part != NN_LEAVES;
        (*node)->loop = NULL;
    }
}

/* Returns the first layer that mixes rows on the way to some state, as nn_open's `mixer`. */
static size_t carry(const draft *from, nn_loop *loop) {
    size_t mixer = 0;
    for (size_t i = !loop->conditional; i < from->states; i++) {
        const nninfer_value *variable = from->variables[i];
        const nninfer_value *next = nn_graph_add_copy(from->graph, from->values[i]);
        if (!next)
            break;
        nn_extents before = nn_extents_of(variable), after = nn_extents_of(next);
        nn_extents_equate(&before, &after, next->count);
        mixer = mixer ? mixer : nn_value_mixer(next, 0);
        mixer = mixer ? mixer : nn_value_mixer(variable, 0);
        mark(variable, loop, NN_ENTERS);
        mark(next, loop, NN_CARRIES);
        loop->variables[loop->count] = nn_value_of(variable)->id;
        loop->carried[loop->count++] = nn_value_of(next)->id;
    }
    return mixer;
}

static const nninfer_value *leave(nninfer_graph *graph, const nninfer_value *value,
                                  const nn_loop *loop, size_t mixer) {
    const nninfer_value *copy = value->data ? NULL : nn_graph_add_copy(graph, value);
    if (!copy)
        return value;
    mark(copy, loop, NN_LEAVES);
    if (mixer && !nn_value_mixer(copy, 0)) {
        nn_open open = nn_open_of(copy) ? *nn_open_of(copy) : (nn_open){0};
        for (int axis = 0; axis < copy->shape.rank; axis++)
            open.sizes[axis] = nninfer_size_of(copy, axis);
        open.mixer = mixer;
        nn_value_set_open(graph, copy, &open);
    }
    return copy;
}

static bool close_loop(const draft *from, nninfer_size trips, const nninfer_value **values) {
    nninfer_graph *graph = from->graph;
    nn_loop *loop = nn_graph_alloc(graph, 1, sizeof *loop);
    size_t *ids = nn_graph_alloc(graph, 2 * from->states, sizeof *ids);
    if (!loop || !ids)
        return false;
    *loop = (nn_loop){.trips = trips,
                      .conditional = !is_true(values[0]) || !is_true(from->values[0]),
                      .variables = ids,
                      .carried = ids + from->states};
    if (from->count > from->states &&
        (loop->conditional || !nninfer_size_less((nninfer_size){0}, trips)))
        return false;
    size_t mixer = carry(from, loop);
    graph->loop_borders++;
    for (size_t i = !loop->conditional; i < from->count; i++)
        values[i] =
            leave(graph, i < from->states ? from->variables[i] : from->values[i], loop, mixer);
    return !graph->status;
}

bool nninfer_add_loop(nninfer_graph *graph, nninfer_size trips, const nninfer_value **values,
                      size_t states, size_t results, nninfer_loop_body body, void *user) {
    if (graph->status)
        return false;
    if (!states || !values[0] || values[0]->type != NNINFER_BOOL || values[0]->count != 1)
        return nninfer_graph_fail(graph, "a loop needs one bool as its condition, and a state");
    if (graph->written.nodes || graph->open_loops == NN_MAX_LOOP_DEPTH)
        return false;
    if (nn_size_has_rows(trips))
        trips = (nninfer_size){nninfer_size_fix(trips)};
    draft loop = {.graph = graph,
                  .values = nn_graph_alloc(graph, 1 + states + results, sizeof(void *)),
                  .variables = nn_graph_alloc(graph, 1 + states, sizeof(void *)),
                  .states = 1 + states,
                  .count = 1 + states + results,
                  .first_node = graph->node_count};
    if (graph->status || !enter(&loop, values))
        return false;
    graph->open_loops++;
    graph->loop_borders++;
    bool repeats = body(graph, loop.values, user) && !graph->status && can_repeat(&loop);
    graph->open_loops--;
    if (graph->status == NNINFER_ERROR_MODEL)
        graph->status = NNINFER_OK;
    repeats = repeats && close_loop(&loop, trips, values);
    graph->loop_borders++;
    /* What comes after a wrong guess never runs, and may read values that nothing makes. */
    if (!repeats || graph->incomplete)
        unmark(graph, loop.first_node);
    return repeats;
}

/* ---- Running ---- */

nn_loop_marks nn_loop_marks_of(const nn_node *node) {
    const nn_loop *loop = node->loop;
    size_t id = nn_value_of(node->base.output)->id;
    return (nn_loop_marks){loop && id == loop->variables[loop->count - 1] ? loop : NULL,
                           loop && id == loop->carried[loop->count - 1] ? loop : NULL};
}

// NOLINTNEXTLINE(misc-no-recursion): loops have a bounded depth
static nninfer_status walk(const nn_walker *walker, size_t first, size_t end) {
    for (size_t position = first; position < end;) {
        NN_TRY(walker->run(walker->user, position));
        const nn_loop *loop = walker->marks(walker->user, position++).opens;
        size_t block = position;
        while (loop && walker->marks(walker->user, position++).closes != loop)
            continue;
        for (int64_t done = 0; loop; done++) {
            bool more = false;
            NN_TRY(walker->goes_on(walker->user, loop, done, &more));
            if (!more)
                break;
            NN_TRY(walk(walker, block, position));
            walker->carry(walker->user, loop);
        }
    }
    return NNINFER_OK;
}

nninfer_status nn_walk(const nn_walker *walker) { return walk(walker, 0, walker->count); }
