/* A repetition becomes a loop of the graph where it can, and is unrolled otherwise. */
#include "layers/control/repeat.h"

#include "layers/strided/strided.h"

#include <stdlib.h>

typedef const nninfer_value *value;

/* A slice would have a constant position in its kernel's source. Picked twice, it is data instead,
 * and all steps share their programs. */
value add_step_of(nninfer_graph *graph, value x, int axis, value position) {
    if (!position)
        return NULL;
    int64_t ends[NNINFER_MAX_RANK];
    for (int i = 0; i <= axis; i++)
        ends[i] = i == axis ? 1 : STRIDED_OPEN_END;
    position = add_shaped(graph, "expand", position, &(open_shape){1, {{position->data ? 2 : 1}}});
    x = nninfer_add_node(graph, "gather", NNINFER_INPUTS(x, position),
                         NNINFER_SETTINGS({"axis", axis}));
    return nninfer_add_node(graph, "slice", &x, 1,
                            NNINFER_SETTINGS({"ends", .list = ends, .length = (size_t)axis + 1}));
}

static open_shape with_axis(value x, int axis, int64_t size) {
    open_shape shape = {x->shape.rank + 1};
    for (int i = 0; i < shape.rank; i++)
        shape.of[i] = i == axis ? NUMBER(size) : nninfer_size_of(x, i - (i > axis));
    return shape;
}

/* It joins in rounds of equal parts, which share a program. */
value add_stacked(nninfer_graph *graph, value *items, size_t count, int axis) {
    enum { AT_ONCE = 16 };
    for (size_t i = 0; i < count; i++) {
        if (!items[i] || items[i]->shape.rank == NNINFER_MAX_RANK || items[i]->shape.rank < axis)
            return nninfer_graph_fail(graph, "its items cannot get a new axis %d", axis);
        open_shape shape = with_axis(items[i], axis, 1);
        items[i] = add_shaped(graph, "reshape", items[i], &shape);
    }
    for (; count > 1; count = (count + AT_ONCE - 1) / AT_ONCE)
        for (size_t i = 0; i < count; i += AT_ONCE)
            items[i / AT_ONCE] = nninfer_add_node(graph, "concat", items + i,
                                                  count - i < AT_ONCE ? count - i : AT_ONCE,
                                                  NNINFER_SETTINGS({"axis", axis}));
    return items[0];
}

bool decide(nninfer_graph *graph, value condition) {
    value known = condition ? nninfer_read_back(graph, condition, 0) : NULL;
    return known && nninfer_size_fix(nninfer_size_at(known, 0));
}

/* -1 after a failure. */
static int new_axis(nninfer_graph *graph, const stacked *stack, value item) {
    int64_t rank = item ? item->shape.rank + 1 : 0;
    if (rank <= NNINFER_MAX_RANK && stack->axis >= -rank && stack->axis < rank)
        return (int)(stack->axis < 0 ? stack->axis + rank : stack->axis);
    nninfer_graph_fail(graph, "its items cannot get a new axis %d", (int)stack->axis);
    return -1;
}

/* ---- As a loop. Its values are the condition, the iteration's number, the states and stacks. */

enum { CONDITION, INDEX, FIRST_STATE };

typedef struct {
    const repetition *whole;
    bool stacks;
} rolling;

static bool add_block(nninfer_graph *graph, value *values, void *user) {
    const rolling *how = user;
    repetition once = *how->whole;
    value index = values[INDEX], *results = values + FIRST_STATE + once.state_count;
    once.states = values + FIRST_STATE;
    if (!once.body(graph, &once, index))
        return false;
    values[CONDITION] = once.condition ? once.condition : values[CONDITION];
    values[INDEX] = add_binary(graph, "add", index, add_size(graph, NUMBER(1)));
    for (size_t i = 0; how->stacks && i < once.stack_count; i++) {
        const stacked *stack = &once.stacks[i];
        value position =
            stack->reversed
                ? add_binary(graph, "sub", add_size(graph, size_plus(once.trips, -1)), index)
                : index;
        results[i] =
            nninfer_add_node(graph, "stack", NNINFER_INPUTS(stack->item, position),
                             NNINFER_SETTINGS({"length", .length = 1, .sizes = &once.trips},
                                              {"axis", new_axis(graph, stack, stack->item)}));
    }
    return true;
}

/* Returns the number of iterations, or NULL if no loop can take them. With `keeps` it sets the
 * states and stacks. */
static value roll(nninfer_graph *graph, repetition *loop, bool keeps) {
    size_t states = loop->state_count, stacks = keeps ? loop->stack_count : 0;
    value *values = (value *)calloc(FIRST_STATE + states + stacks, sizeof(value));
    if (!values)
        return nninfer_graph_out_of_memory(graph);
    values[CONDITION] = loop->condition ? loop->condition : add_trues(graph, &(open_shape){0});
    values[INDEX] = add_size(graph, NUMBER(0));
    for (size_t i = 0; i < states; i++)
        values[FIRST_STATE + i] = loop->states[i];
    bool rolled = nninfer_add_loop(graph, loop->trips, values, 1 + states, stacks, add_block,
                                   &(rolling){loop, keeps});
    for (size_t i = 0; rolled && keeps && i < states; i++)
        loop->states[i] = values[FIRST_STATE + i];
    for (size_t i = 0; rolled && i < stacks; i++)
        loop->stacks[i].result =
            add_cast(graph, values[FIRST_STATE + states + i], loop->stacks[i].item->type);
    value count = rolled ? values[INDEX] : NULL;
    free((void *)values);
    return count;
}

/* ---- Unrolled ---- */

/* There is no index once the graph has failed, as it does for an axis that is out of range. */
static bool add_iteration(nninfer_graph *graph, repetition *loop, size_t number) {
    value index = add_size(graph, NUMBER((int64_t)number));
    return index && loop->body(graph, loop, index);
}

/* `items` has room for all iterations of each stack in turn. The condition is negated, so that the
 * loop ends while its value is not known yet. */
static bool add_iterations(nninfer_graph *graph, repetition *loop, value *items, size_t *count) {
    for (int64_t most = nninfer_size_fix(loop->trips); (int64_t)*count < most; ++*count) {
        value stops = loop->condition ? add_unary(graph, "not", loop->condition) : NULL;
        if (decide(graph, stops))
            break;
        if (*count == MAX_UNROLLED)
            return nninfer_graph_fail(graph, "it must be unrolled, but has more than %d iterations",
                                      MAX_UNROLLED);
        if (!add_iteration(graph, loop, *count))
            return false;
        for (size_t i = 0; i < loop->stack_count; i++)
            items[i * MAX_UNROLLED + *count] = loop->stacks[i].item;
    }
    return true;
}

/* With no iterations, the body is added only to learn the items' shapes, and is then dropped. */
static bool stack_nothing(nninfer_graph *graph, repetition *loop, value *room) {
    repetition once = *loop;
    once.states = room;
    for (size_t i = 0; i < loop->state_count; i++)
        room[i] = loop->states[i];
    if (!add_iteration(graph, &once, 0))
        return false;
    for (stacked *stack = loop->stacks; stack < loop->stacks + loop->stack_count; stack++) {
        int axis = new_axis(graph, stack, stack->item);
        if (axis < 0)
            return false;
        open_shape shape = with_axis(stack->item, axis, 0);
        stack->result = add_shaped(graph, "expand", add_zero(graph, stack->item->type), &shape);
    }
    return true;
}

static value stack_items(nninfer_graph *graph, const stacked *stack, value *items, size_t count) {
    int axis = new_axis(graph, stack, items[0]);
    for (size_t i = 0; stack->reversed && i < count / 2; i++) {
        value first = items[i];
        items[i] = items[count - 1 - i];
        items[count - 1 - i] = first;
    }
    return axis < 0 ? NULL : add_stacked(graph, items, count, axis);
}

static bool unroll(nninfer_graph *graph, repetition *loop) {
    value *items =
        (value *)calloc(loop->stack_count * MAX_UNROLLED + loop->state_count + 1, sizeof(value));
    if (!items)
        return nninfer_graph_out_of_memory(graph);
    size_t count = 0;
    bool worked = add_iterations(graph, loop, items, &count);
    if (worked && !count && loop->stack_count)
        worked = stack_nothing(graph, loop, items);
    for (size_t i = 0; worked && count && i < loop->stack_count; i++)
        worked = (loop->stacks[i].result =
                      stack_items(graph, &loop->stacks[i], items + i * MAX_UNROLLED, count));
    free((void *)items);
    return worked;
}

/* ---- The choice ---- */

static bool is_few(nninfer_graph *graph, const repetition *loop) {
    return loop->trips.value <= (loop->condition || loop->trips.formula ? 0 : MAX_FEW_ITERATIONS) ||
           (loop->condition && loop->condition->data && !decide(graph, loop->condition));
}

/* A stack's length must be known before its loop. So where a condition ends that, a first loop only
 * counts the iterations. */
bool add_repetition(nninfer_graph *graph, repetition *loop) {
    if (!is_few(graph, loop) && roll(graph, loop, true))
        return true;
    value count = !is_few(graph, loop) && loop->condition && loop->stack_count
                      ? roll(graph, loop, false)
                      : NULL;
    count = count ? nninfer_read_back(graph, count, loop->trips.value) : NULL;
    if (count) {
        loop->trips = nninfer_size_at(count, 0);
        loop->condition = NULL;
        if (!is_few(graph, loop) && roll(graph, loop, true))
            return true;
    }
    return unroll(graph, loop);
}
