/* Which calls a graph serves, and for which sizes to build one so that it serves many. */
#ifndef NN_MODEL_BUCKET_H
#define NN_MODEL_BUCKET_H

#include "core/ir/open.h"

/* The bucket of each size of a call, by input. A state that grows has few buckets, since each step
 * has a new length, and a size such as a mask's goes with it. `capacity` is 0, or what callers
 * declared. */
void nn_find_buckets(const nninfer_graph *first, int64_t capacity, const nninfer_shape *shapes,
                     nninfer_shape *buckets);

/* The values of a graph's algebra in one call. Start from {0}. */
typedef struct {
    nn_arena arena;
    const int64_t *produced; /* the first `known` of the sizes that it reads back */
    size_t known;
    int64_t *atoms, *formulas;
} nn_call_sizes;

/* Works them out, and says whether the graph is right for these shapes and has room for them. */
nninfer_status nn_graph_serves(const nninfer_graph *graph, const nninfer_shape *shapes,
                               nn_call_sizes *sizes, bool *serves);

/* The same again, once more of the produced sizes are known. */
bool nn_call_sizes_work_out(const nninfer_graph *graph, nn_call_sizes *sizes);

typedef struct {
    const nninfer_shape *goals;          /* from nn_find_buckets */
    nninfer_shape *capacities, *buckets; /* by input */
    /* For each produced size that is known: what to aim at if that has room for it, and the
     * result. */
    const int64_t *wanted;
    int64_t *produced;
} nn_capacities;

static inline int64_t nn_size_in_call(const nn_call_sizes *sizes, nninfer_size size) {
    return size.formula ? sizes->formulas[size.formula->id] : size.value;
}

/* From a graph that was built for a call's own shapes. Takes each open size to the end of its
 * bucket, or as near that as the conditions allow, and by at most `slack`. A size that an equation
 * ties to others follows them instead: its place in `buckets` is 0. */
nninfer_status nn_choose_capacities(const nninfer_graph *graph, int64_t slack,
                                    const nn_capacities *chosen);

#endif
