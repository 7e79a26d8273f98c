/* For mappings that repeat some nodes, as once for each step of a sequence. */
#ifndef NN_LAYERS_CONTROL_REPEAT_H
#define NN_LAYERS_CONTROL_REPEAT_H

#include "layers/common/sizes.h"

/* So few are unrolled, which lets constants fold. So many may be, where no loop can take them. */
enum { MAX_FEW_ITERATIONS = 4, MAX_UNROLLED = 10000 };

/* The items of all iterations, along a new axis. */
typedef struct {
    int64_t axis;
    bool reversed;
    const nninfer_value *item, *result;
} stacked;

typedef struct repetition {
    nninfer_size trips;
    const nninfer_value *condition; /* NULL, or whether the next iteration is to run */
    const nninfer_value **states;
    stacked *stacks;
    size_t state_count, stack_count;
    /* Adds one iteration, whose number is an int64: replaces the states and any condition, and sets
     * the items. It may be called for iterations that are then dropped. False after a failure. */
    bool (*body)(nninfer_graph *graph, struct repetition *loop, const nninfer_value *index);
    void *user;
} repetition;

/* Leaves the last states, and each stack's result. False after a failure. */
bool add_repetition(nninfer_graph *graph, repetition *loop);

/* One position of an axis, which stays with size 1. */
const nninfer_value *add_step_of(nninfer_graph *graph, const nninfer_value *x, int axis,
                                 const nninfer_value *position);

/* The values, of one shape, along a new axis. It overwrites `items`. */
const nninfer_value *add_stacked(nninfer_graph *graph, const nninfer_value **items, size_t count,
                                 int axis);

/* Whether a bool holds. The graph then serves only the calls that agree. */
bool decide(nninfer_graph *graph, const nninfer_value *condition);

extern const nninfer_layer_type stack_type;

#endif
