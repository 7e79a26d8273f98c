/* Planning a crew: which steps share a work-group, and which are spread over several. */
#ifndef NN_PLAN_CREW_H
#define NN_PLAN_CREW_H

#include "core/codegen/crew.h"
#include "core/plan/plan.h"

/* The fastest crew of at most `max_groups` groups for one row, or NNINFER_ERROR_PLAN. Everything
 * that it points to is in `arena` or in the request's steps. */
nninfer_status nn_crew_plan(nn_arena *arena, const nn_request *request, int64_t max_groups,
                            nn_crew *crew);

#endif
