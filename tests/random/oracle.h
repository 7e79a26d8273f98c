/* What a graph gives as it was written, before any rewrite, and how far rounding can move that.
 *
 * No fixed tolerance suits every graph: a sum may cancel, and a comparison may fall either way. So
 * a row that is not plainly right is computed again, with every real value shaken by a little more
 * than rounding would. The result must lie within twice the spread that this brings about. */
#ifndef NN_TESTS_RANDOM_ORACLE_H
#define NN_TESTS_RANDOM_ORACLE_H

#include "core/ir/graph.h"
#include "tests/random/draw.h"

#include <stdio.h>

typedef struct {
    nninfer_graph graph;
    bool nan_settled;
    void **memory; /* by value id: one row, or NULL for what no output needs */
    double *expected[MAX_PORTS], *spread[MAX_PORTS];
    int64_t *whole[MAX_PORTS]; /* the expected integers, which a double cannot hold */
} oracle;

/* Free it even if this fails. */
nninfer_status oracle_make(const recipe *from, oracle *made);
void oracle_free(oracle *self);
void oracle_print(const oracle *self, FILE *file);

/* One row of a run, with the types that the model gives its ports. */
typedef struct {
    const void *inputs[MAX_PORTS], *outputs[MAX_PORTS];
    bool reduced; /* products had 11 significant bits */
    bool halves;  /* the real ports are float16 */
} row;

/* Fails with a message if the row is wrong. Sets `judged` unless a value was too large to tell. */
nninfer_status oracle_judge(oracle *self, const row *got, bool *judged);

#endif
