/* What a loader keeps of a file with open sizes, so as to build its graph for other ones. */
#ifndef NN_MODEL_SOURCE_H
#define NN_MODEL_SOURCE_H

#include "core/ir/graph.h"

/* The sizes to try for an open one, until the model can be built; 0 ends them. */
#define NN_SIZE_GUESSES ((const int64_t[]){8, 64, 224, 1, 0})

/* For each axis of a row of one input, the name of its open size: NULL if it is fixed, and "" if it
 * need not agree with any other. */
typedef struct {
    const char *of[NNINFER_MAX_RANK];
} nn_symbols;

/* It is the first member of a struct of the loader's own. */
typedef struct nn_source {
    /* Fills an empty graph for these shapes of the inputs' rows, with a symbol for each open size.
     * Inputs are in the file's order, here and below. It reads no file. */
    nninfer_status (*build)(struct nn_source *source, nninfer_graph *graph,
                            const nninfer_shape *shapes, const nninfer_model_options *options);
    void (*free)(struct nn_source *source);
    const nn_symbols *symbols; /* by input; NULL will do if only the data leaves sizes open */
    const char *why_whole;     /* if a batch axis is among the open sizes */
} nn_source;

/* The name of an open size of an input, as nn_symbols has it. */
static inline const char *nn_symbol_name(const nninfer_graph *graph, size_t input, int axis) {
    const nn_symbols *symbols = graph->source ? graph->source->symbols : NULL;
    return symbols ? symbols[graph->inputs[input].declared].of[axis] : NULL;
}

#endif
