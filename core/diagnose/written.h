/* The reference on a graph as it was written, which no rewrite can deceive. */
#ifndef NN_DIAGNOSE_WRITTEN_H
#define NN_DIAGNOSE_WRITTEN_H

#include "core/diagnose/compare.h"

/* `ports` has the inputs, and then room for the outputs. */
nninfer_status nn_run_as_written(const nninfer_graph *graph, void *const *ports, size_t rows);

typedef struct {
    const nn_node *node; /* the first of the written ones that differs; NULL if the outputs agree */
    double error;        /* of that node, or else of the worst output */
} nn_rewrite_verdict;

/* The same, and compares each result with what stands for it in the graph that runs. */
nninfer_status nn_judge_rewrites(const nninfer_graph *graph, void *const *ports, size_t rows,
                                 nn_rewrite_verdict *verdict);

#endif
