/* The cost model. */
#ifndef NN_PLAN_COST_H
#define NN_PLAN_COST_H

#include "core/plan/limits.h"

/* What one dispatch does. The first four are for one group, as in nninfer_stage_plan. */
typedef struct {
    double operations, bytes, waits, barriers;
    double distinct_bytes; /* of global memory that the whole dispatch touches */
    double written_bytes;  /* the part of those that it writes */
    double cold_bytes;     /* and the part that other dispatches will have pushed out of cache */
    int64_t groups, local_bytes, held_vectors;
    int items, registers;
    int map_registers; /* more, while a long map is applied to all that a stage has summed */
    bool fused;        /* it has several stages */
    size_t steps;      /* of its region, if known */
    bool chained;      /* on a GPU */
} nn_work;

/* Whether what its stages hold fits in registers, beside what the greediest of them works with. */
bool nn_work_has_registers(const nn_limits *limits, const nn_work *work);

/* The time on the device, without the dispatch's own cost. */
double nn_work_ns(const nn_limits *limits, const nn_work *work);

/* The least times for so many multiply-adds of float32, and for so many bytes from memory. */
double nn_products_ns(const nn_limits *limits, double products);
double nn_memory_ns(const nn_limits *limits, double bytes);

#endif
