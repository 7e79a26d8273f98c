/* The cost model. */
#ifndef NN_PLAN_COST_H
#define NN_PLAN_COST_H

#include "core/plan/limits.h"

/* What one dispatch does. The first four are for one group, as in nninfer_stage_plan. */
typedef struct {
    double operations, bytes, waits, barriers;
    double distinct_bytes; /* of global memory that the whole dispatch touches */
    double written_bytes;  /* the part of those that it writes */
    int64_t groups, local_bytes;
    int items, registers;
} nn_work;

/* The time on the device, without the dispatch's own cost. */
double nn_work_ns(const nn_limits *limits, const nn_work *work);

#endif
