/* Sizes that may be open, such as a sequence's length or the number of rows. See docs/sequences.md.
 *
 * A graph with open sizes is built for one value of each, its capacity, and every `dims` holds that
 * number. Beside it the graph knows the size as a formula over the model's open sizes, and serves
 * each call for which the decisions that were made on the way come out the same.
 *
 * These functions are for building a graph: call them from a mapping, a rewrite, `compose` or
 * `infer_sizes`. Later, as in a stage, they only compute at the capacity. */
#ifndef NNINFER_SIZE_H
#define NNINFER_SIZE_H

#include "nninfer/nninfer.h"

#ifdef __cplusplus
extern "C" {
#endif

/* (nninfer_size){5} is a size that never changes. */
typedef struct nninfer_size {
    int64_t value;                         /* at the capacity */
    const struct nninfer_formula *formula; /* NULL unless it is open */
} nninfer_size;

NNINFER_API nninfer_size nninfer_size_add(nninfer_size a, nninfer_size b);
NNINFER_API nninfer_size nninfer_size_sub(nninfer_size a, nninfer_size b);
NNINFER_API nninfer_size nninfer_size_mul(nninfer_size a, nninfer_size b);
/* Rounds down. `b` must not be 0. */
NNINFER_API nninfer_size nninfer_size_div(nninfer_size a, nninfer_size b);

/* These decide at the capacity. A call for which the answer would differ gets another graph. */
NNINFER_API bool nninfer_size_less(nninfer_size a, nninfer_size b);
NNINFER_API bool nninfer_size_equal(nninfer_size a, nninfer_size b);
NNINFER_API nninfer_size nninfer_size_min(nninfer_size a, nninfer_size b);
NNINFER_API nninfer_size nninfer_size_max(nninfer_size a, nninfer_size b);

/* The number, for code that cannot do with a formula. The graph then serves only that size. */
NNINFER_API int64_t nninfer_size_fix(nninfer_size size);

#ifdef __cplusplus
}
#endif

#endif
