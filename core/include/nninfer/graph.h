/* Building a model in code. The file loaders and the plugins' rewrites use the same calls.
 *
 * A graph describes what happens to one row; the executor repeats it for every row. So no shape
 * here has an axis that counts rows. */
#ifndef NNINFER_GRAPH_H
#define NNINFER_GRAPH_H

#include "nninfer/size.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A graph under construction. It remembers its first failure, after which every call does nothing
 * and returns NULL, so a chain of calls needs no checks in between. It owns all that it returns. */
typedef struct nninfer_graph nninfer_graph;

typedef struct nninfer_node nninfer_node;

typedef struct nninfer_value {
    nninfer_type type;
    nninfer_shape shape;
    int64_t count;                /* of elements */
    const void *data;             /* a constant's elements; NULL for what varies by row */
    const nninfer_node *producer; /* NULL for constants and the model's inputs */
    size_t uses;                  /* by nodes, and as an output */
    /* For rewrites: a floor, a cast or a comparison depends on it, so its last bit matters. */
    bool exact;
} nninfer_value;

/* The value of an attribute: a list of integers, or else a number. A bool is 0 or 1, and a choice
 * is its index. */
typedef struct nninfer_setting {
    const char *name;
    double number;
    const int64_t *list;
    size_t length;
    const nninfer_size *sizes; /* instead of `list`, where the items may be open; a node has both */
} nninfer_setting;

struct nninfer_node {
    const struct nninfer_layer_type *type;
    const nninfer_value *const *inputs; /* at least one for each operand; NULL where left out */
    size_t input_count;
    const nninfer_setting *settings;     /* one for each of the type's attributes, in their order */
    const nninfer_value *output;         /* the first */
    const nninfer_value *const *outputs; /* all of them: one, unless the type lists `results` */
    size_t output_count;
};

/* Calls `build` to fill a new graph, then checks and simplifies it. `options` may be NULL. */
NNINFER_API nninfer_status nninfer_model_build(const char *name,
                                               void (*build)(nninfer_graph *graph, void *user),
                                               void *user, const nninfer_model_options *options,
                                               nninfer_model **model);

/* Nodes added from here on belong to the layer `name`, the unit in which progress is reported. */
NNINFER_API void nninfer_begin_layer(nninfer_graph *graph, const char *name,
                                     nninfer_strategy strategy);

NNINFER_API const nninfer_value *nninfer_add_input(nninfer_graph *graph, const char *name,
                                                   nninfer_type type, const nninfer_shape *shape);

NNINFER_API void nninfer_add_output(nninfer_graph *graph, const char *name,
                                    const nninfer_value *value);

/* Makes an input a state, which `next` replaces at each step. See docs/state.md. */
NNINFER_API void nninfer_add_state(nninfer_graph *graph, const nninfer_value *input,
                                   const nninfer_value *next);

/* Copies `data`. */
NNINFER_API const nninfer_value *nninfer_add_constant(nninfer_graph *graph, nninfer_type type,
                                                      const nninfer_shape *shape, const void *data);

/* A constant of zeros, to fill through `*data` before its first use. */
NNINFER_API const nninfer_value *nninfer_add_blank(nninfer_graph *graph, nninfer_type type,
                                                   const nninfer_shape *shape, void **data);

NNINFER_API const nninfer_value *nninfer_add_scalar(nninfer_graph *graph, float value);

/* Float32 values spread evenly over [low, high), the same for a seed on every machine. */
NNINFER_API const nninfer_value *nninfer_add_random(nninfer_graph *graph,
                                                    const nninfer_shape *shape, uint64_t seed,
                                                    float low, float high);

/* Applies a registered layer type, and returns the first output. `settings` is NULL or ends with a
 * NULL name. A node whose inputs are all constants is evaluated at once. */
NNINFER_API const nninfer_value *nninfer_add_node(nninfer_graph *graph, const char *type,
                                                  const nninfer_value *const *inputs,
                                                  size_t input_count,
                                                  const nninfer_setting *settings);

/* Output `index` of the node whose first output is `first`, even if it was evaluated at once.
 * NULL past the last, or if `first` is NULL. Any other value is its own only output. */
NNINFER_API const nninfer_value *nninfer_output_of(const nninfer_value *first, size_t index);

/* ---- Open sizes ---- */

/* Whether a value's shape, or a constant's contents, depend on an open size. Such a constant's
 * `data` is that for the capacity. */
NNINFER_API bool nninfer_is_open(const nninfer_value *value);

NNINFER_API nninfer_size nninfer_size_of(const nninfer_value *value, int axis);

static inline nninfer_size nninfer_size_in(const nninfer_setting *setting, size_t index) {
    nninfer_size size = {setting->list[index], NULL};
    return setting->sizes ? setting->sizes[index] : size;
}

/* An int64 constant that lists sizes, and one element of a constant of integers as a size. */
NNINFER_API const nninfer_value *nninfer_add_sizes(nninfer_graph *graph, const nninfer_shape *shape,
                                                   const nninfer_size *sizes);
NNINFER_API nninfer_size nninfer_size_at(const nninfer_value *constant, int64_t index);

/* A constant's data, for code that must read it. The graph then serves only the sizes that give
 * these numbers. */
NNINFER_API const void *nninfer_fix_constant(const nninfer_value *constant);

/* A constant with the elements that kernels compute for `value`, of which there may be 64. A call
 * reads them back from the device. Integers are open sizes, for nninfer_size_at; a graph serves one
 * value of any other type. For a count, `most` is about the most that it can be; otherwise it is 0.
 * A constant is returned as it is. It is for a mapping or `compose`, in a model from a file. */
NNINFER_API const nninfer_value *nninfer_read_back(nninfer_graph *graph, const nninfer_value *value,
                                                   int64_t most);

/* Adds the nodes of one iteration. `values` holds a true condition and then the states, and the
 * function replaces each by the next, and sets the results after them. False if it cannot. */
typedef bool (*nninfer_loop_body)(nninfer_graph *graph, const nninfer_value **values, void *user);

/* Adds nodes that run `trips` times, or until a condition is false. `values` holds that, as one
 * bool, and at least one first state, and has room for the results. It gets the last states, and
 * the results of the last iteration; use no other value of the body's afterwards.
 *
 * It returns false, with `values` as they were and the graph not failed, if the body fails, reads
 * back, draws, or changes a state's type or shape; if a state is empty; or if there are results
 * and the number of iterations is 0 or depends on the condition. Unroll the loop then. */
NNINFER_API bool nninfer_add_loop(nninfer_graph *graph, nninfer_size trips,
                                  const nninfer_value **values, size_t states, size_t results,
                                  nninfer_loop_body body, void *user);

/* The node that was evaluated to make an open constant, or NULL. */
NNINFER_API const nninfer_node *nninfer_origin(const nninfer_value *constant);

/* ---- Histories: for rewrites ---- */

/* What replaces a state at each step. NULL if the value is no state that can become a history. */
NNINFER_API const nninfer_value *nninfer_next_state(const nninfer_graph *graph,
                                                    const nninfer_value *input);

/* Has a state stored with `axis` first, so that a step can add to its end. Returns the input as it
 * is then; the old one may keep no reader. */
NNINFER_API const nninfer_value *nninfer_begin_history(nninfer_graph *graph,
                                                       const nninfer_value *input, int axis);

/* This must follow. The next state is as much of the end of `whole` as it was before. */
NNINFER_API void nninfer_end_history(nninfer_graph *graph, const nninfer_value *history,
                                     const nninfer_value *whole);

/* ---- Failures ---- */

/* Fails the graph with NNINFER_ERROR_MODEL, and returns NULL. */
NNINFER_API const nninfer_value *nninfer_graph_fail(nninfer_graph *graph, const char *format, ...)
    NNINFER_PRINTF(2, 3);

/* The same with NNINFER_ERROR_MEMORY, for an allocation of the caller's own. */
NNINFER_API const nninfer_value *nninfer_graph_out_of_memory(nninfer_graph *graph);

/* Shorthands for C: nninfer_add_node(graph, "concat", NNINFER_INPUTS(a, b),
 *                                    NNINFER_SETTINGS({.name = "axis", .number = 0})) */
#define NNINFER_INPUTS(...) \
    (const nninfer_value *const[]){__VA_ARGS__}, \
        sizeof((const nninfer_value *const[]){__VA_ARGS__}) / sizeof(const nninfer_value *)
#define NNINFER_SETTINGS(...) ((const nninfer_setting[]){__VA_ARGS__, {.name = NULL}})

#ifdef __cplusplus
}
#endif

#endif
