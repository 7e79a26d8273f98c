/* Which rewrites run, and in what order. */
#ifndef NN_PASSES_SCHEDULE_H
#define NN_PASSES_SCHEDULE_H

#include "core/ir/graph.h"

typedef struct {
    nninfer_rewrite rewrite;
    const nninfer_layer_type *author;
    bool builtin;
} nn_scheduled;

/* The registered rewrites that NNINFER_DISABLE_REWRITES leaves on, in the order in which they are
 * offered a node: later phases first, then built-in ones, then by name. */
nninfer_status nn_schedule_rewrites(nninfer_graph *graph, nn_scheduled **list, size_t *count);

#endif
