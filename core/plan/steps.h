/* The graph as a sequence of steps, each a stage with the maps that fold into it. */
#ifndef NN_PLAN_STEPS_H
#define NN_PLAN_STEPS_H

#include "core/plan/region.h"

#define NN_NONE SIZE_MAX

/* When a value is made and last read. */
typedef struct {
    size_t made, last_read; /* steps; `made` is NN_NONE for an input */
    size_t port;            /* among the inputs and then the outputs, or NN_NONE */
    const nn_state *state;  /* if that port is a state's */
    bool own_buffer;        /* it lasts from one iteration of a loop to the next */
    /* For storing it as half. It is a factor of tensor cores; it follows from such a product; a map
     * or a pool reads it; something reads it that must have floats. */
    bool factor, rounded, mapped, needs_float;
    bool feeds_factor;     /* one of its readers makes what counts as a factor */
    bool feeds_non_factor; /* a stage reads it, and no product reads that stage's result directly */
} nn_lifetime;

typedef struct {
    nn_step *steps;
    size_t count;
    nn_lifetime *lifetimes; /* by value id */
    size_t value_count;
    const nn_value **ports; /* the storage of the inputs, then of the outputs */
    size_t input_count, port_count;
    /* The graph's run-time sizes, as they are when every axis is at its capacity. */
    const int32_t *full_sizes;
    size_t size_count;
    double weight_bytes; /* of the constants that stages take as weights */
    bool draws;          /* some step needs its rows' numbers */
    bool reads_back;     /* some step does */
    bool loops;
    bool has_conditions; /* in its loops, so that a slice has one row, and made-up data may never
                            end */
    size_t first_open;   /* the first step after the last border of a loop */
} nn_steps;

/* NULL, or why the host must act between some steps. */
static inline const char *nn_steps_need_host(const nn_steps *steps) {
    return steps->reads_back ? "some of its sizes depend on the data"
           : steps->loops    ? "it has a loop"
                             : NULL;
}

static inline const nn_state *nn_port_state(const nn_steps *steps, size_t port) {
    return steps->lifetimes[steps->ports[port]->id].state;
}

/* `watched` values, which must be results of nodes and not outputs yet, become further outputs. */
nninfer_status nn_steps_make(nn_arena *arena, const nninfer_graph *graph,
                             const nn_value *const *watched, size_t watched_count, nn_steps *steps);

/* The step after which a node's output exists. */
size_t nn_steps_finishing(const nn_steps *steps, const nninfer_node *node);

#endif
