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

/* The most registers that the estimate lets an item have, or 0 if it does not depend on that. */
int nn_work_registers(const nn_limits *limits, const nn_work *work);

/* The time on the device, without the dispatch's own cost. */
double nn_work_ns(const nn_limits *limits, const nn_work *work);

#endif
