/* Planning a persistent kernel: which steps share a work-group, and which are spread over several.
 */
#ifndef NN_PLAN_PERSISTENT_H
#define NN_PLAN_PERSISTENT_H

#include "core/plan/plan.h"

/* The fastest plan of at most `max_groups` groups for one row, or NNINFER_ERROR_PLAN. Its cost
 * leaves out the trip to the device and back, and it has no buffers. Everything that it points to
 * is in `arena` or in the request's steps. */
nninfer_status nn_plan_persistent(nn_arena *arena, const nn_request *request, int64_t max_groups,
                                  nn_plan *plan);

#endif
