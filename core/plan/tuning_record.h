/* A plan's decisions as JSON, the form in which tuning results are stored. */
#ifndef NN_PLAN_TUNING_RECORD_H
#define NN_PLAN_TUNING_RECORD_H

#include "core/base/text.h"
#include "core/plan/plan.h"

#include <jansson.h>

/* Appends all that a good plan depends on: the types, shapes and wiring of the graph as it was
 * written, but not weights. A change in the rewrites therefore renames no result. */
void nn_tuning_record_key(const nn_request *request, const nninfer_graph *graph, nn_text *key);

/* The key of release 0.1, which described the steps. */
void nn_tuning_record_key_of_steps(const nn_request *request, nn_text *key);

/* NULL if memory runs out. */
json_t *nn_tuning_record_of(const nn_plan *plan);
json_t *nn_tuning_record_knobs(const nn_choice *choice);

/* Fails with NNINFER_ERROR_PLAN if the record does not suit the request. */
nninfer_status nn_tuning_record_apply(nn_arena *arena, const nn_request *request,
                                      const json_t *record, nn_plan *plan);

/* Beyond this many rows, plans do not differ. */
static inline int64_t nn_planned_rows(size_t rows) {
    return rows < 1U << 30 ? (int64_t)rows : 1 << 30;
}

/* The next power of two. Sizes within a class share tuning results, and plans unless prepared. */
static inline int64_t nn_rows_class(size_t rows) {
    int64_t size = 1;
    while (size < nn_planned_rows(rows))
        size *= 2;
    return size;
}

#endif
