/* Drawing a random graph: a pool of values grows by moves, each of which adds a few nodes. */
#ifndef NN_TESTS_RANDOM_DRAW_H
#define NN_TESTS_RANDOM_DRAW_H

#include "core/base/random.h"
#include "nninfer/layer.h"

enum { MAX_PORTS = 4, MAX_MOVES = 48, MAX_POOL = 128, MAX_COUNT = 6000 };

typedef enum { VECTORS, SEQUENCES, IMAGES, ANYTHING, OPEN_LENGTHS, THEMES } theme;

/* All that a graph follows from. Under OPEN_LENGTHS, axis 0 of each input may be given any size. */
typedef struct {
    uint64_t seed;
    theme theme;
    bool pinned;
    size_t input_count;
    nninfer_type types[MAX_PORTS];
    nninfer_shape shapes[MAX_PORTS];
} recipe;

recipe draw_recipe(uint64_t seed);

/* Returns whether the graph alone settles which outputs a NaN reaches. */
bool draw_graph(nninfer_graph *graph, const recipe *from);

/* ---- Numbers ---- */

static inline int64_t below(uint64_t *state, int64_t count) {
    return (int64_t)((double)nn_random(state) * (double)count);
}
static inline bool one_in(uint64_t *state, int64_t count) { return below(state, count) == 0; }

#define ONE_OF(state, type, ...) \
    ((type[]){__VA_ARGS__}[below(state, sizeof((type[]){__VA_ARGS__}) / sizeof(type))])
#define ANY_NAME(state, ...) ONE_OF(state, const char *, __VA_ARGS__)

/* From 1 to `most`, and often at or beside a power of two. */
int64_t draw_size(uint64_t *state, int64_t most);

/* ---- For moves ---- */

typedef struct {
    uint64_t state;
    nninfer_graph *graph;
    const nninfer_value *pool[MAX_POOL];
    size_t count;
    bool open; /* a choice that depends on a size would keep lengths from sharing kernels */
    bool nan_unsettled;
} drawing;

/* Returns NULL where it does not suit `x`. It must never fail the graph. */
typedef const nninfer_value *move(drawing *d, const nninfer_value *x);

#define NODE(d, type, ...) nninfer_add_node((d)->graph, type, NNINFER_INPUTS(__VA_ARGS__), NULL)
#define NODE_WITH(d, type, x, ...) \
    nninfer_add_node((d)->graph, type, NNINFER_INPUTS(x), NNINFER_SETTINGS(__VA_ARGS__))
#define LIST(key, items, count) \
    { key, .list = (items), .length = (size_t)(count) }

/* Reals and integers lie within `range` of 0. */
const nninfer_value *constant(drawing *d, nninfer_type type, nninfer_shape shape, float range);
const nninfer_value *number(drawing *d, double value);
const nninfer_value *reshaped(drawing *d, const nninfer_value *x, nninfer_shape shape);
const nninfer_value *cast_to(drawing *d, const nninfer_value *x, nninfer_type type);

/* Swaps the axis that is `from_end` from the end, if there is one, with the next. */
const nninfer_value *swapped(drawing *d, const nninfer_value *x, int from_end);

/* `shape` with some sizes made 1, and perhaps without its first axes. */
nninfer_shape shrunk(drawing *d, nninfer_shape shape);

/* A value that broadcasts to `shape`: one of the pool, or else a constant. */
const nninfer_value *partner(drawing *d, nninfer_type type, const nninfer_shape *shape);

/* maps.c */
move draw_activation, draw_function, draw_arithmetic, draw_affine, draw_logic, draw_cast;

/* layouts.c */
move draw_view, draw_transpose, draw_slice, draw_expand, draw_concat, draw_pad, draw_gather,
    draw_embedding;

/* mixers.c */
move draw_dense, draw_norm, draw_reduction, draw_matmul, draw_convolution, draw_pooling,
    draw_attention;
const nninfer_value *dense_of(drawing *d, const nninfer_value *x, int64_t units);

/* spellings.c */
move spell_activation, spell_norm, spell_attention;

#endif
