/* The constants that several graphs of one model have made, each once. */
#ifndef NN_IR_POOL_H
#define NN_IR_POOL_H

#include "core/ir/graph.h"

enum { NN_POOL_LISTS = 4096 };

typedef struct nn_pool {
    nn_arena arena;
    struct nn_pooled *lists[NN_POOL_LISTS]; /* by hash */
} nn_pool;

/* Frees a constant's own memory, if the pool has the same contents to lend. */
void nn_pool_borrow(const nn_pool *pool, nn_value *constant);

/* Takes over all the constants that the graph owns. */
nninfer_status nn_pool_take(nn_pool *pool, const nninfer_graph *graph);

void nn_pool_free(nn_pool *pool);

#endif
