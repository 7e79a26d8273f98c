#include "tests/random/draw.h"

#include "core/ir/open.h"

#include <stdio.h>

int64_t draw_size(uint64_t *state, int64_t most) {
    int64_t power = (int64_t)1 << below(state, 11), size = 1 + below(state, 24);
    if (one_in(state, 2))
        size = power + ONE_OF(state, int64_t, -1, 0, 0, 0, 1, power / 2);
    return size >= 1 && size <= most ? size : 1 + size % nninfer_max(1, most);
}

const nninfer_value *constant(drawing *d, nninfer_type type, nninfer_shape shape, float range) {
    uint64_t own = (uint64_t)below(&d->state, 1 << 24); /* later draws must not depend on sizes */
    void *data = NULL;
    const nninfer_value *value = nninfer_add_blank(d->graph, type, &shape, &data);
    for (int64_t i = 0; value && i < value->count; i++) {
        float random = nn_random(&own);
        nninfer_set_real(type, data, i,
                         type == NNINFER_BOOL ? (float)(random < 0.7F) : (2 * random - 1) * range);
    }
    return value;
}

const nninfer_value *number(drawing *d, double value) {
    return nninfer_add_scalar(d->graph, (float)value);
}

const nninfer_value *reshaped(drawing *d, const nninfer_value *x, nninfer_shape shape) {
    return NODE_WITH(d, "reshape", x, LIST("shape", shape.dims, shape.rank));
}

const nninfer_value *swapped(drawing *d, const nninfer_value *x, int from_end) {
    int64_t perm[NNINFER_MAX_RANK], axis = x->shape.rank - from_end;
    for (int64_t i = 0; i < x->shape.rank; i++)
        perm[i] = axis < 0 ? i : i + (i == axis) - (i == axis + 1);
    return NODE_WITH(d, "transpose", x, LIST("perm", perm, x->shape.rank));
}

const nninfer_value *cast_to(drawing *d, const nninfer_value *x, nninfer_type type) {
    return NODE_WITH(d, "cast", x, {"to", .number = type});
}

nninfer_shape shrunk(drawing *d, nninfer_shape shape) {
    nninfer_shape result = {0};
    for (int axis = (int)below(&d->state, shape.rank + 1); axis < shape.rank; axis++)
        result.dims[result.rank++] = one_in(&d->state, 3) ? 1 : shape.dims[axis];
    return result;
}

const nninfer_value *partner(drawing *d, nninfer_type type, const nninfer_shape *shape) {
    size_t first = (size_t)below(&d->state, (int64_t)d->count);
    for (size_t i = one_in(&d->state, 4) ? d->count : 0; i < d->count; i++) {
        const nninfer_value *other = d->pool[(first + i) % d->count];
        nninfer_shape whole = *shape;
        if (other->type == type && nninfer_shape_broadcast(&whole, &other->shape) &&
            nninfer_shape_equal(&whole, shape))
            return other;
    }
    return constant(d, type, shrunk(d, *shape), type == NNINFER_FLOAT32 ? 1.5F : 5);
}

/* ---- The recipe ---- */

static nninfer_shape draw_shape(uint64_t *state, theme kind) {
    static const int64_t most[THEMES][4] = {
        {1025}, {200, 260}, {65, 33, 65}, {7, 9, 33, 5}, {140, 33}};
    static const int ranks[THEMES] = {1, 2, 3, 4, 2};
    nninfer_shape shape = {.rank = kind == ANYTHING ? (int)below(state, 5) : ranks[kind]};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = draw_size(
            state, nninfer_min(most[kind][axis], MAX_COUNT / nninfer_shape_span(&shape, 0, axis)));
    return shape;
}

recipe draw_recipe(uint64_t seed) {
    uint64_t state = seed << 20;
    recipe made = {.seed = seed, .theme = (theme)below(&state, THEMES)};
    made.pinned = one_in(&state, 4);
    made.input_count = ONE_OF(&state, size_t, 1, 1, 2, 2, 3);
    made.shapes[0] = draw_shape(&state, made.theme);
    for (size_t i = 1; i < made.input_count; i++) {
        made.types[i] = one_in(&state, 2) ? NNINFER_FLOAT32 : (nninfer_type)below(&state, 4);
        made.shapes[i] = one_in(&state, 3) ? draw_shape(&state, made.theme) : made.shapes[0];
        if (made.types[i] != NNINFER_FLOAT32 && made.shapes[i].rank > 1)
            made.shapes[i].rank -= (int)below(&state, 2);
    }
    return made;
}

/* ---- The graph ---- */

enum { ANY_TYPE, REALS };

static const struct {
    move *apply;
    int takes, least_rank;
    int64_t odds[THEMES];
} MOVES[] = {
    {draw_activation, REALS, 0, {8, 3, 5, 2, 2}},    {draw_function, ANY_TYPE, 0, {1, 1, 1, 2, 1}},
    {draw_arithmetic, ANY_TYPE, 0, {6, 5, 5, 5, 4}}, {draw_affine, REALS, 0, {4, 3, 4, 2, 1}},
    {draw_logic, ANY_TYPE, 0, {1, 2, 1, 4, 2}},      {draw_cast, ANY_TYPE, 0, {1, 1, 1, 3, 1}},
    {draw_view, ANY_TYPE, 0, {1, 2, 1, 4, 1}},       {draw_transpose, ANY_TYPE, 2, {1, 2, 1, 4, 3}},
    {draw_slice, ANY_TYPE, 1, {1, 2, 1, 3, 2}},      {draw_expand, ANY_TYPE, 0, {0, 1, 1, 2, 1}},
    {draw_concat, ANY_TYPE, 1, {3, 2, 3, 3, 2}},     {draw_pad, ANY_TYPE, 1, {1, 1, 2, 2, 1}},
    {draw_gather, ANY_TYPE, 1, {1, 2, 1, 3, 2}},     {draw_embedding, ANY_TYPE, 0, {1, 2, 0, 2, 2}},
    {draw_dense, REALS, 1, {16, 6, 2, 3, 4}},        {draw_norm, REALS, 1, {4, 4, 3, 3, 3}},
    {draw_reduction, ANY_TYPE, 1, {1, 2, 2, 4, 4}},  {draw_matmul, ANY_TYPE, 1, {1, 3, 0, 3, 3}},
    {draw_convolution, REALS, 2, {0, 2, 14, 2, 0}},  {draw_pooling, REALS, 2, {0, 1, 5, 2, 0}},
    {draw_attention, REALS, 2, {0, 5, 0, 1, 4}},     {spell_activation, REALS, 0, {2, 1, 1, 1, 1}},
    {spell_norm, REALS, 1, {1, 2, 1, 1, 1}},         {spell_attention, REALS, 2, {0, 4, 0, 1, 3}},
};

static const nninfer_value *any_of_pool(drawing *d) {
    return d->pool[below(&d->state, (int64_t)d->count)];
}

/* What is too large stays in the graph, as nodes that no output needs. */
static void try_move(drawing *d, theme kind) {
    int64_t total = 0;
    for (size_t i = 0; i < sizeof MOVES / sizeof *MOVES; i++)
        total += MOVES[i].odds[kind];
    size_t chosen = 0;
    for (int64_t left = below(&d->state, total); left >= MOVES[chosen].odds[kind]; chosen++)
        left -= MOVES[chosen].odds[kind];
    const nninfer_value *x = one_in(&d->state, 4) ? any_of_pool(d) : d->pool[d->count - 1];
    if (x->shape.rank < MOVES[chosen].least_rank)
        return;
    if (MOVES[chosen].takes == REALS && x->type != NNINFER_FLOAT32)
        x = cast_to(d, x, NNINFER_FLOAT32);
    const nninfer_value *y = MOVES[chosen].apply(d, x);
    if (y && y->count && y->count <= MAX_COUNT && y->shape.rank <= 5)
        d->pool[d->count++] = y;
}

/* After the last value come others that nothing uses, and then any value at all. */
static void draw_outputs(drawing *d, size_t input_count) {
    size_t count = ONE_OF(&d->state, size_t, 1, 2, 2, 3, MAX_PORTS), next = d->count;
    for (size_t i = 0; i < count; i++) {
        while (i && next > input_count && d->pool[next - 1]->uses)
            next--;
        const nninfer_value *y = any_of_pool(d);
        if (next > input_count && (i == 0 || !one_in(&d->state, 3)))
            y = d->pool[--next];
        else if (one_in(&d->state, 8))
            y = constant(d, y->type, shrunk(d, y->shape), 3);
        nninfer_add_output(d->graph, (const char[]){'y', (char)('0' + i), 0}, y);
    }
}

static const nninfer_value *add_input(nninfer_graph *graph, const recipe *from, size_t index) {
    const nninfer_shape *shape = &from->shapes[index];
    nninfer_size sizes[NNINFER_MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        sizes[axis] =
            axis ? (nninfer_size){shape->dims[axis]} : nn_graph_symbol(graph, shape->dims[0]);
    return nn_graph_add_open_input(graph, (const char[]){'x', (char)('0' + index), 0},
                                   from->types[index], shape, sizes);
}

bool draw_graph(nninfer_graph *graph, const recipe *from) {
    const uint64_t start = from->seed << 20;
    drawing d = {.state = start + 1, .graph = graph, .open = from->theme == OPEN_LENGTHS};
    for (size_t i = 0; i < from->input_count; i++) /* the first comes last, for the first move */
        d.pool[from->input_count - ++d.count] = add_input(graph, from, i);
    int64_t moves = 1 + below(&d.state, one_in(&d.state, 16) ? MAX_MOVES : 14);
    for (int64_t i = 0; i < moves; i++) {
        char name[24];
        (void)snprintf(name, sizeof name, "layer%d", (int)i);
        d.state = start + 3 + (uint64_t)i;
        nninfer_strategy pin = (nninfer_strategy)below(&d.state, 3);
        if (i == 0 || !one_in(&d.state, 4))
            nninfer_begin_layer(graph, name, from->pinned ? pin : NNINFER_STRATEGY_AUTO);
        try_move(&d, from->theme);
    }
    d.state = start + 2;
    draw_outputs(&d, from->input_count);
    return !d.nan_unsettled;
}
