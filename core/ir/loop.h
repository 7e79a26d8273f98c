/* A loop is a block of the graph's nodes, which follow each other in its order.
 *
 * Copies mark its borders. Before the block, each state is copied to a variable. At its end, the
 * next state is copied too, and an executor makes that the variable's contents. After it, results
 * are copied out. Rewrites leave these copies alone, and so need know nothing of loops. */
#ifndef NN_IR_LOOP_H
#define NN_IR_LOOP_H

#include "core/ir/graph.h"

enum { NN_MAX_LOOP_DEPTH = 32 };

typedef struct nn_loop {
    nninfer_size trips;
    bool conditional;            /* it also ends when its first variable is false */
    size_t count;                /* of states */
    size_t *variables, *carried; /* the ids of their values, and of their next ones */
} nn_loop;

/* The loops whose block starts, or ends, after some node or step. At most one is set. */
typedef struct {
    const nn_loop *opens, *closes;
} nn_loop_marks;

nn_loop_marks nn_loop_marks_of(const nn_node *node);

/* How an executor takes `count` nodes or dispatches, with their loops. */
typedef struct {
    void *user;
    size_t count;
    nn_loop_marks (*marks)(void *user, size_t position);
    nninfer_status (*run)(void *user, size_t position);
    /* Before each iteration, of which `done` came earlier. */
    nninfer_status (*goes_on)(void *user, const nn_loop *loop, int64_t done, bool *more);
    /* After each: the variables take the carried values. */
    void (*carry)(void *user, const nn_loop *loop);
} nn_walker;

nninfer_status nn_walk(const nn_walker *walker);

#endif
